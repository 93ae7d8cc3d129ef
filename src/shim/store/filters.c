#include "shim/store/filters.h"

#include "common/hashfn.h"
#include "common/pg_prng.h"

static uint32 variant_hash(const MarginVariantKey *key) {
    return class_hash(&key->class_) ^ (uint32)(key->variant >> 32);
}

static pg_atomic_uint32 *awake_slot(uint32 hash) {
    return &shared()->awake_filter[hash % FILTER_SLOTS];
}

static pg_atomic_uint32 *query_slot(uint64 queryid) {
    return &shared()->awake_queries[queryid % FILTER_SLOTS];
}

static volatile uint32 *long_run_slot(uint32 hash) {
    return &shared()->long_runs[hash % LONG_RUN_SLOTS];
}

bool filters_may_know(const MarginClassKey *key) {
    return *(volatile uint32 *)&shared()->class_filter[class_hash(key) % FILTER_SLOTS] != 0;
}

pg_attribute_hot bool filters_query_is_awake(uint64 queryid) {
    return pg_atomic_read_u32(query_slot(queryid)) != 0;
}

MarginWatch filters_watch(const MarginVariantKey *key) {
    const uint32 hash = variant_hash(key);

    if (!filters_may_know(&key->class_))
        return MARGIN_IGNORE;
    if (pg_atomic_read_u32(awake_slot(class_hash(&key->class_))) != 0 ||
        pg_atomic_read_u32(awake_slot(hash)) != 0 || *long_run_slot(hash) == hash)
        return MARGIN_TIME;
    return pg_prng_uint32(&pg_global_prng_state) % MARGIN_SAMPLE_ONE_IN == 0 ? MARGIN_SAMPLE
                                                                             : MARGIN_IGNORE;
}

/* Constants that lose their slot to others get it back with their next long run. */
void filters_note_run(const MarginVariantKey *key, bool ran_long) {
    const uint32 hash = variant_hash(key);

    if (ran_long != (*long_run_slot(hash) == hash))
        *long_run_slot(hash) = ran_long ? hash : 0;
}

PooledAttention filters_pooled(uint64 queryid) {
    const uint64 key = hash_combine64(queryid, murmurhash32(GetUserId()) + (uint64)MyDatabaseId);
    const PooledAttention pool = shared()->pools[key % QUICK_PLAN_SLOTS];

    return pool.key == key ? pool : (PooledAttention){key};
}

void filters_set_pooled(const PooledAttention *pool) {
    shared()->pools[pool->key % QUICK_PLAN_SLOTS] = *pool;
}

void filters_forget_pooled(void) {
    memset(shared()->pools, 0, sizeof shared()->pools);
}

void filters_count_class(const ClassEntry *entry, int change) {
    shared()->class_filter[class_hash(&entry->key) % FILTER_SLOTS] += change;
}

static void set_awake(bool *counted, uint32 hash, uint64 queryid, bool awake) {
    if (*counted != awake) {
        pg_atomic_fetch_add_u32(awake_slot(hash), awake ? 1 : -1);
        pg_atomic_fetch_add_u32(query_slot(queryid), awake ? 1 : -1);
    }
    *counted = awake;
}

void filters_set_class_awake(ClassEntry *entry, bool awake) {
    set_awake(&entry->awake, class_hash(&entry->key), entry->key.queryid, awake);
}

void filters_set_variant_awake(VariantEntry *entry, bool awake) {
    set_awake(&entry->awake, variant_hash(&entry->key), entry->key.class_.queryid, awake);
}
