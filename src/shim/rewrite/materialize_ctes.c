/*
 * A CTE that is named once is computed by itself, as under MATERIALIZED, which is what a CTE means
 * in SQL. One that says NOT MATERIALIZED stays.
 */
#include "shim/rewrite/rewrite.h"

#include "shim/base/plan_tree.h"
#include "shim/rewrite/levels.h"

static bool visit(const Level *level, void *changes) {
    ListCell *cell;

    foreach (cell, level->query->cteList) {
        CommonTableExpr *cte = lfirst(cell);

        if (cte->ctematerialized != CTEMaterializeDefault || cte->cterefcount != 1 ||
            cte->cterecursive || castNode(Query, cte->ctequery)->commandType != CMD_SELECT)
            continue;
        if (!*(bool *)changes)
            return true;
        cte->ctematerialized = CTEMaterializeAlways;
    }
    return false;
}

static bool applies(Query *query, int cursor_options) {
    return levels_any(query, visit, &(bool){false}) && !levels_lock_rows(query);
}

/* Only these could compute it more than once. */
static bool is_nominated(PlannedStmt *planners, bool is_read_whole) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(planners))
        if (IsA(*(Plan **)lfirst(cell), NestLoop))
            return true;
    return planners->subplans != NIL;
}

static void change_query(Query *query) {
    levels_any(query, visit, &(bool){true});
}

const Rewrite rewrite_materialize_ctes = {
    "materialize_ctes",
    "CTE materialized",
    "A CTE that is named once is merged into its query, and does better computed by itself. Write "
    "AS MATERIALIZED.",
    applies,
    is_nominated,
    .change_query = change_query};
