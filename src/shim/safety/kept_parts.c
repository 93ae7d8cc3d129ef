#include "shim/safety/kept_parts.h"

#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "shim/base/plan_tree.h"
#include "shim/plan/plan_columns.h"
#include "shim/safety/fallible.h"

/* Of a tree, without what lies beneath the nodes of one kind. */
static uint64 outline_of(const PlannedStmt *stmt, Plan *plan, NodeTag end) {
    if (plan == NULL || nodeTag(plan) == end)
        return 0;

    const Oid table = plan_scans_table(plan)
                          ? rt_fetch(((const Scan *)plan)->scanrelid, stmt->rtable)->relid
                          : InvalidOid;
    uint64 hash = hash_combine64(nodeTag(plan), (uint64)table << 32 | plan_tree_index(plan));
    ListCell *cell;

    check_stack_depth();
    foreach (cell, plan_tree_inputs(plan))
        hash = hash_combine64(hash, outline_of(stmt, lfirst(cell), end));
    return hash;
}

static uint64 subplans_outline(const PlannedStmt *stmt, NodeTag end) {
    uint64 hash = 0;
    ListCell *cell;

    foreach (cell, stmt->subplans)
        hash = hash_combine64(hash, outline_of(stmt, lfirst(cell), end));
    return hash;
}

static uint64 reading_outline(const PlannedStmt *stmt) {
    Plan *top = stmt->planTree;

    return outline_of(stmt, IsA(top, ModifyTable) ? top->lefttree : top, T_Invalid);
}

/* ---- What a trial leaves out ---- */

/* In what a write itself evaluates. */
static bool has_left_out_subquery(const Query *query) {
    bool has = checkExprHasSubLink((Node *)list_make4(query->returningList, query->mergeActionList,
                                                      query->onConflict, query->withCheckOptions));
    ListCell *cell;

    foreach (cell, query->hasModifyingCTE ? query->cteList : NIL)
        has |= has_left_out_subquery(castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery));
    return has;
}

static bool has_subquery(Node *node, void *context) {
    if (node == NULL)
        return false;
    return IsA(node, Query)
               ? ((Query *)node)->hasSubLinks ||
                     query_tree_walker((Query *)node, has_subquery, context, QTW_IGNORE_JOINALIASES)
               : expression_tree_walker(node, has_subquery, context);
}

/* The statement without the CTEs that come before any written row, which in a trial is NULLs. */
static Query reader_of_written_rows(const Query *query) {
    Query reader = *query;
    ListCell *cell;

    foreach (cell, query->cteList) {
        if (castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery)->commandType !=
            CMD_SELECT) {
            reader.cteList = list_copy_tail(query->cteList, foreach_current_index(cell) + 1);
            break;
        }
    }
    return reader;
}

static bool may_fail_on_written_rows(const Query *query) {
    Query reader = *query;

    reader.cteList = NIL;
    return conditions_may_fail(&reader) || (checkExprHasSubLink((Node *)query->targetList) &&
                                            may_fail_by_row((Node *)query->targetList));
}

bool kept_parts_untried_differ(const Query *query, PlannedStmt *rival, PlannedStmt *planners) {
    Query reader = reader_of_written_rows(query);
    const bool keeps_all = query->hasModifyingCTE && may_fail_on_written_rows(query);
    const bool keeps_subplans = keeps_all || has_left_out_subquery(query) ||
                                (query->hasModifyingCTE && has_subquery((Node *)&reader, NULL));

    return (keeps_subplans &&
            subplans_outline(rival, T_ModifyTable) != subplans_outline(planners, T_ModifyTable)) ||
           (keeps_all && reading_outline(rival) != reading_outline(planners));
}

/* ---- How far a locking subquery is read ---- */

static Plan *beneath_own_limit(Plan *plan) {
    return IsA(plan, Limit) && IsA(plan->lefttree, LockRows) ? plan->lefttree : plan;
}

static bool may_leave_locks_untaken(const PlannedStmt *stmt, Plan *plan, bool may_stop) {
    ListCell *cell;

    check_stack_depth();
    plan = beneath_own_limit(plan);
    if (IsA(plan, LockRows) && may_stop)
        return true;
    if (IsA(plan, CteScan))
        return may_stop &&
               may_leave_locks_untaken(
                   stmt, list_nth(stmt->subplans, ((CteScan *)plan)->ctePlanId - 1), true);
    may_stop = IsA(plan, Limit) ||
               (may_stop && !plan_tree_reads_input_whole(plan) && !IsA(plan, ModifyTable));
    foreach (cell, plan_tree_inputs(plan))
        if (may_leave_locks_untaken(stmt, lfirst(cell), may_stop))
            return true;
    return false;
}

/* Any reader may stop early. A query's own LockRows then locks just the rows that it has given. */
static bool tree_may_leave_locks_untaken(const PlannedStmt *stmt, Plan *root) {
    if (root == NULL)
        return false;
    root = beneath_own_limit(root);
    return may_leave_locks_untaken(stmt, IsA(root, LockRows) ? root->lefttree : root, true);
}

static uint64 outline_over_locks(const PlannedStmt *stmt) {
    return hash_combine64(outline_of(stmt, stmt->planTree, T_LockRows),
                          subplans_outline(stmt, T_LockRows));
}

bool kept_parts_over_locks_differ(PlannedStmt *rival, PlannedStmt *planners) {
    bool may_leave = false;
    ListCell *cell;

    if (planners->rowMarks == NIL)
        return false;
    foreach (cell, lcons(planners->planTree, list_copy(planners->subplans)))
        may_leave |= tree_may_leave_locks_untaken(planners, lfirst(cell));
    return may_leave && outline_over_locks(rival) != outline_over_locks(planners);
}
