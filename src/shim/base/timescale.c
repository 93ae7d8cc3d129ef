#include "shim/base/timescale.h"

#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "common/string.h"
#include "nodes/extensible.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

static bool is_named(const Plan *plan, const char *name) {
    return IsA(plan, CustomScan) &&
           strcmp(((const CustomScan *)plan)->methods->CustomName, name) == 0;
}

bool timescale_appends_chunks(const Plan *plan) {
    return is_named(plan, "ChunkAppend") || is_named(plan, "ConstraintAwareAppend");
}

bool timescale_is_exact_node(const Plan *plan) {
    return timescale_appends_chunks(plan) || is_named(plan, "ColumnarScan") ||
           is_named(plan, "DecompressChunk") || is_named(plan, "SkipScan") ||
           is_named(plan, "VectorAgg") || is_named(plan, "GapFill");
}

Oid timescale_hypertable_of(Oid table) {
    return pg_str_endswith(get_rel_name(table) ?: "", "_chunk") && !get_rel_relispartition(table) &&
                   has_superclass(table)
               ? get_partition_parent(table, true)
               : InvalidOid;
}

/* That of a constraint has two numbers before the name, and any other the chunk's name. */
static bool is_copy_of(const char *name, const char *chunk, const char *original) {
    return strcmp(name, makeObjectName(chunk, original, NULL)) == 0 ||
           strcmp(name + strspn(name, "0123456789_"), original) == 0;
}

Oid timescale_hypertable_index_of(Oid index) {
    const Oid chunk = IndexGetRelation(index, true);
    const Oid table = timescale_hypertable_of(chunk);
    Relation hypertable = OidIsValid(table) ? RelationIdGetRelation(table) : NULL;
    ListCell *cell;

    if (hypertable == NULL)
        return InvalidOid;

    List *originals = RelationGetIndexList(hypertable);

    RelationClose(hypertable);
    foreach (cell, originals)
        if (is_copy_of(get_rel_name(index) ?: "", get_rel_name(chunk) ?: "",
                       get_rel_name(lfirst_oid(cell)) ?: ""))
            return lfirst_oid(cell);
    return InvalidOid;
}
