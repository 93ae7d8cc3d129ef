#include "shim/statement/outgrown.h"

#include "parser/parsetree.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/spccache.h"

#include "shim/base/plan_tree.h"

#define GROWTH 4

static bool has_outgrown(Oid relid, Cost cost) {
    Relation table = RelationIdGetRelation(relid); /* the plan cache has locked it */
    double page_cost;

    if (table == NULL)
        return false;

    const double pages = RelationGetNumberOfBlocks(table);

    get_tablespace_page_costs(table->rd_rel->reltablespace, NULL, &page_cost);
    RelationClose(table);
    return pages >= FEWEST_PAGES && pages * page_cost > GROWTH * cost;
}

bool plan_is_outgrown(PlannedStmt *stmt) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt)) {
        const Plan *plan = *(Plan **)lfirst(cell);

        if (IsA(plan, SeqScan) &&
            has_outgrown(rt_fetch(((Scan *)plan)->scanrelid, stmt->rtable)->relid,
                         plan->total_cost))
            return true;
    }
    return false;
}
