/*
 * A CTE that is named more than once is planned anew at each use, as under NOT MATERIALIZED. Each
 * use then sees the rows that it saw before, provided that every copy gives the same. One that says
 * MATERIALIZED stays, and PostgreSQL itself leaves one that writes or is recursive.
 */
#include "shim/rewrite/rewrite.h"

#include "shim/rewrite/repeatable.h"

static bool can_inline(const CommonTableExpr *cte, const Level *level) {
    return cte->ctematerialized == CTEMaterializeDefault && cte->cterefcount > 1 &&
           !cte->cterecursive && query_is_repeatable(castNode(Query, cte->ctequery), level);
}

static bool visit(const Level *level, bool changes) {
    ListCell *cell;

    foreach (cell, level->query->cteList) {
        if (!can_inline(lfirst(cell), level))
            continue;
        if (!changes)
            return true;
        lfirst_node(CommonTableExpr, cell)->ctematerialized = CTEMaterializeNever;
    }
    return false;
}

const Rewrite rewrite_inline_ctes = {
    "inline_ctes", "CTE inlined",
    "A CTE that is named more than once is computed in full, though each use needs little of it. "
    "Write AS NOT MATERIALIZED.",
    .visit = visit};
