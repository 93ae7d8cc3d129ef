#include "shim/driver/replan.h"

#include "access/xact.h"
#include "optimizer/optimizer.h"
#include "utils/resowner.h"

#include "shim/base/catalog_changes.h"
#include "shim/base/dropped_plans.h"
#include "shim/base/plan_cache.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/call.h"
#include "shim/plan/comparing.h"
#include "shim/plan/indexes.h"
#include "shim/planner/describe.h"
#include "shim/planner/steering.h"
#include "shim/statement/outgrown.h"
#include "shim/statement/pin_lookup.h"
#include "shim/statement/plan_tag.h"
#include "shim/statement/saved_queries.h"
#include "shim/trial/guard.h"
#include "shim/trial/interrupts.h"

typedef struct Request {
    Query *query;
    const char *source;
    int cursor_options;
} Request;

typedef enum Moment { NOW, NEXT_CALL, WHEN_WATCHED, NEVER } Moment;

/* What stock has cached. NULL for an operator's plan, which has no default plan beside it. */
static PlannedStmt *stocks_plan(PlannedStmt *dropped) {
    PlanTag tag;

    if (!plan_tag_read(dropped, &tag))
        return plan_cache_is_steered(dropped) ? NULL : dropped;
    return saved_query_default(tag.ticket) ?: (tag.origin == MARGIN_PLANNER ? dropped : NULL);
}

static void plan_and_forget(void *argument) {
    const Request *request = argument;
    Query *query = copyObjectImpl(request->query);

    query->queryId = 0; /* pg_stat_statements passes over it */
    steering_plan_stock_again(query, request->source, request->cursor_options, NULL);
}

static bool may_be_pinned(const Request *request) {
    Query *query = pin_lookup_has_pins() ? copyObjectImpl(request->query) : NULL;
    Statement statement;
    uint64 key;

    return query != NULL && settings.mode == MARGIN_RESOLVE &&
           pin_lookup_identify(&statement, query, request->source, request->cursor_options, NULL) ==
               MARGIN_SKIP_NONE &&
           (statement_lacks_values(&statement)
                ? pin_lookup_may_find(statement.table_aliases)
                : pin_lookup_match(&statement, query, &key) != MARGIN_NO_PIN);
}

/* The planner calls functions for its estimates, even those that no run comes to. What they do or
 * take holds back no operator's pin, nor its end. */
static Moment rehearse(Request *request, bool is_stocks) {
    const bool has_users_function = statement_has_users_function(request->query);
    ErrorData *error = NULL;

    if (!has_users_function && !contain_mutable_functions((Node *)request->query))
        return NOW;
    if (scope.guarded || IsInParallelMode())
        return NEXT_CALL;

    const bool is_optional = has_users_function && is_stocks && !may_be_pinned(request);
    const Guarded planning = {plan_and_forget, NULL, request, GUARD_UNLIMITED_MS, &error};
    const MarginEnding ending =
        is_optional ? call_plan_within_timeout(planning) : guard_run(&planning).ending;

    if (ending == MARGIN_FINISHED)
        return NOW;
    if (ending == MARGIN_BLOCKED ||
        (ending == MARGIN_FAILED && error != NULL && !interrupts_is_cancel(error) &&
         error->sqlerrcode != ERRCODE_READ_ONLY_SQL_TRANSACTION))
        return NEXT_CALL;
    return is_optional ? NEVER : NOW;
}

static bool are_alike(const PlannedStmt *one, const PlannedStmt *other) {
    return comparing_plan_hash(one, T_Invalid) == comparing_plan_hash(other, T_Invalid);
}

/* A fresh default is made for this call's tenant or planner settings, and would then serve all. */
static PlannedStmt *with_stocks_default(PlannedStmt *fresh, PlannedStmt *stocks) {
    PlanTag tag;
    const bool has_tag = plan_tag_read(fresh, &tag);

    if (!has_tag || (tag.origin == MARGIN_PLANNER && are_alike(fresh, stocks))) {
        plan_cache_copy_items(stocks, fresh);
        return stocks;
    }

    /* What a caller could notice of a winner has been judged against this one. */
    const PlannedStmt *judged = saved_query_default(tag.ticket);

    saved_query_add_default(tag.ticket, stocks, fresh);
    if (tag.is_pinned ||
        (tag.origin != MARGIN_PLANNER && (judged == NULL || are_alike(judged, stocks))))
        return fresh;
    tag = plan_tag_for_default(tag, stocks);
    tag.band = 0;
    plan_tag_attach(stocks, &tag);
    return stocks;
}

PlannedStmt *replan_dropped(PlannedStmt *dropped, Planner planner, Query *query, const char *source,
                            int cursor_options) {
    ResourceOwner caller = CurrentResourceOwner;
    const uint64 began_at = catalog_changes_now();
    const PlannedStmt *stocks = stocks_plan(dropped);
    const bool is_stocks = stocks != NULL;
    PlannedStmt *kept = copyObjectImpl(stocks ?: dropped);
    PlannedStmt *stmt = kept;
    List *locks = NIL;

    plan_cache_remove_items(kept);
    CurrentResourceOwner = CurTransactionResourceOwner;

    const Moment moment = is_stocks && (settings.mode == MARGIN_OFF || scope_is_ours())
                              ? WHEN_WATCHED
                          : indexes_lock_at_once(kept, &locks)
                              ? rehearse(&(Request){query, source, cursor_options}, is_stocks)
                              : NEXT_CALL;

    if (moment == NOW) {
        stmt = planner(query, source, cursor_options, NULL);
        if (is_stocks && !comparing_reads_only(stmt, kept))
            stmt = kept;
        else if (is_stocks && !plan_is_outgrown(kept))
            stmt = with_stocks_default(stmt, kept);
    } else if (moment == NEXT_CALL) {
        plan_cache_mark_stand_in(kept, !is_stocks);
    } else if (moment == WHEN_WATCHED) {
        plan_cache_mark_unwatched(kept);
    }
    dropped_plans_forget(source);
    /* The plan cache has not held it meanwhile, and so has not dropped it. */
    if (catalog_changed_under(kept, began_at)) {
        plan_cache_mark_outdated(stmt);
        plan_cache_mark_stand_in(stmt, false);
    }
    CurrentResourceOwner = caller;
    indexes_unlock(locks, stmt != kept ? describe_indexes(stmt) : NIL);
    return stmt;
}
