#include "shim/driver/steady.h"

#include "utils/inval.h"
#include "utils/syscache.h"

#include "border/rescue.h"
#include "shim/base/plan_cache.h"

#define SLOTS 1024

typedef struct Slot {
    uint64 queryid;
    uint32 statistics;
    MarginSteadiness steadiness;
} Slot;

static Slot slots[SLOTS];
static uint32 statistics; /* how often they have changed; 0 until we listen */

static void note_new_statistics(Datum argument, int cache, uint32 hash) {
    statistics++;
}

bool steady_holds(uint64 queryid) {
    const Slot *slot = &slots[queryid % SLOTS];

    return slot->queryid == queryid && slot->statistics == statistics &&
           margin_is_steady(&slot->steadiness);
}

void steady_note_run(uint64 queryid, double ms) {
    Slot *slot = &slots[queryid % SLOTS];
    const bool held = steady_holds(queryid);

    if (unlikely(statistics == 0)) {
        CacheRegisterSyscacheCallback(STATRELATTINH, note_new_statistics, 0);
        statistics = 1;
    }
    if (slot->queryid != queryid)
        *slot = (Slot){queryid};
    margin_note_steadiness(&slot->steadiness, ms, slot->statistics != statistics);
    slot->statistics = statistics;
    if (held && !steady_holds(queryid)) /* a cached plan may lack its kept statement */
        plan_cache_drop_here(queryid);
}
