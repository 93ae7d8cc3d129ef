/* Our settings, and what we read of the planner's. */
#include "shim/base/settings.h"

#include <float.h>

#include "access/gin.h"
#include "optimizer/optimizer.h"
#include "port/pg_bswap.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/rls.h"

#include "border/plan.h"
#include "catalog/namespace.h"
#include "common/hashfn.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "pgtime.h"
#include "shim/base/plan_cache.h"

#define HOUR_MS (60 * 60 * 1000)

Settings settings;
void (*settings_on_switch)(bool enabled);

/* Where the planner's settings keep their values, by width, so that hashing them is a tight loop.
 */
static List *planner_flags;
static List *planner_integers;
static List *planner_reals;

static const struct config_enum_entry modes[] = {{"off", MARGIN_OFF, false},
                                                 {"observe", MARGIN_OBSERVE, false},
                                                 {"advise", MARGIN_ADVISE, false},
                                                 {"resolve", MARGIN_RESOLVE, false},
                                                 {NULL, 0, false}};
static const struct config_enum_entry reactions[] = {{"ignore", ON_VIOLATION_IGNORE, false},
                                                     {"log", ON_VIOLATION_LOG, false},
                                                     {"warning", ON_VIOLATION_WARNING, false},
                                                     {"error", ON_VIOLATION_ERROR, false},
                                                     {NULL, 0, false}};
static const struct config_enum_entry fallbacks[] = {
    {"planner", false, false}, {"io", true, false}, {NULL, 0, false}};
static const struct config_enum_entry runners[] = {{"auto", MARGIN_AUTO, false},
                                                   {"session", MARGIN_SESSION, false},
                                                   {"background", MARGIN_BACKGROUND, false},
                                                   {NULL, 0, false}};

static const struct config_enum_entry keeps[] = {
    {"off", KEEP_NOWHERE, false},   {"memory", KEEP_IN_MEMORY, false},
    {"on", KEEP_EVERYWHERE, false}, {"true", KEEP_EVERYWHERE, true},
    {"false", KEEP_NOWHERE, true},  {"yes", KEEP_EVERYWHERE, true},
    {"no", KEEP_NOWHERE, true},     {"1", KEEP_EVERYWHERE, true},
    {"0", KEEP_NOWHERE, true},      {"t", KEEP_EVERYWHERE, true},
    {"f", KEEP_NOWHERE, true},      {"y", KEEP_EVERYWHERE, true},
    {"n", KEEP_NOWHERE, true},      {NULL, 0, false}};

static void take_mode(int asked_mode, bool enabled) {
    const int mode = enabled ? asked_mode : MARGIN_OFF;

    if (mode != settings.mode)
        plan_cache_mode_changed(mode);
    settings.mode = mode;
}

static void assign_mode(int mode, void *extra) {
    take_mode(mode, settings.enabled);
}

static void assign_enabled(bool enabled, void *extra) {
    take_mode(settings.asked_mode, enabled);
    if (enabled != settings.enabled && settings_on_switch != NULL)
        settings_on_switch(enabled);
}

/* A cached plan that we steered onto a GIN index would now be approximate, or stock's would. */
static void assign_fuzzy_limit(int limit, void *extra) {
    if ((limit != 0) != (GinFuzzySearchLimit != 0))
        plan_cache_drop_steered();
}

/* A plan that was cached without its statement cannot be rescued. */
static void assign_rescue(bool rescue, void *extra) {
    if (rescue && !settings.rescue)
        plan_cache_drop_without_rescue();
}

static void assign_steer_writes(bool steers, void *extra) {
    if (steers != settings.steer_writes)
        plan_cache_drop_writes();
}

static bool check_share(double *value, void **extra, GucSource source) {
    if (*value >= 0 || *value == -1)
        return true;
    GUC_check_errdetail("The value must be -1, for no limit, or at least 0.");
    return false;
}

static bool check_threshold(double *value, void **extra, GucSource source) {
    if (*value >= 0 || *value == -1)
        return true;
    GUC_check_errdetail("The value must be -1, to turn the threshold off, or at least 0.");
    return false;
}

static void define_check_settings(void) {
    DefineCustomBoolVariable("pg_margin.enabled", "Lets pg_margin act at all.",
                             "off gives every connection stock's plans, whatever its mode.",
                             &settings.enabled, true, PGC_SIGHUP, 0, NULL, assign_enabled, NULL);
    DefineCustomEnumVariable("pg_margin.mode", "Selects what pg_margin may do.",
                             "advise lets the worker run trials; resolve may also change a plan.",
                             &settings.asked_mode, MARGIN_OBSERVE, modes, PGC_USERSET, 0, NULL,
                             assign_mode, NULL);
    DefineCustomRealVariable("pg_margin.error_bound",
                             "Sets the margin at or under which two costs are a tie.",
                             "With learn_bound, this is the bound's floor.", &settings.error_bound,
                             0.05, 0, 1, PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomRealVariable("pg_margin.io_error_bound",
                             "Sets the margin at or under which two I/O estimates are a tie.", NULL,
                             &settings.io_error_bound, 0.9, 0, 1, PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("pg_margin.learn_bound",
                             "Widens the bounds to the error seen in execution.", NULL,
                             &settings.learn_bound, true, PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomEnumVariable("pg_margin.on_violation",
                             "Selects how a refusal under the configured bounds is reported.", NULL,
                             &settings.on_violation, ON_VIOLATION_LOG, reactions, PGC_USERSET, 0,
                             NULL, NULL, NULL);
    DefineCustomEnumVariable("pg_margin.fallback", "Selects the plan for an undecided tie.",
                             "io takes the plan with fewer estimated I/O bytes, in resolve mode.",
                             &settings.fallback_io, false, fallbacks, PGC_USERSET, 0, NULL, NULL,
                             NULL);
    DefineCustomRealVariable(
        "pg_margin.min_cost", "Sets the cost from which a statement is checked.",
        "0 checks every statement; -1 turns this threshold off.", &settings.min_cost, 100000, -1,
        DBL_MAX, PGC_USERSET, 0, check_threshold, NULL, NULL);
    DefineCustomRealVariable(
        "pg_margin.min_duration", "Sets the run time after which a statement is checked.",
        "0 checks every statement; -1 turns this threshold off.", &settings.min_duration, 0.5, -1,
        INT_MAX, PGC_USERSET, GUC_UNIT_MS, check_threshold, NULL, NULL);
    DefineCustomIntVariable("pg_margin.search_budget",
                            "Sets the time that one statement may spend searching for rivals.",
                            NULL, &settings.search_budget, 500, 1, HOUR_MS, PGC_USERSET,
                            GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomRealVariable(
        "pg_margin.eager_penalty",
        "Sets the charge on a join that reads a large input whole under a LIMIT.",
        "It is in units of cpu_tuple_cost per row.", &settings.eager_penalty, 0, 0, 1e9,
        PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("pg_margin.eager_min_rows",
                            "Sets the size up to which an input is not charged eager_penalty.",
                            NULL, &settings.eager_min_rows, 256, 0, INT_MAX, PGC_USERSET, 0, NULL,
                            NULL, NULL);
    DefineCustomBoolVariable("pg_margin.explain",
                             "Adds the margin, bound and outcome to EXPLAIN's output.", NULL,
                             &settings.explain, false, PGC_USERSET, 0, NULL, NULL, NULL);
}

static void define_trial_settings(void) {
    DefineCustomIntVariable("pg_margin.trial_budget",
                            "Sets the time that all trials of one statement may take together.",
                            "0 allows none.", &settings.trial_budget, 2000, 0, HOUR_MS, PGC_USERSET,
                            GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomBoolVariable("pg_margin.rescue",
                             "Lets another plan take over from one that overruns.",
                             "It acts in resolve mode.", &settings.rescue, true, PGC_USERSET, 0,
                             NULL, assign_rescue, NULL);
    DefineCustomBoolVariable("pg_margin.steer_writes",
                             "Lets statements that write or lock rows get another plan.",
                             "It acts in resolve mode.", &settings.steer_writes, true, PGC_USERSET,
                             0, NULL, assign_steer_writes, NULL);
    DefineCustomRealVariable(
        "pg_margin.learning_share",
        "Sets the share of a class's run time that its searches and trials may take.",
        "Half of what its verdicts have saved is added. -1 sets no such limit.",
        &settings.learning_share, 0.25, -1, 1000, PGC_USERSET, 0, check_share, NULL, NULL);
    DefineCustomEnumVariable("pg_margin.trial_runner", "Selects where trials run.",
                             "auto spends a caller's time only on a run that has gone wrong.",
                             &settings.trial_runner, MARGIN_AUTO, runners, PGC_USERSET, 0, NULL,
                             NULL, NULL);
    DefineCustomIntVariable(
        "pg_margin.review_budget",
        "Sets the time for one statement's trials in the background or in a review.", NULL,
        &settings.review_budget, 10000, 0, HOUR_MS, PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomRealVariable(
        "pg_margin.max_trial_share",
        "Sets the share of one CPU's time that the server may spend in trials.", NULL,
        &settings.max_trial_share, 0.05, 0, 1, PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("pg_margin.trial_burst",
                            "Sets how much unused time for trials the server may save up.", NULL,
                            &settings.trial_burst, 180000, 0, 24 * HOUR_MS, PGC_SIGHUP, GUC_UNIT_MS,
                            NULL, NULL, NULL);
    DefineCustomRealVariable(
        "pg_margin.debug_page_time", "For tests: times plans by the pages that they touch.",
        "Each page counts for this long. 0 uses the real clock.", &settings.debug_page_time, 0, 0,
        1000, PGC_SUSET, GUC_UNIT_MS | GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);
    DefineCustomIntVariable("pg_margin.debug_rescue_at",
                            "For tests: forces a rescue at this step of each run.",
                            "0 forces none.", &settings.debug_rescue_at, 0, 0, INT_MAX, PGC_SUSET,
                            GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);
    DefineCustomIntVariable(
        "pg_margin.debug_rewrites", "For tests: forces these rewrites on each statement.",
        "It has a bit for each.", &settings.debug_rewrites, 0, 0,
        MARGIN_REWRITES >> MARGIN_NO_FAST_START, PGC_SUSET, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);
    DefineCustomBoolVariable(
        "pg_margin.refuse_effects",
        "For the client: refuses the functions whose effects a rollback may not undo.", NULL,
        &settings.refuses_effects, false, PGC_USERSET, GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE, NULL,
        NULL, NULL);
}

static void define_store_settings(void) {
    /* A library loaded after start-up may not define PGC_POSTMASTER settings. */
    GucContext at_start =
        process_shared_preload_libraries_in_progress ? PGC_POSTMASTER : PGC_SIGHUP;

    DefineCustomIntVariable("pg_margin.log_interval",
                            "Sets the least time between two log entries for one class.", NULL,
                            &settings.log_interval, 300, 0, INT_MAX / 1000, PGC_SUSET, GUC_UNIT_S,
                            NULL, NULL, NULL);
    DefineCustomIntVariable("pg_margin.max_classes", "Sets how many classes the store keeps.",
                            "It keeps twice as many variants.", &settings.max_classes, 5000, 20,
                            100000, at_start, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("pg_margin.text_memory",
                            "Sets the memory for the store's query texts and plans.", NULL,
                            &settings.text_memory, 32 * 1024, 4 * 1024, 512 * 1024, at_start,
                            GUC_UNIT_KB, NULL, NULL, NULL);
    DefineCustomEnumVariable("pg_margin.keep_constants",
                             "Selects where statements' constants and parameter values are kept.",
                             "memory keeps them out of files, WAL, dumps and most roles' sight.",
                             &settings.keep_constants, KEEP_IN_MEMORY, keeps, PGC_SIGHUP, 0, NULL,
                             NULL, NULL);
    DefineCustomBoolVariable("pg_margin.show_constants",
                             "Shows the constants that are kept in memory.",
                             "It acts only for a role that may set it.", &settings.show_constants,
                             true, PGC_SUSET, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("pg_margin.save", "Saves the store across restarts.", NULL,
                             &settings.save, true, PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomIntVariable(
        "pg_margin.save_interval", "Sets the time between two saves of the store.", NULL,
        &settings.save_interval, 30000, 100, HOUR_MS, PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
}

/* PostgreSQL marks them for EXPLAIN (SETTINGS). The plan cache's choice changes no plan. */
bool settings_affects_planning(const struct config_generic *variable) {
    return (variable->flags & GUC_EXPLAIN) != 0 && variable->group != CUSTOM_OPTIONS &&
           strcmp(variable->name, "plan_cache_mode") != 0;
}

static void find_planner_settings(void) {
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    int count;
    struct config_generic **variables = compat_guc_variables(&count);

    for (int i = 0; i < count; i++) {
        void *variable = variables[i];

        if (strcmp(variables[i]->name, "gin_fuzzy_search_limit") == 0)
            ((struct config_int *)variable)->assign_hook = assign_fuzzy_limit;
        if (!settings_affects_planning(variable))
            continue;
        if (variables[i]->vartype == PGC_BOOL)
            planner_flags = lappend(planner_flags, ((struct config_bool *)variable)->variable);
        else if (variables[i]->vartype == PGC_INT)
            planner_integers = lappend(planner_integers, ((struct config_int *)variable)->variable);
        else if (variables[i]->vartype == PGC_ENUM)
            planner_integers =
                lappend(planner_integers, ((struct config_enum *)variable)->variable);
        else if (variables[i]->vartype == PGC_REAL)
            planner_reals = lappend(planner_reals, ((struct config_real *)variable)->variable);
    }
    pfree(variables);
    MemoryContextSwitchTo(caller);
}

void settings_define(void) {
    define_check_settings();
    define_trial_settings();
    define_store_settings();
    MarkGUCPrefixReserved("pg_margin");
    find_planner_settings();
}

uint64 settings_planner_hash(void) {
    const uint64 multiplier = UINT64CONST(0x9E3779B97F4A7C15);
    uint64 hash = 0;

#pragma GCC unroll 8
    for (int i = 0; i < planner_flags->length; i++)
        hash = hash * 3 + *(bool *)list_nth(planner_flags, i);
#pragma GCC unroll 8
    for (int i = 0; i < planner_integers->length; i++)
        hash = hash * multiplier + *(uint32 *)list_nth(planner_integers, i);
        /* Round numbers differ in their top bytes only, which a product would lose. */
#pragma GCC unroll 8
    for (int i = 0; i < planner_reals->length; i++)
        hash = hash * multiplier + pg_bswap64(*(uint64 *)list_nth(planner_reals, i));
    return (hash + (GinFuzzySearchLimit != 0)) * multiplier;
}

uint64 settings_parser_hash(void) {
    const uint64 flags = (DateOrder * 8 + IntervalStyle) * 16 + standard_conforming_strings * 8 +
                         Transform_null_equals * 4 + Array_nulls * 2 + row_security;

    return hash_bytes_extended((const unsigned char *)namespace_search_path,
                               (int)strlen(namespace_search_path),
                               flags << 48 ^ (uintptr_t)session_timezone);
}

uint32 settings_custom_hash(void) {
    int count;
    struct config_generic **variables = compat_guc_variables(&count);
    uint32 hash = 0;

    for (int i = 0; i < count; i++) {
        const char *value = (variables[i]->flags & GUC_CUSTOM_PLACEHOLDER) != 0
                                ? *((struct config_string *)variables[i])->variable
                                : NULL;

        if (value != NULL && value[0] != '\0')
            hash = hash_combine(hash_combine(hash, string_hash(variables[i]->name, NAMEDATALEN)),
                                hash_bytes((const unsigned char *)value, (int)strlen(value)));
    }
    pfree(variables);
    return hash;
}

bool settings_shapes_outcome(const char *name) {
    static const char *const names[] = {"pg_margin.error_bound",   "pg_margin.io_error_bound",
                                        "pg_margin.learn_bound",   "pg_margin.fallback",
                                        "pg_margin.eager_penalty", "pg_margin.eager_min_rows"};

    for (size_t i = 0; i < lengthof(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

pg_attribute_hot bool settings_tell_each_call(void) {
    return settings.explain || settings.on_violation > ON_VIOLATION_LOG ||
           (settings.on_violation == ON_VIOLATION_LOG && settings.log_interval == 0);
}

bool settings_budget_is_default(void) {
    return compat_find_setting("pg_margin.trial_budget")->source == PGC_S_DEFAULT;
}

pg_attribute_hot MarginSettings settings_for_core(void) {
    return (MarginSettings){.mode = settings.mode,
                            .learn_bound = settings.learn_bound,
                            .fall_back_on_io = settings.fallback_io,
                            .error_bound = settings.error_bound,
                            .io_error_bound = settings.io_error_bound,
                            .min_cost = settings.min_cost,
                            .min_duration_ms = settings.min_duration,
                            .trial_budget_ms = settings.trial_budget,
                            .search_budget_ms = settings.search_budget,
                            .eager_penalty = settings.eager_penalty,
                            .eager_min_rows = settings.eager_min_rows,
                            .cpu_tuple_cost = cpu_tuple_cost,
                            .work_mem_bytes = work_mem * 1024.0,
                            .hash_mem_bytes = work_mem * 1024.0 * hash_mem_multiplier,
                            .shared_pages = NBuffers,
                            .review_budget_ms = settings.review_budget,
                            .learning_share = settings.learning_share,
                            .tells_client = settings.on_violation > ON_VIOLATION_LOG,
                            .forces_rescue = settings.debug_rescue_at > 0,
                            .tells_each_call = settings_tell_each_call(),
                            .rescues = settings.rescue,
                            .runner = settings.trial_runner};
}
