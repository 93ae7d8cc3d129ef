#pragma once

#include <optional>
#include <string>
#include <vector>

namespace margin::cli {

struct Plan {
    std::string outline;
    std::string source;     // stock, rival, settings or resolve: whichever found it first
    std::string difference; // from stock's plan, in words or as settings
    std::optional<double> cost;
    std::optional<double> ms; // its best complete execution
    double at_least_ms = 0;   // the longest that it ran before it was cut off
};

// One statement's plans, with one best time for each, so that noise can never make a plan slower
// than itself.
class PlanTimes {
public:
    // Merges a sighting into what is known about the plan with that outline.
    void record(const Plan &sighting);

    [[nodiscard]] const Plan *find(const std::string &outline) const;

    // Both need a plan that has finished.
    [[nodiscard]] double ms_of(const std::string &outline) const;
    [[nodiscard]] const Plan &fastest() const;

    // Whether another run could show this plan to be the fastest.
    [[nodiscard]] bool could_be_fastest(const std::string &outline) const;

    [[nodiscard]] const std::vector<Plan> &plans() const { return plans_; }

private:
    std::vector<Plan> plans_;
};

// How far behind the fastest plan a run may be, and still be put down to noise.
constexpr double contender_ratio = 1.2;

} // namespace margin::cli
