#include "core/policy/terms.h"

#include "core/plan/plan.h"
#include "core/policy/economy.h"
#include "core/policy/schedule.h"

#include <algorithm>
#include <iterator>
#include <limits>

namespace margin {
namespace {

// The search may take half as much again, which leaves half for noise and for outer statements.
constexpr double kShareOfSpareTime = 1.0 / 3;
constexpr double kDoomed = 0.9;
// A scout plans the default and the running plan each time, which should be the lesser part.
constexpr double kPlanningsToScout = 8;
constexpr double kPlanningsToSearch = 24;
constexpr double kHeavier = 3;
constexpr double kWinnersRuns = 4;
constexpr double kRunsToRace = 6;
constexpr double kCallsPerRace = 100;
constexpr int64_t kLeastImpatientCalls = 100;

MarginObstacle obstacle_to(const MarginSettings &settings, const MarginCall &call, bool by_worker) {
    if (settings.mode != MARGIN_RESOLVE)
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

// What the top-level statement can spare in all, before its timeout or its caller's.
double spare_ms(const MarginCall &call, const MarginMemory &memory) {
    const MarginClass &class_ = memory.class_;
    double spare = std::numeric_limits<double>::infinity();
    if (call.time_left_ms > 0) {
        const MarginRuns &runs = memory.variant.runs;
        const double run_ms =
            runs.calls > 0 ? runs.last_ms
                           : class_.total_ms / std::max(1.0, static_cast<double>(class_.calls));
        const double had_ms = call.time_left_ms + call.searched_ms + call.tried_ms;
        // A statement that times out as it is has nothing to lose, and a race is its only hope.
        const bool doomed = run_ms >= kDoomed * had_ms;
        spare = kShareOfSpareTime * std::max(0.0, had_ms - (doomed ? 0 : run_ms));
    }
    return class_.impatient_calls > 0 ? std::min<double>(spare, class_.patience_ms) : spare;
}

// A whole race is a slow call, so it is kept rare, and left out where rescues do its work.
bool may_race_again(const MarginClass &class_) {
    const auto awaits_second_win = [](const MarginBand &band) {
        return band.wins == 1 && band.strikes == 0;
    };
    const auto rescues = [](const MarginKnownPlan &plan) { return plan.score > 0; };
    if (class_.rescues > 0 &&
        std::any_of(std::begin(class_.known.plans), std::end(class_.known.plans), rescues))
        return false;
    return static_cast<double>(class_.calls) >= kCallsPerRace * class_.races * class_.races ||
           std::any_of(std::begin(class_.bands), std::end(class_.bands), awaits_second_win);
}

// Light constants that have spent their own share must not starve the heavy ones of their class.
double reserved_ms(const MarginSettings &settings, const MarginMemory &memory, double own_ms) {
    const MarginVariant &variant = memory.variant;
    float heaviest_ms = 0;
    for (const MarginKnownPlan &plan : memory.class_.known.plans)
        heaviest_ms = std::max(heaviest_ms, is_empty(plan.recipe) ? plan.ms : 0);
    const bool has_had_share =
        variant.lifetime_spent_ms >
        settings.learning_share * (variant.runs.total_ms + variant.choice.runs.total_ms);
    return has_had_share && heaviest_ms > kHeavier * own_ms ? heaviest_ms : 0;
}

// Constants that have run are scouted, a little at each call. Others have no time to beat, and no
// later call, so they wait until the class can pay for a whole race.
void apply_learning_share(Terms &terms, const MarginMemory &memory, double planning_ms) {
    const MarginSettings &settings = terms.settings;
    const MarginClass &class_ = memory.class_;
    const MarginVariant &variant = memory.variant;
    const bool by_verdict = choice_applies(settings, variant) && variant.choice.winner_ms > 0;
    const bool prefers = settings.fall_back_on_io || settings.eager_penalty > 0;
    const double account = account_ms(settings, class_);
    MarginOccasion &occasion = terms.occasion;
    occasion.is_frugal = true;
    occasion.scouts = (by_verdict || variant.runs.calls > 0) && !prefers;
    occasion.purse_ms = account;
    if (!occasion.scouts) {
        const double mean_ms = class_.total_ms / std::max(1.0, static_cast<double>(class_.calls));
        terms.has_earned = class_.calls > 0 && (prefers || may_race_again(class_)) &&
                           account >= kPlanningsToSearch * planning_ms + kRunsToRace * mean_ms;
        if (terms.has_earned)
            terms.settings.trial_budget_ms =
                std::min(settings.trial_budget_ms, account - kPlanningsToSearch * planning_ms);
        return;
    }
    // A verdict that has saved nearly all there is should not be made to look slow for the rest.
    const double most =
        most_to_spend(by_verdict ? std::min<double>(variant.choice.replaced_ms,
                                                    kWinnersRuns * variant.choice.winner_ms)
                                 : variant.runs.least_ms);
    const double spare =
        account - reserved_ms(settings, memory,
                              by_verdict ? variant.choice.winner_ms : variant.runs.least_ms);
    occasion.purse_ms = std::min(spare, most);
    terms.has_earned = (by_verdict || variant.runs.rescued == 0) &&
                       spare >= std::max(variant.needed_ms + 2 * planning_ms,
                                         std::min(most, kPlanningsToScout * planning_ms));
}

} // namespace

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

Terms terms_of(const MarginSettings &settings, const MarginCall &call, const MarginMemory &memory,
               double planning_ms) {
    // No caller should wait for a class whose trials cannot be stopped.
    const bool by_worker = settings.trials_in_background || memory.class_.overran_shapes[0] != 0;
    const double spare = spare_ms(call, memory);
    const double search_ms = std::min(settings.search_budget_ms, spare / 2);
    const double trial_ms = std::min(settings.trial_budget_ms, spare);

    MarginCall own = call;
    if (call.keeps_jit && choice_applies(settings, memory.variant) &&
        margin_drops_jit(&memory.variant.choice.recipe)) // another session's verdict stays
        own.lasting = MARGIN_HINTED;

    // A check on the dregs of a budget would miss rivals, and then stand as the statement's
    // outcome.
    Terms terms{settings, occasion_of(settings, own, by_worker), search_ms, by_worker,
                call.searched_ms <= search_ms / 2};
    terms.settings.search_budget_ms = std::max(0.0, search_ms - call.searched_ms);
    terms.settings.trial_budget_ms = std::max(0.0, trial_ms - call.tried_ms);
    if (by_worker && settings.trial_budget_ms > 0)
        terms.settings.trial_budget_ms = settings.review_budget_ms;
    else if (terms.occasion.obstacle == MARGIN_NO_OBSTACLE)
        terms.has_time &= call.tried_ms <= trial_ms / 2;
    if (settings.mode == MARGIN_RESOLVE && settings.learning_share >= 0 && !by_worker &&
        !settings.tells_client)
        apply_learning_share(
            terms, memory, memory.class_.planning_ms > 0 ? memory.class_.planning_ms : planning_ms);
    return terms;
}

void record_canceled_check(MarginClass &class_, double elapsed_ms) {
    class_.patience_ms = static_cast<float>(kShareOfSpareTime * elapsed_ms);
    class_.impatient_calls = static_cast<uint32_t>(
        std::min<int64_t>(kLeastImpatientCalls + 4 * class_.calls, UINT32_MAX));
}

} // namespace margin
