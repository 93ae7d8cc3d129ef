#pragma once

#include "core/plan/plan.h"

#include "border/advice.h"

#include <vector>

namespace margin {

// The scans of a plan with row counts that were far from their estimate, worst first.
std::vector<MarginSurprise> surprises(const Plan &plan);

MarginHabit habit_of(const MarginSettings &settings, const MarginPlan &counted, int node);
double work_mem_needed(const MarginSettings &settings, const MarginNode &node);
unsigned causes_of(const MarginSurprise &surprise, const MarginStatisticsFacts &facts);

} // namespace margin
