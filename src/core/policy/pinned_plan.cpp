#include "core/policy/pinned_plan.h"

#include "core/plan/outline.h"
#include "core/plan/safety.h"
#include "core/policy/moves.h"
#include "core/policy/patience.h"

#include "border/pins.h"
#include "border/plan.h"
#include "border/rescue.h"

namespace margin {
namespace {

MarginMove run(MarginOrigin origin, MarginLapse lapse = MARGIN_NO_LAPSE) {
    MarginMove move = move_to(MARGIN_RUN);
    move.made_as = origin;
    move.lapse = lapse;
    return move;
}

// An operator has named this very plan, and has not just kept a verdict.
bool is_named(const MarginChoice &pinned) {
    return pinned.grounds == MARGIN_FORCED || margin_freezes_planners_plan(&pinned);
}

// The cheapest way first: the planner's own plan, the recipe, or its outline, enforced. Only its
// very own call knows the cost and JIT flags that the plan must show without stock's.
MarginMove way_to_pinned_plan(const MarginSituation &at) {
    const MarginChoice &choice = at.pin->choice;
    const bool is_exact = at.pin_match == MARGIN_SAME_SETTINGS;
    const MarginObstacle lasting = at.call.lasting;
    const bool is_overruled = lasting == MARGIN_HINTED || lasting == MARGIN_MODIFIES_DATA ||
                              lasting == MARGIN_LOCKS_ROWS ||
                              (at.call.keeps_jit && margin_drops_jit(&choice.recipe));
    const bool has_recipe = !is_empty(choice.recipe) && !is_overruled;
    const bool by_recipe = has_made(at, MARGIN_PLAN_OWN) && at.own.skip == MARGIN_SKIP_NONE &&
                           margin_is_outline_of(&choice.outline, &at.own.outline);
    if (has_recipe && is_exact && !has_made(at, MARGIN_PLAN_OWN))
        return planning_of(MARGIN_PLAN_OWN, choice);
    if (by_recipe && is_exact && !at.own.offers_inexact &&
        (is_named(choice) || !at.own.calls_for_default))
        return run(MARGIN_OWN_CHOICE);
    if (!has_made(at, MARGIN_PLAN_STOCK))
        return move_to(MARGIN_PLAN_STOCK);
    // Stock's plan may return other rows than any of ours.
    if (at.stock.skip != MARGIN_SKIP_NONE && at.stock.skip != MARGIN_SKIP_DISABLED_NODE &&
        at.stock.skip != MARGIN_SKIP_LOCKS_AGAIN)
        return run(MARGIN_PLANNER, MARGIN_NOT_POSSIBLE);
    if (choice.outline.shape == 0 || margin_is_outline_of(&choice.outline, &at.stock.outline))
        return run(MARGIN_PLANNER);
    // A freeze is against new statistics, and not against the plans of other constants.
    const bool is_loose =
        margin_freezes_planners_plan(&choice) && at.pin_match == MARGIN_ANY_CONSTANTS;
    if (is_loose && covers(at.pin->allowed, at.stock.outline))
        return run(MARGIN_PLANNER);
    if (is_loose && choice.statistics != 0 && choice.statistics == at.stock.sight.statistics) {
        MarginMove move = run(MARGIN_PLANNER);
        move.widens_pin = true;
        return move;
    }
    if (is_overruled)
        return run(MARGIN_PLANNER, MARGIN_TURNED_OFF);
    if (has_recipe && !has_made(at, MARGIN_PLAN_OWN))
        return planning_of(MARGIN_PLAN_OWN, choice);
    if (by_recipe)
        return run(MARGIN_OWN_CHOICE);
    MarginMove enforcing = planning_of(MARGIN_PLAN_LENT, choice);
    enforcing.enforced = is_loose ? at.pin->allowed : choice.outline;
    if (!has_made(at, MARGIN_PLAN_LENT))
        return enforcing;
    const MarginLapse lapse = margin_lapse_of(&at.lent, &enforcing.enforced, at.user_forbidden);
    MarginMove move = run(lapse != MARGIN_NO_LAPSE ? MARGIN_PLANNER : MARGIN_LENT_CHOICE, lapse);
    move.enforced = enforcing.enforced;
    return move;
}

} // namespace

extern "C" MarginLapse margin_lapse_of(const MarginPlanned *planned, const MarginOutline *pinned,
                                       uint32_t user_forbidden) {
    if (planned->lacks_index)
        return MARGIN_INDEX_GONE;
    if (planned->skip == MARGIN_SKIP_NONE && !planned->strays)
        return MARGIN_NO_LAPSE;
    return (user_forbidden & ~margin_outline_lacks(pinned)) != 0 ? MARGIN_TURNED_OFF
                                                                 : MARGIN_NOT_POSSIBLE;
}

MarginMove follow_pin(const MarginSituation &at) {
    MarginMove move = way_to_pinned_plan(at);
    if (move.kind != MARGIN_RUN)
        return move;

    const MarginVariant &pin = *at.pin;
    const bool is_own = at.pin_match != MARGIN_ANY_CONSTANTS;
    const MarginPlanned &made = move.made_as == MARGIN_PLANNER      ? at.stock
                                : move.made_as == MARGIN_OWN_CHOICE ? at.own
                                                                    : at.lent;
    move.is_pinned = true;
    move.record = &pin;
    move.variant_key = at.pin_key;
    move.outline = made.outline;
    move.statistics = at.stock.sight.statistics;
    move.planners = has_made(at, MARGIN_PLAN_STOCK) ? at.stock.sight : pin.sight;
    move.planners.band = 0;
    move.drops_jit = move.lapse == MARGIN_NO_LAPSE && !at.call.keeps_jit &&
                     move.planners.jit_flags != 0 && pin.sight.shape != 0 &&
                     pin.sight.jit_flags == 0;
    if (move.made_as != MARGIN_PLANNER || move.drops_jit)
        move.origin = is_own ? MARGIN_OWN_CHOICE : MARGIN_LENT_CHOICE;
    if (move.made_as != MARGIN_PLANNER) {
        move.risks = made.risks;
        move.safeguard =
            is_named(pin.choice) ? MARGIN_NO_SAFEGUARD : safeguard_for_pinned(move.risks);
        move.without_workers = margin_runs_without_workers(&pin.choice);
        move.is_read_in_parts = at.memory->class_.reading == MARGIN_READS_IN_PARTS;
        move.patience_ms = patience_for_rehearsal_ms(*at.memory, pin, move);
    }
    move.completes_pin = pin.awaits_planning != 0 || at.memory->class_.lookup.wording == 0 ||
                         (is_own && pin.settings == 0);
    move.has_pin_note = move.completes_pin || move.widens_pin || move.lapse != pin.choice.lapse ||
                        is_finer(move.outline, pin.choice.outline);
    return move;
}

} // namespace margin
