// Hot statements under both thresholds, whose executions teach nothing.
#pragma once

#include "border/attention.h"

namespace margin {

// So many calls show what a statement is like.
constexpr int32_t kUsualCalls = 100;

// A class falls asleep after many routine calls in a row, and any other wakes it.
void watch_for_calm(const MarginSettings &settings, MarginClass &class_,
                    const MarginExecution &execution);

} // namespace margin
