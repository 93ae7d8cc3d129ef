#pragma once

#include "core/plan/plan.h"
#include "core/race/times.h"

#include "border/check.h"
#include "border/records.h"

#include <limits>
#include <vector>

namespace margin {

constexpr double kNever = std::numeric_limits<double>::infinity();

// Of an allowance from round to round. Less repeats too much work, and more overshoots.
constexpr double kGrowth = 3;

// Why a plan is out of its contest, as MarginEvidence::failed saves it.
enum Failure : uint8_t { kFailed = 1, kReturnedOtherRows, kCutTie, kWonButNeedsPin };

// One of a statement's plans. The first candidate is the planner's own; the rest are its rivals.
struct Candidate {
    Plan plan;
    MarginRecipe recipe{};
    double cost = 0;
    double io_bytes = 0;
    double penalty_unit = 0; // what one unit of eager_penalty adds to the cost
    double penalty = 0;
    double planning_ms = 0;  // paid on each call, and not by the default plan
    double compile_ms = 0;   // paid on each call, and not in a trial
    double turn_ms = 0;      // its first allowance, if its class knows it
    bool is_trusted = false; // it has lately won with other constants
    bool rescans_target = false;
    bool is_incumbent = false; // a rival that has been running
    MarginEvidence evidence{};
    double buffers = -1;
    bool needs_pin = false;

    [[nodiscard]] bool returned_other_rows() const { return evidence.failed == kReturnedOtherRows; }
    [[nodiscard]] double ranking_cost() const { return cost + penalty; }
};

using Candidates = std::vector<Candidate>;
using Indexes = std::vector<size_t>;

inline MarginStep trial_of(size_t candidate, double allowance_ms, double deadline_ms = 0) {
    return {MARGIN_RUN_TRIAL, {}, static_cast<int>(candidate), allowance_ms, deadline_ms, 0,
            nullptr};
}

} // namespace margin
