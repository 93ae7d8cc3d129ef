#include "shim/planner/indexes.h"

#include "access/gin.h"
#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/syscache.h"

bool access_method_is_exact(Oid method) {
    return method == BTREE_AM_OID || method == HASH_AM_OID || method == GIST_AM_OID ||
           method == SPGIST_AM_OID || method == BRIN_AM_OID ||
           (method == GIN_AM_OID && GinFuzzySearchLimit == 0);
}

bool index_is_exact(Oid index) {
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(index));

    if (!HeapTupleIsValid(tuple))
        return false;

    const Oid method = ((Form_pg_class)GETSTRUCT(tuple))->relam;

    ReleaseSysCache(tuple);
    return access_method_is_exact(method);
}

bool indexes_lock_at_once(const PlannedStmt *stmt) {
    ListCell *cell;
    ListCell *index;

    foreach (cell, stmt->rtable) {
        const RangeTblEntry *rte = lfirst(cell);
        Relation table = rte->rtekind == RTE_RELATION ? RelationIdGetRelation(rte->relid) : NULL;

        if (table == NULL)
            continue;

        List *indexes = RelationGetIndexList(table);

        RelationClose(table);
        foreach (index, indexes)
            if (!ConditionalLockRelationOid(lfirst_oid(index), rte->rellockmode))
                return false;
        list_free(indexes);
    }
    return true;
}
