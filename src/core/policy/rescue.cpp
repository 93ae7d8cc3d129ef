#include "core/policy/rescue.h"

#include "core/memory/bands.h"
#include "core/memory/known_plans.h"
#include "core/policy/account.h"
#include "core/policy/budget.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace margin {
namespace {

// Until a class has had a planning timed.
constexpr double kFirstPlanningMs = 0.2;

// A call that has been served well by one plan is no worse off for getting that plan again, so the
// plan that the planner has just left has its turn whatever the timeout, and whatever a race before
// the run has taken of it.
double spare_for_rescue_ms(const MarginCall &call, const MarginMemory &memory,
                           const MarginRunning &running) {
    double spare = spare_ms(call, memory);
    if (running.origin != MARGIN_PLANNER || call.timeout_ms == 0)
        return spare;
    // However wrong its forecast, a call that needs a quarter of its timeout finishes.
    if (outlasts_timeout(call, memory.class_, running.outlook))
        spare = std::max(spare,
                         std::min(most_spare_ms(call),
                                  kOverrun * (call.elapsed_ms - spent_ms(call)) - spent_ms(call)));
    const MarginKnownPlans &known = memory.class_.known;
    for (const MarginKnownPlan &plan : known.plans)
        if (is_former_default(known, plan, running.shape))
            spare = std::max(spare, std::min(most_spare_ms(call),
                                             kGrowth * turn_ms(plan.ms) + kGraceMs +
                                                 share_of_timeout_ms(call) - spent_ms(call)));
    return spare;
}

} // namespace

extern "C" MarginRescueBudget margin_rescue_budget(const MarginSettings *settings,
                                                   const MarginCall *call,
                                                   const MarginMemory *memory,
                                                   const MarginRunning *running) {
    MarginSettings here = *settings;
    here.runner = MARGIN_SESSION;
    here.learning_share = -1;
    const Budget budget = budget_of(here, *call, *memory);
    const Patience patience = patience_of(*settings, *call, *memory, *running);
    const double spare = spare_for_rescue_ms(*call, *memory, *running);
    MarginRescueBudget rescue{
        MARGIN_NO_HINDRANCE,
        patience.probe_ms > 0
            ? 0
            : std::min({patience.overrun_ms, patience.known_ms,
                        patience.must_give_way ? std::max(0.0, spare - memory->class_.planning_ms)
                                               : kNever}),
        patience.overrun_ms, spare, budget.occasion};
    if (call->lasting == MARGIN_HINTED || call->lasting == MARGIN_REJECTED_BY_USER ||
        call->lasting == MARGIN_GENERIC_PLAN)
        rescue.hindrance = MARGIN_PLAN_IS_FIXED;
    else if (budget.occasion.obstacle != MARGIN_NO_OBSTACLE || budget.by_worker)
        rescue.hindrance = MARGIN_UNSAFE_TO_TRY;
    else if (!budget.has_time && !patience.must_give_way && spare <= spare_ms(*call, *memory))
        rescue.hindrance = MARGIN_NONE_FINISHED;
    return rescue;
}

void Rescue::paused(const MarginPause &pause) {
    pause_ = pause;
    const double overran_ms = patience_.pace.overrun_ms; // a burst of rows does not make up for it
    patience_ = patience_of(input_.settings, pause.call, memory_, running());
    patience_.pace.overrun_ms =
        may_take_over() ? std::min(overran_ms, patience_.pace.overrun_ms) : kNever;
    // Any plan must do again much of what this one did before it came to its loop.
    const double share = input_.settings.learning_share < 0 ? 1 : input_.settings.learning_share;
    contest_.pause(running(),
                   std::min(kGrowth * pause.ran_ms, rescue_earnings_ms(share, left_ms()) / 2));
    for (const MarginFamily family : {MARGIN_NO_NESTED_LOOP, MARGIN_NO_SORT})
        if ((pause.outlook.blamed & bit(family)) != 0)
            field_.prefer(MarginRecipe{bit(family), 0, {}});
}

MarginRunning Rescue::running() const {
    MarginRunning now = input_.paused;
    now.ran_ms = pause_.ran_ms;
    now.outlook = pause_.outlook;
    now.outlook.left_ms = left_ms();
    return now;
}

// Once no plan can take over, what this one has left is no reason to hurry.
double Rescue::left_ms() const {
    return may_take_over() ? pause_.outlook.left_ms : 0;
}

bool Rescue::is_lost() const {
    return !is_steered() && cannot_finish(pause_.call, memory_, running().outlook);
}

double Rescue::trial_budget_ms() const {
    return std::max(input_.settings.trial_budget_ms,
                    input_.settings.budget_grows ? pause_.ran_ms + left_ms() : 0);
}

void Rescue::spend(MarginAction action, double work_ms, double elapsed_ms) {
    MarginCall &call = pause_.call;
    spent_ms_ += work_ms;
    (action == MARGIN_RUN_TRIAL ? call.tried_ms : call.searched_ms) += elapsed_ms;
    call.allowance_ms -= action == MARGIN_RUN_TRIAL ? elapsed_ms : 0;
    call.elapsed_ms += elapsed_ms;
    call.time_left_ms -= elapsed_ms;
}

bool Rescue::may_search() const {
    return pause_.may_search && input_.settings.runner != MARGIN_BACKGROUND;
}

double Rescue::planning_ms() const {
    const double remembered =
        memory_.class_.planning_ms > 0 ? memory_.class_.planning_ms : kFirstPlanningMs;
    return kFixedMs + (field_.plannings() > 0 ? field_.planning_ms() : remembered);
}

double Rescue::outrun_ms() const {
    return 2 * field_.candidates()[contest_.finisher().value_or(0)].evidence.ms;
}

bool Rescue::has_outrun() const {
    return !may_take_over() && contest_.finisher() && pause_.ran_ms >= outrun_ms();
}

// A plan that may yet be given up is spending the call's spare time too. A loan lasts only as long
// as it can be taken back.
double Rescue::give_way_ms() const {
    if (pause_.is_last && may_take_over())
        return 0;
    return patience_.must_give_way && may_take_over()
               ? margin_spare_before_timeout_ms(&pause_.call) -
                     (field_.plannings() == 0 ? planning_ms() : 0)
               : kNever;
}

double Rescue::spare_left_ms() const {
    return std::min(spare_for_rescue_ms(pause_.call, memory_, running()),
                    give_way_ms() - pause_.ran_ms);
}

// A plan that has lately answered such calls is how they are run, whatever the server's share.
double Rescue::trials_left_ms(bool is_trusted) const {
    return std::min({trial_budget_ms() - pause_.call.tried_ms, spare_left_ms(),
                     is_trusted ? kNever : pause_.call.allowance_ms});
}

std::optional<Rescue::Wish> Rescue::trial_wish() const {
    const Candidates &candidates = field_.candidates();
    if (candidates.empty())
        return std::nullopt;
    Indexes rivals(candidates.size() - 1);
    std::iota(rivals.begin(), rivals.end(), 1);
    for (Heat heat : contest_.heats(rivals)) {
        const bool is_known = candidates[heat.candidate].turn_ms > 0;
        const double most_ms = trials_left_ms(heat.turn == 0);
        if ((!is_known && !may_search()) || heat.least_ms > most_ms)
            continue;
        // A turn that no longer one could follow gets all that is left.
        const bool is_last = heat.turn == 0 && spare_left_ms() < (1 + kGrowth) * heat.allowance_ms;
        const double price_ms = std::min(heat.allowance_ms, most_ms);
        heat.allowance_ms = is_last ? most_ms : price_ms;
        return Wish{heat, price_ms, is_known, heat.turn == 0};
    }
    return std::nullopt;
}

// A planning is not begun unless the trial that it is for could follow.
std::optional<Rescue::Wish> Rescue::planning_wish() const {
    const bool is_first = field_.plannings() == 0;
    if (!field_.can_go_on())
        return std::nullopt;
    const Field::Known *known = field_.next_known();
    const bool is_trusted = (is_first && is_steered()) || (known != nullptr && known->is_trusted);
    const double price_ms = (is_first ? 2 : 1) * planning_ms();
    if (input_.settings.search_budget_ms - pause_.call.searched_ms < planning_ms() ||
        spare_left_ms() < price_ms + kShortestAllowanceMs / 2 ||
        trials_left_ms(is_trusted) < kShortestAllowanceMs / 2 ||
        (known == nullptr && !is_trusted && !may_search()))
        return std::nullopt;
    return Wish{std::nullopt, price_ms + (is_first ? kShortestAllowanceMs : 0),
                known != nullptr || is_trusted, is_trusted};
}

std::optional<Rescue::Wish> Rescue::wish() const {
    const auto trial = trial_wish();
    const auto planning = planning_wish();
    if (!trial || !planning || !trial->heat)
        return trial ? trial : planning;
    if (trial->is_trusted) // each such plan has its first turn before any has its second
        return planning->is_trusted && field_.candidates()[trial->heat->candidate].evidence.runs > 0
                   ? planning
                   : trial;
    // The next rival would be the last in rank.
    const double turn = planning_ms() * (planning->is_known ? 1 : field_.plannings());
    return planning->is_trusted || turn < trial->heat->turn ? planning : trial;
}

// How long the paused plan must have run before this step is taken.
double Rescue::due_ms(const Wish &wish) const {
    const MarginSettings &settings = input_.settings;
    const MarginCall &call = pause_.call;
    const bool is_probe = patience_.probe_ms > 0 && wish.is_trusted &&
                          (!wish.heat || field_.candidates()[0].evidence.runs == 0);
    if (settings.forces_rescue || is_probe || is_lost())
        return 0;

    // Once nothing can help this call, every step is learning.
    const bool is_unpaced = (wish.is_trusted && may_take_over()) || settings.learning_share < 0;
    const double advance_ms = is_unpaced ? kGraceMs
                              : patience_.pace.is_sparing
                                  ? 0
                                  : std::clamp(balance_ms(settings, memory_.class_), 0.0, kGraceMs);
    // Parallel workers go on meanwhile, so a leader that would have waited loses half as much.
    const double weight = 1 / (1 + std::min(1.0, pause_.waited_ms / (pause_.ran_ms + kFixedMs)));
    const auto run_for = [&](double owed_ms) {
        return is_unpaced ? owed_ms
                          : run_that_earns_ms(settings.learning_share, owed_ms, patience_.pace);
    };
    const double own_ms = run_for(weight * (spent_ms_ + wish.price_ms) - advance_ms);
    // Statements inside a function share what their top-level statement may lose.
    const double all_owed_ms = weight * (spent_ms(call) + wish.price_ms) - kGraceMs;
    const double others_ms = std::max(0.0, call.elapsed_ms - spent_ms(call) - pause_.ran_ms);
    const double shared_ms = std::min(2 * all_owed_ms, run_for(all_owed_ms)) - others_ms;
    const double first_ms = wish.is_trusted && patience_.known_ms < kNever ? patience_.known_ms
                            : has_searched_                                ? 0
                                                                           : patience_.overrun_ms;
    return std::max(first_ms, std::max(own_ms, shared_ms) - left_ms());
}

std::optional<MarginStep> Rescue::resume_until(double ms) {
    // A pause has its own price, so the plan gets a fair stretch between two.
    const double until_ms =
        std::min(std::max(ms, pause_.ran_ms * (1 + 2 / kRunsPerSpend)), give_way_ms());
    return std::isinf(until_ms)
               ? std::nullopt
               : std::optional(MarginStep{MARGIN_RESUME, {}, -1, until_ms, 0, 0, nullptr});
}

std::optional<MarginStep> Rescue::last_step() {
    if (contest_.finisher() || pause_.ran_ms < give_way_ms())
        return contest_.finisher() ? std::nullopt : resume_until(kNever);
    if (field_.plannings() == 0)
        return field_.take_next();
    has_given_way_ = !field_.candidates().empty();
    return std::nullopt;
}

std::optional<MarginStep> Rescue::next(Heat &heat, bool may_read) {
    if (contest_.finisher() && !may_take_over() && !has_outrun())
        return resume_until(outrun_ms());
    if (contest_.finisher() || pause_.ran_ms >= give_way_ms())
        return last_step();
    if (is_steered() && !field_.candidates().empty()) {
        Candidate &planners = field_.candidates()[0];
        planners.is_trusted = true;
        planners.turn_ms = patience_.probe_ms > 0 ? patience_.probe_ms
                                                  : std::max(kGraceMs, patience_.overrun_ms / 2);
    }

    const auto next = wish();
    // With its share of a timeout spent, the run may yet show that it cannot finish.
    const bool may_get_more = pause_.call.timeout_ms > 0 && !is_steered() && may_take_over() &&
                              !is_doomed(pause_.call, memory_);
    double due = next           ? due_ms(*next)
                 : may_get_more ? pause_.ran_ms + (is_lost() ? turn_ms(pause_.ran_ms) / kGrowth
                                                             : pause_.call.timeout_ms)
                                : kNever;
    if (!may_read && !is_steered())
        due = std::max(due, kClearLead * pause_.ran_ms + kShortestAllowanceMs);
    if (!pause_.may_search && due > pause_.ran_ms) // look again for another connection's winner
        due = std::min(due, std::max(patience_.overrun_ms, kClearLead * pause_.ran_ms));
    if (!next || due > pause_.ran_ms)
        return resume_until(due);

    has_searched_ |= !next->is_known;
    if (!next->heat) {
        const double most_ms =
            field_.rewrites_next() && !input_.settings.forces_rescue
                ? std::max(kGrowth * kGrowth * planning_ms(), pause_.ran_ms / kGrowth)
                : kNever;
        MarginStep step = field_.take_next();
        step.allowance_ms = std::min({step.allowance_ms, spare_left_ms(), most_ms});
        return step;
    }
    heat = *next->heat;
    const double most_ms = trials_left_ms(true);
    if (input_.settings.forces_rescue)
        heat.allowance_ms = std::min(input_.settings.trial_budget_ms / 2, most_ms);
    // The caller's own plan would have waited for a CPU just as long.
    return trial_of(heat.candidate, heat.allowance_ms, most_ms);
}

// Where the same constants have needed different plans, more rescues in a row are asked each time.
bool Rescue::earns_verdict() const {
    const MarginVariant &variant = memory_.variant;
    const auto found = contest_.winner();
    if (!found || !(may_take_over() || has_outrun()))
        return false;
    const Candidate &winner = field_.candidates()[*found];
    const MarginBand *band = find_band(memory_.class_, input_.sight.band);
    const bool is_news = has_searched_ || !may_take_over() || band == nullptr ||
                         band->winner_shape != winner.plan.shape();
    const uint32_t strikes = std::min(variant.choice.strikes, 16U);
    const uint32_t in_a_row = strikes > 0 ? 2U << strikes : is_news ? 0 : 1;
    return kClearLead * winner.evidence.ms <= pause_.ran_ms && variant.runs.rescued >= in_a_row &&
           variant.calls >= variant.rest_until_call;
}

bool Rescue::is_to_commit() const {
    const Candidates &candidates = field_.candidates();
    const auto was_ruled_out = [](const Candidate &plan) {
        return plan.evidence.failed == kWonButNeedsPin || plan.evidence.failed == kCutTie;
    };
    if (input_.settings.forces_rescue || candidates.empty() ||
        candidates[0].plan.shape() != input_.paused.shape)
        return false;
    return contest_.finisher()
               ? earns_verdict()
               : memory_.variant.raced == 0 &&
                     std::any_of(candidates.begin(), candidates.end(), was_ruled_out);
}

} // namespace margin
