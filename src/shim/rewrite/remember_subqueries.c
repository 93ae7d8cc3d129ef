/*
 * A Memoize node goes on top of each correlated subquery's plan, keyed by the outer values that the
 * subquery is given. On one snapshot its rows follow from those values and from the parameters of
 * the queries further out. The conditions are:
 *
 * - No subquery calls a volatile function, samples a table or locks a row.
 * - None is recursive, since IN may stop a recursion that has no end.
 * - Keys are compared by their bytes, so equal values that differ are told apart.
 * - Memoize forgets all when any other parameter changes, and keeps no result that was read only in
 *   part. EXISTS asks for no more than the first row.
 */
#include "shim/rewrite/rewrite.h"

#include "access/htup_details.h"
#include "catalog/pg_statistic.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "shim/base/node_tree.h"
#include "shim/base/plan_tree.h"
#include "shim/rewrite/levels.h"

/* ---- Where it applies ---- */

static bool has_subquery(const Level *level, void *context) {
    return level->query->hasSubLinks;
}

static bool is_doubtful(const Level *level, void *context) {
    ListCell *cell;

    foreach (cell, level->query->rtable)
        if (lfirst_node(RangeTblEntry, cell)->tablesample != NULL)
            return true;
    return level->query->rowMarks != NIL || level->query->hasRecursive;
}

/* A subquery may read a CTE that is planned as a part of it. */
static bool has_volatile_subquery(Node *node, void *context) {
    if (node == NULL)
        return false;
    if (IsA(node, SubLink) || IsA(node, CommonTableExpr))
        return contain_volatile_functions(node);
    return IsA(node, Query) ? query_tree_walker((Query *)node, has_volatile_subquery, context, 0)
                            : expression_tree_walker(node, has_volatile_subquery, context);
}

static bool applies(Query *query, int cursor_options) {
    return enable_memoize && levels_any(query, has_subquery, NULL) &&
           !levels_any(query, is_doubtful, NULL) && !has_volatile_subquery((Node *)query, NULL);
}

/* Memoize looks the operator up even where it compares bytes. */
static Oid hashable_equality(const Node *key) {
    const TypeCacheEntry *type =
        lookup_type_cache(exprType(key), TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);

    return OidIsValid(type->hash_proc) ? type->eq_opr : InvalidOid;
}

static bool can_remember(const SubPlan *subplan) {
    ListCell *cell;

    foreach (cell, subplan->args)
        if (!OidIsValid(hashable_equality(lfirst(cell))))
            return false;
    return subplan->parParam != NIL && subplan->subLinkType != MULTIEXPR_SUBLINK;
}

static List *subplans_at(const Plan *plan) {
    const bool joins = IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin);
    const List *expressions =
        list_make5(plan->qual, plan->targetlist, joins ? ((const Join *)plan)->joinqual : NIL,
                   IsA(plan, HashJoin) ? ((const HashJoin *)plan)->hashclauses : NIL,
                   IsA(plan, IndexScan) ? ((const IndexScan *)plan)->indexqual : NIL);
    List *found = NIL;
    ListCell *cell;

    foreach (cell, node_tree_all(expressions, T_SubPlan))
        if (can_remember(lfirst(cell)))
            found = lappend(found, lfirst(cell));
    return found;
}

/* ---- What it may save ---- */

/* As in pg_statistic: a negative number is a share of the rows. */
static double distinct_in_column(const RangeTblEntry *rte, AttrNumber column) {
    HeapTuple tuple = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(rte->relid),
                                      Int16GetDatum(column), BoolGetDatum(rte->inh));

    if (!HeapTupleIsValid(tuple))
        return 0;

    const double distinct = ((Form_pg_statistic)GETSTRUCT(tuple))->stadistinct;

    ReleaseSysCache(tuple);
    return distinct;
}

static double distinct_values(const PlannedStmt *stmt, Node *key, double calls) {
    const Var *var = (Var *)strip_implicit_coercions(key);
    const RangeTblEntry *rte =
        IsA(var, Var) && var->varnosyn > 0 && var->varnosyn <= (Index)list_length(stmt->rtable)
            ? rt_fetch(var->varnosyn, stmt->rtable)
            : NULL;
    const double distinct =
        rte != NULL && rte->rtekind == RTE_RELATION ? distinct_in_column(rte, var->varattnosyn) : 0;

    return distinct > 0 ? distinct : distinct < 0 ? -distinct * calls : DEFAULT_NUM_DISTINCT;
}

static double own_cost(const Plan *plan) {
    return Max(0, plan->total_cost - (plan->lefttree != NULL ? plan->lefttree->total_cost : 0) -
                      (plan->righttree != NULL ? plan->righttree->total_cost : 0));
}

/* The share of its calls that bring new values. The plan no longer says how many calls there are,
 * so all that its node costs is put down to them. */
static double share_of_misses(const PlannedStmt *stmt, const Plan *plan, const SubPlan *subplan,
                              double least_calls) {
    const double calls = Max(least_calls, own_cost(plan) / Max(0.01, subplan->per_call_cost));
    double keys = 1;
    ListCell *cell;

    foreach (cell, subplan->args)
        keys *= distinct_values(stmt, lfirst(cell), calls);
    return Min(1, keys / calls);
}

/* The calls may be far more than expected. A join may also repeat a unique key. */
static bool is_nominated(PlannedStmt *planners, bool is_read_whole) {
    ListCell *place;
    ListCell *cell;

    foreach (place, planners->subplans != NIL ? plan_tree_all_places(planners) : NIL) {
        const Plan *plan = *(Plan **)lfirst(place);

        foreach (cell, subplans_at(plan))
            if (plan->righttree != NULL ||
                share_of_misses(planners, plan, lfirst(cell), PG_INT32_MAX) < 1)
                return true;
    }
    return false;
}

/* ---- The change ---- */

static Plan *on_top_of(Plan *input, Plan *top, int node_id) {
    const NodeTag tag = nodeTag(top);
    ListCell *cell;

    *top = *input;
    top->type = tag;
    top->plan_node_id = node_id;
    top->parallel_aware = top->async_capable = false;
    top->targetlist = top->qual = top->initPlan = NIL;
    top->lefttree = input;
    top->righttree = NULL;
    foreach (cell, input->targetlist) {
        TargetEntry *target = flatCopyTargetEntry(lfirst(cell));

        target->expr = (Expr *)makeVarFromTargetEntry(OUTER_VAR, lfirst(cell));
        ((Var *)target->expr)->varnosyn = 0;
        top->targetlist = lappend(top->targetlist, target);
    }
    return top;
}

/* IN stops at its first match, and a sort reads on to the end, so the result can be kept. */
static Plan *read_to_end(Plan *input, int node_id) {
    const Node *column = (Node *)linitial_node(TargetEntry, input->targetlist)->expr;
    const Oid less = lookup_type_cache(exprType(column), TYPECACHE_LT_OPR)->lt_opr;

    if (!enable_sort || !OidIsValid(less) || get_typtype(exprType(column)) != TYPTYPE_BASE ||
        exprType(column) == RECORDARRAYOID ||
        (type_is_collatable(exprType(column)) && !OidIsValid(exprCollation(column))))
        return input;

    Sort *sort = makeNode(Sort);

    sort->numCols = 1;
    *(sort->sortColIdx = palloc(sizeof(AttrNumber))) = 1;
    *(sort->sortOperators = palloc(sizeof(Oid))) = less;
    *(sort->collations = palloc(sizeof(Oid))) = exprCollation(column);
    *(sort->nullsFirst = palloc(sizeof(bool))) = false;
    return on_top_of(input, (Plan *)sort, node_id);
}

static Plan *remembering(Plan *input, const SubPlan *subplan, int node_id) {
    Memoize *memoize = makeNode(Memoize);
    ListCell *id;
    ListCell *argument;

    memoize->hashOperators = palloc(list_length(subplan->args) * sizeof(Oid));
    memoize->collations = palloc(list_length(subplan->args) * sizeof(Oid));
    forboth (id, subplan->parParam, argument, subplan->args) {
        Param *key = makeNode(Param);

        key->paramkind = PARAM_EXEC;
        key->paramid = lfirst_int(id);
        key->paramtype = exprType(lfirst(argument));
        key->paramtypmod = exprTypmod(lfirst(argument));
        key->paramcollid = exprCollation(lfirst(argument));
        key->location = -1;
        memoize->hashOperators[memoize->numKeys] = hashable_equality((Node *)key);
        memoize->collations[memoize->numKeys++] = key->paramcollid;
        memoize->param_exprs = lappend(memoize->param_exprs, key);
        memoize->keyparamids = bms_add_member(memoize->keyparamids, key->paramid);
    }
    memoize->binary_mode = true;
    memoize->singlerow = subplan->subLinkType == EXISTS_SUBLINK;
    memoize->est_entries = DEFAULT_NUM_DISTINCT;
    if (subplan->subLinkType == ANY_SUBLINK || subplan->subLinkType == ALL_SUBLINK)
        input = read_to_end(input, node_id + 1);
    return on_top_of(input, (Plan *)memoize, node_id);
}

static void change_plan(PlannedStmt *stmt) {
    List *nodes = NIL;
    Plan *top = stmt->planTree;
    const double whole_cost = top->total_cost;
    double saved = 0;
    int node_id = 0;
    ListCell *node;
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt)) {
        nodes = lappend(nodes, *(Plan **)lfirst(cell));
        node_id = Max(node_id, ((Plan *)llast(nodes))->plan_node_id);
    }
    foreach (node, nodes) {
        const Plan *plan = lfirst(node);
        double misses = 0;

        foreach (cell, subplans_at(plan)) {
            const SubPlan *subplan = lfirst(cell);
            Plan **root = (Plan **)&lfirst(list_nth_cell(stmt->subplans, subplan->plan_id - 1));

            if (*root == NULL || IsA(*root, Memoize))
                continue;
            misses = Max(misses, share_of_misses(stmt, plan, subplan, 1));
            *root = remembering(*root, subplan, node_id + 1);
            node_id += 2;
        }
        if (misses > 0)
            saved += (1 - misses) * own_cost(plan) * Min(1, whole_cost / plan->total_cost);
    }
    top->total_cost = Max(whole_cost - saved, whole_cost / DEFAULT_NUM_DISTINCT);
    top->startup_cost = Min(top->startup_cost, top->total_cost);
}

const Rewrite rewrite_remember_subqueries = {
    "remember_subqueries",
    "subquery's result remembered",
    "A correlated subquery runs again and again for the same values. Compute it once for all of "
    "them, with GROUP BY or DISTINCT on the columns that it is correlated by, and join to that.",
    applies,
    is_nominated,
    .change_plan = change_plan};
