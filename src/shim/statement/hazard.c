#include "shim/statement/hazard.h"

#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "shim/base/node_tree.h"

static bool note_hazard(Node *node, void *context) {
    MarginObstacle *hazard = context;

    if (IsA(node, TableSampleClause) && ((TableSampleClause *)node)->repeatable == NULL)
        *hazard = MARGIN_VOLATILE;
    /* Its rows are handed to the executor alone, and are not to be had while planning. */
    if (IsA(node, RangeTblEntry) && ((RangeTblEntry *)node)->rtekind == RTE_NAMEDTUPLESTORE)
        *hazard = MARGIN_TRANSITION_TABLE;
    return false;
}

/* Leaving these out would leave out a part of the plan. */
static bool has_plan_of_its_own(Node *node, void *context) {
    return IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, WindowFunc);
}

static bool is_only_a_result(const Query *query, const TargetEntry *target) {
    return target->ressortgroupref == 0 && !query->hasTargetSRFs &&
           !node_tree_any(target->expr, has_plan_of_its_own, NULL, 0);
}

/* The SELECT of an INSERT ... SELECT, or NULL. */
static RangeTblEntry *source_of_insert(const Query *query) {
    const List *from = query->jointree->fromlist;

    if (query->commandType != CMD_INSERT || query->jointree->quals != NULL ||
        list_length(from) != 1 || !IsA(linitial(from), RangeTblRef))
        return NULL;

    RangeTblEntry *rte = rt_fetch(((RangeTblRef *)linitial(from))->rtindex, query->rtable);

    return rte->rtekind == RTE_SUBQUERY ? rte : NULL;
}

/* For a query whose results are only returned or stored. */
static bool volatile_decides_rows(const Query *query) {
    RangeTblEntry *source = source_of_insert(query);
    Query rest = *query;
    ListCell *cell;

    rest.targetList = rest.cteList = NIL;
    rest.returningList = rest.withCheckOptions = rest.mergeActionList = NIL;
    rest.onConflict = NULL;
    foreach (cell, query->targetList)
        if (!is_only_a_result(query, lfirst(cell)))
            rest.targetList = lappend(rest.targetList, lfirst(cell));
    foreach (cell, query->cteList) {
        const Query *body = castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery);

        if (body->commandType == CMD_SELECT)
            rest.cteList = lappend(rest.cteList, lfirst(cell));
        else if (volatile_decides_rows(body))
            return true;
    }
    if (source != NULL) {
        if (volatile_decides_rows(source->subquery))
            return true;
        rest.rtable = list_delete_ptr(list_copy(query->rtable), source);
    }
    return contain_volatile_functions((Node *)&rest);
}

MarginObstacle hazard_of(Query *query) {
    MarginObstacle hazard = MARGIN_NO_OBSTACLE;

    node_tree_any(query, note_hazard, &hazard, QTW_EXAMINE_RTES_BEFORE);
    if (hazard != MARGIN_NO_OBSTACLE)
        return hazard;
    return volatile_decides_rows(query) ? MARGIN_VOLATILE : MARGIN_NO_OBSTACLE;
}
