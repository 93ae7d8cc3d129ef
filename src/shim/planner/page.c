#include "shim/planner/page.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "shim/base/plan_tree.h"
#include "shim/plan/plan_columns.h"
#include "shim/plan/spellings.h"

static bool are_sort_keys(const List *keys, const Query *query) {
    ListCell *cell;

    foreach (cell, keys)
        if (get_sortgroupref_clause_noerr(lfirst_node(SortGroupClause, cell)->tleSortGroupRef,
                                          query->sortClause) == NULL)
            return false;
    return keys != NIL;
}

/* The only table whose rows the query returns, or NULL. */
static RelOptInfo *returned_table(const PlannerInfo *root) {
    Relids returned = bms_copy(root->all_baserels);
    int rti;
    ListCell *cell;

    foreach (cell, root->join_info_list) {
        const SpecialJoinInfo *join = lfirst(cell);

        if (join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI)
            returned = bms_del_members(returned, join->syn_righthand);
    }
    return bms_get_singleton_member(returned, &rti) &&
                   root->simple_rel_array[rti]->rtekind == RTE_RELATION
               ? root->simple_rel_array[rti]
               : NULL;
}

static bool sorts_by_unique_key(PlannerInfo *root) {
    const Query *query = root->parse;
    RelOptInfo *table = query->setOperations == NULL ? returned_table(root) : NULL;
    List *columns = NIL;
    List *operators = NIL;
    ListCell *cell;

    if (table == NULL)
        return false;
    /* The planner's test for a unique index counts in the table's conditions, and no collation. */
    foreach (cell, table->baserestrictinfo)
        if (collation_makes_ties(
                exprInputCollation((Node *)lfirst_node(RestrictInfo, cell)->clause)))
            return false;
    foreach (cell, query->sortClause) {
        Node *key = get_sortgroupclause_expr(lfirst(cell), query->targetList);
        const Var *column = (Var *)strip_implicit_coercions(key);

        if (IsA(column, Var) && !collation_makes_ties(exprCollation(key)) &&
            column_is_not_null(root->simple_rte_array[table->relid]->relid, column->varattno)) {
            columns = lappend(columns, key);
            operators = lappend_oid(operators, lfirst_node(SortGroupClause, cell)->eqop);
        }
    }
    return relation_has_unique_index_for(root, table, NIL, columns, operators);
}

static bool has_no_ties(PlannerInfo *root) {
    const Query *query = root->parse;

    return !query->hasTargetSRFs && query->groupingSets == NIL &&
           (are_sort_keys(query->distinctClause, query) ||
            are_sort_keys(query->groupClause, query) || sorts_by_unique_key(root));
}

/* Which rows it gets depends on the others' locks, so nothing can rely on its ties. */
static bool skips_locked_rows(const PlannerInfo *root) {
    ListCell *cell;

    foreach (cell, root->rowMarks)
        if (lfirst_node(PlanRowMark, cell)->waitPolicy == LockWaitSkip)
            return true;
    return false;
}

/* A relabelled offset, which the planner never leaves, tells our WITH TIES from the user's. */
bool page_prepare(PlannerInfo *root, RelOptInfo *final) {
    const Query *query = root->parse;
    bool is_prepared = false;
    ListCell *cell;

    if ((query->limitCount == NULL && query->limitOffset == NULL) || query->sortClause == NIL ||
        query->limitOption == LIMIT_OPTION_WITH_TIES || skips_locked_rows(root) ||
        has_no_ties(root))
        return false;
    foreach (cell, final->pathlist) {
        LimitPath *path = lfirst(cell);

        if (!IsA(path, LimitPath))
            continue;
        path->limitOption = LIMIT_OPTION_WITH_TIES;
        path->limitOffset = (Node *)makeRelabelType(
            (Expr *)path->limitOffset ?: (Expr *)makeNullConst(INT8OID, -1, InvalidOid), INT8OID,
            -1, InvalidOid, COERCE_SQL_SYNTAX);
        is_prepared = true;
    }
    return is_prepared;
}

void page_finish(PlannedStmt *stmt) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt)) {
        Limit *limit = *(Limit **)lfirst(cell);
        const RelabelType *label = IsA(limit, Limit) ? (RelabelType *)limit->limitOffset : NULL;

        if (label == NULL || !IsA(label, RelabelType) || label->relabelformat != COERCE_SQL_SYNTAX)
            continue;
        limit->limitOption = LIMIT_OPTION_COUNT;
        limit->limitOffset = IsA(label->arg, Const) && ((Const *)label->arg)->constisnull
                                 ? NULL
                                 : (Node *)label->arg;
    }
}

bool page_may_cut_ties(const Plan *plan) {
    const Limit *limit = (const Limit *)plan;

    return IsA(plan, Limit) && limit->uniqNumCols > 0 &&
           (limit->limitOption != LIMIT_OPTION_WITH_TIES || limit->limitOffset != NULL);
}
