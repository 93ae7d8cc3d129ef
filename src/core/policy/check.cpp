#include "core/policy/check.h"

#include "core/memory/bounds.h"
#include "core/policy/compiling.h"
#include "core/policy/economy.h"
#include "core/policy/schedule.h"
#include "core/race/overrun.h"
#include "core/race/survey.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

namespace margin {
namespace {

// A winner faster than this leaves nothing worth a further search.
constexpr double kWorthSearchingOnMs = 0.3;
constexpr double kTrialsToSearchOn = 4;
constexpr double kTrustedError = 4;
// Of the time that a proof run is expected to take: the least worth starting with, and the most.
constexpr double kLeastProof = 1.2;
constexpr double kMostProof = 2;

// No later planning of the same statement gets past these.
bool is_lasting(MarginObstacle obstacle) {
    return (obstacle >= MARGIN_CURSOR && obstacle <= MARGIN_DEFAULT_FAILED) ||
           obstacle == MARGIN_TRANSITION_TABLE || obstacle == MARGIN_ORDER_MATTERS;
}

// Evidence holds only for the data and the plans that it was gathered on.
MarginMemory still_valid(const MarginCheckInput &input) {
    MarginMemory memory = *input.memory;
    MarginVariant &variant = memory.variant;
    const bool moved = default_moved(variant, input.sight);
    const bool renewed = moved || input.choice_failed || variant.stale != 0 ||
                         (memory.has_variant && renewal_is_due(variant));
    if (renewed || input.purpose != MARGIN_DECIDE) {
        std::fill(std::begin(variant.evidence), std::end(variant.evidence), MarginEvidence{});
        std::fill(std::begin(variant.barren), std::end(variant.barren), 0);
    }
    if (moved || (renewed && choice_applies(input.settings, variant)))
        variant.runs = {0, variant.runs.total_ms, 0, 0, 0, 0, 0};
    if (renewed) {
        variant.raced = 0;
        variant.spent_ms = 0;
        variant.renewals++;
    }
    if (moved)
        variant.barred_shape = 0;
    return memory;
}

} // namespace

Check::Check(const MarginCheckInput &input)
    : input_(input), memory_(still_valid(input)),
      aliases_(input.aliases, input.aliases + input.alias_count), field_(input, memory_.variant),
      race_(field_.candidates(), memory_.variant.runs.least_ms, ms_per_cost(memory_.role)),
      obstacle_(input.occasion.obstacle), remembered_(*input.memory) {
    input_.memory = &remembered_;
    input_.aliases = nullptr;
    result_.choice = result_.rival = result_.alarm_rival = -1;
    result_.read_epoch = remembered_.variant.epoch;
    result_.keeps_sample =
        remembered_.variant.rescues > 0 && !input.on_request &&
        (input.purpose != MARGIN_RESCUE || input.paused.origin != MARGIN_PLANNER);
    weigh_jit();
    if (input.purpose == MARGIN_RESCUE) {
        scouting_.emplace(input_, memory_, field_, answers_, input.paused.shape, 1);
        return;
    }
    seek_incumbent();
    if (input.occasion.scouts && !uncompiled_) {
        const double error =
            own_error(remembered_, input.sight.cost, remembered_.variant.finding.io_bytes);
        scouting_.emplace(input_, memory_, field_, answers_,
                          incumbent_ ? incumbent_->shape : input.sight.shape,
                          learned_bounds(input.settings, memory_.role, error).cost);
    }
}

void Check::seek_incumbent() {
    const MarginVariant &variant = remembered_.variant;
    const MarginChoice &choice = variant.choice;
    const auto state = static_cast<MarginState>(choice.state);
    // A new index is meant to change plans; new statistics are not.
    const bool same_schema = variant.sight.schema == input_.sight.schema;
    if (margin_is_verdict(state) || (state == MARGIN_HELD && same_schema))
        incumbent_ = choice.outline;
    else if (variant.sight.shape != 0 && variant.sight.shape != input_.sight.shape && same_schema)
        incumbent_ = variant.outline;

    if (incumbent_ || state != MARGIN_NO_CHOICE)
        field_.seek(incumbent_.value_or(choice.outline),
                    state != MARGIN_NO_CHOICE ? &choice.recipe : nullptr);
}

void Check::weigh_jit() {
    if (input_.keeps_jit || input_.sight.jit_flags == 0 || input_.purpose == MARGIN_RESCUE)
        return;
    const MarginVariant &variant = remembered_.variant;
    MarginRecipe recipe =
        choice_applies(input_.settings, variant) ? variant.choice.recipe : MarginRecipe{};
    const MarginCompiled *in_vain = compiled_in_vain(input_.settings, remembered_, input_.sight);
    field_.weigh_jit(compile_ms(remembered_.class_, input_.sight.band),
                     in_vain != nullptr || margin_drops_jit(&recipe));
    recipe.families |= bit(MARGIN_NO_JIT);
    if (in_vain != nullptr && variant.calls >= variant.rest_until_call &&
        variant.choice.state != MARGIN_PINNED)
        in_vain_ = *in_vain;
    if (in_vain_.shape != 0 && !input_.on_request)
        uncompiled_ = recipe;
    else if (input_.on_request)
        field_.seek_also(recipe);
}

MarginStep Check::next_step_without_jit() {
    if (field_.plannings() == 0)
        return field_.request({});
    if (!candidates().empty() && field_.plannings() == 1)
        return field_.request(*uncompiled_);
    needed_ms_ = field_.planning_ms(); // the other rivals are still to be tried
    if (!candidates().empty())
        finish();
    return {MARGIN_DONE, {}, -1, 0, 0};
}

std::optional<size_t> Check::incumbent() const {
    const auto found = incumbent_ ? field_.find(incumbent_->shape) : std::nullopt;
    return found > size_t{0} ? found : std::nullopt;
}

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
            rival.evidence.failed = 1;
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

// A new winner whose answer could be held against the default plan's, and has not been.
std::optional<size_t> Check::unproven_winner() const {
    const auto winner = race_.winner();
    if (!winner || !input_.answer_is_defined || answers_.are_fickle() ||
        answers_.can_judge(*winner))
        return std::nullopt;
    const auto state = static_cast<MarginState>(remembered_.variant.choice.state);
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
    const double spare_ms = std::min(budget_left_ms(), credit_left_ms()) / (timed ? 1 : 2);
    if (spare_ms < kLeastProof * race_.default_ms() && !insists_on_proof())
        return std::nullopt;
    const double ms = runner == 0 ? race_.default_ms() : candidates()[runner].evidence.ms;
    const double most_ms = timed || runner != 0 ? kMostProof * ms + 1 : spare_ms;
    const double least_ms = kLeastProof * ms;
    return Heat{runner, std::max(least_ms, std::min(most_ms, spare_ms)), least_ms, false, true};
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
    const auto running = incumbent();
    if (running && std::count(rivals.begin(), rivals.end(), *running) == 0)
        rivals.insert(rivals.begin(), *running);
    std::vector<Heat> open = race_.heats(rivals);
    const auto barred = [&](const Heat &heat) {
        return heat.candidate != 0 &&
               has_overrun(memory_.class_, candidates()[heat.candidate].plan.shape());
    };
    open.erase(std::remove_if(open.begin(), open.end(), barred), open.end());
    return open;
}

double Check::budget_left_ms() const {
    return std::min(input_.settings.trial_budget_ms, input_.occasion.allowance_ms) -
           result_.trial_ms;
}

double Check::credit_left_ms() const {
    if (input_.occasion.offline)
        return std::numeric_limits<double>::infinity();
    if (memory_.variant.calls < memory_.variant.rest_until_call)
        return 0;
    const double affordable = affordable_ms(memory_, race_.default_ms());
    const double purse_ms = input_.occasion.purse_ms - field_.search_ms();
    return (input_.occasion.is_frugal ? std::min(affordable, purse_ms) : affordable) - worked_ms_;
}

std::optional<MarginStep> Check::next_trial() {
    apply_bar();
    bar_overruns();
    // By now it has run twice, which shows whether it even agrees with itself.
    for (auto winner = race_.winner(); winner && disqualify(*winner);)
        winner = race_.winner();
    const std::vector<Heat> open = heats();
    const double whole_ms = input_.settings.trial_budget_ms;
    const double left_ms = budget_left_ms();
    const double credit_ms = credit_left_ms();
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
        const bool exempt = begun && (heat.confirms || heat.candidate == 0);
        if (needs > left_ms) {
            obstacle_ =
                input_.occasion.allowance_ms < whole_ms ? MARGIN_SHARE_SPENT : MARGIN_BUDGET_SPENT;
        } else if (!exempt && std::min(heat.allowance_ms, left_ms) > credit_ms) {
            obstacle_ = MARGIN_NOT_WORTH_IT;
        } else {
            heat_ = heat;
            return MarginStep{MARGIN_RUN_TRIAL,
                              {},
                              static_cast<int>(heat.candidate),
                              std::min(heat.allowance_ms, left_ms),
                              0};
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
    const auto winner = race_.winner();
    if (!winner || barrier() != MARGIN_NO_OBSTACLE || needed_ms_ > 0)
        return false;
    const double pace = race_.pace_ms();
    if (pace < std::max(kWorthSearchingOnMs, field_.planning_ms() / 2))
        return false;
    if (std::min(budget_left_ms(), credit_left_ms()) < kTrialsToSearchOn * pace) {
        needed_ms_ = kTrialsToSearchOn * pace; // for a later execution
        return false;
    }
    return field_.branch_from(*winner);
}

MarginStep Check::next_scouting_step() {
    const auto step = halt_ == MARGIN_NO_OBSTACLE ? scouting_->next() : std::nullopt;
    if (step && step->action == MARGIN_RUN_TRIAL) {
        heat_.candidate = static_cast<size_t>(step->candidate);
        heat_.allowance_ms = step->allowance_ms;
    }
    result_.known = scouting_->known();
    result_.searched = scouting_->has_searched();
    result_.search_ms = field_.search_ms();
    result_.planning_ms = field_.planning_ms();
    if (!step || step->action == MARGIN_RESUME)
        result_.search = scouting_->shared_search();
    if (step)
        return *step;

    const auto winner = scouting_->winner();
    const bool rescues = input_.purpose == MARGIN_RESCUE;
    needed_ms_ = scouting_->needed_ms();
    obstacle_ = barrier() != MARGIN_NO_OBSTACLE ? barrier()
                : needed_ms_ > 0                ? MARGIN_LEARNING
                                                : MARGIN_NONE_FASTER;
    result_.rescued = scouting_->takes_over();
    result_.replaces_sample = result_.rescued && input_.paused.origin == MARGIN_PLANNER &&
                              remembered_.has_variant && remembered_.variant.rescues == 0;
    result_.outran = scouting_->has_outrun();
    result_.is_to_commit = rescues && (scouting_->earns_verdict() || scouting_->leaves_evidence());
    if (!candidates().empty() && (!rescues || result_.is_to_commit))
        finish();
    if (result_.rescued)
        result_.chosen = static_cast<int>(winner.value_or(0));
    return {MARGIN_DONE, {}, -1, 0, 0};
}

int Check::planned(const MarginPlan *plan, double ms) {
    const int candidate = field_.add(plan, ms);
    result_.learning_ms += ms + kStepOverheadMs;
    if (scouting_)
        scouting_->planned(candidate, ms);
    return candidate;
}

void Check::paused(double ran_ms, MarginProgress progress) {
    result_.learning_ms = 0;
    if (progress == MARGIN_ENDED)
        halt_ = MARGIN_LEARNING;
    if (scouting_)
        scouting_->paused(ran_ms, progress != MARGIN_REPLACEABLE);
}

MarginStep Check::next() {
    if (scouting_)
        return next_scouting_step();
    if (uncompiled_)
        return next_step_without_jit();
    do {
        if (const auto step = result_.met_lock ? std::nullopt : field_.next())
            return *step;
        if (candidates().empty())
            return {MARGIN_DONE, {}, -1, 0, 0};
        if (const auto step = surveys() ? next_survey() : next_trial()) {
            heat_.candidate = static_cast<size_t>(step->candidate);
            heat_.allowance_ms = step->allowance_ms;
            return {MARGIN_RUN_TRIAL, {}, step->candidate, step->allowance_ms, budget_left_ms()};
        }
    } while (disqualify_all() || (!surveys() && search_on()));
    finish();
    return {MARGIN_DONE, {}, -1, 0, 0};
}

void Check::planning_blocked(double ms) {
    field_.add(nullptr, ms);
    halt_ = MARGIN_MET_LOCK;
    result_.met_lock = true;
    result_.search_met_lock = result_.trials == 0; // else it was searching on from a winner
}

void Check::tried(const MarginTrial &trial) {
    result_.trial_ms += trial.elapsed_ms;
    if (trial.ending == MARGIN_BLOCKED) {
        halt_ = MARGIN_MET_LOCK;
        result_.met_lock = true;
        return;
    }
    Candidate &candidate = field_.candidates()[heat_.candidate];
    result_.trials++;
    const double work_ms = worked_ms(trial);
    const bool answers = scouting_ && scouting_->may_take_over() && trial.ending == MARGIN_FINISHED;
    worked_ms_ += work_ms;
    result_.learning_ms += answers ? 0 : work_ms + kStepOverheadMs;
    answers_.note(heat_.candidate, trial.ending == MARGIN_FINISHED ? trial.answer : 0);
    if (heat_.proves)
        had_proof_run_[heat_.candidate] = true;
    if (scouting_)
        scouting_->tried(heat_.candidate, trial);
    else if (surveys())
        record_survey_trial(candidate, trial);
    else
        race_.record(heat_, trial);
    if (!trial_overran(heat_.allowance_ms, trial.ms))
        return;
    record_overrun(memory_.class_, candidate.plan.shape());
    if (heat_.candidate != 0)
        candidate.evidence.failed = 1;
    if (!input_.occasion.offline)
        halt_ = MARGIN_OVERRAN;
}

// A scout plans only a few rivals each time, so the closest that has been seen so far stands.
void Check::keep_finding() {
    const MarginVariant &before = remembered_.variant;
    MarginVariant &variant = result_.variant;
    const bool is_closer =
        variant.finding.outcome > before.finding.outcome ||
        (variant.finding.outcome > MARGIN_ONLY && variant.finding.margin < before.finding.margin);
    if (before.finding.outcome <= MARGIN_ONLY || variant.epoch != before.epoch ||
        variant.renewals != before.renewals || variant.policy != before.policy ||
        (is_closer && variant.finding.outcome != MARGIN_MEASURED))
        return;
    variant.finding = before.finding;
    variant.alarm = before.alarm;
    for (MarginFinding *finding : {&variant.finding, &variant.alarm}) {
        if (finding->outcome == MARGIN_UNDECIDED)
            finding->obstacle = obstacle_;
    }
    result_.keeps_texts = true;
}

void Check::finish() {
    result_.candidates = static_cast<int>(candidates().size());
    result_.search_ms = field_.search_ms();
    result_.planning_ms = field_.planning_ms();
    result_.cut_short = field_.cut_short() || result_.search_met_lock;
    const bool awaits_proof =
        !scouting_ && unproven_winner() && (insists_on_proof() || (!surveys() && proof()));
    if (awaits_proof && needed_ms_ == 0) { // its proof run did not get to the end
        needed_ms_ = kLeastProof * race_.default_ms();
        obstacle_ = obstacle_ != MARGIN_NO_OBSTACLE ? obstacle_ : MARGIN_BUDGET_SPENT;
    }
    if (obstacle_ == MARGIN_BUDGET_SPENT && input_.occasion.reviews)
        obstacle_ = MARGIN_REVIEW_BUDGET_SPENT;
    if (result_.met_lock)
        needed_ms_ = std::max(needed_ms_, kTrialOverheadMs);

    MarginVariant &variant = result_.variant = memory_.variant;
    const auto evidence = field_.evidence(MARGIN_MAX_CANDIDATES);
    std::copy(evidence.begin(), evidence.end(), std::begin(variant.evidence));
    result_.first_race = result_.trials > 0 && variant.raced == 0;
    if (result_.first_race) {
        variant.raced = 1;
        variant.on_credit = has_credit(memory_.class_) ? 1 : 0;
    }
    const bool resumed = variant.raced != 0 && !result_.first_race;
    variant.spent_ms += static_cast<float>(worked_ms_ + (resumed ? result_.search_ms : 0));
    variant.lifetime_spent_ms += result_.trial_ms + result_.search_ms;
    variant.search_ms = static_cast<float>(result_.search_ms);
    variant.needed_ms = is_lasting(obstacle_) ? 0 : static_cast<float>(needed_ms_);
    variant.sight = input_.sight;
    variant.outline = candidates()[0].plan.outline();
    variant.ms_since_check = 0;
    variant.best_ms = 0;
    variant.queued_at = 0;
    variant.wants_sizes = input_.settings.eager_penalty > 0 && field_.has_lazy_plan() &&
                                  variant.sizes[0].relation == 0 && variant.sizes_changed == 0
                              ? 1
                              : 0;
    variant.stale = variant.sizes_changed = 0;

    // A survey is no race: the plan that the statement would get does not depend on it.
    std::vector<MarginEvidence> surveyed;
    if (input_.purpose == MARGIN_MEASURE) {
        obstacle_ = MARGIN_EXPLAINING;
        for (Candidate &candidate : field_.candidates())
            surveyed.push_back(std::exchange(candidate.evidence, {}));
    }
    const MarginVariant &before = remembered_.variant;
    const bool trusted = misestimate(memory_.role, before.runs, before.sight.cost,
                                     before.finding.io_bytes) <= kTrustedError;
    conclude({input_, field_, race_, bounds(), obstacle_, incumbent(), before.runs, trusted,
              awaits_proof, scouting_ ? &*scouting_ : nullptr,
              in_vain_.shape != 0 ? field_.find(without_jit(in_vain_.shape)) : std::nullopt,
              in_vain_},
             result_);
    if (scouting_) {
        variant.next_reach = static_cast<float>(scouting_->next_reach());
        variant.next_io_reach = 0;
        keep_finding();
    }
    for (size_t i = 0; i < surveyed.size(); i++)
        field_.candidates()[i].evidence = surveyed[i];
}

MarginCandidate Check::describe(size_t index) {
    const Candidate &candidate = candidates().at(index);
    const MarginEvidence &evidence = candidate.evidence;
    const bool ran = evidence.runs > 0 && evidence.failed == 0;
    const bool is_custom =
        input_.default_is_generic && index > 0 && !margin_only_drops_jit(&candidate.recipe);
    const char *words = nullptr;
    if (index > 0)
        words =
            words_
                .emplace_back(difference(candidate.plan, candidates()[0].plan, aliases_, is_custom))
                .c_str();
    return {words,
            words_.emplace_back(hint(candidate.plan, aliases_, is_custom)).c_str(),
            candidate.recipe,
            candidate.plan.outline(),
            candidate.cost,
            margin_of(candidates(), index),
            candidate.penalty_unit,
            candidate.io_bytes,
            ran ? evidence.ms : -1,
            ran ? candidate.buffers : -1,
            ran && evidence.finished == 0};
}

} // namespace margin
