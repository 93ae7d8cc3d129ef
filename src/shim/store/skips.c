#include "shim/store/skips.h"

#include "common/hashfn.h"

#include "shim/base/privileges.h"

/* A slot has the role in its low half, then the reason in a byte, then a part of the hash. */
#define REASON_SHIFT 32
#define HASH_SHIFT 40

static uint64 hash_of(uint64 queryid) {
    return hash_bytes_extended((const unsigned char *)&queryid, sizeof queryid, MyDatabaseId);
}

/* It seldom changes, so the cache line stays shared. */
void skips_note(uint64 queryid, MarginSkip skip) {
    const uint64 hash = hash_of(queryid);
    const uint64 note =
        hash >> HASH_SHIFT << HASH_SHIFT | (uint64)skip << REASON_SHIFT | GetUserId();
    pg_atomic_uint64 *slot = &shared()->skips[hash % SKIP_SLOTS];

    if (queryid != 0 && pg_atomic_read_u64(slot) != note)
        pg_atomic_write_u64(slot, note);
}

MarginSkip skips_find(uint64 queryid) {
    const uint64 hash = hash_of(queryid);
    const uint64 note = pg_atomic_read_u64(&shared()->skips[hash % SKIP_SLOTS]);

    return note >> HASH_SHIFT == hash >> HASH_SHIFT && may_read_statements_of((Oid)note)
               ? (MarginSkip)(uint8)(note >> REASON_SHIFT)
               : MARGIN_SKIP_NONE;
}
