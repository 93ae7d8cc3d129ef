/* An invalidation names only the hash of a column's statistics, so a table goes by its first
 * column's. An ANALYZE that lists only others goes unnoticed. */
#include "shim/driver/analyzed.h"

#include "catalog/pg_class.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "shim/store/shared.h"

#define ANY_TABLE STATISTICS_SLOTS

static uint32 changes;
static uint32 all_changed_at;
static uint32 changed_at[STATISTICS_SLOTS];

/* A hash of 0 is a reset of this process's own cache, as at a parallel worker's start. */
static void note_new_statistics(Datum argument, int cache, uint32 hash) {
    *(hash != 0 ? &changed_at[hash % STATISTICS_SLOTS] : &all_changed_at) = ++changes;
    if (hash == 0 || !shared_by_connections())
        return;
    shared()->statistics_epochs[hash % STATISTICS_SLOTS]++;
    shared()->statistics_epochs[ANY_TABLE]++;
}

void analyzed_install_hooks(void) {
    CacheRegisterSyscacheCallback(STATRELATTINH, note_new_statistics, 0);
}

AnalyzedTables analyzed_no_tables(void) {
    return (AnalyzedTables){changes};
}

static bool counts_any_table(const AnalyzedTables *tables) {
    return tables->count == 0 || tables->count > MOST_ANALYZED_KEYS;
}

static void add_key(AnalyzedTables *tables, uint16 key) {
    for (int i = 0; i < tables->count; i++)
        if (tables->keys[i] == key)
            return;
    if (tables->count++ < MOST_ANALYZED_KEYS)
        tables->keys[tables->count - 1] = key;
}

void analyzed_add_tables(AnalyzedTables *tables, const PlannedStmt *stmt) {
    for (int i = 0; i < list_length(stmt->rtable) && tables->count <= MOST_ANALYZED_KEYS; i++) {
        const RangeTblEntry *rte = list_nth(stmt->rtable, i);
        const Datum table = ObjectIdGetDatum(rte->relid);
        const Datum column = Int16GetDatum(1);
        const Datum own = BoolGetDatum(false);

        if (rte->rtekind != RTE_RELATION || rte->relkind == RELKIND_VIEW)
            continue;
        /* Other calls read other partitions, and a first column may have been dropped. */
        if (rte->inh || !SearchSysCacheExists3(STATRELATTINH, table, column, own))
            tables->count = MOST_ANALYZED_KEYS + 1;
        else
            add_key(tables,
                    GetSysCacheHashValue3(STATRELATTINH, table, column, own) % STATISTICS_SLOTS);
    }
}

pg_attribute_hot bool analyzed_lately(AnalyzedTables *tables) {
    const uint32 since = tables->looked_at;

    if (likely(since == changes))
        return false;
    tables->looked_at = changes;
    if (counts_any_table(tables) || all_changed_at > since)
        return true;
    for (int i = 0; i < tables->count; i++)
        if (changed_at[tables->keys[i]] > since)
            return true;
    return false;
}

uint32 analyzed_epoch(const AnalyzedTables *tables) {
    const uint32 *epochs = shared()->statistics_epochs;
    uint32 sum = 0;

    if (counts_any_table(tables))
        return epochs[ANY_TABLE];
    for (int i = 0; i < tables->count; i++)
        sum += epochs[tables->keys[i]];
    return sum;
}
