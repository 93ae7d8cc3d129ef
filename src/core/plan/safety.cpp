#include "core/plan/safety.h"

#include <algorithm>

namespace margin {
namespace {

constexpr uint32_t kShownByRunning =
    MARGIN_MAY_FAIL | MARGIN_MAY_EXHAUST | MARGIN_CUTS_TIES | MARGIN_NEEDS_ONE_BATCH;

bool has(uint32_t risks, uint32_t any) {
    return (risks & any) != 0;
}

} // namespace

// Both plans return the same rows, so where either list ends it has shown that no ties are left.
extern "C" bool margin_keeps_order(const MarginOrder *planners, const MarginOrder *rival) {
    for (size_t i = 0; i < std::min(planners->count, rival->count); i++) {
        const MarginOrderTerm &term = planners->terms[i];
        if (term.kind == MARGIN_BY_CHANCE)
            return true;
        if (term.kind != rival->terms[i].kind || term.of != rival->terms[i].of)
            return false;
    }
    return true;
}

extern "C" bool margin_has_steady_ties(const MarginOrder *order) {
    const MarginOrderTerm *end = order->terms + order->count;
    const MarginOrderTerm *ties = std::find_if(order->terms, end, [](const MarginOrderTerm &term) {
        return term.kind != MARGIN_BY_KEY && term.kind != MARGIN_BY_PART;
    });
    return ties != end && ties->kind != MARGIN_BY_SORTING && ties->kind != MARGIN_BY_CHANCE;
}

extern "C" MarginSafeguard margin_safeguard(uint32_t risks) {
    if (!has(risks, MARGIN_OTHER_PLAN))
        return MARGIN_NO_SAFEGUARD;
    if (has(risks, MARGIN_REORDERS | MARGIN_FAILS_LATE | MARGIN_RESCANS_TARGET))
        return MARGIN_NEEDS_PIN;
    if (!has(risks, kShownByRunning))
        return MARGIN_GIVES_WAY;
    if (!has(risks, MARGIN_HAS_EFFECTS))
        return MARGIN_HOLDS_ROWS;
    return has(risks, MARGIN_UNSAFE_TO_REHEARSE) ? MARGIN_NEEDS_PIN : MARGIN_REHEARSES;
}

MarginSafeguard safeguard_for_loan(uint32_t risks, bool can_be_paused) {
    const MarginSafeguard usual = margin_safeguard(risks);
    if (can_be_paused || usual == MARGIN_NO_SAFEGUARD || usual == MARGIN_NEEDS_PIN)
        return usual;
    return has(risks, MARGIN_UNSAFE_TO_REHEARSE) ? MARGIN_NEEDS_PIN : MARGIN_REHEARSES;
}

MarginSafeguard safeguard_for_pinned(uint32_t risks) {
    return has(risks, MARGIN_HAS_EFFECTS)
               ? MARGIN_NO_SAFEGUARD
               : margin_safeguard(risks & ~uint32_t{MARGIN_REORDERS | MARGIN_FAILS_LATE});
}

} // namespace margin
