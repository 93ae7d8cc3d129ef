#include "shim/safety/fallible.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "shim/base/catalog.h"

static bool takes_text(const List *arguments) {
    ListCell *cell;

    foreach (cell, arguments)
        if (TypeCategory(exprType(lfirst(cell))) == TYPCATEGORY_STRING)
            return true;
    return false;
}

/* Of the built-in calls that are not immutable, those that take no text are the clock's and its
 * arithmetic. The planner tries those for its estimates, but not in a CASE. */
static bool is_left_for_run(Node *node) {
    if (IsA(node, CaseExpr))
        return contain_mutable_functions(node);
    if (!IsA(node, FuncExpr))
        return IsA(node, CoerceViaIO) || IsA(node, CoerceToDomain) || IsA(node, XmlExpr) ||
               compat_is_json_call(node);

    const FuncExpr *call = (const FuncExpr *)node;

    return (call->funcid >= FirstNormalObjectId || takes_text(call->args)) &&
           func_volatile(call->funcid) != PROVOLATILE_IMMUTABLE;
}

/* The planner evaluates any other expression, and so raises its error for every plan. */
static bool varies(Node *node, void *context) {
    if (node == NULL)
        return false;
    return IsA(node, Var) || IsA(node, SubLink) || IsA(node, SubPlan) || IsA(node, Aggref) ||
           IsA(node, CaseTestExpr) || is_left_for_run(node) ||
           (IsA(node, Param) && ((Param *)node)->paramkind != PARAM_EXTERN) ||
           expression_tree_walker(node, varies, context);
}

static bool is_compiled(Oid function) {
    const Oid language = function_language(function);

    return language == INTERNALlanguageId || language == ClanguageId;
}

/* An index calls such an operator on whatever rows it meets. A JSON path is a program of its own.
 */
static bool is_comparison(Oid operator_id) {
    CatCList *uses = SearchSysCacheList1(AMOPOPID, ObjectIdGetDatum(operator_id));
    bool found = false;

    for (int i = 0; i < uses->n_members; i++) {
        const FormData_pg_amop *use = (Form_pg_amop)GETSTRUCT(&uses->members[i]->tuple);

        found |= use->amoppurpose == AMOP_SEARCH && use->amoprighttype != JSONPATHOID &&
                 (use->amopfamily < FirstNormalObjectId || use->amopmethod == BTREE_AM_OID);
    }
    ReleaseSysCacheList(uses);
    return found && is_compiled(get_opcode(operator_id));
}

static bool function_may_fail(Oid function) {
    switch (function) {
    case F_COUNT_:
    case F_COUNT_ANY:
    case F_JSONB_OBJECT_FIELD:
    case F_JSONB_OBJECT_FIELD_TEXT:
    case F_LOWER_TEXT:
    case F_UPPER_TEXT:
        return false;
    default:
        return function >= FirstNormalObjectId || !get_func_leakproof(function);
    }
}

static bool operator_may_fail(Oid operator_id) {
    return !is_comparison(operator_id) && !is_comparison(get_negator(operator_id)) &&
           function_may_fail(get_opcode(operator_id));
}

/* More than one row is an error. */
static bool subquery_may_fail(const SubLink *link) {
    const Query *query = (const Query *)link->subselect;

    return (link->subLinkType == EXPR_SUBLINK || link->subLinkType == ROWCOMPARE_SUBLINK ||
            link->subLinkType == MULTIEXPR_SUBLINK) &&
           !(query->hasAggs && query->groupClause == NIL);
}

/* The planner puts a virtual column's expression in its place. */
static bool has_hidden_expressions(const RangeTblEntry *rte) {
    Relation table = rte->rtekind == RTE_RELATION ? RelationIdGetRelation(rte->relid) : NULL;
    const bool has = table != NULL && compat_has_virtual_columns(RelationGetDescr(table));

    if (table != NULL)
        RelationClose(table);
    return has;
}

/* By itself, whatever its arguments do. */
static bool node_may_fail(Node *node) {
    switch (nodeTag(node)) {
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
        return operator_may_fail(((OpExpr *)node)->opno);
    case T_ScalarArrayOpExpr:
        return operator_may_fail(((ScalarArrayOpExpr *)node)->opno);
    case T_FuncExpr:
        return function_may_fail(((FuncExpr *)node)->funcid);
    case T_Aggref:
        return function_may_fail(((Aggref *)node)->aggfnoid);
    case T_SubLink:
        return subquery_may_fail((SubLink *)node);
    case T_ArrayExpr:
        return ((ArrayExpr *)node)->multidims;
    case T_CaseExpr:
        return is_left_for_run(node);
    case T_BoolExpr:
    case T_BooleanTest:
    case T_CaseTestExpr:
    case T_CaseWhen:
    case T_CoalesceExpr:
    case T_CollateExpr:
    case T_CommonTableExpr:
    case T_FieldSelect:
    case T_FromExpr:
    case T_JoinExpr:
    case T_List:
    case T_MinMaxExpr:
    case T_NullTest:
    case T_Param:
    case T_RangeTblFunction:
    case T_RelabelType:
    case T_RowCompareExpr:
    case T_RowExpr:
    case T_SetOperationStmt:
    case T_TargetEntry:
    case T_Var:
        return false;
    default:
        return true;
    }
}

/* Its body may be planned along with the query. And one in SQL starts over if the subtransaction
 * of a tentative run ends between two of its rows. */
static bool returns_set_by_query(const Node *node) {
    const Oid function = IsA(node, FuncExpr) && ((const FuncExpr *)node)->funcretset
                             ? ((const FuncExpr *)node)->funcid
                         : IsA(node, OpExpr) && ((const OpExpr *)node)->opretset
                             ? get_opcode(((const OpExpr *)node)->opno)
                             : InvalidOid;

    return OidIsValid(function) && (function >= FirstNormalObjectId || !is_compiled(function));
}

static bool find_fallible(Node *node, void *context) {
    if (node == NULL)
        return false;
    if (IsA(node, Query))
        return varies(((Query *)node)->limitCount, NULL) ||
               varies(((Query *)node)->limitOffset, NULL) ||
               query_tree_walker((Query *)node, find_fallible, context,
                                 QTW_EXAMINE_RTES_BEFORE | QTW_IGNORE_JOINALIASES);
    if (IsA(node, RangeTblEntry))
        return has_hidden_expressions((RangeTblEntry *)node);
    return returns_set_by_query(node) || (node_may_fail(node) && varies(node, NULL)) ||
           expression_tree_walker(node, find_fallible, context);
}

bool may_fail_by_row(Node *node) {
    return find_fallible(node, NULL);
}

static bool reads_row(Node *node, void *context) {
    return node != NULL && (IsA(node, Var) || IsA(node, SubPlan) ||
                            (IsA(node, Param) && ((Param *)node)->paramkind != PARAM_EXTERN) ||
                            expression_tree_walker(node, reads_row, context));
}

bool may_fail_after_passing_row(Node *condition) {
    ListCell *cell;

    if (!IsA(condition, OpExpr) || node_may_fail(condition))
        return may_fail_by_row(condition);
    foreach (cell, ((OpExpr *)condition)->args)
        if (reads_row(lfirst(cell), NULL) && may_fail_by_row(lfirst(cell)))
            return true;
    return false;
}

/* Every plan computes what a write stores, and what it returns, for the same rows. */
bool conditions_may_fail(const Query *query) {
    Query conditions = *query;

    conditions.targetList = conditions.returningList = NIL;
    conditions.withCheckOptions = conditions.mergeActionList = NIL;
    conditions.onConflict = NULL;
    return may_fail_by_row((Node *)&conditions);
}
