#include "shim/driver/safeguard.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "shim/base/catalog_changes.h"
#include "shim/base/plan_cache.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/call.h"
#include "shim/driver/rescue.h"
#include "shim/plan/indexes.h"
#include "shim/planner/cursor_needs.h"
#include "shim/planner/steering.h"
#include "shim/safety/catalog_age.h"
#include "shim/safety/risks.h"
#include "shim/statement/saved_queries.h"
#include "shim/trial/guard.h"
#include "shim/trial/page_edges.h"
#include "shim/trial/parallel_workers.h"
#include "shim/trial/shield.h"
#include "shim/trial/trial.h"

typedef struct Replanning {
    const QueryDesc *desc;
    PlannedStmt *cached;
    uint32 ticket;
    ParamListInfo params;
} Replanning;

/* It is made later than stock would have made it, and so perhaps on a newer catalog. */
static void plan_default(void *argument) {
    const Replanning *replanning = argument;
    const QueryDesc *desc = replanning->desc;
    const Statement *statement = saved_query_statement(replanning->ticket, desc->sourceText ?: "");
    const uint64 planned_at = saved_query_planned_at(replanning->ticket);
    List *locks = NIL;

    if (statement == NULL || !saved_query_reads_as_before(replanning->ticket) ||
        !indexes_lock_at_once(replanning->cached, &locks))
        return;

    Query *query = copyObject(statement->query);

    query->queryId = 0; /* pg_stat_statements passes over it */

    PlannedStmt *stmt = steering_plan_stock_again(query, desc->sourceText ?: "",
                                                  statement->cursor_options, replanning->params);

    stmt->queryId = replanning->cached->queryId;
    if (!catalog_changed_under(stmt, planned_at) ||
        (catalog_is_seen_by(stmt, desc->snapshot) &&
         !catalog_changed_definitions(statement->query, stmt, planned_at)))
        saved_query_add_default(replanning->ticket, stmt, replanning->cached);
}

static bool is_custom(const QueryDesc *desc, const PlanTag *tag) {
    return desc->params != NULL && desc->params->numParams > 0 && !tag->awaits_values &&
           tag->obstacle != MARGIN_GENERIC_PLAN;
}

static PlannedStmt *default_plan(const QueryDesc *desc, PlannedStmt *cached, const PlanTag *tag) {
    if (tag->awaits_values)
        return cached;
    if (saved_query_default(tag->ticket) == NULL)
        shield_run(plan_default, &(Replanning){desc, cached, tag->ticket,
                                               is_custom(desc, tag) ? desc->params : NULL});
    return saved_query_default(tag->ticket);
}

static void begin_again(Execution *execution, const PlannedStmt *planners, PlannedStmt *cached) {
    const PlanTag tag = plan_tag_for_default(execution->tag, planners);

    learn_begin(execution, &tag, planners, cached);
}

/* Stock's cached plan would not wait for an index that it does not use. Under SERIALIZABLE another
 * plan takes other predicate locks, and so meets other conflicts. */
static bool may_start(const QueryDesc *desc, PlannedStmt *cached, const PlanTag *tag) {
    return !IsInParallelMode() && (tag->is_pinned || !IsolationIsSerializable()) &&
           (desc->plannedstmt != cached || !plan_cache_holds(cached) ||
            indexes_lock_used_at_once(cached)) &&
           catalog_is_seen_by(desc->plannedstmt, desc->snapshot);
}

/* A declared cursor's rivals have been chosen for it. */
static bool loses_place(const QueryDesc *desc, PlannedStmt *cached, const PlanTag *tag) {
    const PlannedStmt *planners =
        tag->cursor_options == 0 && cursor_may_lose_place(desc->plannedstmt, cached)
            ? default_plan(desc, cached, tag)
            : NULL;

    return planners != NULL && cursor_shows_place(planners);
}

static bool passes_rehearsal(const QueryDesc *desc, bool scrolls, Execution *execution) {
    const PlanTag *tag = &execution->tag;
    const Statement *kept = saved_query_statement(tag->ticket, desc->sourceText ?: "");
    const bool is_loan = tag->origin == MARGIN_LENT_CHOICE && !tag->is_pinned;
    const double spare_ms = tag->is_pinned || tag->is_doomed
                                ? GUARD_UNLIMITED_MS
                                : Min(call_spare_ms(), GUARD_UNLIMITED_MS);
    const double limit_ms = settings.rescue || is_loan ? Min(tag->patience_ms, spare_ms) : spare_ms;

    if (kept == NULL || limit_ms <= 0)
        return false;

    Statement statement = *kept;

    statement.source = desc->sourceText ?: "";
    statement.params = desc->params;
    PushActiveSnapshot(desc->snapshot);

    const MarginTrial trial =
        trial_run(&statement, desc->plannedstmt,
                  &(TrialOptions){limit_ms, spare_ms, .serial = tag->is_read_in_parts,
                                  .keeps = &(KeptRows){.scrolls = scrolls}, .risks = tag->risks});

    PopActiveSnapshot();
    execution->facts.ms = trial.ms;
    if (trial.ending != MARGIN_FINISHED && trial.ending != MARGIN_BLOCKED) {
        call_spend(0, trial.elapsed_ms);
        execution->facts.ending = trial.ending == MARGIN_FAILED ? MARGIN_FAILED : MARGIN_GAVE_WAY;
        learn_from(execution, NULL);
    }
    return trial.ending == MARGIN_FINISHED;
}

static bool can_fail(const PlanTag *tag) {
    return (tag->risks & (MARGIN_MAY_FAIL | MARGIN_CUTS_TIES)) != 0 || temp_file_limit >= 0;
}

static bool can_still_fail(const QueryDesc *desc, const PlanTag *tag, uint64 rows) {
    return can_fail(tag) && !risks_end_after(desc->plannedstmt->planTree, rows, tag->risks);
}

/* No rows can be held back past the end of a fetch, and a rewind calls no hook. */
static MarginSafeguard safeguard_in_parts(const QueryDesc *desc, bool scrolls, const PlanTag *tag) {
    if (scrolls)
        return can_fail(tag) ? MARGIN_REHEARSES : MARGIN_GIVES_WAY;
    return tag->is_read_in_parts && can_still_fail(desc, tag, 1) ? MARGIN_REHEARSES
                                                                 : MARGIN_HOLDS_ROWS;
}

int safeguard_start(QueryDesc *desc, int flags, PlannedStmt *cached, Execution *execution) {
    PlanTag *tag = &execution->tag;
    const bool only_explains = (flags & EXEC_FLAG_EXPLAIN_ONLY) != 0;
    const bool scrolls = (flags & EXEC_FLAG_BACKWARD) != 0;

    if (tag->safeguard == MARGIN_HOLDS_ROWS)
        tag->safeguard = safeguard_in_parts(desc, scrolls, tag);

    /* Its first execution still has the planner's locks. */
    if (plan_cache_holds(cached) && !is_custom(desc, tag))
        default_plan(desc, cached, tag);
    if (!may_start(desc, cached, tag) || loses_place(desc, cached, tag) ||
        (tag->safeguard == MARGIN_REHEARSES && !only_explains &&
         !passes_rehearsal(desc, scrolls, execution))) {
        PlannedStmt *planners = default_plan(desc, cached, tag);

        if (planners != NULL) {
            desc->plannedstmt = planners;
            begin_again(execution, planners, cached);
        }
    }
    if (only_explains || IsInParallelMode())
        tag->safeguard = MARGIN_NO_SAFEGUARD;
    return cursor_flags_for(desc->plannedstmt, flags);
}

bool safeguard_watch_run(const QueryDesc *desc, const PlanTag *tag) {
    if ((tag->risks & MARGIN_CUTS_TIES) != 0)
        parallel_workers_watch_pages(desc->planstate);
    return !can_still_fail(desc, tag, 1);
}

void safeguard_require_end(const QueryDesc *desc, const PlanTag *tag, uint64 count) {
    if (rescue_may_come_back(desc, count) && desc->estate->es_processed == count &&
        can_still_fail(desc, tag, count))
        ereport(ERROR, errcode(ERRCODE_GIVES_WAY), errmsg("the rows are fetched in parts"));
}

PlannedStmt *safeguard_fall_back(const QueryDesc *desc, PlannedStmt *cached, Execution *execution) {
    PlannedStmt *planners = default_plan(desc, cached, &execution->tag);

    if (planners != NULL)
        begin_again(execution, planners, cached);
    return planners;
}
