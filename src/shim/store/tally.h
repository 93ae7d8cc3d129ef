/* Routine executions that are not yet in their record: calls and nanoseconds in one atomic word. */
#pragma once

#include "shim/base/compat.h"

#include "border/feedback.h"

#include "port/atomics.h"

#define TALLY_TIME_BITS 40
/* Far below what the word holds, as every connection may add one more. */
#define TALLY_MOST_CALLS 4096

typedef pg_atomic_uint64 Tally;

/* Returns whether there is room for more. */
static inline bool tally_add(Tally *tally, double ms) {
    uint64 call = (UINT64CONST(1) << TALLY_TIME_BITS) + (uint64)(ms * 1e6);

    return pg_atomic_add_fetch_u64(tally, (int64)call) >> TALLY_TIME_BITS < TALLY_MOST_CALLS;
}

/* variant is NULL for the class's own tally. */
static inline void tally_empty(Tally *tally, MarginClass *class_, MarginVariant *variant) {
    if (pg_atomic_read_u64(tally) == 0)
        return;

    uint64 word = pg_atomic_exchange_u64(tally, 0);

    margin_record_routine(class_, variant, (uint32)(word >> TALLY_TIME_BITS),
                          (double)(word % (UINT64CONST(1) << TALLY_TIME_BITS)) / 1e6);
}
