#include "core/policy/steadiness.h"

#include <algorithm>

namespace margin {
namespace {

// Above this, the guard costs about one percent of a run.
constexpr double kQuickMs = 0.5;
constexpr int32_t kCallsUntilSteady = 1000;
// A statement that has once been worth rescuing may have more such calls, however rare.
constexpr int32_t kCallsAfterLongRun = 100'000;
constexpr double kLongMs = 10;

} // namespace

bool is_steady(const MarginSteadiness &steadiness) {
    return steadiness.quick_calls >= kCallsUntilSteady;
}

void note_steadiness(MarginSteadiness &steadiness, double ms, bool has_new_statistics) {
    int32_t &calls = steadiness.quick_calls;
    if (ms >= kLongMs)
        calls = kCallsUntilSteady - kCallsAfterLongRun;
    else if (has_new_statistics || ms >= MARGIN_FIRST_PAUSE_MS)
        calls = std::min(calls, 0);
    else if (ms < kQuickMs)
        calls = std::min(calls + 1, kCallsUntilSteady);
}

} // namespace margin
