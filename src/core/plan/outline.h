// A plan's decisions in a fixed size: read from a plan, enforced on a planning, and held against
// what that planning gave.
#pragma once

#include "core/plan/plan.h"

namespace margin {

MarginOutline outline_of(const Plan &plan);
bool tells_apart(const MarginOutline &outline);
bool outline_knows(const MarginOutline &outline, MarginRelations own_bits);
// Its shape alone does not show which branch of a UNION has which scan.
bool is_outline_of(const MarginOutline &outline, const MarginOutline &made);
bool outline_has(const MarginOutline &outline, const MarginRule &decision);
bool outline_has(const MarginOutline &outline, MarginFamily family);
uint32_t outline_lacks(const MarginOutline &outline);
int first_stray(const Plan &plan, const MarginOutline &outline);
MarginOutline united(MarginOutline one, const MarginOutline &other);

} // namespace margin
