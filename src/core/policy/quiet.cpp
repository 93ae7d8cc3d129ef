#include "core/policy/quiet.h"

#include "core/policy/feedback.h"
#include "core/policy/schedule.h"

#include <algorithm>

namespace margin {
namespace {

// Above this, recording an execution in full costs under half a percent of it.
constexpr double kLongestRoutineMs = 0.25;
constexpr uint32_t kCallsUntilAsleep = 100;

} // namespace

bool is_cheap(const MarginSettings &settings, double cost) {
    return settings.min_duration_ms != 0 && !is_costly(settings, cost);
}

bool is_routine(const MarginSettings &settings, const MarginExecution &execution) {
    return execution.origin == MARGIN_PLANNER && execution.ending == MARGIN_FINISHED &&
           !execution.wants_sizes && execution.ms < kLongestRoutineMs &&
           !is_long(settings, execution.ms) && !is_costly(settings, execution.cost);
}

bool sleeps(const MarginClass &class_) {
    return class_.calm_calls >= kCallsUntilAsleep && class_.pinned_variant == 0 &&
           class_.trail.settings[0] == 0;
}

bool sleeps(const MarginVariant &variant) {
    return variant.choice.state == MARGIN_NO_CHOICE && variant.wants_sizes == 0;
}

void watch_for_calm(const MarginSettings &settings, MarginClass &class_,
                    const MarginExecution &execution) {
    if (is_routine(settings, execution))
        class_.calm_calls = std::min(class_.calm_calls + 1, kCallsUntilAsleep);
    else if (execution.origin != MARGIN_OWN_CHOICE) // whose variant stays awake by itself
        class_.calm_calls = 0;
}

} // namespace margin
