#include "shim/safety/dequeue.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

typedef struct Write {
    const Query *query;
    const List *ctes;
    Oid table;
    List **seen; /* the queries that have been asked, as many columns lead to each */
} Write;

static bool locks_table(Node *node, void *context);

static bool query_locks_table(Query *query, Write *write) {
    Write inner = {query, write->ctes, write->table, write->seen};
    ListCell *cell;

    if (list_member_ptr(*write->seen, query))
        return false;
    *write->seen = lappend(*write->seen, query);
    foreach (cell, query->rowMarks) {
        const RowMarkClause *mark = lfirst(cell);

        if (mark->waitPolicy == LockWaitSkip &&
            rt_fetch(mark->rti, query->rtable)->relid == write->table)
            return true;
    }
    return locks_table((Node *)query->targetList, &inner);
}

static bool source_locks_table(const RangeTblEntry *source, Write *write) {
    ListCell *cell;

    foreach (cell, source->rtekind == RTE_CTE && !source->self_reference ? write->ctes : NIL) {
        const CommonTableExpr *cte = lfirst(cell);

        if (strcmp(cte->ctename, source->ctename) == 0 && !cte->cterecursive)
            return query_locks_table(
                castNode(Query, cte->ctequery),
                &(Write){NULL, list_truncate(list_copy(write->ctes), foreach_current_index(cell)),
                         write->table, write->seen});
    }
    return source->rtekind == RTE_SUBQUERY && query_locks_table(source->subquery, write);
}

/* Whether the expression's value comes from the locked rows. */
static bool locks_table(Node *node, void *context) {
    Write *write = context;
    const Var *column = (const Var *)node;

    if (node == NULL)
        return false;
    if (IsA(node, SubLink))
        return query_locks_table(castNode(Query, ((SubLink *)node)->subselect), write);
    if (IsA(node, Var))
        return column->varlevelsup == 0 &&
               source_locks_table(rt_fetch(column->varno, write->query->rtable), write);
    return expression_tree_walker(node, locks_table, write);
}

static bool is_in_unique_key(Oid relid, AttrNumber column) {
    Relation table = RelationIdGetRelation(relid);
    bool is_in = false;
    ListCell *cell;

    foreach (cell, RelationGetIndexList(table)) {
        Relation index = RelationIdGetRelation(lfirst_oid(cell));

        if (index == NULL)
            continue;
        for (int i = 0; index->rd_index->indisunique && i < index->rd_index->indnkeyatts; i++)
            is_in |= index->rd_index->indkey.values[i] == column;
        RelationClose(index);
    }
    RelationClose(table);
    return is_in;
}

static bool names_target_row(Node *node, const Write *write) {
    const Var *column = (const Var *)strip_implicit_coercions(node);

    return IsA(column, Var) && column->varlevelsup == 0 &&
           column->varno == write->query->resultRelation &&
           (column->varattno == SelfItemPointerAttributeNumber ||
            is_in_unique_key(write->table, column->varattno));
}

/* `source` stands for the other operand of the comparison, if it is not NULL. */
static bool takes_locked_rows(Node *condition, Node *source, Write *write) {
    const OpExpr *comparison = (const OpExpr *)condition;
    const ScalarArrayOpExpr *any = (const ScalarArrayOpExpr *)condition;
    bool takes = false;
    ListCell *cell;

    if (condition == NULL)
        return false;
    if (IsA(condition, SubLink) && ((SubLink *)condition)->subLinkType == ANY_SUBLINK)
        return takes_locked_rows(((SubLink *)condition)->testexpr, condition, write);
    if (IsA(condition, ScalarArrayOpExpr))
        return any->useOr && get_oprrest(any->opno) == F_EQSEL &&
               names_target_row(linitial(any->args), write) &&
               locks_table(lsecond(any->args), write);
    if (IsA(condition, OpExpr) && get_oprrest(comparison->opno) == F_EQSEL)
        foreach (cell, comparison->args)
            takes |= names_target_row(lfirst(cell), write) &&
                     locks_table(source ?: (Node *)comparison->args, write);
    foreach (cell, is_andclause(condition) ? ((BoolExpr *)condition)->args : NIL)
        takes |= takes_locked_rows(lfirst(cell), source, write);
    return takes;
}

bool dequeues_from(Query *statement, Oid table) {
    List *queries = list_make1(statement);
    bool dequeues = false;
    ListCell *cell;

    foreach (cell, statement->cteList)
        queries = lappend(queries, lfirst_node(CommonTableExpr, cell)->ctequery);
    foreach (cell, queries) {
        const Query *query = lfirst(cell);

        if (query->commandType == CMD_SELECT || query->commandType == CMD_INSERT ||
            rt_fetch(query->resultRelation, query->rtable)->relid != table)
            continue;
        if (!takes_locked_rows(query->jointree->quals, NULL,
                               &(Write){query, statement->cteList, table, &(List *){NIL}}))
            return false;
        dequeues = true;
    }
    return dequeues;
}
