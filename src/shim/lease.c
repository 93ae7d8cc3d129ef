#include "lease.h"

#include "access/xact.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "settings.h"
#include "store.h"

#define LEASE_SLOTS 256
#define LEASE_US 1000000

typedef struct Lease {
    MarginVariantKey key; /* variant is 0 in a class's lease */
    TimestampTz until;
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
    return &leases[(class_->queryid ^ class_->tables ^ class_->userid ^ variant >> 8) %
                   LEASE_SLOTS];
}

static Lease *find_exactly(const MarginClassKey *class_, uint64 variant) {
    Lease *lease = slot_of(class_, variant);

    return lease->key.variant == variant &&
                   memcmp(&lease->key.class_, class_, sizeof *class_) == 0 &&
                   GetCurrentStatementStartTimestamp() < lease->until &&
                   lease->statistics_changes == statistics_changes &&
                   store_is_unchanged(&lease->standing)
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

bool lease_count(const MarginVariantKey *key, double ms) {
    Lease *lease = find(key);

    if (lease == NULL)
        return false;
    if (!tally_add(lease->standing.tally, ms))
        lease->until = 0;
    return true;
}

void lease_renew(const MarginVariantKey *key, const MarginOccasion *occasion) {
    static bool registered;
    const MarginSettings core = settings_for_core();
    MarginMemory memory;
    Standing standing;

    store_recall_standing(key, &memory, &standing);
    if (!margin_is_at_rest(&core, &memory, occasion))
        return;
    if (!registered)
        CacheRegisterSyscacheCallback(STATRELATTINH, note_statistics_change, 0);
    registered = true;

    const uint64 variant = memory.has_variant ? key->variant : 0;

    margin_filter_add_recent(&standing.notable, &core, &memory.class_);
    *slot_of(&key->class_, variant) =
        (Lease){{key->class_, variant}, occasion->now + LEASE_US, statistics_changes, standing};
}
