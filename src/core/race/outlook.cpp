// What a run has shown of how it will go on.
#include "border/check.h"

#include <algorithm>

#include "core/plan/plan.h"
#include "core/race/contest.h"

namespace margin {
namespace {

// An estimate that is this far out no longer speaks for a nested loop.
constexpr double kMisestimate = 30;

} // namespace

// The step under way counts as done, and all the run's time as spent on the source.
extern "C" MarginOutlook margin_outlook(const MarginLoop *loop, double ran_ms) {
    if (loop->loops < kGrowth)
        return {};
    const double source_ms =
        loop->source_read >= 0 ? loop->source_size * loop->watched_ms / (loop->source_read + 1) : 0;

    const bool is_misestimated =
        loop->loops >= kMisestimate * loop->expected_loops ||
        (loop->loops > loop->expected_loops && source_ms > kGrowth * ran_ms);
    const bool belies_plan = loop->loops > kOverrun * loop->expected_loops ||
                             loop->source_rows > kOverrun * loop->expected_source_rows;
    // The rows that take time may all lie at the source's start, as an old tenant's do. So the rate
    // is believed only as far as the planner agrees, until the planner is shown to be wrong.
    const double whole_ms =
        belies_plan ? source_ms : std::min(source_ms, kOverrun * loop->expected_ms);
    // With more rows than were planned, a plan that walks them in order fills its page sooner.
    return {std::max(0.0, whole_ms - ran_ms),
            (is_misestimated ? bit(MARGIN_NO_NESTED_LOOP) : 0) |
                (is_misestimated && loop->fills_page ? bit(MARGIN_NO_SORT) : 0) |
                (loop->is_in_subquery ? bit(MARGIN_NO_REPEATED_SUBQUERY) : 0),
            0, 0, belies_plan};
}

} // namespace margin
