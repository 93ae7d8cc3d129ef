#include "shim/driver/replan.h"

#include "access/xact.h"
#include "optimizer/optimizer.h"
#include "utils/resowner.h"

#include "shim/base/dropped_plans.h"
#include "shim/base/plan_cache.h"
#include "shim/base/scope.h"
#include "shim/plan/comparing.h"
#include "shim/plan/indexes.h"
#include "shim/planner/describe.h"
#include "shim/planner/steering.h"
#include "shim/statement/outgrown.h"
#include "shim/statement/plan_tag.h"
#include "shim/statement/saved_queries.h"
#include "shim/trial/guard.h"

typedef struct Request {
    const Query *query;
    const char *source;
    int cursor_options;
} Request;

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

/* The planner calls stable functions for its estimates, even those that no run comes to. One that
 * only a trial would refuse says nothing. */
static MarginEnding try_planning(Request *request) {
    ErrorData *error = NULL;

    if (scope.guarded || IsInParallelMode())
        return MARGIN_FINISHED;

    const MarginEnding ending =
        guard_run(&(Guarded){plan_and_forget, NULL, request, GUARD_UNLIMITED_MS, &error}).ending;

    return error != NULL && error->sqlerrcode == ERRCODE_READ_ONLY_SQL_TRANSACTION ? MARGIN_FINISHED
                                                                                   : ending;
}

/* A fresh default would be made for this call's tenant or planner settings, and then serve all. */
static PlannedStmt *with_stocks_default(PlannedStmt *fresh, PlannedStmt *stocks) {
    PlanTag tag;

    if (!plan_tag_read(fresh, &tag)) {
        plan_cache_copy_items(stocks, fresh);
        return stocks;
    }
    if (tag.origin != MARGIN_PLANNER || tag.is_pinned) {
        saved_query_add_default(tag.ticket, stocks, fresh);
        return fresh;
    }
    tag.shape = tag.band = 0;
    tag.wants_sizes = false;
    tag.workers =
        stocks->parallelModeNeeded ? Min(max_parallel_workers_per_gather, PG_UINT8_MAX) : 0;
    plan_tag_attach(stocks, &tag);
    return stocks;
}

static bool have_other_settings(const PlannedStmt *one, const PlannedStmt *other) {
    PlanTag tags[2];

    return plan_tag_read(one, &tags[0]) && plan_tag_read(other, &tags[1]) && !tags[0].is_pinned &&
           tags[0].variant != tags[1].variant;
}

PlannedStmt *replan_dropped(PlannedStmt *dropped, Planner planner, Query *query, const char *source,
                            int cursor_options) {
    ResourceOwner caller = CurrentResourceOwner;
    PlannedStmt *before = copyObject(dropped);
    const PlannedStmt *stocks = stocks_plan(before);
    const bool is_stocks = stocks != NULL;
    PlannedStmt *kept = copyObjectImpl(stocks ?: before);
    const bool reads_session = contain_mutable_functions((Node *)query);
    MarginEnding ending = MARGIN_BLOCKED;
    PlannedStmt *stmt = kept;
    List *locks = NIL;

    plan_cache_remove_items(kept);
    dropped_plans_forget(source);
    CurrentResourceOwner = CurTransactionResourceOwner;
    if (indexes_lock_at_once(kept, &locks))
        ending = reads_session ? try_planning(&(Request){query, source, cursor_options})
                               : MARGIN_FINISHED;
    if (ending == MARGIN_FINISHED || (ending == MARGIN_FAILED && !is_stocks)) {
        stmt = planner(query, source, cursor_options, NULL);
        if (is_stocks && !comparing_reads_only(stmt, kept))
            stmt = kept;
        else if (is_stocks && (reads_session || have_other_settings(before, stmt)) &&
                 comparing_plan_hash(stmt, T_Invalid) != comparing_plan_hash(kept, T_Invalid) &&
                 !plan_is_outgrown(kept))
            stmt = with_stocks_default(stmt, kept);
    } else if (ending != MARGIN_FAILED) {
        plan_cache_mark_stand_in(kept, !is_stocks);
    }
    CurrentResourceOwner = caller;
    indexes_unlock(locks, stmt != kept ? describe_indexes(stmt) : NIL);
    return stmt;
}
