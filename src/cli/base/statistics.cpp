#include "cli/base/statistics.h"

#include <algorithm>
#include <cmath>

namespace margin::cli {

std::optional<double> percentile(std::vector<double> values, double fraction) {
    if (values.empty())
        return std::nullopt;
    std::sort(values.begin(), values.end());
    const double position = fraction * static_cast<double>(values.size() - 1);
    const double below = values[static_cast<size_t>(std::floor(position))];
    const double above = values[static_cast<size_t>(std::ceil(position))];
    return below + (above - below) * (position - std::floor(position));
}

std::optional<double> geometric_mean(const std::vector<double> &values) {
    if (values.empty())
        return std::nullopt;
    double log_sum = 0;
    for (const double value : values)
        log_sum += std::log(value);
    return std::exp(log_sum / static_cast<double>(values.size()));
}

} // namespace margin::cli
