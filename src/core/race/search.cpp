#include "core/race/search.h"

#include "border/plan.h"

#include <algorithm>
#include <array>

namespace margin {
namespace {

template <typename... Families> constexpr uint32_t bits(Families... families) {
    return (bit(families) | ...);
}

// With one family gone the planner often takes the one most like it, so these go together.
constexpr std::array kFamilySets{
    bits(MARGIN_NO_HASH_JOIN, MARGIN_NO_MERGE_JOIN),
    bits(MARGIN_NO_NESTED_LOOP, MARGIN_NO_MERGE_JOIN),
    bits(MARGIN_NO_NESTED_LOOP, MARGIN_NO_HASH_JOIN),
    bits(MARGIN_NO_SEQ_SCAN, MARGIN_NO_BITMAP_SCAN),
    bits(MARGIN_NO_INDEX_SCAN, MARGIN_NO_BITMAP_SCAN),
    bits(MARGIN_NO_HASH_JOIN, MARGIN_NO_MERGE_JOIN, MARGIN_NO_SEQ_SCAN),
    bits(MARGIN_NO_HASH_JOIN, MARGIN_NO_MERGE_JOIN, MARGIN_NO_MEMOIZE),
    // The lazy plan, which would stop before parallel workers had started.
    bits(MARGIN_NO_HASH_JOIN, MARGIN_NO_SORT, MARGIN_NO_HASH_AGGREGATE, MARGIN_NO_PARALLELISM),
};

// Where the search is cut short, the kinds that matter most have had their turn.
constexpr std::array kRuleOrder{
    MARGIN_FORBID_INDEX,       MARGIN_FORBID_SEQ_SCAN,   MARGIN_FORBID_JOIN,
    MARGIN_FORBID_NESTED_LOOP, MARGIN_FORBID_HASH_JOIN,  MARGIN_FORBID_MERGE_JOIN,
    MARGIN_FORBID_OUTER_SIDE,  MARGIN_FORBID_INDEX_SCAN, MARGIN_FORBID_BITMAP_SCAN};

MarginRecipe with_families(MarginRecipe recipe, uint32_t families) {
    recipe.families |= families;
    return recipe;
}

MarginRecipe with_rule(MarginRecipe recipe, const MarginRule &rule) {
    if (recipe.rule_count < MARGIN_MAX_RULES)
        recipe.rules[recipe.rule_count++] = rule;
    return recipe;
}

std::vector<MarginRule> ordered_decisions(const Plan &plan) {
    std::vector<MarginRule> decisions = plan.decisions();
    const auto rank = [](const MarginRule &rule) {
        return std::find(kRuleOrder.begin(), kRuleOrder.end(), rule.kind);
    };
    std::stable_sort(decisions.begin(), decisions.end(),
                     [&](const auto &left, const auto &right) { return rank(left) < rank(right); });
    for (const MarginRule &decision : plan.decisions_of_twins())
        decisions.push_back(decision);
    return decisions;
}

bool same_recipe(const MarginRecipe &left, const MarginRecipe &right) {
    return left.families == right.families &&
           std::is_permutation(left.rules, left.rules + left.rule_count, right.rules,
                               right.rules + right.rule_count, same_rule);
}

} // namespace

void Search::branch_from(const Plan &plan, const MarginRecipe &base) {
    is_new(base);
    for (unsigned family = 0; family < MARGIN_FAMILIES; family++)
        if ((rewrites_ >> family & 1U) != 0)
            append(with_families(base, 1U << family));
    const uint32_t used = plan.families() & ~user_forbidden_;
    for (unsigned family = 0; family < MARGIN_FAMILIES; family++)
        if ((used >> family & 1U) != 0)
            append(with_families(base, 1U << family));
    const uint32_t joining = bits(MARGIN_NO_NESTED_LOOP, MARGIN_NO_MERGE_JOIN, MARGIN_NO_HASH_JOIN);
    const bool joins = (plan.families() & joining) != 0;
    for (const uint32_t set : kFamilySets)
        if ((used & set) != 0 && (joins || (set & joining) == 0))
            append(with_families(base, set & ~user_forbidden_));
    for (const MarginRule &decision : ordered_decisions(plan))
        append(with_rule(base, decision));
}

void Search::prefer(MarginRelations relations) {
    std::stable_partition(queue_.begin(), queue_.end(), [relations](const MarginRecipe &recipe) {
        return rewrites(recipe) || (recipe.rule_count > 0 &&
                                    recipe.rules[recipe.rule_count - 1].relations == relations);
    });
}

bool Search::recall(const MarginRecipe &recipe) {
    const auto same = [&recipe](const MarginRecipe &other) { return same_recipe(recipe, other); };
    if (std::any_of(taken_.begin(), taken_.end(), same))
        return false;
    is_new(recipe);
    queue_.erase(std::remove_if(queue_.begin(), queue_.end(), same), queue_.end());
    queue_.push_front(recipe);
    return true;
}

std::optional<MarginRecipe> Search::next() {
    if (queue_.empty())
        return std::nullopt;
    const MarginRecipe recipe = taken_.emplace_back(queue_.front());
    queue_.pop_front();
    return recipe;
}

bool Search::is_new(const MarginRecipe &recipe) {
    const auto same = [&recipe](const MarginRecipe &other) { return same_recipe(recipe, other); };
    if (std::any_of(seen_.begin(), seen_.end(), same))
        return false;
    seen_.push_back(recipe);
    return true;
}

void Search::append(const MarginRecipe &recipe) {
    constexpr size_t kLongestQueue = 256; // more than any search gets to plan
    if (queue_.size() < kLongestQueue && is_new(recipe))
        queue_.push_back(recipe);
}

} // namespace margin
