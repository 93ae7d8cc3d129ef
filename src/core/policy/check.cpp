#include "core/policy/check.h"

#include "core/memory/bounds.h"
#include "core/memory/known_plans.h"
#include "core/plan/outline.h"
#include "core/plan/safety.h"
#include "core/policy/account.h"
#include "core/policy/compiling.h"
#include "core/policy/schedule.h"
#include "core/race/overrun.h"
#include "core/race/survey.h"

#include "border/check.h"
#include "border/pins.h"
#include "border/records.h"
#include "border/safety.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace margin {
namespace {

constexpr MarginStep kDone{MARGIN_DONE, {}, -1, 0, 0, 0, nullptr};

// Evidence holds only for the data and the plans that it was gathered on.
MarginMemory still_valid(const MarginCheckInput &input) {
    MarginMemory memory = *input.memory;
    MarginVariant &variant = memory.variant;
    const bool moved = default_moved(variant, input.sight);
    const bool renewed = moved || input.choice_failed || variant.stale != 0 ||
                         (memory.has_variant && renewal_is_due(variant));
    if (renewed || (input.purpose != MARGIN_DECIDE && !input.occasion.by_worker))
        std::fill(std::begin(variant.evidence), std::end(variant.evidence), MarginEvidence{});
    if (moved || (renewed && margin_choice_is_in_use(&input.settings, &variant))) {
        const MarginRuns old = std::exchange(variant.runs, {});
        variant.runs.total_ms = old.total_ms;
        variant.runs.timed_out_ms = moved ? 0 : old.timed_out_ms;
        variant.runs.timed_out_session = old.timed_out_session;
    }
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
      contest_(field_.candidates(), memory_.variant.runs.least_ms,
               margin_role_ms_per_cost(&memory_.role)),
      obstacle_(input.occasion.obstacle), remembered_(*input.memory) {
    input_.memory = &remembered_;
    input_.aliases = nullptr;
    result_.choice = result_.rival = result_.alarm_rival = -1;
    result_.read_epoch = remembered_.variant.epoch;
    result_.keeps_sample =
        remembered_.variant.rescues > 0 && !input.on_request &&
        (input.purpose != MARGIN_RESCUE || input.paused.origin != MARGIN_PLANNER);
    weigh_jit();
    if (input.purpose == MARGIN_RESCUE)
        rescue_.emplace(input_, memory_, field_, contest_);
    expect_known_plans();
}

void Check::expect_known_plans() {
    const bool is_steered = rescue_ && input_.paused.origin != MARGIN_PLANNER;
    const bool races =
        input_.purpose <= MARGIN_RESCUE && input_.occasion.obstacle == MARGIN_NO_OBSTACLE;
    std::vector<Field::Known> expected;
    for (const MarginKnownPlan &plan : memory_.class_.known.plans) {
        if (!races || plan.ms == 0 || plan.outline.shape == input_.paused.shape)
            continue;
        const bool was_running =
            rescue_ && is_former_default(memory_.class_.known, plan, input_.paused.shape);
        expected.push_back({plan.recipe, plan.outline, turn_ms(plan.ms),
                            (plan.score > 0 || was_running) && !is_steered, was_running});
    }
    std::stable_sort(expected.begin(), expected.end(), [](const auto &left, const auto &right) {
        return left.is_trusted != right.is_trusted ? left.is_trusted : left.turn_ms < right.turn_ms;
    });
    if (!rescue_)
        seek_incumbent(expected);
    field_.expect(std::move(expected));
}

void Check::seek_incumbent(std::vector<Field::Known> &expected) {
    const MarginVariant &variant = remembered_.variant;
    const MarginChoice &choice = variant.choice;
    const uint32_t state = choice.state;
    // A new index is meant to change plans; new statistics are not.
    const bool same_schema = variant.sight.schema == input_.sight.schema;
    const bool is_chosen = margin_is_verdict(state) || (state == MARGIN_HELD && same_schema);
    const bool has_moved =
        variant.sight.shape != 0 && variant.sight.shape != input_.sight.shape && same_schema;
    if (is_chosen || has_moved)
        incumbent_ = is_chosen ? choice.outline : variant.outline;
    if (state != MARGIN_NO_CHOICE && choice.outline.shape != 0)
        expected.insert(expected.begin(), {choice.recipe, choice.outline, 0, false, true});
    if (!is_chosen && has_moved)
        expected.insert(expected.begin(), {{}, variant.outline, 0, false, true});
}

void Check::weigh_jit() {
    if (input_.keeps_jit || input_.sight.jit_flags == 0 || input_.purpose == MARGIN_RESCUE)
        return;
    const MarginVariant &variant = remembered_.variant;
    MarginRecipe recipe = margin_choice_is_in_use(&input_.settings, &variant)
                              ? variant.choice.recipe
                              : MarginRecipe{};
    const MarginCompiled *in_vain = compiled_in_vain(input_.settings, remembered_, input_.sight);
    field_.weigh_jit(compile_ms(remembered_.class_, input_.sight.band),
                     in_vain != nullptr || margin_drops_jit(&recipe));
    recipe.families |= bit(MARGIN_NO_JIT);
    if (in_vain != nullptr && variant.calls >= variant.rest_until_call)
        in_vain_ = *in_vain;
    if (in_vain_.shape != 0 && !input_.on_request)
        uncompiled_ = recipe;
    else if (input_.on_request)
        field_.prefer(recipe);
}

MarginStep Check::next_step_without_jit() {
    if (field_.plannings() == 0)
        return field_.request({});
    if (!candidates().empty() && field_.plannings() == 1)
        return field_.request(*uncompiled_);
    needed_ms_ = field_.planning_ms(); // the other rivals are still to be tried
    if (!candidates().empty())
        finish();
    return kDone;
}

std::optional<size_t> Check::incumbent() const {
    const auto found = incumbent_ ? field_.find(incumbent_->shape) : std::nullopt;
    return found > size_t{0} ? found : std::nullopt;
}

MarginStep Check::next_rescue_step() {
    if (!candidates().empty())
        bar_overruns();
    const auto step =
        halt_ == MARGIN_NO_OBSTACLE ? rescue_->next(heat_, reads_left() > 0) : rescue_->last_step();
    result_.searched = rescue_->has_searched();
    result_.search_ms = field_.search_ms();
    result_.planning_ms = field_.planning_ms();
    if (step)
        return with_most_reads(*step);

    needed_ms_ = kShortestAllowanceMs; // a race may find a better plan still
    obstacle_ = halt_ != MARGIN_NO_OBSTACLE ? halt_ : MARGIN_LEARNING;
    result_.rescued = rescue_->takes_over();
    result_.is_routine = result_.rescued && result_.trials == 1 && !result_.searched;
    result_.replaces_sample = result_.rescued && input_.paused.origin == MARGIN_PLANNER &&
                              remembered_.has_variant && remembered_.variant.rescues == 0;
    result_.outran = rescue_->has_outrun();
    result_.is_to_commit = rescue_->is_to_commit();
    if (result_.is_to_commit)
        finish();
    if (result_.rescued)
        result_.chosen = static_cast<int>(contest_.finisher().value_or(0));
    return kDone;
}

int Check::planned(const MarginPlan *plan, double ms) {
    result_.learning_ms += ms + kFixedMs;
    if (rescue_)
        rescue_->spend(MARGIN_PLAN_RIVAL, ms + kFixedMs, ms + kFixedMs);
    const int added = field_.add(plan, ms);
    if (added > 0 && rescue_)
        trust_if_far_cheaper(field_.candidates().back());
    return added;
}

// The planner would have taken it, had it been able to make it.
void Check::trust_if_far_cheaper(Candidate &rival) const {
    if (!rewrites(rival.recipe) || rival.turn_ms > 0 || input_.paused.origin != MARGIN_PLANNER ||
        kGrowth * kGrowth * rival.cost > candidates()[0].cost)
        return;
    rival.is_trusted = true;
    rival.turn_ms = turn_ms(predicted_ms(memory_.role, rival.cost));
}

void Check::weighed(size_t index, uint32_t risks) {
    Candidate &candidate = field_.candidates().at(index);
    candidate.needs_pin = margin_safeguard(risks) == MARGIN_NEEDS_PIN;
    candidate.rescans_target = (risks & MARGIN_RESCANS_TARGET) != 0;
    if (candidate.rescans_target && index > 0 && !surveys()) // no trial could speak for it
        candidate.evidence.failed = kFailed;
}

void Check::paused(const MarginPause &pause) {
    result_.learning_ms = 0;
    result_.rescuer = {};
    default_reads_ = pause.reads;
    std::fill(std::begin(result_.missed), std::end(result_.missed), 0);
    if (pause.progress == MARGIN_ENDED)
        halt_ = MARGIN_LEARNING;
    if (pause.class_ != nullptr) {
        memory_.class_ = *pause.class_;
        expect_known_plans();
    }
    if (rescue_)
        rescue_->paused(pause);
}

MarginStep Check::next() {
    if (rescue_)
        return next_rescue_step();
    if (uncompiled_)
        return next_step_without_jit();
    do {
        // Without the plan that it seeks, a check would take that one to be gone.
        const bool searches =
            !result_.met_lock && (halt_ != MARGIN_BUDGET_SPENT || field_.is_seeking());
        if (const auto step = searches ? field_.next() : std::nullopt)
            return *step;
        if (candidates().empty())
            return kDone;
        if (const auto step = surveys() ? next_survey() : next_trial()) {
            heat_.candidate = static_cast<size_t>(step->candidate);
            heat_.allowance_ms = step->allowance_ms;
            return with_most_reads(trial_of(heat_.candidate, heat_.allowance_ms, budget_left_ms()));
        }
    } while (disqualify_all() || (!surveys() && search_on()));
    finish();
    return kDone;
}

void Check::planning_blocked(double ms) {
    field_.add(nullptr, ms);
    halt_ = MARGIN_MET_LOCK;
    result_.met_lock = true;
    result_.search_met_lock = result_.trials == 0; // else it was searching on from a winner
}

void Check::note_turn(const Candidate &candidate, bool finishes, double ms) {
    auto *const place = std::find(std::begin(result_.missed), std::end(result_.missed), 0U);
    if (finishes && heat_.candidate != 0)
        result_.rescuer = {candidate.recipe,
                           outline_of(candidate.plan),
                           static_cast<float>(std::max(ms, kFixedMs)),
                           0,
                           0,
                           0,
                           0};
    else if (!finishes && candidate.turn_ms > 0 && candidate.evidence.runs == 1 &&
             place != std::end(result_.missed))
        *place = candidate.plan.shape();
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
    // Longer waits for a CPU are left out of what is spent, as they are of what has been run.
    const double work_ms = std::min(trial.elapsed_ms, trial.ms + kShortestAllowanceMs / 2);
    const bool finishes = trial.ending == MARGIN_FINISHED && !candidate.needs_pin;
    const bool answers = rescue_ && rescue_->may_take_over() && finishes;
    worked_ms_ += work_ms;
    if (heat_.candidate == 0)
        default_reads_ += trial.reads;
    else
        rivals_reads_ +=
            std::max(0.0, trial.reads * (trial.ending == MARGIN_FINISHED ? 1 : readers()) -
                              ring_pages(candidate.plan, input_.settings.shared_pages));
    result_.learning_ms += answers ? 0 : work_ms + kFixedMs;
    answers_.note(heat_.candidate, trial.ending == MARGIN_FINISHED ? trial.answer : 0);
    if (heat_.proves)
        had_proof_run_[heat_.candidate] = true;
    if (surveys())
        record_survey_trial(candidate, trial);
    else
        contest_.record(heat_, trial);
    if (rescue_) {
        rescue_->spend(MARGIN_RUN_TRIAL, work_ms + kFixedMs, trial.elapsed_ms);
        if (finishes || !was_cold(trial)) // the pages that it has read are progress, and no miss
            note_turn(candidate, finishes, trial.ms);
    }
    if (outcome.ending == MARGIN_GAVE_WAY)
        candidate.evidence.failed = kCutTie;
    if (!margin_trial_overran(heat_.allowance_ms, trial.ms))
        return;
    margin_record_overrun(&memory_.class_, candidate.plan.shape());
    if (heat_.candidate != 0)
        candidate.evidence.failed = kFailed;
    if (!input_.occasion.offline)
        halt_ = MARGIN_OVERRAN;
}

} // namespace margin
