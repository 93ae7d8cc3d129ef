// Plans that an operator fixes without a race.
#include "border/pins.h"

#include "core/memory/bands.h"
#include "core/memory/known_plans.h"
#include "core/memory/verdict.h"
#include "core/plan/outline.h"
#include "core/race/times.h"

#include "border/store.h"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace margin {
namespace {

// A pin that loses less than this is no matter.
constexpr double kHarmlessMs = 2;

// What the planner's plan has taken, or 0.
float planners_ms(const MarginClass &class_, const MarginVariant &variant) {
    if (margin_is_verdict(variant.choice.state) && variant.choice.replaced_ms > 0)
        return variant.choice.replaced_ms;
    if (variant.runs.calls > 0)
        return variant.runs.least_ms;
    return class_.calls > 0 && class_.saved_ms == 0 && class_.pinned_variant == 0
               ? static_cast<float>(class_.total_ms / static_cast<double>(class_.calls))
               : 0;
}

// Other constants are to be held against what they took, and not against the slow ones' time.
void leave_out_of_usual(MarginClass &class_, const MarginVariant &variant) {
    const auto calls = static_cast<double>(class_.calls);
    const double others = calls - static_cast<double>(variant.runs.calls);
    if (others < 1)
        return;
    const double ever_ms = std::max(0.0, class_.total_ms - variant.runs.total_ms) / others;
    const double lately_ms = (calls * class_.usual_ms - variant.runs.total_ms) / others;
    class_.usual_ms = std::min(class_.usual_ms, static_cast<float>(std::max(ever_ms, lately_ms)));
}

} // namespace

extern "C" bool margin_can_be_pinned(const MarginChoice *choice) {
    return margin_is_verdict(choice->state) || choice->state == MARGIN_PROPOSED ||
           choice->state == MARGIN_HELD || choice->state == MARGIN_SUSPENDED;
}

extern "C" void margin_complete_freeze(const MarginClass *class_, MarginVariant *pin) {
    if (pin->allowed.shape == 0 && margin_freezes_planners_plan(&pin->choice))
        pin->allowed = with_coexisting(class_->known, pin->choice.outline);
}

extern "C" void margin_fix_plan(MarginClass *class_, MarginVariant *variant, uint64_t key,
                                const MarginPinOrder *order, int64_t now) {
    MarginChoice &choice = variant->choice;
    // A held plan's replaced_ms is a limit, which a force or a freeze would take for a time.
    const bool keeps_record = choice.outline.shape == order->outline.shape &&
                              (order->grounds == MARGIN_BY_USER ? margin_can_be_pinned(&choice)
                                                                : margin_is_verdict(choice.state));
    if (keeps_record) {
        choice.state = MARGIN_PINNED;
        choice.grounds = order->grounds;
        variant->epoch++;
    } else {
        const float before_ms = planners_ms(*class_, *variant);
        const bool is_planners = order->outline.shape == order->planners.shape;
        adopt(*variant, MARGIN_PINNED, order->grounds, order->recipe, order->outline, now);
        (is_planners ? choice.winner_ms : choice.replaced_ms) = before_ms;
        choice.saved_ms = choice.lost_ms = 0;
    }
    if (order->winner_ms > 0) {
        choice.replaced_ms = static_cast<float>(order->replaced_ms);
        choice.winner_ms = static_cast<float>(order->winner_ms);
    }
    choice.lapse = order->lapse;
    choice.statistics = order->statistics;
    if (order->planners.shape != 0)
        variant->sight = order->planners;
    variant->settings = variant->settings != 0 ? variant->settings : order->settings;
    variant->awaits_planning = 1;
    class_->checks = std::max(class_->checks, 1U);
    variant->allowed = order->allowed;
    margin_complete_freeze(class_, variant);
    leave_out_of_usual(*class_, *variant);
    for (MarginBand &band : class_->bands) // a pin lends nothing, so the band learns afresh
        if (band.sample == key)
            band = {};
}

extern "C" void margin_note_pin(MarginVariant *pinned, const MarginMove *move) {
    MarginChoice &choice = pinned->choice;
    if (choice.outline.shape == 0) {
        choice.statistics = move->statistics;
        pinned->allowed = move->outline;
    }
    if (choice.outline.shape == 0 || is_finer(move->outline, choice.outline))
        choice.outline = move->outline;
    if (move->widens_pin)
        pinned->allowed = united(pinned->allowed, move->outline);
    if (pinned->sight.shape == 0)
        pinned->sight = move->planners;
    if (choice.grounds == MARGIN_NO_LONGER_PLANNED) // how release 1.1 noted a lapse
        choice.grounds = MARGIN_BY_USER;
    choice.lapse = move->lapse;
    pinned->awaits_planning = 0;
}

extern "C" bool margin_pin_harms(double pinned_ms, double planners_ms) {
    return pinned_ms > 2 * planners_ms + kHarmlessMs;
}

extern "C" bool margin_pin_loses(double net_loss_ms, double total_ms) {
    return net_loss_ms > (kNoise - 1) * total_ms + kHarmlessMs;
}

extern "C" bool margin_choose_frost(const MarginClass *class_, MarginFreezing *variants,
                                    size_t count) {
    MarginFreezing *const end = variants + count;
    MarginFreezing *usual =
        std::max_element(variants, end, [](const auto &left, const auto &right) {
            return std::tie(left.is_steered, left.calls) < std::tie(right.is_steered, right.calls);
        });
    if (usual == end)
        return false;
    const MarginBand *band = find_band(*class_, usual->band);
    const auto &known = class_->known.plans;
    const auto differs = [&](const MarginFreezing &other) { return other.shape != usual->shape; };
    const bool serves_all =
        usual->is_steered
            ? band != nullptr && band_lends(*band) && std::none_of(variants, end, differs)
            : std::none_of(std::begin(known), std::end(known), [&](const MarginKnownPlan &plan) {
                  return plan.score > 0 && plan.outline.shape != usual->shape;
              });
    for (MarginFreezing *variant = variants; variant != end; variant++)
        variant->frost = !serves_all || differs(*variant) ? MARGIN_FOR_CONSTANTS
                         : variant == usual               ? MARGIN_FOR_CLASS
                                                          : MARGIN_THAWED;
    return serves_all;
}

} // namespace margin
