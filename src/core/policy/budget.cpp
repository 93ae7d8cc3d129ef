#include "core/policy/budget.h"

#include "core/plan/plan.h"
#include "core/policy/account.h"
#include "core/policy/patience.h"
#include "core/policy/schedule.h"
#include "core/race/contest.h"

#include "border/pins.h"

#include <algorithm>
#include <cmath>

namespace margin {
namespace {

MarginObstacle obstacle_to(const MarginSettings &settings, const MarginCall &call, bool by_worker) {
    if (settings.mode < (by_worker ? MARGIN_ADVISE : MARGIN_RESOLVE))
        return MARGIN_OBSERVING;
    if (call.lasting != MARGIN_NO_OBSTACLE)
        return call.lasting;
    if (call.in_plain_explain)
        return MARGIN_EXPLAINING;
    if (settings.trial_budget_ms == 0)
        return MARGIN_NO_BUDGET;
    if (call.serializable) // other reads take other predicate locks, and bring other conflicts
        return MARGIN_SERIALIZABLE;
    if (by_worker)
        return MARGIN_NO_OBSTACLE;
    return call.lacks_snapshot ? MARGIN_NO_SNAPSHOT : MARGIN_NO_OBSTACLE;
}

// What the class's balance gives a race in its caller's time; 0 if that would not get anywhere.
double purse_ms(const MarginSettings &settings, const MarginCall &call, const MarginMemory &memory,
                double planning_ms) {
    const MarginClass &class_ = memory.class_;
    const MarginVariant &variant = memory.variant;
    const bool by_verdict =
        margin_choice_is_in_use(&settings, &variant) && variant.choice.winner_ms > 0;
    const double run_ms = by_verdict ? variant.choice.winner_ms : variant.runs.least_ms;
    // It repeats its search each time that it goes on, which should be the lesser part. Constants
    // that have never run have no later call for their race to go on in.
    const double search_ms =
        std::max<double>(variant.search_ms, kFewestPlannings * (planning_ms + kFixedMs));
    const double price_ms =
        2 * search_ms + (run_ms > 0 ? std::max<double>(kShortestAllowanceMs, variant.needed_ms)
                                    : kRunsToRace * mean_ms(class_));
    const double balance = std::min(balance_ms(settings, class_), spare_ms(call, memory));
    const bool has_had_its_share =
        spent_ms(call) > most_to_spend(settings, call.elapsed_ms - spent_ms(call));
    // A call that would time out needs all its time for one rescue.
    const bool awaits_rescue =
        is_doomed(call, memory) && !by_verdict && settings.rescues && class_.is_irrevocable == 0;
    if (class_.calls == 0 || balance < price_ms || awaits_rescue ||
        (has_had_its_share && spent_ms(call) > 0))
        return 0;
    return run_ms > 0 ? std::min(balance, std::max(price_ms, most_to_spend(settings, run_ms)))
                      : balance;
}

// The caller's time goes to constants whose run went wrong and could not be rescued, once.
bool is_for_caller(const MarginMemory &memory, const MarginPlanned &stock) {
    const MarginVariant &variant = memory.variant;
    return stock.sight.cost > 0 && variant.raced == 0 && variant.runs.rescued == 0 &&
           variant.choice.state == MARGIN_NO_CHOICE &&
           has_gone_wrong(memory, stock.sight.cost, variant.runs.least_ms);
}

MarginOccasion occasion_of(const MarginSettings &settings, const MarginCall &call, bool by_worker) {
    const MarginObstacle obstacle = obstacle_to(settings, call, by_worker);
    MarginOccasion occasion{};
    occasion.obstacle = obstacle;
    occasion.allowance_ms = obstacle == MARGIN_NO_OBSTACLE ? call.allowance_ms : 0;
    occasion.may_steer =
        settings.mode == MARGIN_RESOLVE && call.lasting == MARGIN_NO_OBSTACLE && !call.serializable;
    occasion.now = call.now;
    return occasion;
}

} // namespace

extern "C" MarginOccasion margin_occasion(const MarginSettings *settings, const MarginCall *call) {
    return occasion_of(*settings, *call, settings->runner == MARGIN_BACKGROUND);
}

Budget budget_of(const MarginSettings &settings, const MarginCall &call, const MarginMemory &memory,
                 const MarginPlanned &stock, bool worker_has_refused) {
    const MarginClass &class_ = memory.class_;
    const MarginVariant &variant = memory.variant;
    // A connection's first plannings are slow.
    const double planning_ms = class_.planning_ms > 0 && stock.ms > 0
                                   ? std::min<double>(class_.planning_ms, stock.ms)
                                   : class_.planning_ms + stock.ms;
    const double spare = spare_ms(call, memory);
    const bool is_paced =
        settings.mode == MARGIN_RESOLVE && settings.learning_share >= 0 && !settings.tells_client;
    const double purse = is_paced ? purse_ms(settings, call, memory, planning_ms) : 0;

    const bool worker_can_take_it = !worker_has_refused && class_.stays_in_session == 0 &&
                                    variant.offline_obstacle == MARGIN_NO_OBSTACLE;
    const bool is_offloaded =
        settings.mode == MARGIN_ADVISE ||
        (settings.runner == MARGIN_AUTO && is_paced && settings.learning_share > 0 &&
         worker_can_take_it && !(purse > 0 && is_for_caller(memory, stock)));
    // No caller should wait for a class whose trials cannot be stopped.
    const bool by_worker =
        settings.runner == MARGIN_BACKGROUND || class_.overran_shapes[0] != 0 || is_offloaded;

    MarginCall own = call;
    if (call.keeps_jit && margin_choice_is_in_use(&settings, &variant) &&
        margin_drops_jit(&variant.choice.recipe)) // another session's verdict stays
        own.lasting = MARGIN_HINTED;
    Budget budget{};
    budget.occasion = occasion_of(settings, own, by_worker);
    budget.spare_ms = std::isinf(spare) ? 0 : std::max(spare, kFixedMs);
    budget.by_worker = by_worker;
    budget.awaits_worker = by_worker && (is_queued(variant.queued_at, call.now) ||
                                         (is_offloaded && is_queued(class_.queued_at, call.now) &&
                                          variant.runs.last_ms <= kFarApart * class_.queued_ms &&
                                          budget.occasion.obstacle == MARGIN_NO_OBSTACLE));
    budget.occasion.is_paced = is_paced && !by_worker;
    budget.occasion.purse_ms = purse;
    budget.occasion.spare_ms = by_worker ? 0 : budget.spare_ms;
    budget.has_earned = !budget.occasion.is_paced || purse > 0;

    const bool races_here = !by_worker && budget.occasion.obstacle == MARGIN_NO_OBSTACLE;
    budget.settings = settings;
    budget.settings.search_budget_ms =
        std::clamp(settings.search_budget_ms - call.searched_ms, 0.0, spare / (races_here ? 2 : 1));
    if (budget.occasion.is_paced && purse > 0)
        budget.settings.search_budget_ms = std::min(budget.settings.search_budget_ms, purse / 2);
    budget.settings.trial_budget_ms = by_worker && settings.trial_budget_ms > 0
                                          ? settings.review_budget_ms
                                          : std::max(0.0, settings.trial_budget_ms - call.tried_ms);
    // A check on the dregs of a budget would miss rivals, and then stand as the statement's
    // outcome.
    budget.has_time = call.searched_ms <= settings.search_budget_ms / 2 &&
                      (!races_here || call.tried_ms <= settings.trial_budget_ms / 2) &&
                      spare >= std::max(spent_ms(call), 2 * kFewestPlannings * planning_ms);
    return budget;
}

} // namespace margin
