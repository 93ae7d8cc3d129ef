#include "shim/driver/lease.h"

#include "access/xact.h"
#include "utils/inval.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "shim/base/settings.h"
#include "shim/driver/decide.h"
#include "shim/store/store.h"

#define LEASE_SLOTS 256
#define LEASE_MS 1000

typedef struct Lease {
    MarginVariantKey key; /* variant is 0 in a class's lease */
    TimestampTz until;    /* for when it is looked up, with no clock read */
    double until_ms;      /* for a loop inside one statement */
    uint64 statistics_changes;
    Standing standing;
} Lease;

static Lease leases[LEASE_SLOTS];
static uint64 statistics_changes;

/* New statistics may move the planner to another plan, which only a careful planning notices. */
static void note_statistics_change(Datum argument, int cache, uint32 hash) {
    statistics_changes++;
}

static Lease *slot_of(const MarginClassKey *class_, uint64 variant) {
    const uint64 who = (uint64)class_->userid * 31 + class_->caller;

    return &leases[(class_->queryid ^ class_->tables ^ who ^ variant >> 8) % LEASE_SLOTS];
}

static bool is_live(const Lease *lease) {
    return GetCurrentStatementStartTimestamp() < lease->until &&
           (lease->key.variant == 0 || lease->statistics_changes == statistics_changes) &&
           store_is_unchanged(&lease->standing);
}

static Lease *find_exactly(const MarginClassKey *class_, uint64 variant) {
    Lease *lease = slot_of(class_, variant);

    return lease->key.variant == variant &&
                   memcmp(&lease->key.class_, class_, sizeof *class_) == 0 && is_live(lease)
               ? lease
               : NULL;
}

static Lease *find(const MarginVariantKey *key) {
    Lease *lease = find_exactly(&key->class_, 0);

    return lease != NULL && !margin_filter_may_hold(&lease->standing.notable, key->variant)
               ? lease
               : find_exactly(&key->class_, key->variant);
}

LeaseKind lease_kind(const MarginVariantKey *key) {
    const Lease *lease = find(key);

    return lease == NULL ? NO_LEASE : lease->key.variant == 0 ? CLASS_LEASE : VARIANT_LEASE;
}

LeaseKind lease_kind_for_planning(const MarginVariantKey *key) {
    const LeaseKind kind = lease_kind(key);

    return kind == VARIANT_LEASE &&
                   (settings.explain || settings.on_violation > ON_VIOLATION_LOG ||
                    (settings.on_violation == ON_VIOLATION_LOG && settings.log_interval == 0))
               ? NO_LEASE
               : kind;
}

bool lease_count(const Execution *execution) {
    Lease *lease = find(&execution->key);

    if (lease == NULL)
        return false;
    if (!tally_add(lease->standing.tally, execution->facts.ms) ||
        execution->ended_ms > lease->until_ms ||
        (execution->roughly_timed && lease->key.variant != 0))
        lease->until = 0;
    return true;
}

void lease_renew(const Execution *execution, bool has_variant) {
    static bool registered;
    const MarginVariantKey key = {execution->key.class_, has_variant ? execution->key.variant : 0};
    Lease *slot = slot_of(&key.class_, key.variant);

    /* Two statements that share a slot must not take it from each other at every call. */
    if (is_live(slot))
        return;

    const MarginSettings core = settings_for_core();
    const MarginOccasion occasion = decide_occasion(execution->tag.obstacle);
    MarginMemory memory;
    Standing standing;

    store_recall_standing(&execution->key, &memory, &standing);
    if (memory.has_variant != has_variant || !margin_is_at_rest(&core, &memory, &occasion))
        return;
    if (!registered)
        CacheRegisterSyscacheCallback(STATRELATTINH, note_statistics_change, 0);
    registered = true;
    margin_filter_add_recent(&standing.notable, &core, &memory.class_);
    *slot = (Lease){key, TimestampTzPlusMilliseconds(occasion.now, LEASE_MS),
                    execution->ended_ms + LEASE_MS, statistics_changes, standing};
}
