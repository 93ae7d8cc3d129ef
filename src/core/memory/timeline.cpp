// A class's times over its life, in a fixed number of steps.
#include "border/events.h"

#include "core/memory/clock.h"
#include <algorithm>
#include <iterator>

namespace margin {
namespace {

// Steps double until all of them cover a week, and then the oldest go.
constexpr int64_t kLongestStepUs = us(7 * 24h) / MARGIN_TIMELINE_STEPS;

void make_room(MarginTimeline &timeline) {
    constexpr size_t kHalf = MARGIN_TIMELINE_STEPS / 2;
    auto &steps = timeline.steps;
    const bool widens = timeline.step_us < kLongestStepUs;
    for (size_t i = 0; i < kHalf; i++)
        steps[i] = widens ? MarginTimeStep{steps[2 * i].ms + steps[2 * i + 1].ms,
                                           steps[2 * i].calls + steps[2 * i + 1].calls}
                          : steps[kHalf + i];
    std::fill(std::begin(steps) + kHalf, std::end(steps), MarginTimeStep{});
    if (widens)
        timeline.step_us *= 2;
    else
        timeline.start += int64_t{kHalf} * timeline.step_us;
}

} // namespace

extern "C" void margin_add_to_timeline(MarginTimeline *timeline, const MarginExecution *execution) {
    const int64_t at = execution->now;
    if (timeline->step_us == 0)
        *timeline = {at, us(1s), {}};
    while (at - timeline->start >= MARGIN_TIMELINE_STEPS * timeline->step_us)
        make_room(*timeline);

    MarginTimeStep &step =
        timeline->steps[std::max<int64_t>(0, at - timeline->start) / timeline->step_us];
    step.ms += execution->ms + execution->answer_ms;
    step.calls++;
}

} // namespace margin
