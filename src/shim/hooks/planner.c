/* The planner hook: it sorts statements into those left alone, quiet ones, and the rest. */
#include "shim/hooks/hooks.h"

#include "shim/base/dropped_plans.h"
#include "shim/base/plan_cache.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/attention.h"
#include "shim/driver/decide.h"
#include "shim/driver/replan.h"
#include "shim/hooks/dump.h"
#include "shim/hooks/explain.h"
#include "shim/planner/steering.h"
#include "shim/statement/key_lookup.h"
#include "shim/statement/pin_lookup.h"
#include "shim/store/controls.h"
#include "shim/store/counters.h"
#include "shim/store/skips.h"
#include "shim/trial/effects.h"

/* Not inlined, to keep its large frame out of the way of key lookups. */
static pg_noinline PlannedStmt *plan(Query *query, const char *source, int cursor_options,
                                     ParamListInfo params, KeyLookup lookup) {
    Statement statement;
    Account account = {0};
    PlannedStmt *stmt;
    int control = 0;

    if (settings.mode == MARGIN_OFF || scope_is_ours()) {
        const bool may_be_watched = !statement_has_one_plan(query);

        stmt = steering_plan_stock(query, source, cursor_options, params);
        if (may_be_watched)
            plan_cache_mark_unwatched(stmt);
        return stmt;
    }
    if (!scope_extension_exists())
        return steering_plan_stock(query, source, cursor_options, params);

    account.skip = scope_is_internal()
                       ? MARGIN_SKIP_INTERNAL
                       : pin_lookup_identify(&statement, query, source, cursor_options, params);
    if (account.skip == MARGIN_SKIP_NONE &&
        (control = controls_find(&statement.key.class_)) == MARGIN_CONTROL_EXCLUDE)
        account.skip = MARGIN_SKIP_EXCLUDED;
    if (account.skip != MARGIN_SKIP_NONE) {
        counters_skip(account.skip);
        skips_note(account.skip == MARGIN_SKIP_EXCLUDED ? statement.queryid : query->queryId,
                   account.skip);
        stmt = steering_plan_stock(query, source, cursor_options, params);
        if (account.skip == MARGIN_SKIP_EXCLUDED)
            plan_cache_mark_class(stmt, statement.queryid);
    } else if (unlikely(settings.debug_rewrites != 0)) {
        const MarginRecipe recipe = {(uint32)settings.debug_rewrites << MARGIN_NO_FAST_START};
        Planning planning = {&recipe, .is_hooks_query = true};

        steering_plan(&statement, query, params, &planning);
        return planning.stmt;
    } else {
        /* The planner scribbles on its Query, and whether a check is needed shows only afterwards.
         * So unless it seems cheap, the Query is copied first. */
        const bool is_cheap = attention_seems_cheap(statement.queryid);

        stmt = is_cheap && decide_is_asleep(&statement)
                   ? decide_quietly(&statement, query, control, &account)
                   : decide(&statement, query, control, is_cheap, &account);
        attention_note_plan(statement.queryid, &statement, stmt);
        account.tag.is_small_lookup =
            lookup == KEY_LOOKUP_WHILE_SMALL && account.tag.origin == MARGIN_PLANNER;
        if (account.skip == MARGIN_SKIP_NONE)
            plan_tag_attach(stmt, &account.tag);
    }
    explain_note_account(query, stmt, &account);
    return stmt;
}

static pg_attribute_hot PlannedStmt *plan_ignored(Query *query, const char *source,
                                                  int cursor_options, ParamListInfo params) {
    PlannedStmt *stmt = steering_plan_stock(query, source, cursor_options, params);

    counters_skip(MARGIN_SKIP_BELOW_THRESHOLDS);
    attention_note_plan(stmt->queryId, NULL, stmt);
    plan_cache_mark_class(stmt, stmt->queryId);
    plan_tag_mark_ignored(stmt);
    return stmt;
}

static pg_attribute_hot PlannedStmt *sort_and_plan(Query *query, const char *source,
                                                   int cursor_options, ParamListInfo params) {
    KeyLookup lookup = key_lookup_of(query, params);

    if (lookup != NO_KEY_LOOKUP && pin_lookup_may_be_pinned(query))
        lookup = NO_KEY_LOOKUP;
    if (lookup == KEY_LOOKUP) {
        if (settings.mode != MARGIN_OFF && !scope_is_ours())
            counters_skip(MARGIN_SKIP_BELOW_THRESHOLDS);
        return steering_plan_stock(query, source, cursor_options, params);
    }

    dump_read_inbox_as_empty(query);
    if (settings.mode != MARGIN_OFF && !scope_is_ours() && attention_ignores(query))
        return plan_ignored(query, source, cursor_options, params);

    const bool is_expression = query->rtable == NIL && statement_has_one_plan(query);
    PlannedStmt *stmt = plan(query, source, cursor_options, params, lookup);

    if (is_expression && effects_may_be_refused((Node *)stmt->planTree->targetlist))
        plan_cache_mark_volatile(stmt);
    if (stmt->commandType != CMD_SELECT && stmt->invalItems != NIL && pin_lookup_has_pins())
        plan_cache_mark_beside_pins(stmt);
    return stmt;
}

static pg_attribute_hot PlannedStmt *on_plan(Query *query, const char *source, int cursor_options,
                                             ParamListInfo params) {
    PlannedStmt *dropped = params == NULL ? dropped_plans_find(source) : NULL;

    if (dropped != NULL)
        return replan_dropped(dropped, sort_and_plan, query, source, cursor_options);

    PlannedStmt *stmt = sort_and_plan(query, source, cursor_options, params);

    if (unlikely(scope_is_ours())) /* stock would not have planned it yet */
        plan_cache_mark_outdated(stmt);
    return stmt;
}

void planner_install_hooks(void) {
    steering_install_hooks(on_plan);
}
