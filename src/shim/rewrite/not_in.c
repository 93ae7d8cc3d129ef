/*
 * x NOT IN (S), as a condition that every row must meet, becomes
 *
 *     NOT EXISTS (a row of S equal to x)
 *     AND (x IS NOT NULL OR NOT EXISTS (S))
 *     AND NOT EXISTS (a row of S that is NULL)
 *
 * The original is true if the comparison is false for every row of S. With an empty S that holds
 * for any x. Otherwise neither side may be NULL, and no row equal. The conditions are:
 *
 * - A row is kept only if the condition is true, so false may stand for NULL.
 * - The operator is NULL if and only if an operand is. PostgreSQL assumes that of a strict operator
 *   that can be hashed, when it hashes a NOT IN itself.
 * - The three copies of S have the same rows, and both of x the same value.
 * - No row comes sorted from a subquery.
 * - No row is locked, as an anti join is not checked again when its row has changed.
 */
#include "shim/rewrite/rewrite.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "shim/rewrite/repeatable.h"

static const SubLink *not_in_of(Node *condition, const Level *level) {
    const SubLink *link = is_notclause(condition) ? (SubLink *)get_notclausearg(condition) : NULL;

    if (link == NULL || !IsA(link, SubLink) || link->subLinkType != ANY_SUBLINK ||
        !IsA(link->testexpr, OpExpr))
        return NULL;

    const OpExpr *test = (OpExpr *)link->testexpr;
    Node *value = linitial(test->args);

    /* A correlated list would have to be searched for a NULL for each row. */
    return op_strict(test->opno) && op_hashjoinable(test->opno, exprType(value)) &&
                   !contain_volatile_functions((Node *)test) && !checkExprHasSubLink(value) &&
                   contain_vars_of_level(value, 0) && !contain_vars_of_level(link->subselect, 1) &&
                   query_is_repeatable(castNode(Query, link->subselect), level) &&
                   !levels_may_read_sorted(level)
               ? link
               : NULL;
}

static Node *with_listed_value(Node *node, void *context) {
    const Param *param = (Param *)node;

    if (node != NULL && IsA(node, Param) && param->paramkind == PARAM_SUBLINK)
        return (Node *)makeVar(1, 1, param->paramtype, param->paramtypmod, param->paramcollid, 0);
    return expression_tree_mutator(node, with_listed_value, context);
}

static Node *null_test(const Node *value, NullTestType type) {
    NullTest *test = makeNode(NullTest);

    test->arg = copyObjectImpl(value);
    test->nulltesttype = type;
    test->location = -1;
    return (Node *)test;
}

static Node *no_listed_row(const SubLink *link, Node *condition) {
    Query *list = copyObjectImpl(link->subselect);
    SubLink *exists = makeNode(SubLink);

    IncrementVarSublevelsUp((Node *)list, 1, 1);
    exists->subLinkType = EXISTS_SUBLINK;
    exists->subselect = (Node *)levels_select_from(levels_subquery_entry(list, "list"), condition);
    exists->location = -1;
    return (Node *)make_notclause((Expr *)exists);
}

static Node *as_anti_join(const SubLink *link) {
    const Node *value = linitial(((OpExpr *)link->testexpr)->args);
    OpExpr *match = copyObjectImpl(link->testexpr);

    IncrementVarSublevelsUp(linitial(match->args), 1, 0);
    lsecond(match->args) = with_listed_value(lsecond(match->args), NULL);
    return (Node *)make_andclause(list_make3(
        no_listed_row(link, (Node *)match),
        make_orclause(list_make2(null_test(value, IS_NOT_NULL), no_listed_row(link, NULL))),
        no_listed_row(link, null_test(lsecond(match->args), IS_NULL))));
}

static bool visit(const Level *level, bool changes) {
    ListCell *cell;

    foreach (cell, level->query->hasSubLinks ? levels_conditions(level->query) : NIL) {
        Node **place = lfirst(cell);
        const SubLink *link = not_in_of(*place, level);

        if (link != NULL && !changes)
            return true;
        if (link != NULL)
            *place = as_anti_join(link);
    }
    return false;
}

const Rewrite rewrite_not_in = {
    "anti_join", "NOT IN as an anti join",
    "PostgreSQL cannot plan NOT IN (subquery) as a join. Write NOT EXISTS (SELECT FROM ... WHERE "
    "the two are equal), which gives the same rows if neither side is ever NULL.",
    .visit = visit};
