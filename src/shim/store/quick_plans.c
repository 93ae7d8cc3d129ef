#include "shim/store/quick_plans.h"

#include "access/xact.h"
#include "common/pg_prng.h"

#include "shim/store/filters.h"

#define FRESH_US (10 * USECS_PER_SEC)

static QuickPlan *slot_of(const MarginClassKey *key) {
    return &shared()->quick_plans[class_hash(key) % QUICK_PLAN_SLOTS];
}

/* Without the lock, this is only a guess. */
static bool is_of(const QuickPlan *slot, const MarginClassKey *key) {
    return memcmp(&slot->key, key, sizeof *key) == 0;
}

/* Other constants read other partitions, whose names would pass for another plan. */
bool quick_plans_want(const MarginClassKey *key, const PlannedStmt *stmt) {
    const QuickPlan *slot = slot_of(key);

    return stmt->appendRelations == NIL &&
           (slot->key.queryid == 0 ||
            (pg_prng_uint32(&pg_global_prng_state) % MARGIN_SAMPLE_ONE_IN == 0 &&
             (!is_of(slot, key) ||
              GetCurrentStatementStartTimestamp() - slot->noted_at >= FRESH_US)));
}

void quick_plans_put(const MarginClassKey *key, MarginSketch sketch, double ms) {
    const TimestampTz now = GetCurrentStatementStartTimestamp();
    QuickPlan *slot = slot_of(key);

    SpinLockAcquire(&slot->mutex);
    slot->key = *key;
    slot->noted_at = now;
    slot->ms = ms;
    slot->sketch = sketch;
    SpinLockRelease(&slot->mutex);
}

void quick_plans_take(const MarginClassKey *key, MarginClassWatch *watch) {
    QuickPlan *slot = slot_of(key);

    if (!is_of(slot, key))
        return;
    SpinLockAcquire(&slot->mutex);

    const QuickPlan taken = *slot;

    slot->key = (MarginClassKey){0};
    SpinLockRelease(&slot->mutex);
    if (is_of(&taken, key))
        margin_watch_from_quick_plan(watch, &taken.sketch, taken.ms);
}
