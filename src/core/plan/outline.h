// A plan's decisions in a fixed size: read from a plan, enforced on a planning, and held against
// what that planning gave.
#pragma once

#include "core/plan/plan.h"

namespace margin {

MarginOutline outline_of(const Plan &plan);
// Of the same plan, it tells scans apart that one from an earlier release does not.
bool is_finer(const MarginOutline &made, const MarginOutline &outline);
int first_stray(const Plan &plan, const MarginOutline &outline);
MarginOutline united(MarginOutline one, const MarginOutline &other);
// It has all the decisions and families of that plan.
bool covers(const MarginOutline &outline, const MarginOutline &made);

} // namespace margin
