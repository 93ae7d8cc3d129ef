// How a pin's plan is made again, and why it sometimes cannot be.
#pragma once

#include "border/route.h"

namespace margin {

// The next planning, or MARGIN_RUN with only its origin, its lapse and what was enforced. is_exact
// is for the very variant that was pinned: only that knows the cost and JIT flags that the plan
// must show without stock's.
MarginMove way_to_pinned_plan(const MarginSituation &at, const MarginVariant &pinned,
                              bool is_exact);

// An operator has named this very plan, and has not just kept a verdict.
bool is_named(const MarginChoice &pinned);

// Whether the statistics are still those that it was frozen under.
bool is_unchanged_since(const MarginChoice &frozen, const MarginSight &now);

} // namespace margin
