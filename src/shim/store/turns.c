#include "shim/store/turns.h"

#include "utils/timestamp.h"

static pg_atomic_uint64 *ours;
static uint64 ours_until;

bool turns_take(const MarginClassKey *key, double for_ms) {
    pg_atomic_uint64 *turn = &shared()->turns[class_hash(key) % TURN_SLOTS];
    const uint64 now = (uint64)GetCurrentTimestamp();
    const uint64 until = now + (uint64)(for_ms * 1000);
    uint64 seen = pg_atomic_read_u64(turn);

    if ((seen > now && (turn != ours || seen != ours_until)) ||
        !pg_atomic_compare_exchange_u64(turn, &seen, until))
        return false;
    ours = turn;
    ours_until = until;
    return true;
}

void turns_end(void) {
    if (ours != NULL)
        pg_atomic_compare_exchange_u64(ours, &ours_until, 0);
    ours = NULL;
}
