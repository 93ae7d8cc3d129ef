#include "shim/store/counters.h"

#include "utils/timestamp.h"

#include "shim/base/settings.h"

/* The two everyday skips are passed on in batches, to keep a shared cache line off the hot path. */
#define SKIP_BATCH 128

static uint32 unreported_skips[MARGIN_SKIPS];

void counters_init(Counters *counters) {
    for (int i = 0; i < COUNTERS; i++)
        pg_atomic_init_u64(&counters->totals[i], i == COUNT_RESET_AT ? GetCurrentTimestamp() : 0);
    for (int i = 0; i < MARGIN_SKIPS; i++)
        pg_atomic_init_u64(&counters->skips[i], 0);
    SpinLockInit(&counters->allowance_mutex);
}

static void allowance_spend(double ms) {
    Counters *counters = &shared()->counters;
    TimestampTz now = GetCurrentTimestamp();

    SpinLockAcquire(&counters->allowance_mutex);
    margin_allowance_spend(&counters->allowance, settings.max_trial_share, ms, now);
    SpinLockRelease(&counters->allowance_mutex);
}

void counters_reset(void) {
    Counters *counters = &shared()->counters;

    for (int i = 0; i < COUNTERS; i++)
        pg_atomic_write_u64(&counters->totals[i], i == COUNT_RESET_AT ? GetCurrentTimestamp() : 0);
    for (int i = 0; i < MARGIN_SKIPS; i++)
        pg_atomic_write_u64(&counters->skips[i], 0);
    memset(unreported_skips, 0, sizeof unreported_skips);
    allowance_spend(-settings.trial_burst);
}

void counters_add(Counter counter, int64 amount) {
    pg_atomic_fetch_add_u64(&shared()->counters.totals[counter], amount);
}

int64 counters_get(Counter counter) {
    return (int64)pg_atomic_read_u64(&shared()->counters.totals[counter]);
}

static void report_skips(MarginSkip skip) {
    pg_atomic_fetch_add_u64(&shared()->counters.skips[skip], unreported_skips[skip]);
    unreported_skips[skip] = 0;
}

pg_attribute_hot void counters_skip(MarginSkip skip) {
    if (++unreported_skips[skip] >= SKIP_BATCH || skip > MARGIN_SKIP_INTERNAL)
        report_skips(skip);
}

int64 counters_get_skips(MarginSkip skip) {
    report_skips(skip);
    return (int64)pg_atomic_read_u64(&shared()->counters.skips[skip]);
}

double allowance_left_ms(void) {
    Counters *counters = &shared()->counters;

    SpinLockAcquire(&counters->allowance_mutex);
    MarginAllowance allowance = counters->allowance;
    SpinLockRelease(&counters->allowance_mutex);
    return margin_allowance_left(&allowance, settings.max_trial_share, settings.trial_burst,
                                 GetCurrentTimestamp());
}

void counters_add_trial(double ms, bool charged) {
    counters_add(COUNT_TRIALS, 1);
    counters_add(COUNT_TRIAL_US, (int64)(ms * 1000));
    if (charged)
        allowance_spend(ms);
}
