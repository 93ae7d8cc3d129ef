// A plan's decisions in a fixed size: read from a plan, enforced on a planning, and held against
// what that planning gave.
#pragma once

#include "core/plan/plan.h"

namespace margin {

MarginOutline outline_of(const Plan &plan);
bool tells_apart(const MarginOutline &outline);
// Its shape alone does not show which branch of a UNION has which scan.
bool is_outline_of(const MarginOutline &outline, const MarginOutline &made);
bool outline_has_family(const MarginOutline &outline, MarginFamily family);
int first_stray(const Plan &plan, const MarginOutline &outline);
MarginOutline united(MarginOutline one, const MarginOutline &other);

} // namespace margin
