#include "core/policy/check.h"

#include "core/memory/bounds.h"
#include "core/plan/safety.h"
#include "core/policy/compiling.h"
#include "core/policy/economy.h"
#include "core/policy/schedule.h"
#include "core/race/overrun.h"
#include "core/race/survey.h"

#include <algorithm>
#include <iterator>

namespace margin {
namespace {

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

void Check::weighed(size_t candidate, uint32_t risks) {
    field_.candidates().at(candidate).needs_pin = safeguard_for(risks) == MARGIN_NEEDS_PIN;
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

void Check::tried(const MarginTrial &outcome) {
    MarginTrial trial = outcome;
    trial.ending = trial.ending == MARGIN_GAVE_WAY ? MARGIN_FAILED : trial.ending;
    result_.trial_ms += trial.elapsed_ms;
    if (trial.ending == MARGIN_BLOCKED) {
        halt_ = MARGIN_MET_LOCK;
        result_.met_lock = true;
        return;
    }
    Candidate &candidate = field_.candidates()[heat_.candidate];
    result_.trials++;
    const double work_ms = worked_ms(trial);
    const bool answers = scouting_ && scouting_->may_take_over() &&
                         trial.ending == MARGIN_FINISHED && !candidate.needs_pin;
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
    if (outcome.ending == MARGIN_GAVE_WAY)
        candidate.evidence.failed = kCutTie;
    if (!trial_overran(heat_.allowance_ms, trial.ms))
        return;
    record_overrun(memory_.class_, candidate.plan.shape());
    if (heat_.candidate != 0)
        candidate.evidence.failed = 1;
    if (!input_.occasion.offline)
        halt_ = MARGIN_OVERRAN;
}

} // namespace margin
