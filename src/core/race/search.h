// Which recipes to plan, and in what order.
#pragma once

#include "core/plan/plan.h"

#include <deque>
#include <optional>
#include <vector>

namespace margin {

class Search {
public:
    explicit Search(uint32_t user_forbidden) : user_forbidden_(user_forbidden) {}

    // Queues `base` with each family and each decision of its plan forbidden in turn.
    void branch_from(const Plan &plan, const MarginRecipe &base);
    void append(const MarginRecipe &recipe);
    // These two return whether the recipe was new.
    // Queues, ahead of the rest, a recipe that may give a plan known from before.
    bool recall(const MarginRecipe &recipe);
    // Queues, ahead of the rest, `base` with decisions forbidden that `wanted` does not share.
    bool approach(const MarginOutline &wanted, const Plan &plan, const MarginRecipe &base);

    std::optional<MarginRecipe> next();
    [[nodiscard]] bool exhausted() const { return queue_.empty(); }
    void abandon() { queue_.clear(); }

private:
    bool is_new(const MarginRecipe &recipe);

    uint32_t user_forbidden_;
    std::deque<MarginRecipe> queue_;
    std::vector<MarginRecipe> seen_;
};

} // namespace margin
