// Which recipes to plan, and in what order.
#pragma once

#include "core/plan/plan.h"

#include <deque>
#include <optional>
#include <vector>

namespace margin {

class Search {
public:
    explicit Search(uint32_t user_forbidden, uint32_t rewrites = 0)
        : user_forbidden_(user_forbidden), rewrites_(rewrites) {}

    // Queues `base` with each rewrite, and with each family and each decision of its plan
    // forbidden.
    void branch_from(const Plan &plan, const MarginRecipe &base);
    // Puts the recipes that forbid something of these relations before all but the rewrites.
    void prefer(MarginRelations relations);
    // Queues a recipe ahead of the rest. False if it has had its turn.
    bool recall(const MarginRecipe &recipe);

    std::optional<MarginRecipe> next();
    [[nodiscard]] bool exhausted() const { return queue_.empty(); }
    [[nodiscard]] const MarginRecipe &peek() const { return queue_.front(); }
    void abandon() { queue_.clear(); }

private:
    bool is_new(const MarginRecipe &recipe);
    void append(const MarginRecipe &recipe);

    uint32_t user_forbidden_;
    uint32_t rewrites_;
    std::deque<MarginRecipe> queue_;
    std::vector<MarginRecipe> seen_;
    std::vector<MarginRecipe> taken_;
};

} // namespace margin
