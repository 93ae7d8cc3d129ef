#include "core/race/outlook.h"

#include <algorithm>

namespace margin {
namespace {

// An estimate that is this far out no longer speaks for a nested loop.
constexpr double kMisestimate = 30;

} // namespace

// The step under way counts as done, and all the run's time as spent on the source.
MarginOutlook outlook_of(const MarginLoop &loop, double ran_ms) {
    const double whole_ms =
        loop.source_read >= 0 ? loop.source_size * loop.watched_ms / (loop.source_read + 1) : 0;
    return {std::max(0.0, whole_ms - ran_ms), loop.loops >= kMisestimate * loop.expected_loops};
}

} // namespace margin
