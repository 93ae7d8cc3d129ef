#include "core/memory/bounds.h"

#include "border/feedback.h"
#include "border/records.h"
#include "core/plan/io_model.h"
#include "core/race/times.h"

#include <algorithm>
#include <cmath>

namespace margin {
namespace {

// Until a role has shown its own scale. It weighs as much as kPriorSamples executions, so that a
// role's only statement cannot make its own slowness look normal.
constexpr double kPriorMsPerCost = 0.005;
constexpr double kPriorSamples = 8;
constexpr double kWindowSamples = 256;
// One wild statement has its own error; it says little about the others.
constexpr double kWildestLogError = 2.5;
// Two plans each have an error, and the bound should cover most pairs.
constexpr double kSpreadsInBound = 2.5;
// What starting the executor reads, which no estimate accounts for.
constexpr double kFixedPages = 16;
// Missing rows show that an estimate failed, but are no measure of extra work.
constexpr double kMostFromRows = 8;

double widened(double floor, double reach) {
    return std::max(floor, 1 - 1 / reach);
}

} // namespace

double predicted_ms(const MarginRole &role, double cost) {
    return kFixedMs + margin_role_ms_per_cost(&role) * cost;
}

double misestimate(const MarginRole &role, const MarginRuns &runs, double cost, double io_bytes) {
    if (runs.calls == 0)
        return 1;
    const double by_time = runs.least_ms / predicted_ms(role, cost);
    const double by_pages = io_bytes > 0 ? runs.buffers / (io_bytes / kPageBytes + kFixedPages) : 1;
    const double by_rows = std::min<double>(runs.row_error, kMostFromRows);
    return std::max({1.0, by_time, by_pages, by_rows});
}

double own_error(const MarginMemory &memory, double cost, double io_bytes) {
    if (memory.variant.runs.calls == 0)
        return std::max<double>(1, memory.class_.error);
    return misestimate(memory.role, memory.variant.runs, cost, io_bytes);
}

Bounds learned_bounds(const MarginSettings &settings, const MarginRole &role, double own_error) {
    const Bounds floor = configured_bounds(settings);
    if (!settings.learn_bound)
        return floor;
    const double usual = std::exp(kSpreadsInBound * role.spread);
    return {widened(floor.cost, usual * own_error),
            widened(floor.io, std::max(usual, reach_of(floor.io)) * own_error)};
}

extern "C" double margin_role_ms_per_cost(const MarginRole *role) {
    return kPriorMsPerCost * std::exp(role->log_scale);
}

extern "C" double margin_role_bound(const MarginSettings *settings, const MarginRole *role) {
    return learned_bounds(*settings, *role, 1).cost;
}

extern "C" void margin_role_learn(MarginRole *role, double cost, double ms) {
    const double error = std::clamp(std::log((ms + kFixedMs) / predicted_ms(*role, cost)),
                                    -kWildestLogError, kWildestLogError);
    role->samples = std::min(role->samples + 1, kWindowSamples);
    role->log_scale += error / (role->samples + kPriorSamples);
    role->spread += (std::abs(error) - role->spread) / (role->samples + 1);
}

} // namespace margin
