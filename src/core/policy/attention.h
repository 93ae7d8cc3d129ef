// Hot statements under both thresholds, whose executions teach nothing.
#pragma once

#include "border/attention.h"

namespace margin {

// So many calls show what a statement is like.
constexpr int32_t kUsualCalls = 100;

// In one connection.
MarginWatch watch_for(const MarginSettings &settings, const MarginAttention &attention,
                      bool is_awake);
bool seems_cheap(const MarginSettings &settings, const MarginAttention &attention);
void attend_to_run(const MarginSettings &settings, MarginAttention &attention, double ms,
                   bool was_ignored);
void attend_to_others(MarginAttention &attention);
void attend_to_statistics(MarginAttention &attention);

// In the store.
bool is_cheap(const MarginSettings &settings, double cost);
bool is_routine(const MarginSettings &settings, const MarginExecution &execution);
bool sleeps(const MarginClass &class_);
bool sleeps(const MarginVariant &variant);
// A class falls asleep after many routine calls in a row, and any other wakes it.
void watch_for_calm(const MarginSettings &settings, MarginClass &class_,
                    const MarginExecution &execution);

} // namespace margin
