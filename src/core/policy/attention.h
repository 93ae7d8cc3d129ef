// Hot statements under both thresholds, whose executions teach nothing.
#pragma once

#include "border/attention.h"

namespace margin {

// So many calls show what a statement is like.
constexpr int32_t kUsualCalls = 100;

// A class falls asleep after many routine calls. Any other wakes it, and a light one with skewed
// constants only until its next routine call.
void watch_for_calm(const MarginSettings &settings, MarginClass &class_,
                    const MarginExecution &execution);

} // namespace margin
