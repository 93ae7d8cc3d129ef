#include "core/policy/feedback.h"

#include "core/memory/bands.h"
#include "core/memory/bounds.h"
#include "core/memory/known_plans.h"
#include "core/memory/runs.h"
#include "core/memory/savings.h"
#include "core/memory/verdict.h"
#include "core/policy/account.h"
#include "core/policy/attention.h"
#include "core/policy/compiling.h"
#include "core/policy/patience.h"
#include "core/policy/schedule.h"
#include "core/race/overrun.h"

#include "border/check.h"
#include "border/records.h"

#include <algorithm>
#include <cmath>

namespace margin {
namespace {

// Without track_io_timing, what a read from outside shared buffers is taken to have waited at
// least.
constexpr double kReadMs = 0.1;
// Later calls of the same constants would drown out the role's other statements.
constexpr int64_t kCallsThatTeachRole = 2;

// A plan that has become much slower than it was says that the data has changed.
void watch_for_drift(MarginVariant &variant, MarginRuns &runs) {
    variant.best_ms = variant.best_ms == 0 ? runs.last_ms : std::min(variant.best_ms, runs.last_ms);
    if (runs.least_ms > kOverrun * variant.best_ms &&
        is_far_slower(runs.last_ms, variant.best_ms)) {
        variant.stale = 1;
        runs.least_ms = runs.last_ms;
    }
}

// The verdict was made while the plan that it replaces was still running.
void complete_default_time(MarginClass &class_, MarginVariant &variant, double ms) {
    MarginChoice &choice = variant.choice;
    if (!margin_is_verdict(choice.state))
        return;
    choice.replaced_ms = std::max(choice.replaced_ms, static_cast<float>(ms));
    variant.finding.default_ms = choice.replaced_ms;
    add_default_time(claim_band(class_, variant.sight.band), ms);
}

MarginLesson learn_own(MarginClass &class_, MarginVariant &variant,
                       const MarginExecution &execution, bool raced_whole) {
    MarginLesson lesson{};
    const double stake = margin_variant_stake_ms(&variant);
    variant.calls++;
    variant.rescues += execution.was_rescued ? 1 : 0;
    variant.last_seen = execution.now;
    variant.ms_since_check += execution.ms;
    if (execution.origin != MARGIN_PLANNER) {
        if (execution.shape == variant.choice.outline.shape) {
            const double saved_ms = judge(variant, execution, raced_whole);
            (saved_ms > 0 ? lesson.saved_ms : lesson.lost_ms) = std::abs(saved_ms);
            variant.ms_since_check += lesson.saved_ms;
            watch_for_drift(variant, variant.choice.runs);
        }
    } else if (execution.shape == variant.sight.shape || execution.shape == 0 ||
               variant.sight.shape == 0) {
        add_run(variant.runs, execution);
        if (execution.ending == MARGIN_FAILED && execution.rescuer != 0 &&
            execution.rescuer == variant.choice.outline.shape)
            judge(variant, execution, raced_whole);
        if (execution.was_outrun)
            complete_default_time(class_, variant, execution.ms);
        if (variant.runs.calls == 1 && execution.ending == MARGIN_FINISHED && execution.band != 0 &&
            !execution.was_outrun)
            add_default_time(claim_band(class_, execution.band), execution.ms);
        lesson.teaches_role = variant.runs.calls <= kCallsThatTeachRole;
        if (!margin_is_verdict(variant.choice.state))
            watch_for_drift(variant, variant.runs);
    }
    class_.stake_ms += margin_variant_stake_ms(&variant) - stake;
    return lesson;
}

// A pin stays whatever it does, so all there is to do is to show it. Other constants than its own
// are held against what the class took before. Where that is not known either, only a run that is
// far slower than expected counts.
MarginLesson learn_pinned(const MarginRole &role, MarginClass &class_, MarginVariant &variant,
                          const MarginExecution &execution) {
    MarginChoice &choice = variant.choice;
    MarginLesson lesson{};
    variant.calls++;
    variant.last_seen = execution.now;
    if (execution.origin != MARGIN_PLANNER) // a cached plan, where the pin has lapsed elsewhere
        choice.lapse = MARGIN_NO_LAPSE;
    if (choice.lapse != MARGIN_NO_LAPSE)
        return lesson;
    add_run(choice.runs, execution);
    if (execution.origin == MARGIN_PLANNER)
        return lesson;
    const double expected_ms = choice.replaced_ms > 0 ? choice.replaced_ms
                               : choice.winner_ms > 0 ? choice.winner_ms
                                                      : predicted_ms(role, variant.sight.cost);
    const bool is_measured = execution.origin == MARGIN_OWN_CHOICE && choice.replaced_ms > 0;
    double estimated_ms = 0;
    if (execution.ending == MARGIN_GAVE_WAY)
        lesson.lost_ms = execution.ms;
    else if (execution.origin == MARGIN_LENT_CHOICE && class_.usual_ms > 0)
        (execution.ms > class_.usual_ms ? lesson.lost_ms : estimated_ms) =
            std::abs(execution.ms - class_.usual_ms);
    else if (execution.ms > (is_measured ? 1 : 2) * expected_ms)
        lesson.lost_ms = execution.ms - expected_ms;
    else if (is_measured && execution.ending == MARGIN_FINISHED)
        lesson.saved_ms = expected_ms - execution.ms;
    class_.estimated_ms += estimated_ms;
    choice.saved_ms += lesson.saved_ms + estimated_ms;
    choice.lost_ms += lesson.lost_ms;
    class_.stake_ms += lesson.saved_ms;
    return lesson;
}

MarginLesson learn_lent(MarginClass &class_, const MarginExecution &execution) {
    if (execution.band == 0 || find_band(class_, execution.band) == nullptr)
        return {};
    MarginBand &band = claim_band(class_, execution.band);
    note_loan(band, execution);
    // What the default plan would have taken with these constants has not been measured.
    class_.stake_ms += std::max(0.0, band.usual_default_ms - execution.ms);
    MarginLesson lesson{};
    lesson.lost_ms = execution.by_default ? execution.ms : 0;
    return lesson;
}

MarginLesson learn_unknown(const MarginSettings &settings, MarginClass &class_,
                           const MarginExecution &execution) {
    if (execution.band != 0) {
        MarginBand &band = claim_band(class_, execution.band);
        note_default_run(band, execution);
        class_.stake_ms += band.stake_share * execution.ms;
    }
    const bool ran_long = margin_ran_long(&settings, execution.ms);
    if (!ran_long && find_recent(class_, execution.variant_key) == nullptr)
        return {};
    MarginRuns &runs = claim_recent(class_, execution.variant_key).runs;
    add_run(runs, execution);
    class_.ran_long |= ran_long ? 1U : 0U;
    MarginLesson lesson{};
    lesson.teaches_role =
        class_.calls <= MARGIN_RECENT_CONSTANTS / 4 && runs.calls <= kCallsThatTeachRole;
    return lesson;
}

// As when a write reads the rows that it adds, which no trial does.
bool belied_its_trial(const MarginClass &class_, const MarginExecution &execution) {
    const double default_ms = usual_ms(class_.known, execution.shape);
    return execution.trial_ms > 0 && execution.origin == MARGIN_PLANNER && default_ms > 0 &&
           execution.answer_ms > kClearLead * default_ms &&
           is_far_slower(execution.answer_ms, execution.trial_ms);
}

void note_ending(const MarginSettings &settings, MarginClass &class_,
                 const MarginExecution &execution) {
    const auto ms = static_cast<float>(execution.ms);
    class_.rescues += execution.was_rescued ? 1 : 0;
    class_.is_irrevocable |= execution.was_irrevocable ? 1 : 0;
    // A band that is new may be gone again before its next call, with its back-off.
    const bool has_band = execution.band != 0 && find_band(class_, execution.band) != nullptr;
    if (execution.origin == MARGIN_PLANNER) {
        const bool awaits_worker = is_queued(class_.queued_at, execution.now);
        double default_ms = 0;
        if (has_band || (execution.band != 0 && execution.turns_ms > 0)) {
            MarginBand &band = claim_band(class_, execution.band);
            default_ms = band.usual_default_ms;
            settle(band.back_off, settings, execution, default_ms, awaits_worker);
        }
        settle(class_.back_off, settings, execution, default_ms, awaits_worker);
    }
    if (execution.outran_rivals && execution.origin == MARGIN_PLANNER)
        note_needless_trials(class_.known, !has_band);
    // It failed or crawled in what its trial had left out.
    if (execution.rescuer != 0 &&
        (execution.ending == MARGIN_FAILED || belied_its_trial(class_, execution)))
        margin_record_overrun(&class_, execution.rescuer);
    if (execution.ending == MARGIN_FINISHED && execution.origin == MARGIN_PLANNER &&
        !execution.stopped_early)
        note_finished(class_.known, execution.shape, ms);
}

// Whether another plan has served the call, and the default plan's time for it is not known.
bool is_untimed(const MarginClass &class_, const MarginVariant *variant,
                const MarginExecution &execution) {
    if (execution.origin == MARGIN_PLANNER)
        return execution.was_rescued;
    if (execution.is_pinned || execution.ending != MARGIN_FINISHED)
        return false;
    return execution.origin == MARGIN_LENT_CHOICE ||
           (variant != nullptr && variant->choice.grounds == MARGIN_RESCUED &&
            variant->runs.rescued > 0 &&
            (class_.untimed.default_ms == 0 ||
             variant->choice.replaced_ms < class_.untimed.default_ms));
}

void count_savings(MarginClass &class_, const MarginVariant *variant,
                   const MarginExecution &execution, MarginLesson &lesson) {
    const double ms = execution.ms + execution.answer_ms;
    class_.saved_ms += lesson.saved_ms;
    class_.lost_ms += lesson.lost_ms;
    const double weight =
        std::min(1.0, (1.0 + execution.unrecorded) /
                          static_cast<double>(std::min<int64_t>(class_.calls, kUsualCalls)));
    if (!execution.is_pinned)
        class_.usual_ms += static_cast<float>(weight * (ms - class_.usual_ms));
    lesson.times_default = is_untimed(class_, variant, execution);
    if (lesson.times_default)
        note_untimed_call(class_, ms + lesson.saved_ms);
}

void count_unrecorded(MarginClass &class_, MarginVariant *variant,
                      const MarginExecution &execution) {
    const uint32_t calls = execution.unrecorded;
    const double ms = calls * execution.ms;
    class_.calls += calls;
    class_.total_ms += ms;
    class_.canceled_calls -= std::min(class_.canceled_calls, calls);
    if (variant == nullptr || calls == 0)
        return;
    const double stake = margin_variant_stake_ms(variant);
    variant->calls += calls;
    variant->ms_since_check += ms;
    variant->runs.calls += calls;
    variant->runs.total_ms += ms;
    class_.stake_ms += margin_variant_stake_ms(variant) - stake;
}

} // namespace

MarginLesson record_execution(const MarginSettings &settings, const MarginRole &role,
                              MarginClass &class_, MarginVariant *variant,
                              const MarginExecution &execution) {
    margin_record_refused_call(&class_, nullptr, execution.now);
    const MarginRunning running{
        execution.origin, execution.shape, execution.band, execution.cost, 0, {}};
    const bool overran = execution.ms > overrun_ms(role, class_, variant, running);
    class_.total_ms += execution.ms + execution.answer_ms;
    note_ending(settings, class_, execution);
    margin_note_compiling(&class_, &execution);
    class_.canceled_calls -= class_.canceled_calls > 0 ? 1 : 0;
    class_.reading = static_cast<uint8_t>(execution.reading);
    watch_for_calm(settings, class_, execution);
    count_unrecorded(class_, variant, execution);
    const bool raced_whole = class_.rows_wanted == 0;
    // A caller that asks for one row does so too when there is none, as from an empty queue.
    const bool ran_dry = execution.reading != MARGIN_READS_AT_ONCE &&
                         execution.rows < static_cast<double>(class_.rows_wanted);
    if (execution.ending == MARGIN_FINISHED && (execution.stopped_early || !ran_dry))
        class_.rows_wanted = execution.stopped_early ? static_cast<uint64_t>(execution.rows) : 0;
    const bool ran_long =
        execution.origin == MARGIN_PLANNER && margin_ran_long(&settings, execution.ms);
    if (ran_long) {
        MarginRuns run{};
        add_run(run, execution);
        class_.error = static_cast<float>(misestimate(role, run, execution.cost, 0));
    }

    MarginLesson lesson{};
    if (variant != nullptr && execution.is_pinned)
        lesson = learn_pinned(role, class_, *variant, execution);
    else if (execution.origin == MARGIN_LENT_CHOICE) // its constants may have got a variant since
        lesson = learn_lent(class_, execution);
    else if (variant != nullptr)
        lesson = learn_own(class_, *variant, execution, raced_whole);
    else if (execution.origin == MARGIN_PLANNER)
        lesson = learn_unknown(settings, class_, execution);
    count_savings(class_, variant, execution, lesson);
    class_.mode = static_cast<uint8_t>(settings.mode);
    if (overran)
        class_.hindrance = static_cast<uint8_t>(execution.hindrance);
    lesson.earned_ms = role_earnings_ms(settings, execution);
    lesson.overran = overran;
    lesson.probes_next = probe_ms(settings, class_, variant, running) > 0;
    lesson.teaches_role &= execution.ending == MARGIN_FINISHED && !execution.stopped_early;
    return lesson;
}

extern "C" double margin_work_ms(double elapsed_ms, double cpu_ms, int workers, double reads,
                                 double io_ms, double read_ms) {
    const double waited_ms = io_ms >= 0 ? io_ms : reads * std::max(kReadMs, read_ms);
    return std::clamp(cpu_ms * (1 + workers) + waited_ms, 0.0, elapsed_ms);
}

extern "C" void margin_record_refused_call(MarginClass *class_, MarginVariant *variant,
                                           int64_t now) {
    class_->calls++;
    class_->last_seen = now;
    if (variant != nullptr) {
        variant->calls++;
        variant->last_seen = now;
    }
}

extern "C" bool margin_take_log_turn(MarginClass *class_, double interval_ms, int64_t now) {
    if (class_->last_logged != 0 &&
        static_cast<double>(now - class_->last_logged) < interval_ms * 1000)
        return false;
    class_->last_logged = now;
    return true;
}

} // namespace margin
