#include "core/policy/pinned_plan.h"

#include "core/memory/known_plans.h"
#include "core/plan/outline.h"
#include "core/policy/moves.h"

#include "border/plan.h"

namespace margin {
namespace {

MarginMove run(MarginOrigin origin, MarginLapse lapse = MARGIN_NO_LAPSE) {
    MarginMove move = move_to(MARGIN_RUN);
    move.origin = origin;
    move.lapse = lapse;
    return move;
}

} // namespace

bool is_unchanged_since(const MarginChoice &frozen, const MarginSight &now) {
    return frozen.statistics != 0 && frozen.statistics == now.statistics;
}

bool is_named(const MarginChoice &pinned) {
    return pinned.grounds == MARGIN_FORCED ||
           (pinned.grounds == MARGIN_FROZEN && is_empty(pinned.recipe));
}

extern "C" MarginLapse margin_lapse_of(const MarginPlanned *planned, const MarginOutline *pinned,
                                       uint32_t user_forbidden) {
    if (planned->lacks_index)
        return MARGIN_INDEX_GONE;
    if (planned->skip == MARGIN_SKIP_NONE && !planned->strays)
        return MARGIN_NO_LAPSE;
    return (user_forbidden & ~margin_outline_lacks(pinned)) != 0 ? MARGIN_TURNED_OFF
                                                                 : MARGIN_NOT_POSSIBLE;
}

// The cheapest way first: the planner's own plan, the recipe, or its outline, enforced.
MarginMove way_to_pinned_plan(const MarginSituation &at, const MarginVariant &pinned,
                              bool is_exact) {
    const MarginChoice &choice = pinned.choice;
    const MarginObstacle lasting = at.call.lasting;
    const bool is_overruled = lasting == MARGIN_HINTED || lasting == MARGIN_MODIFIES_DATA ||
                              lasting == MARGIN_LOCKS_ROWS ||
                              (at.call.keeps_jit && margin_drops_jit(&choice.recipe));
    const bool has_recipe = !is_empty(choice.recipe) && !is_overruled;
    const bool by_recipe = has_made(at, MARGIN_PLAN_OWN) && at.own.skip == MARGIN_SKIP_NONE &&
                           margin_is_outline_of(&choice.outline, &at.own.outline);
    if (has_recipe && is_exact && !has_made(at, MARGIN_PLAN_OWN))
        return move_to(MARGIN_PLAN_OWN, &choice.recipe);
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
    const bool is_loose = choice.grounds == MARGIN_FROZEN && is_empty(choice.recipe) &&
                          &pinned != &at.memory->variant;
    if (is_loose && (is_unchanged_since(choice, at.stock.sight) ||
                     coexists(at.memory->class_.known, at.stock.sight.shape)))
        return run(MARGIN_PLANNER);
    if (is_overruled)
        return run(MARGIN_PLANNER, MARGIN_TURNED_OFF);
    if (has_recipe && !has_made(at, MARGIN_PLAN_OWN))
        return move_to(MARGIN_PLAN_OWN, &choice.recipe);
    if (by_recipe)
        return run(MARGIN_OWN_CHOICE);
    MarginMove enforcing = move_to(MARGIN_PLAN_LENT, &choice.recipe);
    enforcing.enforced =
        is_loose ? with_coexisting(at.memory->class_.known, choice.outline) : choice.outline;
    if (!has_made(at, MARGIN_PLAN_LENT))
        return enforcing;
    const MarginLapse lapse = margin_lapse_of(&at.lent, &enforcing.enforced, at.user_forbidden);
    MarginMove move = run(lapse != MARGIN_NO_LAPSE ? MARGIN_PLANNER : MARGIN_LENT_CHOICE, lapse);
    move.enforced = enforcing.enforced;
    return move;
}

} // namespace margin
