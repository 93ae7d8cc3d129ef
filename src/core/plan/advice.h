#pragma once

#include "core/plan/plan.h"

#include "border/advice.h"

#include <vector>

namespace margin {

// The scans of a plan with row counts that were far from their estimate, worst first.
std::vector<MarginSurprise> surprises(const Plan &plan);

} // namespace margin
