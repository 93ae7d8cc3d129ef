#pragma once

#include "core/plan/plan.h"

namespace margin {

constexpr double kPageBytes = 8192;

// The bytes of every page that the plan is expected to touch, counted each time it is touched,
// and of what it spills. That is what EXPLAIN (ANALYZE, BUFFERS) counts. No cost goes into it.
double io_bytes(const Plan &plan, const MarginSettings &settings);

} // namespace margin
