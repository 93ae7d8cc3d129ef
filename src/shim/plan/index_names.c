#include "shim/plan/index_names.h"

#include "access/htup_details.h"
#include "catalog/partition.h"
#include "catalog/pg_index.h"
#include "common/hashfn.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "shim/base/catalog_changes.h"
#include "shim/base/citus.h"
#include "shim/base/timescale.h"

#define CACHE_SLOTS 4096

typedef struct KnownIndex {
    Oid index;
    Oid root;
    uint32 id;
    int unique_columns;
    uint64 read_at; /* a moment of catalog_changes_now() */
} KnownIndex;

/* Finding a partition's parent scans a catalog, which is too slow for every planning. */
static KnownIndex cache[CACHE_SLOTS];

uint32 index_id_of_name(const char *name) {
    return hash_bytes((const unsigned char *)name, (int)strlen(name)) | 1;
}

static int count_unique_columns(Oid index) {
    HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));

    if (!HeapTupleIsValid(tuple))
        return 0;

    Form_pg_index form = (Form_pg_index)GETSTRUCT(tuple);
    int columns = form->indisunique ? form->indnkeyatts : 0;

    ReleaseSysCache(tuple);
    return columns;
}

static const KnownIndex *look_up(Oid index) {
    KnownIndex *slot = &cache[index % CACHE_SLOTS];
    const uint64 now = catalog_changes_now();

    if (slot->index != index || slot->read_at != now) {
        KnownIndex known = {index, index, 0, count_unique_columns(index), now};
        List *ancestors = get_rel_relispartition(index) ? get_partition_ancestors(index) : NIL;

        known.root = citus_distributed_relation(
            ancestors != NIL ? llast_oid(ancestors) : timescale_hypertable_index_of(index) ?: index);

        const char *name = get_rel_name(known.root); /* a hypothetical index has none */

        known.id = name != NULL ? index_id_of_name(name) : index;
        *slot = known;
    }
    return slot;
}

Oid index_root(Oid index) {
    return look_up(index)->root;
}

uint32 index_id(Oid index) {
    return look_up(index)->id;
}

int index_unique_columns(Oid index) {
    return look_up(index)->unique_columns;
}
