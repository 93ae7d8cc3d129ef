#include "shim/rewrite/repeatable.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "shim/plan/spellings.h"

/* In a part that is copied, with those of the CTEs that it reads. */
#define MOST_QUERIES 32

typedef struct Visit {
    Level level;
    int *queries;
} Visit;

static bool is_repeatable(Query *query, const Level *outer, int *queries);

static bool aggregate_varies(const Aggref *call) {
    const char *name = call->aggfnoid < FirstNormalObjectId ? get_func_name(call->aggfnoid) : "";

    if (strcmp(name, "count") == 0 || strcmp(name, "bool_and") == 0 || strcmp(name, "bool_or") == 0)
        return false;
    if (list_length(call->args) != 1)
        return true;

    const Node *input = (Node *)linitial_node(TargetEntry, call->args)->expr;

    if (strcmp(name, "min") == 0 || strcmp(name, "max") == 0)
        return !has_one_spelling(input);
    /* Floats add up differently in another order. */
    return (strcmp(name, "sum") != 0 && strcmp(name, "avg") != 0) ||
           (call->aggtype != INT8OID && call->aggtype != NUMERICOID) ||
           (call->aggdistinct != NIL && !has_one_spelling(input));
}

/* A CTE that is computed once gives each of its readers the same rows. */
static bool entry_varies(const RangeTblEntry *rte, const Visit *visit) {
    const Level *owner;

    if (rte->rtekind != RTE_CTE)
        return rte->tablesample != NULL;
    if (rte->self_reference)
        return true;

    const CommonTableExpr *cte = levels_find_cte(&visit->level, rte, &owner);

    return !cte->cterecursive && cte->ctematerialized != CTEMaterializeAlways &&
           !is_repeatable(castNode(Query, cte->ctequery), owner, visit->queries);
}

static bool varies(Node *node, void *context) {
    const Visit *visit = context;

    if (node == NULL)
        return false;
    switch (nodeTag(node)) {
    case T_Query:
        return !is_repeatable((Query *)node, &visit->level, visit->queries);
    case T_RangeTblEntry:
        return entry_varies((RangeTblEntry *)node, visit);
    case T_Aggref:
        if (aggregate_varies((Aggref *)node))
            return true;
        break;
    case T_SetOperationStmt:
        if (set_merges_spellings((SetOperationStmt *)node))
            return true;
        break;
    case T_SubLink: /* an array has its rows in the plan's order */
        if (((SubLink *)node)->subLinkType == ARRAY_SUBLINK)
            return true;
        break;
    case T_FuncExpr: /* its body may be planned along with the query */
        if (((FuncExpr *)node)->funcretset && ((FuncExpr *)node)->funcid >= FirstNormalObjectId)
            return true;
        break;
    default:
        break;
    }
    return expression_tree_walker(node, varies, context);
}

static bool is_repeatable(Query *query, const Level *outer, int *queries) {
    Visit visit = {{query, outer}, queries};

    check_stack_depth();
    return ++*queries <= MOST_QUERIES && query->commandType == CMD_SELECT &&
           query->rowMarks == NIL && !query->hasRecursive && query->limitCount == NULL &&
           query->limitOffset == NULL && !query->hasDistinctOn && !query->hasWindowFuncs &&
           !keys_merge_spellings(query->groupClause, query->targetList) &&
           !keys_merge_spellings(query->distinctClause, query->targetList) &&
           !contain_volatile_functions((Node *)query) &&
           !query_tree_walker(query, varies, &visit,
                              QTW_EXAMINE_RTES_BEFORE | QTW_IGNORE_JOINALIASES);
}

bool query_is_repeatable(Query *query, const Level *outer) {
    return is_repeatable(query, outer, &(int){0});
}
