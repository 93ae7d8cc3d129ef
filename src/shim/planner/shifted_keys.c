#include "shim/planner/shifted_keys.h"

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

static bool differs_by_row(Node *node, void *context) {
    return node != NULL && (IsA(node, Var) || IsA(node, SubLink) ||
                            (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_MULTIEXPR) ||
                            expression_tree_walker(node, differs_by_row, context));
}

/* By name, as partitions number their columns differently. */
static List *with_columns(List *names, const Query *query, const List *assignments) {
    const Oid table = rt_fetch(query->resultRelation, query->rtable)->relid;
    ListCell *cell;

    foreach (cell, assignments) {
        const TargetEntry *target = lfirst(cell);

        if (!target->resjunk && differs_by_row((Node *)target->expr, NULL))
            names = lappend(names, get_attname(table, target->resno, false));
    }
    return names;
}

static List *shifted_columns(const Query *query) {
    List *names = NIL;
    ListCell *cell;

    foreach (cell, query->cteList)
        names = list_concat(names,
                            shifted_columns((Query *)lfirst_node(CommonTableExpr, cell)->ctequery));
    if (query->commandType == CMD_UPDATE)
        names = with_columns(names, query, query->targetList);
    if (query->onConflict != NULL)
        names = with_columns(names, query, query->onConflict->onConflictSet);
    foreach (cell, query->mergeActionList)
        if (lfirst_node(MergeAction, cell)->commandType == CMD_UPDATE)
            names = with_columns(names, query, lfirst_node(MergeAction, cell)->targetList);
    return names;
}

/* Offset as pull_varattnos does. */
static Bitmapset *constrained_columns(Relation table) {
    Bitmapset *columns = NULL;
    ListCell *cell;

    foreach (cell, RelationGetIndexList(table)) {
        Relation index = RelationIdGetRelation(lfirst_oid(cell)); /* a lock could make us wait */

        if (index == NULL)
            continue;
        if ((index->rd_index->indisunique || index->rd_index->indisexclusion) &&
            index->rd_index->indimmediate) {
            for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
                columns = bms_add_member(columns, index->rd_index->indkey.values[i] -
                                                      FirstLowInvalidHeapAttributeNumber);
            pull_varattnos((Node *)RelationGetIndexExpressions(index), 1, &columns);
            pull_varattnos((Node *)RelationGetIndexPredicate(index), 1, &columns);
        }
        RelationClose(index);
    }
    for (int column = 1; column <= RelationGetNumberOfAttributes(table); column++)
        if (TupleDescAttr(RelationGetDescr(table), column - 1)->attgenerated != '\0' &&
            bms_is_member(column - FirstLowInvalidHeapAttributeNumber, columns))
            pull_varattnos(build_column_default(table, column), 1, &columns);
    return columns;
}

bool shifts_unique_key(const Query *query, const PlannedStmt *stmt) {
    List *names = shifted_columns(query);
    ListCell *result;
    ListCell *name;

    foreach (result, names != NIL ? stmt->resultRelations : NIL) {
        const Oid relid = rt_fetch(lfirst_int(result), stmt->rtable)->relid;
        Relation table = RelationIdGetRelation(relid);

        if (table == NULL)
            continue;

        const Bitmapset *columns = constrained_columns(table);

        RelationClose(table);
        foreach (name, names) {
            const AttrNumber column = get_attnum(relid, lfirst(name));

            if (column > 0 && bms_is_member(column - FirstLowInvalidHeapAttributeNumber, columns))
                return true;
        }
    }
    return false;
}
