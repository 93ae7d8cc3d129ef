/*
 * FROM f WHERE rest AND (a OR b) becomes
 *
 *     FROM (FROM f WHERE rest AND a  UNION ALL  FROM f WHERE rest AND b AND a IS NOT TRUE)
 *
 * with the select list, grouping, ordering and LIMIT left around it. A row of f for which the OR is
 * true has one first arm that is true, and so comes out of exactly one branch. The conditions are:
 *
 * - Every row must meet the OR: it is in WHERE, or in an inner join with no outer join around it.
 * - Each copy of f and of the conditions gives the same rows and values.
 * - No part of the OR is constant. Stock would drop the others, and not ask for their privileges.
 * - No row is locked or updated, and none comes sorted from a subquery.
 *
 * Each branch keeps its tables' policies and its views' barriers, and no condition changes level.
 */
#include "shim/rewrite/rewrite.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "shim/base/node_tree.h"
#include "shim/rewrite/repeatable.h"

/* Each is planned, and may read the tables once more. */
#define MOST_ARMS 8
/* The query that is split, then the UNION ALL, then a branch. */
#define BRANCH_DEPTH 2

typedef struct Columns {
    List *all; /* of Var, as a branch has them */
    Index depth;
} Columns;

/* ---- Where it applies ---- */

static bool add_tables(Node *node, void *tables) {
    if (node != NULL && IsA(node, Var) && ((Var *)node)->varlevelsup == 0)
        *(Bitmapset **)tables = bms_add_member(*(Bitmapset **)tables, ((Var *)node)->varno);
    return node != NULL && expression_tree_walker(node, add_tables, tables);
}

static bool is_join_in_disguise(const Node *arm) {
    return IsA(arm, SubLink) && (((const SubLink *)arm)->subLinkType == EXISTS_SUBLINK ||
                                 ((const SubLink *)arm)->subLinkType == ANY_SUBLINK);
}

static bool has_constant_part(Node *node) {
    ListCell *cell;

    check_stack_depth();
    if (!IsA(node, BoolExpr))
        return !contain_vars_of_level(node, 0) && !checkExprHasSubLink(node);
    foreach (cell, ((BoolExpr *)node)->args)
        if (has_constant_part(lfirst(cell)))
            return true;
    return false;
}

static bool spans_tables(Node *condition) {
    Bitmapset *tables = NULL;
    ListCell *cell;

    if (!is_orclause(condition) || list_length(((BoolExpr *)condition)->args) > MOST_ARMS ||
        has_constant_part(condition))
        return false;
    foreach (cell, ((BoolExpr *)condition)->args)
        if (is_join_in_disguise(lfirst(cell)))
            return true;
    add_tables(condition, &tables);
    return bms_num_members(tables) > 1;
}

static Node **or_to_split(const Query *query) {
    ListCell *cell;

    foreach (cell, levels_conditions(query))
        if (spans_tables(*(Node **)lfirst(cell)))
            return lfirst(cell);
    return NULL;
}

/* Its FROM and WHERE, which it shares with the query. */
static Query source_of(const Query *query) {
    Query source = {T_Query, CMD_SELECT, .canSetTag = true};

    source.hasSubLinks = query->hasSubLinks;
    source.hasRowSecurity = query->hasRowSecurity;
    source.cteList = query->cteList;
    source.jointree = query->jointree;
    compat_share_range_table(&source, query);
    return source;
}

/* A row of no named type could not be taken apart again outside its branch. */
static bool is_anonymous_row(Node *node, void *context) {
    return IsA(node, Var) && ((Var *)node)->vartype == RECORDOID;
}

static bool can_split(const Level *level) {
    Query *query = level->query;
    Query source = source_of(query);

    return query->commandType == CMD_SELECT && query->groupingSets == NIL &&
           or_to_split(query) != NULL && !node_tree_any(query, is_anonymous_row, NULL, 0) &&
           query_is_repeatable(&source, level->outer) && !levels_may_read_sorted(level);
}

/* ---- The change ---- */

static Var *column_like(const Var *var, int number, Index depth) {
    return makeVar(1, (AttrNumber)number, var->vartype, var->vartypmod, var->varcollid, depth);
}

static int column_number(Columns *columns, const Var *var) {
    Var *own = copyObjectImpl(var);
    ListCell *cell;

    own->varlevelsup = 0;
    foreach (cell, columns->all)
        if (equal(lfirst(cell), own))
            return foreach_current_index(cell) + 1;
    columns->all = lappend(columns->all, own);
    return list_length(columns->all);
}

static Node *read_from_union(Node *node, void *context) {
    Columns *columns = context;

    if (node != NULL && IsA(node, Var) && ((Var *)node)->varlevelsup == columns->depth)
        return (Node *)column_like((Var *)node, column_number(columns, (Var *)node),
                                   columns->depth);
    if (node == NULL || !IsA(node, Query))
        return expression_tree_mutator(node, read_from_union, columns);
    columns->depth++;
    node = (Node *)query_tree_mutator((Query *)node, read_from_union, columns, 0);
    columns->depth--;
    return node;
}

/* The CTEs of the query that is split stay with it. */
static bool reach_own_ctes(const Level *level, void *context) {
    Index depth = 0;
    ListCell *cell;

    for (const Level *outer = level->outer; outer != NULL; outer = outer->outer)
        depth++;
    foreach (cell, level->query->rtable) {
        RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind == RTE_CTE && rte->ctelevelsup == depth)
            rte->ctelevelsup += BRANCH_DEPTH;
    }
    return false;
}

static Expr *is_not_true(Expr *arm) {
    BooleanTest *test = makeNode(BooleanTest);

    test->arg = arm;
    test->booltesttype = IS_NOT_TRUE;
    test->location = -1;
    return (Expr *)test;
}

static Query *branch_of(const Query *source, int arm) {
    Query *branch = copyObjectImpl(source);
    Node **place = or_to_split(branch);
    const List *arms = ((BoolExpr *)*place)->args;
    List *conditions = list_make1(list_nth(arms, arm));

    for (int earlier = 0; earlier < arm; earlier++)
        conditions = lappend(conditions, is_not_true(list_nth(arms, earlier)));
    *place = (Node *)make_ands_explicit(conditions);
    IncrementVarSublevelsUp((Node *)branch, BRANCH_DEPTH, 1);
    levels_any(branch, reach_own_ctes, NULL);
    return branch;
}

static Node *union_all(Node *left, Node *right, const List *columns) {
    SetOperationStmt *both = makeNode(SetOperationStmt);
    ListCell *cell;

    both->op = SETOP_UNION;
    both->all = true;
    both->larg = left;
    both->rarg = right;
    foreach (cell, columns) {
        const Var *column = lfirst(cell);

        both->colTypes = lappend_oid(both->colTypes, column->vartype);
        both->colTypmods = lappend_int(both->colTypmods, column->vartypmod);
        both->colCollations = lappend_oid(both->colCollations, column->varcollid);
    }
    return (Node *)both;
}

static List *with_target(List *targets, Var *column) {
    return lappend(targets, makeTargetEntry((Expr *)column, (AttrNumber)(list_length(targets) + 1),
                                            pstrdup("column"), false));
}

static Query *union_of_branches(Query source, const List *columns) {
    const int arms = list_length(((BoolExpr *)*or_to_split(&source))->args);
    Query *all = makeNode(Query);
    ListCell *cell;

    source.cteList = NIL;
    all->commandType = CMD_SELECT;
    all->canSetTag = true;
    all->jointree = makeFromExpr(NIL, NULL);
    foreach (cell, columns) {
        source.targetList = with_target(source.targetList, lfirst(cell));
        all->targetList = with_target(
            all->targetList, column_like(lfirst(cell), foreach_current_index(cell) + 1, 0));
    }
    for (int arm = 0; arm < arms; arm++) {
        RangeTblRef *leaf = makeNode(RangeTblRef);

        all->rtable =
            lappend(all->rtable, levels_subquery_entry(branch_of(&source, arm), "branch"));
        leaf->rtindex = arm + 1;
        all->setOperations =
            arm == 0 ? (Node *)leaf : union_all(all->setOperations, (Node *)leaf, columns);
    }
    return all;
}

static bool visit(const Level *level, bool changes) {
    Query *query = level->query;
    Columns columns = {NIL};

    if (!can_split(level))
        return false;
    if (!changes)
        return true;
    compat_ungroup(query);
    query->targetList = (List *)read_from_union((Node *)query->targetList, &columns);
    query->havingQual = read_from_union(query->havingQual, &columns);

    const Query *around = levels_select_from(
        levels_subquery_entry(union_of_branches(source_of(query), columns.all), "branches"), NULL);

    query->jointree = around->jointree;
    compat_share_range_table(query, around);
    return false;
}

const Rewrite rewrite_split_or = {
    "split_or", "one branch for each side of the OR",
    "No index serves an OR across tables. Write one SELECT for each side, joined by UNION ALL, and "
    "add AND (each earlier side) IS NOT TRUE to the later ones.",
    .visit = visit};
