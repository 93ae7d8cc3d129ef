#include "shim/planner/families.h"

#include "optimizer/cost.h"

#include "border/plan.h"

static bool *const flags[MARGIN_NO_PARALLELISM] = {
    [MARGIN_NO_SEQ_SCAN] = &enable_seqscan,
    [MARGIN_NO_INDEX_SCAN] = &enable_indexscan,
    [MARGIN_NO_INDEX_ONLY_SCAN] = &enable_indexonlyscan,
    [MARGIN_NO_BITMAP_SCAN] = &enable_bitmapscan,
    [MARGIN_NO_TID_SCAN] = &enable_tidscan,
    [MARGIN_NO_NESTED_LOOP] = &enable_nestloop,
    [MARGIN_NO_MERGE_JOIN] = &enable_mergejoin,
    [MARGIN_NO_HASH_JOIN] = &enable_hashjoin,
    [MARGIN_NO_SORT] = &enable_sort,
    [MARGIN_NO_INCREMENTAL_SORT] = &enable_incremental_sort,
    [MARGIN_NO_HASH_AGGREGATE] = &enable_hashagg,
    [MARGIN_NO_MATERIALIZE] = &enable_material,
    [MARGIN_NO_MEMOIZE] = &enable_memoize,
    [MARGIN_NO_GATHER_MERGE] = &enable_gathermerge,
    [MARGIN_NO_PARALLEL_HASH] = &enable_parallel_hash,
    [MARGIN_NO_PARALLEL_APPEND] = &enable_parallel_append,
};

uint32 families_forbidden(void) {
    uint32 families = 0;

    for (size_t i = 0; i < lengthof(flags); i++)
        families |= *flags[i] ? 0 : 1U << i;
    return families;
}

void families_forbid(uint32 forbidden) {
    for (size_t i = 0; i < lengthof(flags); i++)
        *flags[i] = (forbidden & 1U << i) == 0;
}
