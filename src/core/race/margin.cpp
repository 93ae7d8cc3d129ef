#include "core/race/margin.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace margin {

double margin_between(double left, double right) {
    const double larger = std::max(left, right);
    return std::abs(left - right) / (larger == 0 ? 1 : larger);
}

double reach_of(double bound) {
    return bound < 1 ? 1 / (1 - bound) : std::numeric_limits<double>::infinity();
}

Bounds configured_bounds(const MarginSettings &settings) {
    return {settings.error_bound, settings.io_error_bound};
}

} // namespace margin
