#include "shim/safety/catalog_age.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "shim/base/catalog_changes.h"

#define SLOTS 2039

/* A table whose facts were all seen by one snapshot, and so by any that begins after the newest. */
typedef struct Seen {
    Oid relid;
    TransactionId newest;
    uint64 read_at;
} Seen;

typedef struct Catalog {
    Oid table;
    Oid index;
    AttrNumber relation_column;
} Catalog;

/* Attaching a partition or a child writes its row in the first or the last. */
static const Catalog catalogs[] = {
    {RelationRelationId, ClassOidIndexId, Anum_pg_class_oid},
    {IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid},
    {ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid},
    {AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid}};

static Seen slots[SLOTS];

static bool rows_are_seen(const Catalog *catalog, Snapshot snapshot, Seen *seen) {
    Relation table = table_open(catalog->table, AccessShareLock);
    ScanKeyData key;
    bool are_seen = true;

    ScanKeyInit(&key, catalog->relation_column, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(seen->relid));

    SysScanDesc scan = systable_beginscan(table, catalog->index, true, NULL, 1, &key);

    for (HeapTuple row; are_seen && (row = systable_getnext(scan)) != NULL;) {
        const TransactionId writer = HeapTupleHeaderGetXmin(row->t_data);

        are_seen =
            TransactionIdIsCurrentTransactionId(writer) || !XidInMVCCSnapshot(writer, snapshot);
        if (TransactionIdFollows(writer, seen->newest))
            seen->newest = writer;
    }
    systable_endscan(scan);
    table_close(table, AccessShareLock);
    return are_seen;
}

static bool table_is_seen_by(Oid relid, Snapshot snapshot) {
    Seen *slot = &slots[relid % SLOTS];
    Seen seen = {relid, FrozenTransactionId, catalog_changes_now()};

    if (slot->relid == relid && !catalog_relation_changed(relid, slot->read_at) &&
        (TransactionIdPrecedes(slot->newest, snapshot->xmin) ||
         TransactionIdIsCurrentTransactionId(slot->newest)))
        return true;
    for (size_t i = 0; i < lengthof(catalogs); i++)
        if (!rows_are_seen(&catalogs[i], snapshot, &seen))
            return false;
    *slot = seen;
    return true;
}

bool catalog_is_seen_by(const PlannedStmt *stmt, Snapshot snapshot) {
    ListCell *cell;

    if (snapshot == NULL || snapshot->snapshot_type != SNAPSHOT_MVCC)
        return false;
    foreach (cell, stmt->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind == RTE_RELATION && !table_is_seen_by(rte->relid, snapshot))
            return false;
    }
    return true;
}

/* A call that was folded into a constant shows only in the query, and one that an inlined function
 * makes only in the plan. */
bool catalog_changed_definitions(Query *query, const PlannedStmt *stmt, uint64 since) {
    List *relations;
    List *items;
    bool has_policies;

    if (catalog_changes_now() == since)
        return false;
    extract_query_dependencies((Node *)query, &relations, &items, &has_policies);
    return catalog_items_changed(items, since) || catalog_items_changed(stmt->invalItems, since);
}
