#include "shim/store/sweep.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "shim/store/controls.h"
#include "shim/store/events.h"
#include "shim/store/persist.h"
#include "shim/store/pins.h"
#include "shim/store/roles.h"
#include "shim/store/table.h"

typedef struct Catalog {
    Oid table;
    Oid index;
    AttrNumber oid_column;
    int cache;
} Catalog;

static const Catalog databases = {DatabaseRelationId, DatabaseOidIndexId, Anum_pg_database_oid,
                                  DATABASEOID};
static const Catalog roles = {AuthIdRelationId, AuthIdOidIndexId, Anum_pg_authid_oid, AUTHOID};

typedef struct Owners {
    List *dbids;
    List *userids;
} Owners;

static List *distinct(List *oids) {
    list_sort(oids, list_oid_cmp);
    list_deduplicate_oid(oids);
    return oids;
}

/* Classes are many and their owners few. */
static List *with_oid(List *oids, Oid oid) {
    return lappend_oid(list_length(oids) % 4096 == 0 ? distinct(oids) : oids, oid);
}

static void add_owner(Owners *owners, Oid dbid, Oid userid) {
    owners->dbids = with_oid(owners->dbids, dbid);
    owners->userids = with_oid(owners->userids, userid);
}

static Owners list_owners(void) {
    Owners owners = {NIL, NIL};
    TableWalk walk = table_walk_classes(&(StoreFilter){0});
    int count;
    MarginControl *controls = controls_list(&count);

    for (int i = 0; i < count; i++)
        add_owner(&owners, controls[i].dbid, controls[i].userid);
    pfree(controls);
    /* With no lock: a slot that is changing hands can wait for the next sweep. */
    for (const RoleSlot *slot = shared()->roles; slot < shared()->roles + ROLE_SLOTS; slot++)
        if (slot->role.samples > 0)
            add_owner(&owners, slot->dbid, slot->userid);
    for (MarginVariantKey key; table_walk_next(&walk, &key);) {
        add_owner(&owners, key.class_.dbid, key.class_.userid);
        owners.userids = with_oid(owners.userids, key.class_.caller);
    }
    return owners;
}

/* The dirty snapshot sees one that another transaction has made, and uses, but has not committed.
 */
static bool exists(const Catalog *catalog, Oid oid) {
    SnapshotData dirty;
    ScanKeyData key;

    if (SearchSysCacheExists1(catalog->cache, ObjectIdGetDatum(oid)))
        return true;
    InitDirtySnapshot(dirty);
    ScanKeyInit(&key, catalog->oid_column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(oid));

    Relation table = table_open(catalog->table, AccessShareLock);
    SysScanDesc scan = systable_beginscan(table, catalog->index, true, &dirty, 1, &key);
    const bool found = HeapTupleIsValid(systable_getnext(scan));

    systable_endscan(scan);
    table_close(table, AccessShareLock);
    return found;
}

typedef struct Swept {
    int owners;
    int directives;
} Swept;

static void forget(const StoreFilter *filter, Swept *swept) {
    swept->directives += pins_undo(filter, MARGIN_RELEASE);
    store_forget(filter);
}

static void forget_missing(const Catalog *catalog, List *oids, Swept *swept) {
    ListCell *cell;

    foreach (cell, distinct(oids)) {
        const Oid oid = lfirst_oid(cell);
        const StoreFilter owner =
            catalog == &databases ? (StoreFilter){.dbid = oid} : (StoreFilter){.userid = oid};

        if (!OidIsValid(oid) || exists(catalog, oid))
            continue;
        swept->owners++;
        swept->directives += controls_remove(owner.dbid, owner.userid, 0);
        forget(&owner, swept);
        if (catalog == &roles)
            forget(&(StoreFilter){.caller = oid}, swept);
        roles_forget(owner.dbid, owner.userid);
    }
}

static void sweep(void *swept) {
    const Owners owners = list_owners();

    forget_missing(&databases, owners.dbids, swept);
    /* A transaction that has written may have dropped the role itself, and may yet roll back. */
    if (!TransactionIdIsValid(GetTopTransactionIdIfAny()))
        forget_missing(&roles, owners.userids, swept);
    list_free(owners.dbids);
    list_free(owners.userids);
}

void sweep_dropped(void) {
    Swept swept = {0};

    events_run_automatic(NULL, sweep, &swept);
    if (swept.directives > 0 && shared_by_connections()) {
        shared_note_pin_change();
        persist_write_pins(WARNING);
    }
    if (swept.owners > 0)
        persist_forgetting();
}
