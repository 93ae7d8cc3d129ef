// Pays for a contest while a plan is paused: it says which step is next, and how long the plan must
// have run before that step is taken.
#pragma once

#include "border/rescue.h"
#include "core/policy/patience.h"
#include "core/race/contest.h"
#include "core/race/field.h"

namespace margin {

class Rescue {
public:
    Rescue(const MarginCheckInput &input, const MarginMemory &memory, Field &field,
           Contest &contest)
        : input_(input), memory_(memory), field_(field), contest_(contest) {}

    void paused(const MarginPause &pause);
    // Nothing, when it is over. For a trial it sets `heat`.
    std::optional<MarginStep> next(Heat &heat, bool may_read);
    // The same when no more can be tried.
    std::optional<MarginStep> last_step();
    void spend(MarginAction action, double work_ms, double elapsed_ms);

    [[nodiscard]] bool may_take_over() const { return pause_.progress == MARGIN_REPLACEABLE; }
    [[nodiscard]] bool takes_over() const {
        return may_take_over() && (contest_.finisher() || has_given_way_);
    }
    // The winner came too late to take over, and the paused plan has since fallen far behind it.
    [[nodiscard]] bool has_outrun() const;
    [[nodiscard]] bool has_searched() const { return has_searched_; }
    // It has a verdict to give, or a rival that was ruled out to tell of.
    [[nodiscard]] bool is_to_commit() const;

private:
    struct Wish {
        std::optional<Heat> heat; // else it is a planning
        double price_ms;
        bool is_known;
        bool is_trusted;
    };

    [[nodiscard]] bool is_steered() const { return input_.paused.origin != MARGIN_PLANNER; }
    [[nodiscard]] bool may_search() const;
    [[nodiscard]] double planning_ms() const;
    [[nodiscard]] double outrun_ms() const;
    [[nodiscard]] MarginRunning running() const;
    [[nodiscard]] double left_ms() const;
    [[nodiscard]] bool is_lost() const;
    [[nodiscard]] double trial_budget_ms() const;
    [[nodiscard]] double give_way_ms() const;
    [[nodiscard]] double spare_left_ms() const;
    [[nodiscard]] double trials_left_ms(bool is_trusted) const;
    [[nodiscard]] std::optional<Wish> trial_wish() const;
    [[nodiscard]] std::optional<Wish> planning_wish() const;
    [[nodiscard]] std::optional<Wish> wish() const;
    [[nodiscard]] double due_ms(const Wish &wish) const;
    [[nodiscard]] bool earns_verdict() const;
    std::optional<MarginStep> resume_until(double ms);

    const MarginCheckInput &input_;
    const MarginMemory &memory_;
    Field &field_;
    Contest &contest_;
    MarginPause pause_{}; // its call also counts what has been spent since
    Patience patience_{};
    double spent_ms_ = 0;
    bool has_searched_ = false;
    bool has_given_way_ = false;
};

} // namespace margin
