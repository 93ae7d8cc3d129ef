/* The planner hook: it sorts statements into those left alone, quiet ones, and the rest. */
#include "shim/hooks/hooks.h"

#include "optimizer/optimizer.h"
#include "utils/plancache.h"

#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/decide.h"
#include "shim/driver/generic.h"
#include "shim/driver/lease.h"
#include "shim/hooks/explain.h"
#include "shim/planner/steering.h"
#include "shim/store/controls.h"
#include "shim/store/store.h"

/*
 * The planner scribbles on its Query, and whether a check is needed shows only afterwards. So the
 * Query is copied first, unless this connection has seen the class planned far under min_cost.
 */
#define CHEAP_CLASS_SLOTS 1024
#define CHEAP_FRACTION 0.25

typedef struct CheapClass {
    uint64 class_;
    double most_cost;
} CheapClass;

static CheapClass cheap_classes[CHEAP_CLASS_SLOTS];

static CheapClass *cheap_slot(const Statement *statement) {
    return &cheap_classes[(statement->queryid ^ statement->tables) % CHEAP_CLASS_SLOTS];
}

static bool is_known_cheap(const Statement *statement) {
    const CheapClass *slot = cheap_slot(statement);

    return settings.min_cost < 0 || (slot->class_ == (statement->queryid ^ statement->tables) &&
                                     slot->most_cost < settings.min_cost * CHEAP_FRACTION);
}

static void note_cost(const Statement *statement, const PlannedStmt *stmt) {
    CheapClass *slot = cheap_slot(statement);

    if (slot->class_ != (statement->queryid ^ statement->tables))
        *slot = (CheapClass){statement->queryid ^ statement->tables, 0};
    slot->most_cost = Max(slot->most_cost, stmt->planTree->total_cost);
}

static PlannedStmt *plan_stock(const Statement *statement, Query *query) {
    return steering_plan_stock(query, statement->source, statement->cursor_options,
                               statement->params);
}

/* In resolve, a generic plan is decided on at each execution, when its values are known. */
static bool awaits_values(const Statement *statement, int control) {
    return settings.mode == MARGIN_RESOLVE && statement_lacks_values(statement) &&
           !statement_is_cursor(statement) && control == 0 &&
           plan_cache_mode != PLAN_CACHE_MODE_FORCE_GENERIC_PLAN;
}

static PlannedStmt *plan_quiet(Statement *statement, Query *query, int control, Account *account) {
    PlannedStmt *stmt = plan_stock(statement, query);

    counters_skip(SKIP_BELOW_THRESHOLDS);
    account->tag = decide_tag(statement, statement_is_cursor(statement) ? MARGIN_CURSOR : 0);
    account->tag.quiet = true;
    account->tag.awaits_values = awaits_values(statement, control);
    account->tag.workers = stmt->parallelModeNeeded ? Min(max_parallel_workers_per_gather, 8) : 0;
    return stmt;
}

/* Not inlined, to keep its large frame out of the quiet statements' way. */
static pg_noinline PlannedStmt *plan_recalled(Statement *statement, Query *query, int control,
                                              bool cheap, Account *account) {
    MarginSettings core = settings_for_core();
    const bool generic = awaits_values(statement, control);
    MarginMemory memory;

    store_recall(&statement->key, &memory);
    if (cheap && margin_is_quiet(&core, &memory) && !(generic && memory.class_.checks > 0))
        return plan_quiet(statement, query, control, account);

    statement->query = copyObject(query);
    if (generic && generic_can_keep(statement))
        return generic_plan(statement, query, account);
    return decide_plan(statement, query, &memory, decide_lasting_obstacle(statement, control),
                       account);
}

static PlannedStmt *plan_watched(Statement *statement, Query *query, int control,
                                 Account *account) {
    const bool cheap = is_known_cheap(statement) && settings.min_duration != 0;

    if (cheap && (!store_may_know(&statement->key.class_) ||
                  (!statement_lacks_values(statement) &&
                   lease_kind_for_planning(&statement->key) != NO_LEASE)))
        return plan_quiet(statement, query, control, account);
    return plan_recalled(statement, query, control, cheap, account);
}

static PlannedStmt *plan(Query *query, const char *source, int cursor_options,
                         ParamListInfo params) {
    Statement statement;
    Account account = {0};
    PlannedStmt *stmt;
    int control = 0;

    if (settings.mode == MARGIN_OFF || scope_is_ours()) {
        stmt = steering_plan_stock(query, source, cursor_options, params);
        plan_cache_mark_unwatched(stmt);
        return stmt;
    }
    if (!scope_extension_exists())
        return steering_plan_stock(query, source, cursor_options, params);

    account.skip = scope_is_internal()
                       ? SKIP_INTERNAL
                       : statement_read(&statement, query, source, cursor_options, params);
    if (account.skip == SKIP_NONE &&
        (control = controls_find(&statement.key.class_)) == MARGIN_CONTROL_EXCLUDE)
        account.skip = SKIP_EXCLUDED;
    if (account.skip != SKIP_NONE) {
        counters_skip(account.skip);
        stmt = steering_plan_stock(query, source, cursor_options, params);
        if (account.skip == SKIP_EXCLUDED)
            plan_cache_mark_class(stmt, statement.queryid);
    } else {
        stmt = plan_watched(&statement, query, control, &account);
        note_cost(&statement, stmt);
        if (account.skip == SKIP_NONE)
            plan_tag_attach(stmt, &account.tag);
    }
    explain_note_account(query, stmt, &account);
    return stmt;
}

static PlannedStmt *on_plan(Query *query, const char *source, int cursor_options,
                            ParamListInfo params) {
    const bool is_expression = query->rtable == NIL;
    PlannedStmt *stmt = plan(query, source, cursor_options, params);

    if (is_expression && contain_volatile_functions((Node *)stmt->planTree->targetlist))
        plan_cache_mark_volatile(stmt);
    return stmt;
}

void planner_install_hooks(void) {
    steering_install_hooks(on_plan);
}
