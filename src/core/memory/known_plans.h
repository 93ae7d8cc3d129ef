// The few plans that have been good for a class, whatever the constants.
#pragma once

#include "border/records.h"
#include "core/race/times.h"

namespace margin {

// Puts it first. Room is made by dropping the oldest of those with the lowest score.
MarginKnownPlan &know(MarginKnownPlans &known, const MarginRecipe &recipe,
                      const MarginOutline &outline, double ms);
// By so much that it is no loss even to the calls that it has to rescue.
bool is_far_faster(double ms, double other_ms);
// 0 if it has not finished.
double usual_ms(const MarginKnownPlans &known, uint32_t shape);
bool has_never_finished(const MarginKnownPlans &known, uint32_t shape);
// The planner has made it. Two that it makes under the same statistics are for different constants,
// and no flip.
void note_made(MarginKnownPlans &known, const MarginOutline &outline, uint64_t statistics);
bool was_made_under(const MarginKnownPlans &known, uint32_t shape, uint64_t statistics);
// All the decisions of this plan and of those that coexist.
MarginOutline with_coexisting(const MarginKnownPlans &known, MarginOutline outline);
void note_finished(MarginKnownPlans &known, uint32_t shape, double ms);
// The planner has moved from it to the running plan, which is not known to be about as fast.
bool is_former_default(const MarginKnownPlans &known, const MarginKnownPlan &plan,
                       uint32_t running_shape);
// Of a plan that we steer to.
bool was_default(const MarginKnownPlans &known, uint32_t shape);
void note_rescue(MarginKnownPlan &plan);
// The paused plan finished before any of them.
void note_needless_trials(MarginKnownPlans &known, bool lowers_scores);
void note_miss(MarginKnownPlans &known, uint32_t shape);

} // namespace margin
