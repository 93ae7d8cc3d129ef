/* What pg_margin_status reports, and the server's allowance for trials. */
#pragma once

#include "shim/base/compat.h"

#include "border/records.h"

#include "port/atomics.h"
#include "storage/spin.h"

typedef enum Counter {
    COUNT_EVICTIONS,
    COUNT_CHECKS,
    COUNT_RIVALS,
    COUNT_CUT_SHORT,
    COUNT_SEARCH_US,
    COUNT_RACES,
    COUNT_TRIALS,
    COUNT_TRIAL_US,
    COUNT_SAVED_US,
    COUNT_LOST_US,
    COUNT_RESCUES,
    COUNT_RESET_AT,
    COUNT_NOT_RESCUED, /* the first of one for each MarginHindrance */
    COUNTERS = COUNT_NOT_RESCUED + MARGIN_HINDRANCES
} Counter;

typedef struct Counters {
    pg_atomic_uint64 totals[COUNTERS];
    pg_atomic_uint64 skips[MARGIN_SKIPS];
    slock_t allowance_mutex;
    MarginAllowance allowance;
} Counters;

void counters_init(Counters *counters);
void counters_reset(void);
void counters_add(Counter counter, int64 amount);
int64 counters_get(Counter counter);
void counters_skip(MarginSkip skip);
int64 counters_get_skips(MarginSkip skip);

double allowance_left_ms(void);
/* charged: it counts against the allowance. */
void counters_add_trial(double ms, bool charged);
