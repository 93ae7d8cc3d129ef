#include "core/policy/scouting.h"

#include "core/memory/bounds.h"
#include "core/memory/history.h"
#include "core/memory/known_plans.h"
#include "core/policy/economy.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace margin {
namespace {

constexpr double kWinningLead = 1.2;
constexpr double kLeastLead = 1.1;
// One run may have been slow for its cold cache alone.
constexpr double kLeadOverOneRun = 4;
constexpr double kLeadInRescue = 1.3;
constexpr double kLeadWhenLate = 2;
// Under this, no rival saves what finding it would cost.
constexpr double kWorthScoutingMs = 0.5;
constexpr double kWorthKeepingMs = 3;
constexpr double kFirstPlanningMs = 0.2;
// With this, a run on which a trusted plan is tried in vain takes under twice its time and 5 ms.
constexpr double kGraceMs = 2.5;
constexpr double kDefaultsTurnMs = 3;
constexpr double kForcedAllowanceMs = 1000;

} // namespace

Scouting::Scouting(const MarginCheckInput &input, MarginMemory &memory, Field &field,
                   const Answers &answers, uint32_t running_shape, double bound)
    : input_(input), memory_(memory), field_(field), answers_(answers),
      scout_(field, memory.variant, {}), running_shape_(running_shape), known_(memory.class_.known),
      ran_ms_(input.paused.ran_ms) {
    Errand &errand = scout_.errand();
    errand.left_out.assign(std::begin(memory.class_.overran_shapes),
                           std::end(memory.class_.overran_shapes));
    errand.left_out.push_back(running_shape);
    errand.ms_per_cost = ms_per_cost(memory.role);
    if (rescues())
        set_rescue_errand();
    else
        set_errand(bound);
}

double Scouting::default_ms() const {
    const MarginVariant &variant = memory_.variant;
    if (rescues())
        return ran_ms_;
    if (proven_ms_ > 0) // a real run also formats and sends its rows
        return std::min<double>(kWinningLead * proven_ms_,
                                std::max<double>(proven_ms_, variant.runs.least_ms));
    return running_shape_ != input_.sight.shape && variant.choice.replaced_ms > 0
               ? variant.choice.replaced_ms
               : variant.runs.least_ms;
}

void Scouting::set_errand(double bound) {
    const MarginVariant &variant = memory_.variant;
    const bool by_verdict = running_shape_ != input_.sight.shape && variant.choice.winner_ms > 0;
    const double pace_ms = by_verdict ? variant.choice.winner_ms : variant.runs.least_ms;
    Errand &errand = scout_.errand();
    errand.target_ms =
        pace_ms / (by_verdict || variant.runs.calls > 1 ? kWinningLead : kLeadOverOneRun);
    if (pace_ms < kWorthScoutingMs || input_.occasion.obstacle != MARGIN_NO_OBSTACLE)
        errand.target_ms = 0;
    errand.most_cost = reach_of(bound) * std::max(0.01, input_.sight.cost);
    errand.true_cost = std::max(input_.sight.cost, pace_ms / ms_per_cost(memory_.role)) + 0.01;
    errand.needs_trail = true;
    errand.hearsay = &memory_.class_.search;
    errand.left_out.push_back(input_.sight.shape);
    errand.left_out.push_back(variant.barred_shape);
    for (const MarginKnownPlan &plan : known_.plans) {
        const auto was_tried = [&](const MarginEvidence &own) {
            return own.shape == plan.outline.shape && own.runs > 0;
        };
        if (!is_empty(plan.recipe) && variant.raced == 0 &&
            std::none_of(std::begin(variant.evidence), std::end(variant.evidence), was_tried))
            errand.favourites.push_back(
                {plan.recipe, plan.outline.shape, 2 * turn_ms(plan), Claim::kStranger});
    }
}

// Other constants' times are only a guide, and no guide at all beyond what is worth having.
void Scouting::inherit(const MarginSharedSearch &search) {
    if (search.shape != running_shape_)
        return;
    MarginEvidence *own = std::begin(memory_.variant.evidence);
    for (const MarginEvidence &shared : search.evidence)
        *own++ = {shared.shape,
                  std::min<float>(shared.ms, static_cast<float>(patience_.worth_ms)),
                  0,
                  0,
                  0,
                  0,
                  shared.recipe,
                  shared.cost};
    std::copy(std::begin(search.barren), std::end(search.barren),
              std::begin(memory_.variant.barren));
}

MarginSharedSearch Scouting::shared_search() const {
    MarginSharedSearch search{};
    if (winner_)
        return search;
    search.shape = running_shape_;
    search.needed_ms = static_cast<float>(needed_ms_);
    const auto evidence = field_.evidence(MARGIN_SHARED_RIVALS);
    std::copy(evidence.begin(), evidence.end(), std::begin(search.evidence));
    for (MarginEvidence &own : search.evidence)
        own.ms = std::max(own.ms, rescues() ? 0 : heard_ms(memory_.class_.search, own.shape));
    std::copy(std::begin(memory_.variant.barren), std::end(memory_.variant.barren),
              std::begin(search.barren));
    return search;
}

void Scouting::set_rescue_errand() {
    const MarginRunning &paused = input_.paused;
    Errand &errand = scout_.errand();
    patience_ = patience_of(input_.settings, input_.occasion, memory_, paused);
    errand.hot = paused.hot;
    errand.favourites_only = input_.settings.trials_in_background;

    if (takes_up_search())
        inherit(memory_.class_.search);

    bool seeks = false;
    for (const MarginKnownPlan &plan : known_.plans) {
        const uint32_t shape = plan.outline.shape;
        if (plan.ms == 0 || shape == running_shape_ ||
            (is_empty(plan.recipe) && std::exchange(seeks, true)))
            continue;
        if (is_empty(plan.recipe))
            field_.seek(plan.outline, nullptr);
        const bool is_trusted = plan.score > 0 && paused.origin == MARGIN_PLANNER;
        errand.favourites.push_back(
            {plan.recipe, shape, turn_ms(plan), is_trusted ? Claim::kTrusted : Claim::kKnown});
    }
    std::stable_sort(errand.favourites.begin(), errand.favourites.end(),
                     [](const Favourite &left, const Favourite &right) {
                         return left.claim != right.claim ? left.claim > right.claim
                                                          : left.allowance_ms < right.allowance_ms;
                     });
    if (paused.origin == MARGIN_PLANNER)
        return;
    // The default plan's shape shows once it has been planned.
    const double turn = std::max(kDefaultsTurnMs, patience_.overrun_ms / 2);
    errand.favourites.insert(errand.favourites.begin(), {{}, 0, turn, Claim::kTrusted});
    if (patience_.probe_ms > 0)
        errand.favourites[0] = {{}, 0, patience_.probe_ms, Claim::kAtOnce};
}

// What can be settled only once the default plan, and the one that runs, have been planned.
void Scouting::look_around() {
    Errand &errand = scout_.errand();
    const Candidates &candidates = field_.candidates();
    if (candidates.empty())
        return;
    for (Favourite &favourite : errand.favourites)
        favourite.shape = favourite.shape != 0 ? favourite.shape : candidates[0].plan.shape();
    if (rescues() && takes_up_search())
        errand.worth_ms = ran_ms_ < patience_.overrun_ms ? patience_.worth_ms : errand.target_ms;
    if (rescues())
        errand.true_cost = std::max(candidates[0].cost, ran_ms_ / ms_per_cost(memory_.role)) + 0.01;
    else if (const auto running = field_.find(running_shape_); running > size_t{0})
        field_.branch_from(*running);
}

double Scouting::planning_ms() const {
    const double remembered =
        memory_.class_.planning_ms > 0 ? memory_.class_.planning_ms : kFirstPlanningMs;
    return kStepOverheadMs + (field_.plannings() > 0 ? field_.planning_ms() : remembered);
}

double Scouting::outrun_ms() const {
    return kLeadWhenLate * field_.candidates()[winner_.value_or(0)].evidence.ms;
}

double Scouting::budget_left_ms() const {
    return input_.settings.trial_budget_ms - tried_ms_;
}

// How long the paused plan must have run before this step is taken.
double Scouting::due_ms(const Wish &wish) const {
    const MarginSettings &settings = input_.settings;
    const double total_ms = spent_ms_ + wish.price_ms;
    if (settings.forces_rescue || wish.claim == Claim::kAtOnce)
        return 0;
    if (wish.claim == Claim::kTrusted && !input_.occasion.is_doomed)
        return std::max(std::isinf(patience_.known_ms) ? patience_.overrun_ms : patience_.known_ms,
                        total_ms - kGraceMs);
    if (input_.occasion.is_doomed)
        return patience_.overrun_ms;
    if (settings.learning_share < 0)
        return std::max(patience_.overrun_ms, total_ms);
    const double account = account_ms(settings, memory_.class_);
    const double short_ms =
        total_ms - (wish.claim == Claim::kKnown ? std::max(0.0, account) : account);
    return std::max({std::min(patience_.overrun_ms, patience_.search_ms),
                     short_ms > 0 ? short_ms / settings.learning_share : 0,
                     run_to_spend(total_ms)});
}

MarginStep Scouting::grant(const Wish &wish) {
    has_stepped_ |= wish.claim != Claim::kAtOnce;
    if (wish.step.action != MARGIN_RUN_TRIAL)
        return field_.request(wish.step.recipe);
    allowance_ms_ =
        std::min(input_.settings.forces_rescue ? kForcedAllowanceMs : wish.step.allowance_ms,
                 budget_left_ms());
    // The caller's own plan would have waited for a CPU just as long.
    return {MARGIN_RUN_TRIAL, {}, wish.step.candidate, allowance_ms_, budget_left_ms()};
}

std::optional<MarginStep> Scouting::next_in_rescue(const Wish &wish) {
    const double due = due_ms(wish);
    if (due <= ran_ms_)
        return grant(wish);
    return std::isinf(due) ? std::nullopt
                           : std::optional(MarginStep{MARGIN_RESUME, {}, -1, due, 0});
}

// The plan that it would replace may be just as fast for this call, so it gets a turn too. That is
// a run to its end where their answers can be compared, for which the winner's saving pays.
std::optional<MarginStep> Scouting::proof() {
    const auto running = field_.find(running_shape_);
    if (!winner_ || !running || std::exchange(has_proof_run_, true))
        return std::nullopt;
    const double ms = *running == 0 ? default_ms() : memory_.variant.choice.winner_ms;
    const bool is_whole = answers_.knows(*winner_) && kWinningLead * ms <= budget_left_ms();
    const double turn =
        is_whole ? 2 * ms + 1 : kWinningLead * field_.candidates()[*winner_].evidence.ms;
    if (budget_left_ms() <= 0)
        return std::nullopt;
    return MarginStep{MARGIN_RUN_TRIAL,
                      {},
                      static_cast<int>(*running),
                      std::min(turn, budget_left_ms()),
                      budget_left_ms()};
}

void Scouting::weigh_proof(size_t running, const MarginTrial &trial) {
    if (!winner_ || trial.ending != MARGIN_FINISHED)
        return;
    MarginEvidence &own = field_.candidates()[*winner_].evidence;
    proven_ms_ = running == 0 ? trial.ms : 0;
    if (answers_.disagree(*winner_, running))
        own.failed = kReturnedOtherRows;
    else if (kLeastLead * own.ms > trial.ms)
        own.ms = static_cast<float>(scout_.errand().target_ms);
    else
        return;
    winner_.reset();
}

// A trial that does not fit is not begun, unless a shorter one is the call's last hope.
bool Scouting::fits(const Wish &wish) const {
    const MarginOccasion &occasion = input_.occasion;
    if (wish.claim >= Claim::kTrusted || (occasion.is_doomed && occasion.allowance_ms > 0))
        return true;
    if (rescues() && wish.claim == Claim::kStranger &&
        spent_ms_ + wish.price_ms > occasion.purse_ms)
        return false;
    return (wish.step.action != MARGIN_RUN_TRIAL && wish.price_ms <= planning_ms()) ||
           wish.price_ms <= std::min(budget_left_ms(), occasion.allowance_ms - tried_ms_);
}

std::optional<MarginStep> Scouting::next() {
    if (is_late_ && winner_ && !has_outrun())
        return MarginStep{MARGIN_RESUME, {}, -1, outrun_ms(), 0};
    if (winner_ || has_proof_run_)
        return rescues() ? std::nullopt : proof();
    look_around();
    auto wish = scout_.wish(planning_ms());
    if (wish && is_late_) // nothing can help this call, so every step is learning
        wish->claim = std::min(wish->claim, Claim::kKnown);
    const bool awaits_second_run =
        !rescues() && memory_.variant.runs.calls < 2 && running_shape_ == input_.sight.shape;
    needed_ms_ = wish ? wish->price_ms : awaits_second_run ? planning_ms() : 0;
    if (!wish && rescues() && ran_ms_ < patience_.overrun_ms)
        return MarginStep{MARGIN_RESUME, {}, -1, patience_.overrun_ms, 0};
    if (!wish)
        return std::nullopt;

    const bool plans = wish->step.action != MARGIN_RUN_TRIAL;
    if (plans ? field_.search_ms() >= input_.settings.search_budget_ms : budget_left_ms() <= 0)
        return std::nullopt;
    if (!fits(*wish))
        return std::nullopt;
    if (rescues())
        return next_in_rescue(*wish);
    // A check is begun only if it can pay for the step that the last one stopped at.
    const bool was_promised = tried_ms_ == 0 &&
                              wish->price_ms <= kWinningLead * memory_.variant.needed_ms &&
                              (!has_stepped_ || !plans);
    if (wish->claim == Claim::kAtOnce || was_promised ||
        spent_ms_ + wish->price_ms <= input_.occasion.purse_ms)
        return grant(*wish);
    return std::nullopt;
}

void Scouting::planned(int candidate, double ms) {
    spent_ms_ += ms + kStepOverheadMs;
    scout_.planned(candidate);
}

void Scouting::tried(size_t candidate, const MarginTrial &trial) {
    spent_ms_ += worked_ms(trial) + kStepOverheadMs;
    tried_ms_ += trial.elapsed_ms;
    Candidate &plan = field_.candidates()[candidate];
    if (has_proof_run_) {
        weigh_proof(candidate, trial);
        return;
    }

    const bool is_faster = scout_.tried(candidate, trial, allowance_ms_);
    if (is_faster && plan.needs_pin)
        plan.evidence.failed = kWonButNeedsPin;
    if (is_faster && !plan.needs_pin) {
        winner_ = candidate;
        needed_ms_ = planning_ms(); // a better one may be found from it
        if (candidate != 0)
            note_rescue(know(known_, plan.recipe, plan.plan.outline(), trial.ms));
    } else if (plan.evidence.runs == 1) {
        note_miss(known_, plan.plan.shape());
    }
}

double Scouting::next_reach() const {
    constexpr double kReachStep = 1.5;
    return kReachStep * scout_.next_cost() / std::max(0.01, input_.sight.cost);
}

// Where the same constants have needed different plans, more rescues in a row are asked each time.
bool Scouting::earns_verdict() const {
    const MarginVariant &variant = memory_.variant;
    const uint32_t strikes = std::min(variant.choice.strikes, 16U);
    if (!(winner_ > size_t{0}) || !has_planners_plan() || (is_late_ && !has_outrun()))
        return false;
    const Candidate &winner = field_.candidates()[*winner_];
    const MarginBand *band = find_band(memory_.class_, input_.sight.band);
    const bool is_first = band == nullptr || band->winner_shape != winner.plan.shape();
    const uint32_t in_a_row = strikes > 0                              ? 2U << strikes
                              : has_searched() || is_first || is_late_ ? 0
                                                                       : 1;
    return kLeadInRescue * winner.evidence.ms <= ran_ms_ && variant.runs.rescued >= in_a_row &&
           variant.calls >= variant.rest_until_call;
}

bool Scouting::has_planners_plan() const {
    return !input_.settings.forces_rescue && !field_.candidates().empty() &&
           field_.candidates()[0].plan.shape() == running_shape_;
}

bool Scouting::leaves_evidence() const {
    const auto &candidates = field_.candidates();
    const auto was_ruled_out = [](const Candidate &plan) {
        return plan.evidence.failed == kWonButNeedsPin || plan.evidence.failed == kCutTie;
    };
    return !winner_ && has_planners_plan() && memory_.variant.raced == 0 &&
           (std::any_of(candidates.begin(), candidates.end(), was_ruled_out) ||
            (has_searched() && tried_ms_ >= kWorthKeepingMs && !takes_up_search()));
}

} // namespace margin
