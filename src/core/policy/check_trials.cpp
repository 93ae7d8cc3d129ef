// Which trial a check runs next, when it holds a whole race or a survey.
#include "core/policy/check.h"

#include "core/memory/bounds.h"
#include "core/memory/runs.h"
#include "core/policy/account.h"
#include "core/race/overrun.h"
#include "core/race/survey.h"

#include "border/rescue.h"
#include <algorithm>
#include <limits>

namespace margin {

// A plan that failed in real use stays out until the default plan has really done worse.
void Check::apply_bar() {
    const MarginVariant &variant = memory_.variant;
    const auto barred = field_.find(variant.barred_shape);
    if (barred > size_t{0} && field_.candidates()[*barred].evidence.runs == 0)
        field_.candidates()[*barred].evidence.failed =
            clearly_faster(variant.barred_ms, variant.runs.last_ms) ? 0 : 1;
}

// A verdict that serves these constants well stays, untried, whatever it did with others.
void Check::bar_overruns() {
    for (size_t i = 1; i < candidates().size(); i++) {
        Candidate &rival = field_.candidates()[i];
        if (has_overrun(memory_.class_, rival.plan.shape()) && incumbent() != i &&
            rival.evidence.failed == 0)
            rival.evidence.failed = kFailed;
    }
    if (!input_.occasion.offline && has_overrun(memory_.class_, candidates()[0].plan.shape()))
        halt_ = MARGIN_OVERRAN;
}

MarginObstacle Check::barrier() const {
    return input_.occasion.obstacle != MARGIN_NO_OBSTACLE ? input_.occasion.obstacle : halt_;
}

bool Check::disqualify(size_t rival) {
    MarginEvidence &evidence = field_.candidates()[rival].evidence;
    if (evidence.failed != 0 || !answers_.differs(rival))
        return false;
    evidence.failed = kReturnedOtherRows;
    return true;
}

bool Check::disqualify_all() {
    bool any = false;
    for (size_t i = 1; i < candidates().size(); i++)
        any |= disqualify(i);
    return any;
}

// It is proposed, and the race goes on for one that may run without a pin.
bool Check::set_aside(size_t winner) {
    Candidate &rival = field_.candidates()[winner];
    if (rival.needs_pin)
        rival.evidence.failed = kWonButNeedsPin;
    return rival.needs_pin;
}

// A new winner whose answer could be held against the default plan's, and has not been.
std::optional<size_t> Check::unproven_winner() const {
    const auto winner = contest_.winner();
    if (!winner || !input_.answer_is_defined || answers_.are_fickle() ||
        answers_.can_judge(*winner))
        return std::nullopt;
    const uint32_t state = remembered_.variant.choice.state;
    return margin_is_verdict(state) && winner == incumbent() ? std::nullopt : winner;
}

// What misled one rival, such as a faulty index, may well mislead the next.
bool Check::insists_on_proof() const {
    return std::any_of(candidates().begin(), candidates().end(),
                       [](const Candidate &rival) { return rival.returned_other_rows(); });
}

// The default plan is usually cut off, so it gets one run to its end, if that can be paid for.
std::optional<Heat> Check::proof() const {
    const auto winner = unproven_winner();
    if (!winner)
        return std::nullopt;
    const size_t runner = answers_.knows(*winner) ? 0 : *winner;
    const MarginEvidence &planners = candidates()[0].evidence;
    if (had_proof_run_[runner] || planners.failed != 0 ||
        (runner != 0 && has_overrun(memory_.class_, candidates()[runner].plan.shape())))
        return std::nullopt;
    const bool timed = planners.finished > 0 || memory_.variant.runs.least_ms > planners.ms;
    // With only a lower bound on its time, the rest of the race keeps half.
    // The winner's savings pay for it, so it does not wait for learning_share.
    const double spare_ms =
        std::min(budget_left_ms(), timed && input_.occasion.is_paced ? kNever : credit_left_ms()) /
        (timed ? 1 : 2);
    if (spare_ms < with_noise(contest_.default_ms()) && !insists_on_proof())
        return std::nullopt;
    const double ms = runner == 0 ? contest_.default_ms() : candidates()[runner].evidence.ms;
    const double most_ms = timed || runner != 0 ? 2 * ms + 1 : spare_ms;
    const double least_ms = with_noise(ms);
    return Heat{runner, std::max(least_ms, std::min(most_ms, spare_ms)), least_ms, false, true};
}

MarginLead Check::lead() const {
    if (!contest_.has_far_lead())
        return MARGIN_NO_LEAD;
    return contest_.winner() && !proof() ? MARGIN_HAS_WON : MARGIN_LEADS;
}

Bounds Check::bounds() const {
    const Candidate &planners = candidates()[0];
    const double in_trial = planners.evidence.runs > 1 || planners.evidence.finished == 0
                                ? planners.evidence.ms / predicted_ms(memory_.role, planners.cost)
                                : 1;
    return learned_bounds(input_.settings, memory_.role,
                          std::max(in_trial, own_error(memory_, planners.cost, planners.io_bytes)));
}

std::vector<Heat> Check::heats() const {
    if (const auto heat = proof())
        return {*heat};
    Indexes rivals = contenders(candidates(), bounds());
    for (size_t i = 1; i < candidates().size(); i++)
        if ((i == incumbent() || candidates()[i].is_trusted || rewrites(candidates()[i].recipe)) &&
            std::count(rivals.begin(), rivals.end(), i) == 0)
            rivals.insert(rivals.begin(), i);
    std::vector<Heat> open = contest_.heats(rivals);
    const auto barred = [&](const Heat &heat) {
        return heat.candidate != 0 &&
               has_overrun(memory_.class_, candidates()[heat.candidate].plan.shape());
    };
    open.erase(std::remove_if(open.begin(), open.end(), barred), open.end());
    return open;
}

// What no call under these settings can exceed.
double Check::whole_budget_ms() const {
    const double spare_ms = input_.occasion.spare_ms;
    return std::min(input_.settings.trial_budget_ms,
                    spare_ms > 0 ? spare_ms - field_.search_ms() : kNever);
}

double Check::budget_left_ms() const {
    return std::min(whole_budget_ms(), input_.occasion.allowance_ms) - result_.trial_ms;
}

double Check::credit_left_ms() const {
    const MarginOccasion &occasion = input_.occasion;
    if (occasion.offline)
        return kNever;
    if (memory_.variant.calls < memory_.variant.rest_until_call)
        return 0;
    return std::min(credit_ms(input_.settings, memory_, contest_.default_ms()),
                    occasion.is_paced ? occasion.purse_ms - field_.search_ms() : kNever) -
           worked_ms_;
}

// What the default plan reads itself has pushed as much out already.
double Check::reads_left() const {
    return input_.on_request && !input_.occasion.reviews
               ? kNever
               : most_reads(input_.settings, contest_.default_ms()) + default_reads_ -
                     rivals_reads_;
}

// Of the trial under way. Until it has finished, only its leader's reads are seen.
double Check::readers() const {
    const MarginChoice &choice = remembered_.variant.choice;
    const bool is_serial = (rescue_ && heat_.allowance_ms < MARGIN_SHORT_TURN_MS) ||
                           (!surveys() && memory_.class_.reading != MARGIN_READS_AT_ONCE) ||
                           (margin_runs_without_workers(&choice) &&
                            candidates()[heat_.candidate].plan.shape() == choice.outline.shape);
    return is_serial ? 1 : 1 + candidates()[heat_.candidate].plan.workers();
}

MarginStep Check::with_most_reads(MarginStep step) const {
    if (step.action == MARGIN_RUN_TRIAL && step.candidate > 0 && reads_left() < kNever)
        step.most_reads = std::max(1.0, reads_left() / readers()) +
                          ring_pages(candidates()[static_cast<size_t>(step.candidate)].plan,
                                     input_.settings.shared_pages);
    return step;
}

std::optional<MarginStep> Check::next_trial() {
    apply_bar();
    bar_overruns();
    // By now it has run twice, which shows whether it even agrees with itself.
    for (auto winner = contest_.winner(); winner && (disqualify(*winner) || set_aside(*winner));)
        winner = contest_.winner();
    const std::vector<Heat> open = heats();
    const double whole_ms = whole_budget_ms();
    const double left_ms = budget_left_ms();
    const double credit_ms = credit_left_ms();
    if (reads_left() <= 0 && !contest_.winner())
        halt_ = MARGIN_BUDGET_SPENT;
    needed_ms_ = 0;
    obstacle_ = barrier();
    for (const Heat &heat : open) {
        // A trial is shortened only if no execution's budget would hold it whole.
        const double needs = heat.allowance_ms > whole_ms / 2 ? heat.least_ms : heat.allowance_ms;
        needed_ms_ = needed_ms_ == 0 ? needs : std::min(needed_ms_, needs);
        if (barrier() != MARGIN_NO_OBSTACLE)
            continue;
        // The credit is a multiple of the default plan's time, so a begun race may find that out.
        const bool begun = result_.trials > 0;
        const bool exempt = begun && (heat.confirms || heat.proves ||
                                      (heat.candidate == 0 && !input_.occasion.is_paced));
        if (needs > left_ms) {
            obstacle_ =
                input_.occasion.allowance_ms < whole_ms ? MARGIN_SHARE_SPENT : MARGIN_BUDGET_SPENT;
        } else if (!exempt && std::min(heat.allowance_ms, left_ms) > credit_ms) {
            obstacle_ = input_.occasion.is_paced ? MARGIN_LEARNING : MARGIN_NOT_WORTH_IT;
        } else {
            heat_ = heat;
            return trial_of(heat.candidate, std::min(heat.allowance_ms, left_ms));
        }
    }
    if (candidates()[0].evidence.failed != 0)
        obstacle_ = MARGIN_DEFAULT_FAILED;
    return std::nullopt;
}

std::optional<MarginStep> Check::next_survey() {
    bar_overruns();
    return halt_ == MARGIN_NO_OBSTACLE
               ? next_survey_trial(candidates(), budget_left_ms(), input_.cutoff)
               : std::nullopt;
}

bool Check::search_on() {
    const auto winner = contest_.winner();
    if (!winner || barrier() != MARGIN_NO_OBSTACLE || needed_ms_ > 0)
        return false;
    const double pace = contest_.pace_ms();
    if (kRunsToRace * pace < std::max(kShortestAllowanceMs, 2 * field_.planning_ms()))
        return false;
    if (std::min(budget_left_ms(), credit_left_ms()) < kRunsToRace * pace) {
        needed_ms_ = kRunsToRace * pace; // for a later execution
        return false;
    }
    return field_.branch_from(*winner);
}

} // namespace margin
