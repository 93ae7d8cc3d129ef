#include "shim/base/catalog_changes.h"

#include "utils/inval.h"
#include "utils/syscache.h"

/* A prime, as a table and its indexes have OIDs at regular steps. */
#define SLOTS 4093

static uint64 changes;
static uint64 all_changed_at;
static uint64 changed_at[SLOTS];

/* In each kind of message, 0 stands for everything. */
static void note_change(uint32 key) {
    *(key != 0 ? &changed_at[key % SLOTS] : &all_changed_at) = ++changes;
}

static void on_relation(Datum argument, Oid relid) {
    note_change(relid);
}

static void on_item(Datum argument, int cache, uint32 hash) {
    note_change(hash);
}

void catalog_changes_install_hooks(void) {
    CacheRegisterRelcacheCallback(on_relation, 0);
    CacheRegisterSyscacheCallback(PROCOID, on_item, 0);
    CacheRegisterSyscacheCallback(TYPEOID, on_item, 0);
}

pg_attribute_hot uint64 catalog_changes_now(void) {
    return changes;
}

static bool has_changed(uint32 key, uint64 since) {
    return changes != since && Max(all_changed_at, changed_at[key % SLOTS]) > since;
}

bool catalog_relation_changed(Oid relid, uint64 since) {
    return has_changed(relid, since);
}

bool catalog_items_changed(const List *items, uint64 since) {
    ListCell *cell;

    foreach (cell, items) {
        const PlanInvalItem *item = lfirst(cell);

        if (item->cacheId >= 0 && has_changed(item->hashValue, since))
            return true;
    }
    return false;
}

bool catalog_changed_under(const PlannedStmt *stmt, uint64 since) {
    ListCell *cell;

    foreach (cell, stmt->relationOids)
        if (has_changed(lfirst_oid(cell), since))
            return true;
    return catalog_items_changed(stmt->invalItems, since);
}
