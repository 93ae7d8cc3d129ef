#include "core/memory/known_plans.h"

#include "core/memory/slots.h"
#include "core/plan/outline.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

// A trusted plan can miss this often, or half as often where the paused plan then finishes.
constexpr uint32_t kBestScore = 4;

template <typename Known> auto *find(Known &known, uint32_t shape) {
    const auto has_shape = [shape](const auto &plan) { return plan.outline.shape == shape; };
    return shape != 0 ? find_slot(known.plans, has_shape) : nullptr;
}

void add_time(MarginKnownPlan &plan, double ms) {
    plan.ms += (static_cast<float>(ms) - plan.ms) / (plan.ms == 0 ? 1.0F : 2.0F);
}

} // namespace

MarginKnownPlan &know(MarginKnownPlans &known, const MarginRecipe &recipe,
                      const MarginOutline &outline, double ms) {
    auto &plans = known.plans;
    auto place = std::find_if(std::rbegin(plans), std::rend(plans), [&](const auto &plan) {
        return plan.outline.shape == outline.shape;
    });
    if (place == std::rend(plans)) {
        place = std::min_element(
            std::rbegin(plans), std::rend(plans),
            [](const auto &left, const auto &right) { return left.score < right.score; });
        *place = {};
    }
    std::rotate(std::begin(plans), place.base() - 1, place.base());

    MarginKnownPlan &plan = plans[0];
    if (!is_empty(recipe))
        plan.recipe = recipe;
    plan.outline = outline;
    if (ms > 0)
        add_time(plan, ms);
    return plan;
}

// Such a call waits for the plan's turn, and then for its run.
bool is_far_faster(double ms, double other_ms) {
    return (kClearLead + 1) * ms <= other_ms;
}

double usual_ms(const MarginKnownPlans &known, uint32_t shape) {
    const MarginKnownPlan *plan = find(known, shape);
    return plan != nullptr ? plan->ms : 0;
}

bool has_never_finished(const MarginKnownPlans &known, uint32_t shape) {
    const MarginKnownPlan *plan = find(known, shape);
    return plan != nullptr && plan->ms == 0;
}

void note_made(MarginKnownPlans &known, const MarginOutline &outline, uint64_t statistics) {
    MarginKnownPlan *made = find(known, outline.shape);
    if (outline.shape != 0)
        (made != nullptr ? *made : know(known, {}, outline, 0)).statistics =
            static_cast<uint32_t>(statistics);
    const auto is_alike = [&](const MarginKnownPlan &plan) {
        return statistics != 0 && plan.statistics == static_cast<uint32_t>(statistics);
    };
    if (std::count_if(std::begin(known.plans), std::end(known.plans), is_alike) > 1)
        for (MarginKnownPlan &plan : known.plans)
            plan.coexists |= is_alike(plan) ? 1U : 0U;
}

bool was_made_under(const MarginKnownPlans &known, uint32_t shape, uint64_t statistics) {
    const MarginKnownPlan *plan = find(known, shape);
    return plan != nullptr && plan->statistics == static_cast<uint32_t>(statistics);
}

MarginOutline with_coexisting(const MarginKnownPlans &known, MarginOutline outline) {
    for (const MarginKnownPlan &plan : known.plans)
        if (plan.coexists != 0)
            outline = united(outline, plan.outline);
    return outline;
}

void note_finished(MarginKnownPlans &known, uint32_t shape, double ms) {
    if (MarginKnownPlan *plan = find(known, shape)) {
        // A winner's turn is for calls like those that it won, not for those that start with it.
        if (is_empty(plan->recipe) || plan->ms == 0)
            add_time(*plan, ms);
        plan->was_default = 1;
    }
}

bool is_former_default(const MarginKnownPlans &known, const MarginKnownPlan &plan,
                       uint32_t running_shape) {
    const MarginKnownPlan *running = find(known, running_shape);
    const bool runs_as_well =
        running != nullptr && running->was_default != 0 && !is_far_faster(plan.ms, running->ms);
    return plan.was_default != 0 && plan.coexists == 0 && running_shape != 0 &&
           plan.outline.shape != running_shape && !runs_as_well;
}

bool was_default(const MarginKnownPlans &known, uint32_t shape) {
    const MarginKnownPlan *plan = find(known, shape);
    return plan != nullptr && plan->was_default != 0 && plan->coexists == 0;
}

void note_rescue(MarginKnownPlan &plan) {
    plan.score = std::clamp(plan.score + 1, kBestScore / 2, kBestScore);
}

void note_needless_trials(MarginKnownPlans &known, bool lowers_scores) {
    for (MarginKnownPlan &plan : known.plans) {
        plan.score -= lowers_scores && plan.score > 0 ? 1 : 0;
        plan.was_default = 0;
    }
}

void note_miss(MarginKnownPlans &known, uint32_t shape) {
    if (MarginKnownPlan *plan = find(known, shape))
        plan->score -= plan->score > 0 ? 1 : 0;
}

} // namespace margin
