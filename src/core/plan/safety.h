#pragma once

#include "border/safety.h"

namespace margin {

bool keeps_order(const MarginOrder &planners, const MarginOrder &rival);
bool has_steady_ties(const MarginOrder &order);
MarginSafeguard safeguard_for(uint32_t risks);
// Nothing has shown that a lent plan suits these constants, so the call must be able to leave it.
MarginSafeguard safeguard_for_loan(uint32_t risks, bool can_be_paused);

// An operator has accepted the order of its effects, and a read still returns stock's rows.
MarginSafeguard safeguard_for_pinned(uint32_t risks);

} // namespace margin
