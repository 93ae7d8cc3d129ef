// Sends a scout, and pays for its steps: before an execution, or while one is paused.
#pragma once

#include "core/policy/patience.h"
#include "core/race/answers.h"
#include "core/race/scout.h"

#include <algorithm>
#include <cmath>

namespace margin {

constexpr double kStepOverheadMs = 0.05;
constexpr double kTrialOverheadMs = 0.5;

// Longer waits for a CPU are left out of what is spent, as they are of what has been run.
inline double worked_ms(const MarginTrial &trial) {
    return std::min(trial.elapsed_ms, trial.ms + kTrialOverheadMs);
}

class Scouting {
public:
    // memory is the check's own, and bound its bound on cost. A plan that runs now is `running`.
    Scouting(const MarginCheckInput &input, MarginMemory &memory, Field &field,
             const Answers &answers, uint32_t running_shape, double bound);

    // Nothing, when it is over for this execution.
    std::optional<MarginStep> next();
    void planned(int candidate, double ms);
    void tried(size_t candidate, const MarginTrial &trial);
    void paused(double ran_ms, bool is_late) {
        ran_ms_ = ran_ms;
        is_late_ = is_late;
    }

    [[nodiscard]] std::optional<size_t> winner() const { return winner_; }
    [[nodiscard]] bool may_take_over() const { return rescues() && !is_late_; }
    [[nodiscard]] bool takes_over() const { return may_take_over() && winner_; }
    // The winner came too late to take over, and the paused plan has since fallen far behind it.
    [[nodiscard]] bool has_outrun() const { return is_late_ && winner_ && ran_ms_ >= outrun_ms(); }
    // What the winner has beaten: the default plan's time, or a lower bound on it.
    [[nodiscard]] double default_ms() const;
    // To take it further; 0 when no rival is left.
    [[nodiscard]] double needed_ms() const { return needed_ms_; }
    [[nodiscard]] double next_reach() const;
    [[nodiscard]] bool has_searched() const { return scout_.has_searched(); }
    // A rescue's winner has earned a verdict.
    [[nodiscard]] bool earns_verdict() const;
    // A rescue without a winner has found out enough for a later scout to go on from.
    [[nodiscard]] bool leaves_evidence() const;
    [[nodiscard]] MarginSharedSearch shared_search() const;
    [[nodiscard]] const MarginKnownPlans &known() const { return known_; }

private:
    [[nodiscard]] bool rescues() const { return input_.purpose == MARGIN_RESCUE; }
    [[nodiscard]] bool takes_up_search() const {
        return rescues() && std::isfinite(patience_.search_ms);
    }
    void inherit(const MarginSharedSearch &search);
    [[nodiscard]] bool has_planners_plan() const;
    [[nodiscard]] double outrun_ms() const;
    [[nodiscard]] double planning_ms() const;
    [[nodiscard]] double budget_left_ms() const;
    [[nodiscard]] double due_ms(const Wish &wish) const;
    [[nodiscard]] bool fits(const Wish &wish) const;
    void set_errand(double bound);
    void set_rescue_errand();
    void look_around();
    std::optional<MarginStep> proof();
    void weigh_proof(size_t running, const MarginTrial &trial);
    std::optional<MarginStep> next_in_rescue(const Wish &wish);
    MarginStep grant(const Wish &wish);

    const MarginCheckInput &input_;
    MarginMemory &memory_;
    Field &field_;
    const Answers &answers_;
    Scout scout_;
    uint32_t running_shape_;
    Patience patience_{};
    MarginKnownPlans known_;
    std::optional<size_t> winner_;
    double ran_ms_;
    double spent_ms_ = 0;
    double tried_ms_ = 0;
    double allowance_ms_ = 0; // of the trial under way
    double needed_ms_ = 0;
    double proven_ms_ = 0; // the running plan's time beside the winner, if it finished
    bool is_late_ = false; // the paused plan can no longer be replaced
    bool has_stepped_ = false;
    bool has_proof_run_ = false;
};

} // namespace margin
