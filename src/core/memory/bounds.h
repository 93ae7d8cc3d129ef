// Bounds that are learned from how executions compare with their estimates.
#pragma once

#include "border/route.h"
#include "core/race/margin.h"

namespace margin {

// How many times worse than estimated these runs were; at least 1. io_bytes is 0 if not known.
double misestimate(const MarginRole &role, const MarginRuns &runs, double cost, double io_bytes);

// The configured bounds, widened by the role's usual error and by a statement's own.
Bounds learned_bounds(const MarginSettings &settings, const MarginRole &role, double own_error);

// The error of the constants in memory, or else of their class.
double own_error(const MarginMemory &memory, double cost, double io_bytes);

double predicted_ms(const MarginRole &role, double cost);

} // namespace margin
