// Joins that read a large input whole although a LIMIT could have stopped them early.
#pragma once

#include "core/plan/plan.h"

#include "border/records.h"

#include <vector>

namespace margin {

// The joins that a LIMIT can stop in this plan. Where that is so in no candidate, every plan
// has to read everything and none is charged.
MarginRelations stoppable_joins(const Plan &plan);

// The rows of the children over min_rows that are read whole in the stoppable joins. A child's
// observed size replaces its estimate.
double eager_rows(const Plan &plan, MarginRelations stoppable, double min_rows,
                  const std::vector<MarginSize> &observed);

} // namespace margin
