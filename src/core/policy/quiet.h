// Hot statements under both thresholds, whose executions teach nothing.
#pragma once

#include "border/feedback.h"

namespace margin {

bool is_cheap(const MarginSettings &settings, double cost);
bool is_routine(const MarginSettings &settings, const MarginExecution &execution);
bool sleeps(const MarginClass &class_);
bool sleeps(const MarginVariant &variant);

// A class falls asleep after many routine calls in a row, and any other wakes it.
void watch_for_calm(const MarginSettings &settings, MarginClass &class_,
                    const MarginExecution &execution);

} // namespace margin
