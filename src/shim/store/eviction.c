/* Victims come from a sample, so that the lock is held no longer in a large store than in a small
 * one. Entries lie in the order of their hashes, which makes any run of them a fair sample. */
#include "shim/store/eviction.h"

#include "utils/timestamp.h"

#include "shim/store/counters.h"
#include "shim/store/table.h"

#define SAMPLE_SIZE 1024

typedef struct Candidates {
    const VariantEntry *wants_texts; /* NULL unless room for texts is what is short */
    TimestampTz now;
    size_t count;
    MarginTenant tenants[SAMPLE_SIZE];
} Candidates;

static bool take_class(void *class_entry, void *context) {
    ClassEntry *entry = class_entry;
    Candidates *candidates = context;

    if (entry->pins == 0)
        candidates->tenants[candidates->count++] = (MarginTenant){
            entry, entry->key.caller,
            margin_worth(entry->class_.last_seen, entry->class_.stake_ms, candidates->now)};
    return candidates->count < SAMPLE_SIZE;
}

static bool take_variant(void *variant_entry, void *context) {
    VariantEntry *entry = variant_entry;
    Candidates *candidates = context;
    const bool for_texts = candidates->wants_texts != NULL;

    if (entry != candidates->wants_texts && !entry->key.is_pin &&
        (!for_texts || entry->texts.bytes > 0))
        candidates->tenants[candidates->count++] =
            (MarginTenant){entry, entry->key.class_.caller,
                           margin_worth(entry->variant.last_seen,
                                        margin_variant_stake_ms(&entry->variant), candidates->now),
                           for_texts ? entry->texts.bytes : 0};
    return candidates->count < SAMPLE_SIZE;
}

static bool evict(HTAB *table, const VariantEntry *wants_texts) {
    Candidates *candidates = palloc0(sizeof *candidates);
    size_t evicted = 0;

    candidates->wants_texts = wants_texts;
    candidates->now = GetCurrentTimestamp();
    table_sample(table, table == class_table ? take_class : take_variant, candidates);

    const size_t victims = margin_choose_victims(candidates->tenants, candidates->count);

    /* Classes with many variants end the batch early. */
    for (int variants = 0; evicted < victims && variants < SAMPLE_SIZE; evicted++) {
        if (table == class_table)
            variants += table_remove_class(candidates->tenants[evicted].entry);
        else
            table_remove_variant(candidates->tenants[evicted].entry);
    }
    counters_add(COUNT_EVICTIONS, (int64)evicted);
    pfree(candidates);
    return evicted > 0;
}

bool evict_classes(void) {
    return evict(class_table, NULL);
}

bool evict_variants(void) {
    return evict(variant_table, NULL);
}

bool evict_texts(const VariantEntry *spared) {
    return evict(variant_table, spared);
}
