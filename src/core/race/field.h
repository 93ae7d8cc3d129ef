// Gathers a statement's candidates: the planner's plan, and the rivals that the search turns up.
#pragma once

#include "border/check.h"
#include "core/race/candidate.h"
#include "core/race/search.h"

#include <algorithm>
#include <optional>

namespace margin {

class Field {
public:
    // known: the variant as remembered, whose evidence and observed sizes the candidates inherit.
    Field(const MarginCheckInput &input, const MarginVariant &known);

    // JIT takes this long on each call of a plan that keeps it. With `in_vain`, no rival does.
    void weigh_jit(double compile_ms, bool in_vain);
    // A plan from before is planned ahead of any search: by its recipe, or else with its outline
    // enforced, as a recipe may give another plan under other statistics or constants.
    struct Known {
        MarginRecipe recipe;
        MarginOutline outline;
        double turn_ms;
        bool is_trusted;
        bool is_incumbent;
    };
    void expect(std::vector<Known> plans);
    // Plans one more rival, before all others.
    void prefer(const MarginRecipe &recipe);
    // Searches on from a rival. False if that was done before, the search has no room left, or only
    // its outline gives it.
    bool branch_from(size_t candidate);

    // The next planning, if the search goes on.
    std::optional<MarginStep> next();
    // The same in two parts.
    [[nodiscard]] bool can_go_on() const;
    [[nodiscard]] bool has_room() const {
        return plannings_ < most_plannings_ && candidates_.size() < most_candidates_;
    }
    MarginStep take_next();
    // This check's evidence first, then what it inherited about plans that it did not meet.
    [[nodiscard]] std::vector<MarginEvidence> evidence(size_t count) const;
    // A planning outside the search's order. An outline to enforce is that of the variant's choice.
    MarginStep request(const MarginRecipe &recipe);
    int add(const MarginPlan *plan, double ms);

    [[nodiscard]] Candidates &candidates() { return candidates_; }
    [[nodiscard]] const Candidates &candidates() const { return candidates_; }
    [[nodiscard]] std::optional<size_t> find(uint32_t shape) const;
    [[nodiscard]] double search_ms() const { return search_ms_; }
    [[nodiscard]] double planning_ms() const { return search_ms_ / std::max(1, plannings_); }
    [[nodiscard]] bool has_lazy_plan() const { return stoppable_ != 0; }
    [[nodiscard]] bool has_recipes() const;
    [[nodiscard]] bool rewrites_next() const;
    // The known plan that the next planning is to give, if it is one.
    [[nodiscard]] const Known *next_known() const;
    [[nodiscard]] int plannings() const { return plannings_; }
    // The next planning is for the incumbent, or for the plan to branch from.
    [[nodiscard]] bool is_seeking() const;
    [[nodiscard]] bool cut_short() const { return cut_short_; }

private:
    void charge_penalties();
    void recognise(Candidate &candidate) const;
    [[nodiscard]] bool awaits_trunk() const { return plannings_ < (default_is_generic_ ? 2 : 1); }

    MarginSettings settings_;
    bool default_is_generic_;
    const MarginVariant &known_;
    Search search_;
    Candidates candidates_;
    MarginRecipe pending_{};
    MarginRecipe trunk_{}; // what every rival forbids
    uint32_t required_;
    double compile_ms_ = 0;
    double default_planning_ms_ = 0;
    std::vector<MarginRecipe> preferred_;
    std::vector<Known> expected_;        // the most promising first
    std::optional<Known> pending_known_; // whose outline is being enforced
    std::vector<uint32_t> given_up_;     // the shapes of those that have had their plannings
    MarginRelations hot_;
    Indexes branched_;
    MarginRelations stoppable_ = 0;
    int plannings_ = 0;
    int most_plannings_;
    size_t most_candidates_;
    double search_ms_ = 0;
    bool cut_short_ = false;
};

} // namespace margin
