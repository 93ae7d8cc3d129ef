// When a statement is checked, and checked again.
#pragma once

#include "border/vocabulary.h"

namespace margin {

// A hash of the settings that an outcome depends on.
uint32_t policy_of(const MarginSettings &settings);

// Costs within 2x of each other count as the same estimate.
bool same_estimate(double cost, double other_cost);

} // namespace margin
