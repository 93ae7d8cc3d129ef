#pragma once

#include <optional>
#include <vector>

namespace margin::cli {

// Added to both sides of a comparison, so that microseconds of noise are not a slowdown.
constexpr double noise_ms = 1;
constexpr double noise_ratio = 1.3;

inline double regret(double ms, double fastest_ms) {
    return (ms + noise_ms) / (fastest_ms + noise_ms);
}

inline bool clearly_slower(double ms, double than_ms) {
    return ms > noise_ratio * than_ms + noise_ms;
}

// Interpolates, like percentile_cont.
std::optional<double> percentile(std::vector<double> values, double fraction);

std::optional<double> geometric_mean(const std::vector<double> &values);

} // namespace margin::cli
