#include "shim/statement/similar.h"

#include "catalog/pg_class.h"
#include "common/hashfn.h"
#include "utils/lsyscache.h"

#include "shim/base/node_tree.h"
#include "shim/statement/query_id.h"

#define SIMILAR_TABLES 0x4B494E

static bool is_temporary(const RangeTblEntry *rte) {
    return rte->rtekind == RTE_RELATION && get_rel_persistence(rte->relid) == RELPERSISTENCE_TEMP;
}

static bool blur(Node *node, void *context) {
    RangeTblEntry *rte = (RangeTblEntry *)node;

    if (IsA(node, ArrayExpr))
        ((ArrayExpr *)node)->elements = NIL;
    if (IsA(node, RangeTblEntry) && is_temporary(rte))
        rte->relid = string_hash(rte->eref->aliasname, NAMEDATALEN);
    return false;
}

bool similar_key(const Statement *statement, const PlannedStmt *stmt, MarginClassKey *key) {
    bool has_similar = statement->has_list;
    ListCell *cell;

    foreach (cell, stmt->rtable)
        has_similar = has_similar || is_temporary(lfirst(cell));
    if (!has_similar)
        return false;

    Query *blurred = copyObject(statement->query);

    node_tree_any(blurred, blur, NULL, QTW_EXAMINE_RTES_BEFORE);
    *key = statement_class_key(query_id_of(blurred, statement->source), SIMILAR_TABLES);
    return true;
}
