#pragma once

#include "border/safety.h"

namespace margin {

bool keeps_order(const MarginOrder &planners, const MarginOrder &rival);
bool has_steady_ties(const MarginOrder &order);
MarginSafeguard safeguard_for(uint32_t risks);

// An operator has accepted the order of its effects, and a read still returns stock's rows.
MarginSafeguard safeguard_for_pinned(uint32_t risks);

} // namespace margin
