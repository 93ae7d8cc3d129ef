#include "shim/plan/indexes.h"

#include "access/gin.h"
#include "access/htup_details.h"
#include "catalog/catalog.h"
#include "catalog/pg_am.h"
#include "parser/parsetree.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/syscache.h"

#include "shim/base/plan_tree.h"

typedef struct IndexLock {
    Oid index;
    LOCKMODE mode;
    LOCKTAG tag;
} IndexLock;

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

static bool lock_at_once(Oid index, LOCKMODE mode, List **taken) {
    IndexLock lock = {index, mode};

    SET_LOCKTAG_RELATION(lock.tag, IsSharedRelation(index) ? InvalidOid : MyDatabaseId, index);
    if (compat_holds_lock(&lock.tag, mode))
        return true;
    *taken = lappend(*taken, memcpy(palloc(sizeof lock), &lock, sizeof lock));
    return ConditionalLockRelationOid(index, mode);
}

bool indexes_lock_at_once(const PlannedStmt *stmt, List **taken) {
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
            if (!lock_at_once(lfirst_oid(index), rte->rellockmode, taken))
                return false;
        list_free(indexes);
    }
    return true;
}

bool indexes_lock_used_at_once(PlannedStmt *stmt) {
    ListCell *cell;

    foreach (cell, plan_tree_all_places(stmt)) {
        const Scan *scan = *(Scan **)lfirst(cell);
        const Oid index = plan_tree_index(&scan->plan);

        if (OidIsValid(index) && !ConditionalLockRelationOid(
                                     index, rt_fetch(scan->scanrelid, stmt->rtable)->rellockmode))
            return false;
    }
    return true;
}

void indexes_unlock(const List *taken, const List *needed) {
    ResourceOwner caller = CurrentResourceOwner;
    ListCell *cell;

    /* A subtransaction leaves its locks to its parent, and not to the portal. */
    CurrentResourceOwner = CurTransactionResourceOwner;
    foreach (cell, taken) {
        const IndexLock *lock = lfirst(cell);
        bool releases = !list_member_oid(needed, lock->index);

        while (releases && compat_holds_lock(&lock->tag, lock->mode))
            releases = LockRelease(&lock->tag, lock->mode, false);
    }
    CurrentResourceOwner = caller;
}
