#include "shim/safety/kept_parts.h"

#include "nodes/nodeFuncs.h"

#include "shim/base/plan_tree.h"
#include "shim/plan/comparing.h"

/* The main tree is number 0, and a subplan has its plan_id. One that is not used is NULL. */
static Plan *tree_of(const PlannedStmt *stmt, int number) {
    return number == 0 ? stmt->planTree : list_nth(stmt->subplans, number - 1);
}

/* ---- What a trial leaves out ---- */

typedef struct Reach {
    PlannedStmt *stmt;
    List *init_plans;
    Bitmapset *trees;
} Reach;

static Reach begin_reach(PlannedStmt *stmt) {
    Reach reach = {stmt};
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt))
        reach.init_plans = list_concat(reach.init_plans, (*(Plan **)lfirst(cell))->initPlan);
    return reach;
}

static void reach_tree(Reach *reach, int number);

static bool reach_subqueries(Node *node, void *context) {
    Reach *reach = context;
    ListCell *cell;

    if (node == NULL)
        return false;
    if (IsA(node, SubPlan))
        reach_tree(reach, ((SubPlan *)node)->plan_id);
    if (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC)
        foreach (cell, reach->init_plans)
            if (list_member_int(lfirst_node(SubPlan, cell)->setParam, ((Param *)node)->paramid))
                reach_tree(reach, lfirst_node(SubPlan, cell)->plan_id);
    return expression_tree_walker(node, reach_subqueries, context);
}

static void reach_tree(Reach *reach, int number) {
    Plan *root = tree_of(reach->stmt, number);
    ListCell *cell;

    if (bms_is_member(number, reach->trees))
        return;
    reach->trees = bms_add_member(reach->trees, number);
    foreach (cell, plan_tree_places(&root))
        reach_subqueries((Node *)plan_tree_expressions(*(Plan **)lfirst(cell)), reach);
}

/* By itself or through a subquery. readers: the trees that are known to. */
static bool reads_written_rows(Reach reach, int number, const Bitmapset *readers) {
    ListCell *cell;

    reach.trees = NULL;
    reach_tree(&reach, number);
    for (int tree = -1; (tree = bms_next_member(reach.trees, tree)) >= 0;) {
        Plan *root = tree_of(reach.stmt, tree);

        foreach (cell, plan_tree_places(&root)) {
            const CteScan *scan = *(CteScan **)lfirst(cell);

            if (IsA(scan, CteScan) && (IsA(tree_of(reach.stmt, scan->ctePlanId), ModifyTable) ||
                                       bms_is_member(scan->ctePlanId, readers)))
                return true;
        }
    }
    return false;
}

/* A CTE is planned before whatever reads it, and the main tree comes last. */
static void reach_readers_of_written_rows(Reach *reach) {
    const int trees = reach->stmt->hasModifyingCTE ? 1 + list_length(reach->stmt->subplans) : 0;
    Bitmapset *readers = NULL;

    for (int i = 1; i <= trees; i++) {
        if (reads_written_rows(*reach, i % trees, readers)) {
            readers = bms_add_member(readers, i % trees);
            reach_tree(reach, i % trees);
        }
    }
}

static uint64 untried_outline(PlannedStmt *stmt, bool with_writes) {
    Reach reach = begin_reach(stmt);
    uint64 hash = 0;
    ListCell *cell;

    reach_readers_of_written_rows(&reach);
    foreach (cell, with_writes ? plan_tree_all_places(stmt) : NIL)
        if (IsA(*(Plan **)lfirst(cell), ModifyTable))
            reach_subqueries((Node *)plan_tree_write_expressions(*(ModifyTable **)lfirst(cell)),
                             &reach);
    for (int tree = -1; (tree = bms_next_member(reach.trees, tree)) >= 0;)
        hash += comparing_tree_hash(stmt, tree_of(stmt, tree), T_Invalid);
    return hash;
}

bool kept_parts_on_written_rows_differ(PlannedStmt *rival, PlannedStmt *planners) {
    return planners->hasModifyingCTE &&
           untried_outline(rival, false) != untried_outline(planners, false);
}

bool kept_parts_untried_differ(PlannedStmt *rival, PlannedStmt *planners) {
    return planners->subplans != NIL &&
           untried_outline(rival, true) != untried_outline(planners, true);
}

/* ---- How far a locking subquery is read ---- */

/* Why a node's rows may not all be asked for. */
typedef struct Reading {
    bool is_cut;    /* by a LIMIT, or by the statement's reader */
    bool is_joined; /* a join may stop at a match, or when its other side has no more rows */
} Reading;

typedef struct Walk {
    const PlannedStmt *stmt;
    Bitmapset *seen; /* each CTE, with each way to read it */
} Walk;

static bool is_limited_lock(const Plan *plan) {
    return IsA(plan, Limit) && IsA(plan->lefttree, LockRows);
}

/* A subquery that has a LIMIT of its own, as in a dequeue, means to lock that many rows. */
static bool may_leave_locks_untaken(Walk *walk, Plan *plan, Reading reading) {
    ListCell *cell;

    check_stack_depth();
    if (is_limited_lock(plan))
        return reading.is_cut ||
               may_leave_locks_untaken(walk, plan->lefttree->lefttree, (Reading){true});
    if (IsA(plan, LockRows) && (reading.is_cut || reading.is_joined))
        return true;
    if (IsA(plan, CteScan)) {
        const int tree = ((CteScan *)plan)->ctePlanId;
        const int way = 4 * tree + 2 * reading.is_cut + reading.is_joined;

        if (bms_is_member(way, walk->seen))
            return false;
        walk->seen = bms_add_member(walk->seen, way);
        return may_leave_locks_untaken(walk, tree_of(walk->stmt, tree), reading);
    }
    if (IsA(plan, ModifyTable))
        reading = (Reading){0};
    reading.is_cut = IsA(plan, Limit) || (reading.is_cut && !plan_tree_reads_input_whole(plan));
    foreach (cell, plan_tree_inputs(plan)) {
        const bool is_joined = IsA(plan, HashJoin) || IsA(plan, MergeJoin) ||
                               (IsA(plan, NestLoop) && lfirst(cell) == plan->righttree);

        if (may_leave_locks_untaken(walk, lfirst(cell),
                                    (Reading){reading.is_cut, reading.is_joined || is_joined}))
            return true;
    }
    return false;
}

/* Any reader may stop early. A query's own LockRows then locks just the rows that it has given. */
static bool tree_may_leave_locks_untaken(const PlannedStmt *stmt, Plan *root) {
    if (root == NULL)
        return false;
    root = is_limited_lock(root) ? root->lefttree : root;
    return may_leave_locks_untaken(&(Walk){stmt}, IsA(root, LockRows) ? root->lefttree : root,
                                   (Reading){true});
}

bool kept_parts_over_locks_differ(PlannedStmt *rival, PlannedStmt *planners) {
    for (int tree = 0; planners->rowMarks != NIL && tree <= list_length(planners->subplans); tree++)
        if (tree_may_leave_locks_untaken(planners, tree_of(planners, tree)))
            return comparing_plan_hash(rival, T_LockRows) !=
                   comparing_plan_hash(planners, T_LockRows);
    return false;
}
