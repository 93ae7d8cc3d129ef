#include "shim/plan/plan_columns.h"

#include "access/htup_details.h"
#include "catalog/pg_attribute.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/relcache.h"
#include "utils/syscache.h"

#include "shim/base/plan_tree.h"
#include "shim/plan/scan_statistics.h"
#include "shim/statement/statement.h"

/* From node to node, for one expression. Written out, "a + a" doubles at every node. */
#define MOST_STEPS 1000

typedef struct Place {
    const PlannedStmt *stmt;
    const Plan *plan;
    int *steps;
} Place;

static Node *resolve(Node *node, void *place);

bool plan_scans_table(const Plan *plan) {
    return IsA(plan, SeqScan) || IsA(plan, IndexScan) || IsA(plan, IndexOnlyScan) ||
           IsA(plan, BitmapHeapScan);
}

Plan *plan_input(const PlannedStmt *stmt, const Plan *plan) {
    const List *members = plan_tree_members(unconstify(Plan *, plan));

    if (IsA(plan, SubqueryScan))
        return ((const SubqueryScan *)plan)->subplan;
    if (IsA(plan, CteScan))
        return list_nth(stmt->subplans, ((const CteScan *)plan)->ctePlanId - 1);
    return members != NIL ? linitial(members) : plan->lefttree;
}

static Node *column_of(const PlannedStmt *stmt, Index rti, AttrNumber column) {
    const uint32 alias = statement_alias_hash(rt_fetch(rti, stmt->rtable));

    return (Node *)makeVar((int)(alias >> 1), column, InvalidOid, -1, InvalidOid, 0);
}

Node *plan_table_column(const PlannedStmt *stmt, const Scan *scan, AttrNumber column) {
    return column_of(stmt, scan->scanrelid, column);
}

/* What cannot be followed stands for this node alone, and so equals nothing in another plan. */
static Node *unknown(const Plan *plan, AttrNumber column) {
    return (Node *)makeConst(INT8OID, column, InvalidOid, sizeof(Datum), PointerGetDatum(plan),
                             false, true);
}

static Node *follow(const Place *from, const Plan *plan, AttrNumber column) {
    const TargetEntry *target =
        plan != NULL && !IsA(plan, ModifyTable) ? get_tle_by_resno(plan->targetlist, column) : NULL;

    check_stack_depth();
    return target != NULL && ++*from->steps <= MOST_STEPS
               ? resolve((Node *)target->expr, &(Place){from->stmt, plan, from->steps})
               : unknown(plan, column);
}

Node *plan_result_column(const PlannedStmt *stmt, const Plan *plan, AttrNumber column) {
    return follow(&(Place){stmt, plan, &(int){0}}, plan, column);
}

static Node *resolve_column(const Var *var, Place *place) {
    const Plan *plan = place->plan;

    if (var->varno == INNER_VAR)
        return follow(place, plan->righttree, var->varattno);
    if (var->varno == OUTER_VAR || IsA(plan, SubqueryScan) || IsA(plan, CteScan))
        return follow(place, plan_input(place->stmt, plan), var->varattno);
    if (var->varno == INDEX_VAR && IsA(plan, IndexOnlyScan))
        return resolve(
            (Node *)get_tle_by_resno(((IndexOnlyScan *)plan)->indextlist, var->varattno)->expr,
            place);
    return IS_SPECIAL_VARNO(var->varno) ? unknown(plan, var->varattno)
                                        : column_of(place->stmt, var->varno, var->varattno);
}

static Node *resolve(Node *node, void *place) {
    if (node == NULL)
        return NULL;
    if (IsA(node, RelabelType))
        return resolve((Node *)((RelabelType *)node)->arg, place);
    return IsA(node, Var) ? resolve_column((Var *)node, place)
                          : expression_tree_mutator(node, resolve, place);
}

Node *plan_expression(const PlannedStmt *stmt, const Plan *plan, Node *expression) {
    return resolve(expression, &(Place){stmt, plan, &(int){0}});
}

/* The planner drops the conditions that a partial index vouches for. A bitmap scan rechecks them.
 */
List *scan_predicate(const Scan *scan, Oid relid) {
    Relation index = OidIsValid(relid) ? RelationIdGetRelation(relid) : NULL;

    if (index == NULL)
        return NIL;

    List *predicate = RelationGetIndexPredicate(index);

    RelationClose(index);
    ChangeVarNodes((Node *)predicate, 1, (int)scan->scanrelid, 0);
    return predicate;
}

List *plan_scan_conditions(const PlannedStmt *stmt, const Scan *scan) {
    List *settled =
        list_concat(scan_predicate(scan, plan_tree_index(&scan->plan)), scan_indexed_clauses(scan));

    return (List *)plan_expression(stmt, &scan->plan,
                                   (Node *)list_concat(settled, scan->plan.qual));
}

bool column_is_not_null(Oid table, AttrNumber column) {
    HeapTuple tuple = SearchSysCache2(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(column));

    if (!HeapTupleIsValid(tuple))
        return false;

    const bool not_null = ((Form_pg_attribute)GETSTRUCT(tuple))->attnotnull;

    ReleaseSysCache(tuple);
    return not_null;
}
