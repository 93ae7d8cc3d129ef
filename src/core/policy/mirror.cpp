#include "border/mirror.h"

#include "core/memory/clock.h"
#include <algorithm>

namespace margin {
namespace {

// However often a database is stirred, its visits leave most of a CPU free.
constexpr int64_t kRestPerWork = 4;

uint32_t order_of(uint64_t digest) {
    return static_cast<uint32_t>(digest >> 32U);
}

uint32_t content_of(uint64_t digest) {
    return static_cast<uint32_t>(digest);
}

} // namespace

extern "C" uint64_t margin_digest_of_same_order(uint64_t stored, uint64_t mirrored) {
    return uint64_t{order_of(mirrored)} << 32U | content_of(stored);
}

// A difference that the mirror has not made is the store's own: a pin on a standby, or one that the
// primary has yet to mirror.
extern "C" MarginMirrorNews margin_mirror_news(uint64_t stored, uint64_t mirrored, uint64_t seen) {
    const bool is_same_order = mirrored != 0 && seen != 0 && order_of(mirrored) == order_of(seen);
    if (mirrored == seen || content_of(mirrored) == content_of(stored) ||
        (is_same_order && content_of(stored) != content_of(seen)))
        return MARGIN_NO_NEWS;
    return mirrored == 0 ? MARGIN_ROW_REMOVED : MARGIN_ROW_WRITTEN;
}

extern "C" bool margin_round_is_due(const MarginRound *round, int64_t now) {
    const bool clock_went_back = now < round->began_at;
    const bool returns = round->returns_at != 0 && now >= round->returns_at;
    return (round->is_stirred || returns) && (now >= round->rests_until || clock_went_back);
}

extern "C" void margin_round_begin(MarginRound *round, bool asked, int64_t now) {
    round->is_stirred = round->is_stirred && asked;
    round->began_at = now;
}

extern "C" void margin_round_end(MarginRound *round, MarginVisitEnding ending, int64_t now) {
    const int64_t work = std::max<int64_t>(now - round->began_at, 0);
    int64_t rest = kRestPerWork * work;
    round->failures = ending == MARGIN_VISIT_FAILED ? std::min(round->failures + 1, 7U) : 0;
    if (ending == MARGIN_VISIT_FAILED)
        rest = std::min(us(1s) << (round->failures - 1), us(1min));
    else if (ending == MARGIN_VISIT_CUT_SHORT)
        rest = 0;
    else if (ending == MARGIN_VISIT_LEFT_ROWS)
        rest = std::max(rest, us(1s));
    else // a standby must not lag for having been slow once
        rest = std::min(rest, us(1s));
    round->is_stirred |= ending == MARGIN_VISIT_FAILED || ending == MARGIN_VISIT_CUT_SHORT;
    round->rests_until = now + rest;
    round->returns_at = ending == MARGIN_VISIT_LEFT_ROWS ? now + us(1min) : 0;
}

} // namespace margin
