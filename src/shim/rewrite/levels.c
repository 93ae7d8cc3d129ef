#include "shim/rewrite/levels.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

typedef struct Walk {
    const Level *level;
    LevelVisitor visit;
    void *context;
} Walk;

static bool walk(Node *node, void *argument) {
    const Walk *outer = argument;

    if (node == NULL)
        return false;
    if (!IsA(node, Query))
        return expression_tree_walker(node, walk, argument);

    const Level level = {(Query *)node, outer->level};
    Walk inner = {&level, outer->visit, outer->context};

    return query_tree_walker(level.query, walk, &inner, QTW_IGNORE_JOINALIASES) ||
           outer->visit(&level, outer->context);
}

bool levels_any(Query *query, LevelVisitor visit, void *context) {
    return walk((Node *)query, &(Walk){NULL, visit, context});
}

CommonTableExpr *levels_find_cte(const Level *level, const RangeTblEntry *rte,
                                 const Level **owner) {
    ListCell *cell;

    for (Index up = 0; up < rte->ctelevelsup && level != NULL; up++)
        level = level->outer;
    *owner = level;
    foreach (cell, level != NULL ? level->query->cteList : NIL)
        if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, rte->ctename) == 0)
            return lfirst(cell);
    elog(ERROR, "could not find CTE \"%s\"", rte->ctename);
}

static bool list_ctes(const Level *level, void *ctes) {
    *(List **)ctes = list_concat(*(List **)ctes, level->query->cteList);
    return false;
}

static bool count_references(const Level *level, void *context) {
    const Level *owner;
    ListCell *cell;

    foreach (cell, level->query->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind == RTE_CTE && !rte->self_reference)
            levels_find_cte(level, rte, &owner)->cterefcount++;
    }
    return false;
}

void levels_count_cte_references(Query *query) {
    List *ctes = NIL;
    List *named_once = NIL;
    ListCell *cell;

    levels_any(query, list_ctes, &ctes);
    foreach (cell, ctes) {
        CommonTableExpr *cte = lfirst(cell);

        if (cte->cterefcount == 1 && cte->ctematerialized == CTEMaterializeDefault)
            named_once = lappend(named_once, cte);
        cte->cterefcount = 0;
    }
    levels_any(query, count_references, NULL);
    foreach (cell, named_once)
        if (lfirst_node(CommonTableExpr, cell)->cterefcount > 1)
            lfirst_node(CommonTableExpr, cell)->ctematerialized = CTEMaterializeNever;
}

static bool locks_rows(const Level *level, void *context) {
    const Query *query = level->query;

    return query->rowMarks != NIL ||
           (query->commandType != CMD_SELECT && query->commandType != CMD_INSERT);
}

static bool is_sorted_input(const Level *level, void *reader) {
    for (const Level *around = reader; around != NULL; around = around->outer)
        if (around->query == level->query)
            return false;
    return level->query->sortClause != NIL;
}

/* A function's rows have an order, and so have a list's. seen: the queries that have none. */
static bool reads_rows_in_order(const Level *level, List **seen) {
    const Level *owner;
    ListCell *cell;

    check_stack_depth();
    *seen = lappend(*seen, level->query);
    foreach (cell, level->query->rtable) {
        const RangeTblEntry *rte = lfirst(cell);
        Level input = {rte->rtekind == RTE_SUBQUERY ? rte->subquery : NULL, level};

        if (rte->rtekind == RTE_FUNCTION || rte->rtekind == RTE_TABLEFUNC ||
            rte->rtekind == RTE_VALUES)
            return true;
        if (rte->rtekind == RTE_CTE && !rte->self_reference) {
            input.query = castNode(Query, levels_find_cte(level, rte, &owner)->ctequery);
            input.outer = owner;
        }
        if (input.query != NULL && !list_member_ptr(*seen, input.query) &&
            (input.query->hasTargetSRFs || reads_rows_in_order(&input, seen)))
            return true;
    }
    return false;
}

bool levels_may_read_sorted(const Level *level) {
    const Level *top = level;

    while (top->outer != NULL)
        top = top->outer;
    return levels_any(top->query, is_sorted_input, unconstify(Level *, level)) ||
           reads_rows_in_order(level, &(List *){NIL});
}

bool levels_lock_rows(Query *query) {
    return levels_any(query, locks_rows, NULL);
}

static List *add_conjuncts(List *places, Node **place) {
    ListCell *cell;

    check_stack_depth();
    if (*place == NULL)
        return places;
    if (!is_andclause(*place))
        return lappend(places, place);
    foreach (cell, ((BoolExpr *)*place)->args)
        places = add_conjuncts(places, (Node **)&lfirst(cell));
    return places;
}

static List *add_conditions(List *places, Node *item) {
    ListCell *cell;

    check_stack_depth();
    if (IsA(item, FromExpr)) {
        places = add_conjuncts(places, &((FromExpr *)item)->quals);
        foreach (cell, ((FromExpr *)item)->fromlist)
            places = add_conditions(places, lfirst(cell));
    } else if (IsA(item, JoinExpr) && ((JoinExpr *)item)->jointype == JOIN_INNER) {
        JoinExpr *join = (JoinExpr *)item;

        places = add_conjuncts(places, &join->quals);
        places = add_conditions(add_conditions(places, join->larg), join->rarg);
    }
    return places;
}

List *levels_conditions(const Query *query) {
    return query->jointree != NULL ? add_conditions(NIL, (Node *)query->jointree) : NIL;
}

RangeTblEntry *levels_subquery_entry(Query *subquery, const char *alias) {
    RangeTblEntry *rte = makeNode(RangeTblEntry);
    List *columns = NIL;
    ListCell *cell;

    foreach (cell, subquery->targetList)
        if (!lfirst_node(TargetEntry, cell)->resjunk)
            columns = lappend(columns, makeString(psprintf("column%d", list_length(columns) + 1)));
    rte->rtekind = RTE_SUBQUERY;
    rte->subquery = subquery;
    rte->eref = makeAlias(alias, columns);
    rte->inFromCl = true;
    return rte;
}

Query *levels_select_from(RangeTblEntry *rte, Node *condition) {
    Query *query = makeNode(Query);
    RangeTblRef *reference = makeNode(RangeTblRef);

    reference->rtindex = 1;
    query->commandType = CMD_SELECT;
    query->canSetTag = true;
    query->rtable = list_make1(rte);
    query->jointree = makeFromExpr(list_make1(reference), condition);
    return query;
}
