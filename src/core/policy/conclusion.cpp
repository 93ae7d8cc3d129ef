#include "core/policy/conclusion.h"

#include "core/memory/bounds.h"
#include "core/memory/runs.h"
#include "core/memory/verdict.h"
#include "core/plan/outline.h"
#include "core/policy/account.h"
#include "core/policy/schedule.h"

#include "border/pins.h"
#include "border/records.h"

#include <algorithm>
#include <cmath>

namespace margin {
namespace {

int index_or_none(std::optional<size_t> index) {
    return index ? static_cast<int>(*index) : -1;
}

MarginFinding finding_of(const Standing &standing, const Decision &decision, double bound) {
    const Candidates &candidates = standing.field.candidates();
    MarginFinding finding{};
    finding.outcome = decision.outcome;
    finding.obstacle =
        decision.outcome == MARGIN_UNDECIDED ? standing.obstacle : MARGIN_NO_OBSTACLE;
    finding.bound = bound;
    finding.discount = discount_of(standing.input.memory->role);
    finding.cost = candidates[0].cost;
    finding.io_bytes = candidates[0].io_bytes;
    finding.penalty = static_cast<float>(candidates[0].penalty);
    finding.default_ms = static_cast<float>(standing.contest.default_ms());
    if (decision.rival) {
        const Candidate &rival = candidates[*decision.rival];
        finding.margin = margin_of(candidates, *decision.rival);
        finding.rival_cost = rival.cost;
        finding.rival_io_bytes = rival.io_bytes;
        finding.rival_penalty = static_cast<float>(rival.penalty);
        if (rival.returned_other_rows())
            finding.obstacle = MARGIN_OTHER_ROWS;
        else if (rival.evidence.failed == kCutTie)
            finding.obstacle = MARGIN_TIED_PAGE;
        else if (rival.evidence.finished > 0)
            finding.rival_ms = rival.evidence.ms;
    }
    return finding;
}

// The least ratio to the default's figure among these rivals; 0 if there are none.
template <typename Figure>
float next_reach(const Candidates &candidates, const Indexes &all, const Indexes &taken,
                 double bound, const Figure &figure) {
    double least = 0;
    for (const size_t i : all) {
        const double ratio = figure(candidates[i]) / std::max(0.01, figure(candidates[0]));
        if (std::count(taken.begin(), taken.end(), i) == 0 && (least == 0 || ratio < least))
            least = ratio;
    }
    // A bound that creeps up must not buy a search for every rival that it passes.
    return least == 0 ? 0 : static_cast<float>(std::max(least, kClearLead * reach_of(bound)));
}

void note_rivals_left_out(const Standing &standing, MarginVariant &variant) {
    const Candidates &candidates = standing.field.candidates();
    const Bounds &bounds = standing.bounds;
    const Indexes inside = rivals_inside(candidates, bounds.cost);
    variant.next_reach = next_reach(candidates, rivals_inside(candidates, 1), inside, bounds.cost,
                                    [](const Candidate &plan) { return plan.cost; });
    variant.next_io_reach =
        next_reach(candidates, inside, contenders(candidates, bounds), bounds.io,
                   [](const Candidate &plan) { return plan.io_bytes; });
}

float uncompiled_ms(const MarginCompiled &compiled) {
    return std::max<float>(kFixedMs, compiled.total_ms - compiled.compile_ms);
}

struct Pick {
    size_t candidate;
    MarginState state;
    MarginGrounds grounds;
};

template <typename Figure>
std::optional<size_t> least_untried(const Standing &standing, const Indexes &rivals,
                                    const Figure &figure) {
    const Candidates &candidates = standing.field.candidates();
    size_t least = 0;
    for (const size_t i : rivals)
        if (!standing.contest.is_settled(i) && !candidates[i].needs_pin &&
            figure(candidates[i]) < figure(candidates[least]))
            least = i;
    return least == 0 ? std::nullopt : std::optional(least);
}

// What the user asked for where no trial can decide.
std::optional<Pick> preference(const Standing &standing) {
    const MarginSettings &settings = standing.input.settings;
    const Candidates &candidates = standing.field.candidates();
    Indexes lazier = rivals_inside(candidates, 1);
    lazier.erase(
        std::remove_if(lazier.begin(), lazier.end(),
                       [&](size_t i) { return candidates[i].penalty >= candidates[0].penalty; }),
        lazier.end());
    if (const auto first = least_untried(standing, lazier,
                                         [](const Candidate &plan) { return plan.ranking_cost(); }))
        return Pick{*first, MARGIN_PREFERRED, MARGIN_LESS_EAGER};
    if (!settings.fall_back_on_io)
        return std::nullopt;
    const auto lightest =
        least_untried(standing, contenders(candidates, configured_bounds(settings)),
                      [](const Candidate &plan) { return plan.io_bytes; });
    return lightest ? std::optional(Pick{*lightest, MARGIN_PREFERRED, MARGIN_FEWER_BYTES})
                    : std::nullopt;
}

// The plan that has been running stays until a trial says otherwise. One that never won a race
// has to be inside the bound, and its own misestimate earns it no wider one.
std::optional<Pick> incumbent_pick(const Standing &standing, const MarginChoice &choice) {
    if (!standing.incumbent || standing.contest.lost_to_default(*standing.incumbent))
        return std::nullopt;
    const auto state = static_cast<MarginState>(choice.state);
    if (margin_is_verdict(state))
        return Pick{*standing.incumbent, state, static_cast<MarginGrounds>(choice.grounds)};
    const MarginSettings &settings = standing.input.settings;
    const double bound = standing.incumbent_is_trusted
                             ? margin_role_bound(&settings, &standing.input.memory->role)
                             : settings.error_bound;
    const Indexes inside = rivals_inside(standing.field.candidates(), bound);
    if (std::count(inside.begin(), inside.end(), *standing.incumbent) == 0)
        return std::nullopt;
    return Pick{*standing.incumbent, MARGIN_HELD, MARGIN_WAS_RUNNING};
}

// Between two rivals that both beat the default plan, noise must not move the verdict.
bool verdict_keeps_up(const Standing &standing, const MarginChoice &choice, size_t winner) {
    if (!margin_is_verdict(choice.state) || !standing.incumbent || *standing.incumbent == winner)
        return false;
    const Candidates &candidates = standing.field.candidates();
    const MarginEvidence &own = candidates[*standing.incumbent].evidence;
    return own.finished > 0 && !standing.contest.lost_to_default(*standing.incumbent) &&
           !clearly_faster(candidates[winner].evidence.ms, own.ms);
}

std::optional<Pick> best_pick(const Standing &standing, const MarginChoice &choice,
                              MarginGrounds grounds) {
    const bool in_use =
        margin_choice_is_in_use(&standing.input.settings, &standing.input.memory->variant);
    const auto winner = standing.winner_awaits_proof ? std::nullopt : standing.contest.winner();
    const bool proposes = standing.input.purpose == MARGIN_PROPOSE;
    if (standing.uncompiled && !winner && !(proposes && in_use))
        return Pick{*standing.uncompiled, proposes ? MARGIN_PROPOSED : MARGIN_PROBATION,
                    MARGIN_COMPILED_IN_VAIN};
    if (proposes)
        return winner && !in_use ? std::optional(Pick{*winner, MARGIN_PROPOSED, MARGIN_WON_TRIAL})
                                 : std::nullopt;
    if (winner && standing.input.occasion.obstacle == MARGIN_NO_OBSTACLE &&
        !verdict_keeps_up(standing, choice, *winner))
        return Pick{*winner, MARGIN_PROBATION, grounds};
    if (const auto kept = incumbent_pick(standing, choice))
        return kept;
    return standing.obstacle != MARGIN_NO_OBSTACLE ? preference(standing) : std::nullopt;
}

// A verdict's real runs are held against the default plan's, as a trial sends no rows and may have
// cold caches or fewer parallel workers. One that is far slower has met heavier data, and a rescue
// has the latest real run before it.
float replaced_time(const Standing &standing, const MarginRuns &runs) {
    const auto in_trial = static_cast<float>(standing.contest.default_ms());
    const bool was_held_back =
        standing.input.occasion.offline &&
        (standing.field.candidates()[0].plan.families() & bit(MARGIN_NO_PARALLELISM)) != 0;
    const bool real_stands = standing.input.purpose != MARGIN_RESCUE && runs.calls > 0 &&
                             runs.rescued == 0 &&
                             (was_held_back || in_trial < kOverrun * runs.least_ms);
    return real_stands ? runs.least_ms : std::max(in_trial, runs.least_ms);
}

std::optional<size_t> fastest_that_failed(const Standing &standing, uint8_t failure) {
    const Candidates &candidates = standing.field.candidates();
    std::optional<size_t> fastest;
    for (size_t i = 1; i < candidates.size(); i++)
        if (candidates[i].evidence.failed == failure &&
            (!fastest || candidates[i].evidence.ms < candidates[*fastest].evidence.ms))
            fastest = i;
    return fastest;
}

bool awaits_pin(const MarginChoice &choice) {
    return choice.state == MARGIN_PROPOSED && choice.grounds == MARGIN_AWAITS_PIN;
}

// A plan that needs a pin is proposed if it has won, and is never held or preferred.
std::optional<Pick> pick(const Standing &standing, const MarginChoice &choice,
                         MarginGrounds grounds) {
    const Candidates &candidates = standing.field.candidates();
    const auto best = best_pick(standing, choice, grounds);
    if (best && !candidates[best->candidate].needs_pin)
        return best;
    if (best && best->state != MARGIN_HELD)
        return Pick{best->candidate, MARGIN_PROPOSED, MARGIN_AWAITS_PIN};

    const auto winner = fastest_that_failed(standing, kWonButNeedsPin);
    const bool keeps_verdict =
        standing.input.purpose == MARGIN_PROPOSE &&
        margin_choice_is_in_use(&standing.input.settings, &standing.input.memory->variant);
    return winner && !keeps_verdict &&
                   clearly_faster(candidates[*winner].evidence.ms, standing.contest.default_ms())
               ? std::optional(Pick{*winner, MARGIN_PROPOSED, MARGIN_AWAITS_PIN})
               : std::nullopt;
}

void take(const Standing &standing, const Pick &pick, MarginCheckResult &result) {
    MarginChoice &choice = result.variant.choice;
    const Candidate &plan = standing.field.candidates()[pick.candidate];
    const float replaced_ms = margin_is_verdict(choice.state) ? choice.replaced_ms : 0;
    const float winner_ms = choice.winner_ms;
    const bool same_standing = choice.state == pick.state ||
                               (margin_is_verdict(choice.state) && margin_is_verdict(pick.state));
    if (same_standing && choice.outline.shape == plan.plan.shape()) {
        choice.recipe = plan.recipe;
        choice.outline = outline_of(plan.plan);
    } else {
        adopt(result.variant, pick.state, pick.grounds, plan.recipe, outline_of(plan.plan),
              standing.input.occasion.now);
        result.new_winner = pick.state == MARGIN_PROBATION;
        if (pick.state == MARGIN_HELD && standing.incumbent_runs.calls > 0)
            choice.replaced_ms = 2 * standing.incumbent_runs.least_ms + 1;
    }
    if (pick.grounds == MARGIN_AWAITS_PIN) {
        choice.grounds = pick.grounds;
        choice.replaced_ms = std::max(
            {replaced_ms, choice.replaced_ms, static_cast<float>(standing.contest.default_ms())});
        choice.winner_ms = plan.evidence.finished > 0 ? plan.evidence.ms : winner_ms;
    } else if (standing.uncompiled == pick.candidate) {
        choice.replaced_ms = std::max(replaced_ms, standing.compiled.total_ms);
        choice.winner_ms = uncompiled_ms(standing.compiled);
    } else if (standing.contest.winner() == pick.candidate) {
        choice.replaced_ms =
            std::max(plan.evidence.ms, replaced_time(standing, result.variant.runs));
        choice.winner_ms = plan.evidence.ms;
    }
    result.choice = static_cast<int>(pick.candidate);
}

void choose(const Standing &standing, MarginCheckResult &result) {
    MarginVariant &variant = result.variant;
    const uint32_t state = variant.choice.state;
    if (const auto picked =
            pick(standing, variant.choice, result.rescued ? MARGIN_RESCUED : MARGIN_WON_TRIAL))
        return take(standing, *picked, result);
    const bool was_in_use = margin_steers(state);
    const bool had_its_turn = state == MARGIN_PROPOSED &&
                              standing.input.occasion.obstacle == MARGIN_NO_OBSTACLE &&
                              (!awaits_pin(variant.choice) ||
                               (standing.input.purpose != MARGIN_RESCUE &&
                                !(standing.field.find(variant.choice.outline.shape) > size_t{0})));
    if (!(was_in_use || had_its_turn) || standing.input.purpose == MARGIN_PROPOSE)
        return;
    const auto found = standing.field.find(variant.choice.outline.shape);
    retire(variant, MARGIN_WITHDRAWN,
           !found        ? MARGIN_NO_LONGER_PLANNED
           : *found == 0 ? MARGIN_PLANNER_AGREES
                         : MARGIN_LOST_TRIAL);
}

} // namespace

void conclude(const Standing &standing, MarginCheckResult &result) {
    const MarginCheckInput &input = standing.input;
    const Candidates &candidates = standing.field.candidates();
    MarginVariant &variant = result.variant;
    result.earlier_gap =
        variant.finding.outcome == MARGIN_MEASURED ? stake_share(variant.finding) : 0;

    if (input.occasion.may_steer && variant.choice.state != MARGIN_REJECTED)
        choose(standing, result);
    const uint32_t state = variant.choice.state;
    result.chosen = state == MARGIN_PROPOSED ? 0 : std::max(0, result.choice);

    const Bounds configured = configured_bounds(input.settings);
    Decision decision = climb_ladder(candidates, standing.bounds, standing.contest);
    Decision alarm = climb_ladder(candidates, configured, standing.contest);
    if (standing.winner_awaits_proof)
        decision.outcome = MARGIN_UNDECIDED;
    const auto verdict = standing.field.find(variant.choice.outline.shape);
    const bool by_verdict = margin_is_verdict(state) && verdict > size_t{0};
    const bool by_compiling = standing.uncompiled && !by_verdict && !standing.contest.winner();
    const bool by_proposal = awaits_pin(variant.choice) && verdict > size_t{0};
    if (const auto tied = fastest_that_failed(standing, kCutTie);
        tied && !standing.contest.winner())
        decision = {MARGIN_UNDECIDED, tied};
    if (by_proposal)
        decision = {MARGIN_MEASURED, verdict};
    if (by_compiling)
        decision = {MARGIN_MEASURED, standing.uncompiled};
    if (by_verdict) // it was measured before, or elsewhere
        decision = alarm = {MARGIN_MEASURED, verdict};
    if (alarm.outcome == MARGIN_MEASURED && contenders(candidates, configured).empty())
        alarm.outcome = MARGIN_CLEAR; // so that the verdict's end leaves no refusal behind
    variant.finding = finding_of(standing, decision, standing.bounds.cost);
    variant.alarm = finding_of(standing, alarm, configured.cost);
    if (by_compiling) {
        variant.finding.default_ms = standing.compiled.total_ms;
        variant.finding.rival_ms = uncompiled_ms(standing.compiled);
    } else if (by_verdict || by_proposal) {
        if (by_proposal)
            variant.finding.obstacle = MARGIN_ORDER_MATTERS;
        variant.finding.default_ms = variant.choice.replaced_ms;
        variant.finding.rival_ms = variant.choice.winner_ms;
    }
    if (by_verdict && variant.choice.grounds == MARGIN_IMPORTED && variant.raced == 0)
        variant.needed_ms = 0;    // its race was run elsewhere
    if (input.default_is_generic) // no planning is under way to warn about
        variant.alarm = {};
    const auto is_settled = [](const MarginFinding &finding) {
        return finding.outcome == MARGIN_MEASURED || finding.outcome == MARGIN_INDISTINGUISHABLE;
    };
    result.settles = is_settled(variant.finding) && !is_settled(input.memory->variant.finding);
    result.rival = index_or_none(decision.rival);
    result.alarm_rival = index_or_none(alarm.rival);
    variant.policy = policy_of(input.settings);
    note_rivals_left_out(standing, variant);
}

} // namespace margin
