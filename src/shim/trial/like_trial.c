#include "shim/trial/like_trial.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/bufmgr.h"

#include "border/safety.h"
#include "shim/base/plan_tree.h"

static bool may_stop_input(const Plan *plan) {
    return IsA(plan, Limit) || IsA(plan, MergeJoin) || IsA(plan, HashJoin) || IsA(plan, WindowAgg);
}

static bool may_leave_workers(Plan *plan, bool may_stop) {
    ListCell *cell;

    if (plan == NULL)
        return false;
    if (IsA(plan, Gather) || IsA(plan, GatherMerge))
        return may_stop && !(IsA(plan, GatherMerge) && plan_tree_reads_input_whole(plan->lefttree));
    may_stop = !plan_tree_reads_input_whole(plan) && (may_stop || may_stop_input(plan));
    foreach (cell, plan_tree_members(plan))
        if (may_leave_workers(lfirst(cell), may_stop))
            return true;
    return may_leave_workers(IsA(plan, SubqueryScan) ? ((SubqueryScan *)plan)->subplan
                                                     : plan->lefttree,
                             may_stop) ||
           may_leave_workers(plan->righttree, true);
}

bool workers_may_fail_by_chance(const PlannedStmt *stmt, uint32 risks) {
    ListCell *cell;

    if (!stmt->parallelModeNeeded || (risks & MARGIN_MAY_FAIL) == 0)
        return false;
    foreach (cell, stmt->subplans)
        if (may_leave_workers(lfirst(cell), true))
            return true;
    return may_leave_workers(stmt->planTree, false);
}

/* The node takes a scan that it finds open. One that workers share reads all its rows. */
static bool begin_scan(PlanState *node, void *has_workers) {
    ScanState *scan = IsA(node, SeqScanState) ? (ScanState *)node : NULL;

    if (scan != NULL && scan->ss_currentScanDesc == NULL &&
        !(node->plan->parallel_aware && *(bool *)has_workers) &&
        RelationGetNumberOfBlocks(scan->ss_currentRelation) > (BlockNumber)NBuffers / 4)
        scan->ss_currentScanDesc = table_beginscan_strat(
            scan->ss_currentRelation, node->state->es_snapshot, 0, NULL, true, false);
    return planstate_tree_walker(node, begin_scan, has_workers);
}

void scans_begin_as_in_trial(QueryDesc *desc) {
    MemoryContext caller = MemoryContextSwitchTo(desc->estate->es_query_cxt);

    if (!IsolationIsSerializable()) /* which has no trial, and locks each table that is opened */
        begin_scan(desc->planstate, &desc->plannedstmt->parallelModeNeeded);
    MemoryContextSwitchTo(caller);
}
