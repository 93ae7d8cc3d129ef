/*
 * A CTE that is named once is computed by itself, as under MATERIALIZED, which is what a CTE means
 * in SQL. One that says NOT MATERIALIZED stays. Stock computes a column only where it is used, so
 * one also stays if a column could raise an error while it is planned, or a message while it runs.
 */
#include "shim/rewrite/rewrite.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "shim/base/plan_tree.h"

static bool is_call(const Node *node) {
    return IsA(node, FuncExpr) ? ((const FuncExpr *)node)->funcformat != COERCE_IMPLICIT_CAST
                               : IsA(node, OpExpr) || IsA(node, CoerceViaIO) ||
                                     IsA(node, CoerceToDomain) || IsA(node, ArrayCoerceExpr);
}

static bool is_users(Oid function, void *context) {
    return function >= FirstNormalObjectId;
}

static bool has_noticeable_call(Node *node, void *context) {
    if (node == NULL)
        return false;
    return (is_call(node) && !contain_vars_of_level(node, 0) && !contain_aggs_of_level(node, 0)) ||
           check_functions_in_node(node, is_users, NULL) ||
           expression_tree_walker(node, has_noticeable_call, context);
}

static bool has_noticeable_column(const Level *level, void *context) {
    return has_noticeable_call((Node *)level->query->targetList, NULL);
}

static bool visit(const Level *level, bool changes) {
    ListCell *cell;

    foreach (cell, level->query->cteList) {
        CommonTableExpr *cte = lfirst(cell);

        if (cte->ctematerialized != CTEMaterializeDefault || cte->cterefcount != 1 ||
            cte->cterecursive || castNode(Query, cte->ctequery)->commandType != CMD_SELECT ||
            levels_any(castNode(Query, cte->ctequery), has_noticeable_column, NULL))
            continue;
        if (!changes)
            return true;
        cte->ctematerialized = CTEMaterializeAlways;
    }
    return false;
}

/* Only these could compute it more than once. */
static bool is_nominated(PlannedStmt *planners, bool is_read_whole) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(planners))
        if (IsA(*(Plan **)lfirst(cell), NestLoop))
            return true;
    return planners->subplans != NIL;
}

const Rewrite rewrite_materialize_ctes = {
    "materialize_ctes", "CTE materialized",
    "A CTE that is named once is merged into its query, and does better computed by itself. Write "
    "AS MATERIALIZED.",
    .is_nominated = is_nominated, .visit = visit};
