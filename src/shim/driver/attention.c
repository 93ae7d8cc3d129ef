#include "shim/driver/attention.h"

#include "common/pg_prng.h"

#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"
#include "shim/driver/analyzed.h"
#include "shim/statement/pin_lookup.h"
#include "shim/store/filters.h"

#define SLOTS 1024

typedef struct Slot {
    uint64 queryid;
    uint64 table_aliases;
    bool needs_tag;
    bool was_planned_unguarded; /* so a cached plan may lack its kept statement */
    MarginAttention attention;
    AnalyzedTables tables;
} Slot;

static Slot slots[SLOTS];

static Slot *find(uint64 queryid) {
    Slot *slot = &slots[queryid % SLOTS];

    if (slot->queryid != queryid || queryid == 0)
        return NULL;
    if (analyzed_lately(&slot->tables))
        margin_attend_to_statistics(&slot->attention);
    return slot;
}

static Slot *claim(uint64 queryid) {
    Slot *slot = find(queryid);

    if (likely(slot != NULL))
        return slot;
    slot = &slots[queryid % SLOTS];
    *slot = (Slot){queryid, .tables = analyzed_no_tables()};

    const MarginSettings core = settings_for_core();
    const MarginAttention pool = filters_pooled(queryid).attention;

    slot->attention = margin_first_attention(&core, &pool, pg_prng_uint32(&pg_global_prng_state));
    return slot;
}

static MarginWatch watch_of(const Slot *slot) {
    if (slot == NULL)
        return MARGIN_GUARD;

    const MarginSettings core = settings_for_core();

    return margin_watch(&core, &slot->attention, filters_query_is_awake(slot->queryid));
}

pg_attribute_hot MarginWatch attention_watch(uint64 queryid) {
    return watch_of(find(queryid));
}

pg_attribute_hot bool attention_ignores(const Query *query) {
    const Slot *slot = find(query->queryId);

    return watch_of(slot) == MARGIN_IGNORE && !slot->needs_tag &&
           !pin_lookup_may_find(slot->table_aliases);
}

void attention_ask_for_tag(uint64 queryid) {
    claim(queryid)->needs_tag = true;
    plan_cache_drop_here(queryid);
}

bool attention_seems_cheap(uint64 queryid) {
    const MarginSettings core = settings_for_core();

    return margin_seems_cheap(&core, &claim(queryid)->attention);
}

bool attention_is_wary(uint64 queryid) {
    return claim(queryid)->attention.wary_calls > 0;
}

uint32 attention_sample_one_in(uint64 queryid) {
    return margin_sample_one_in(&claim(queryid)->attention);
}

bool attention_probes(uint64 queryid) {
    return claim(queryid)->attention.probes_next;
}

pg_attribute_hot void attention_note_plan(uint64 queryid, const Statement *statement,
                                          const PlannedStmt *stmt) {
    Slot *slot = claim(queryid);

    slot->attention.most_cost =
        Max(slot->attention.most_cost, (float)Max(0.01, stmt->planTree->total_cost));
    slot->needs_tag = false;
    slot->was_planned_unguarded |= !margin_is_guarded(&slot->attention);
    if (statement == NULL)
        return;
    slot->table_aliases = statement->table_aliases;
    analyzed_add_tables(&slot->tables, stmt);
}

static pg_noinline void pool_run(Slot *slot, double ms, bool was_rescued) {
    const uint32 epoch = analyzed_epoch(&slot->tables);
    PooledAttention pool = filters_pooled(slot->queryid);

    if (pool.epoch != epoch)
        pool = (PooledAttention){pool.key, epoch};
    margin_attend_together(&slot->attention, &pool.attention, ms, was_rescued);
    filters_set_pooled(&pool);
}

pg_attribute_hot void attention_note_run(uint64 queryid, double ms, bool was_rescued) {
    Slot *slot = claim(queryid);
    const MarginAttention before = slot->attention;

    margin_attend_to_run(&slot->attention, ms, was_rescued);
    if (!margin_is_guarded(&before) && !margin_is_guarded(&slot->attention))
        return;
    if (slot->was_planned_unguarded && slot->attention.quick_calls < before.quick_calls) {
        slot->was_planned_unguarded = false;
        plan_cache_drop_here(queryid);
    }
    if (shared_by_connections())
        pool_run(slot, ms, was_rescued);
}

void attention_note_probe(uint64 queryid, bool probes_next) {
    claim(queryid)->attention.probes_next = probes_next;
}
