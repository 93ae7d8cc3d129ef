// The life cycle of a plan chosen over the planner's.
#pragma once

#include "border/feedback.h"

namespace margin {

void adopt(MarginVariant &variant, MarginState state, MarginGrounds grounds,
           const MarginRecipe &recipe, const MarginOutline &outline, int64_t now);

// Ends a choice that is in use. Verdicts stay on view; other choices just go.
void retire(MarginVariant &variant, MarginState state, MarginGrounds grounds);

// Confirms, suspends or withdraws the choice on what its execution showed. Returns the time
// saved, which is negative if some was lost.
double judge(MarginVariant &variant, const MarginExecution &execution, bool raced_whole);

} // namespace margin
