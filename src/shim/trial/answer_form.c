/* Which of a statement's results its plan may change. A wrong guess must err towards "may". */
#include "shim/trial/answer.h"

#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "shim/base/catalog.h"
#include "shim/plan/spellings.h"

static bool ignores_order(const Aggref *aggregate) {
    static const char *const names[] = {"count",   "sum",   "avg",     "bool_and",
                                        "bool_or", "every", "bit_and", "bit_or"};
    const char *name =
        aggregate->aggfnoid < FirstGenbkiObjectId ? get_func_name(aggregate->aggfnoid) : "";
    ListCell *cell;

    if (aggregate->aggtype == FLOAT4OID || aggregate->aggtype == FLOAT8OID)
        return false;
    if (strcmp(name, "min") == 0 || strcmp(name, "max") == 0)
        return has_one_spelling((const Node *)aggregate);
    foreach (cell, aggregate->aggdistinct != NIL ? aggregate->args : NIL)
        if (!has_one_spelling((Node *)lfirst_node(TargetEntry, cell)->expr))
            return false;
    for (size_t i = 0; i < lengthof(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* Its body, which the query does not show, is planned along with the query. */
static bool may_be_inlined(const RangeTblFunction *function) {
    if (!IsA(function->funcexpr, FuncExpr))
        return false;

    const Oid language = function_language(((FuncExpr *)function->funcexpr)->funcid);

    return language == SQLlanguageId || !OidIsValid(language);
}

static bool picks_rows(const Query *query) {
    return query->limitCount != NULL || query->limitOffset != NULL || query->hasDistinctOn;
}

static bool depends_on_plan(Node *node, void *context) {
    if (node == NULL)
        return false;
    if (IsA(node, Query)) {
        Query *query = (Query *)node;

        return picks_rows(query) || keys_merge_spellings(query->groupClause, query->targetList) ||
               keys_merge_spellings(query->distinctClause, query->targetList) ||
               query_tree_walker(query, depends_on_plan, context, 0);
    }
    return IsA(node, WindowFunc) || IsA(node, TableSampleClause) ||
           (IsA(node, SubLink) && ((SubLink *)node)->subLinkType == ARRAY_SUBLINK) ||
           (IsA(node, Aggref) && !ignores_order((Aggref *)node)) ||
           (IsA(node, SetOperationStmt) && set_merges_spellings((SetOperationStmt *)node)) ||
           (IsA(node, RangeTblFunction) && may_be_inlined((RangeTblFunction *)node)) ||
           expression_tree_walker(node, depends_on_plan, context);
}

static bool is_among(List *keys, const TargetEntry *target) {
    return get_sortgroupref_clause_noerr(target->ressortgroupref, keys) != NULL;
}

/* Only equal values are sure to hash alike, and a long one is known by its size. */
static bool can_be_hashed(const Node *expr) {
    const Oid type = getBaseType(exprType(expr));

    return get_typlen(type) > 0 || type == NUMERICOID || has_one_spelling(expr);
}

static Bitmapset *with_column(Bitmapset *columns, const TargetEntry *target) {
    return !target->resjunk && can_be_hashed((Node *)target->expr)
               ? bms_add_member(columns, target->resno - 1)
               : columns;
}

/* Whichever of the tied rows are picked, they have the same sort keys. */
static Bitmapset *sort_columns(const Query *query) {
    Bitmapset *columns = NULL;
    ListCell *cell;

    foreach (cell, query->sortClause) {
        const TargetEntry *target = get_sortgroupclause_tle(lfirst(cell), query->targetList);

        if (depends_on_plan((Node *)target->expr, NULL) ||
            !has_usual_equality(lfirst(cell), (Node *)target->expr))
            break;
        columns = with_column(columns, target);
    }
    return columns;
}

AnswerForm answer_form(Query *query, uint64 rows_wanted) {
    Query source = *query;
    Bitmapset *columns = NULL;
    ListCell *cell;

    source.targetList = NIL;
    if (query->hasModifyingCTE || query_tree_walker(&source, depends_on_plan, NULL, 0))
        return (AnswerForm){0};
    if (query->commandType != CMD_SELECT) /* the rows that it would write */
        return (AnswerForm){!query->hasTargetSRFs};
    foreach (cell, query->targetList) {
        const TargetEntry *target = lfirst(cell);

        if (!depends_on_plan((Node *)target->expr, NULL))
            columns = with_column(columns, target);
        else if (query->hasTargetSRFs || is_among(query->groupClause, target) ||
                 is_among(query->distinctClause, target))
            return (AnswerForm){0};
    }
    /* Whatever is computed from such a key may tell its spellings apart. */
    if (keys_merge_spellings(query->groupClause, query->targetList))
        return (AnswerForm){query->havingQual == NULL && query->distinctClause == NIL &&
                            !query->hasTargetSRFs};
    if (query->hasDistinctOn && query->hasTargetSRFs)
        return (AnswerForm){0};
    if (!picks_rows(query) && rows_wanted == 0 &&
        !keys_merge_spellings(query->distinctClause, query->targetList))
        return (AnswerForm){true, columns};
    return (AnswerForm){true, sort_columns(query)};
}
