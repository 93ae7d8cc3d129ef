/* What can be told of a statement without a lock, which is all that the quiet path asks. */
#pragma once

#include "border/attention.h"
#include "shim/store/shared.h"

/* The query id and tables are hashes already. */
static inline uint32 class_hash(const MarginClassKey *key) {
    return (uint32)key->queryid ^ key->tables ^ (key->dbid * 0x9E3779B1U + key->userid);
}

bool filters_may_know(const MarginClassKey *key);
bool filters_query_is_awake(uint64 queryid);
/* Whether the store wants to hear of a routine call: MARGIN_TIME, MARGIN_SAMPLE or MARGIN_IGNORE.
 */
MarginWatch filters_watch(const MarginVariantKey *key);
/* Constants that run long are not to be lost among their class's quick ones. */
void filters_note_run(const MarginVariantKey *key, bool ran_long);

/* A count that is lost to a race is no matter. */
PooledAttention filters_pooled(uint64 queryid);
void filters_set_pooled(const PooledAttention *pool);
void filters_forget_pooled(void);

/* For the store, with the entry locked. */
void filters_count_class(const ClassEntry *entry, int change);
void filters_set_class_awake(ClassEntry *entry, bool awake);
void filters_set_variant_awake(VariantEntry *entry, bool awake);
