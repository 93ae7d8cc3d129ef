// Records an execution, and says what should follow from it.
#include "border/feedback.h"

#include "core/memory/runs.h"
#include "core/memory/savings.h"
#include "core/policy/attention.h"
#include "core/policy/budget.h"
#include "core/policy/compiling.h"
#include "core/policy/feedback.h"
#include "core/policy/patience.h"
#include "core/policy/schedule.h"

#include "border/attention.h"
#include "border/pins.h"
#include "border/route.h"

namespace margin {
namespace {

MarginReplan here_if(bool holds) {
    return holds ? MARGIN_REPLAN_HERE : MARGIN_KEEP_PLANS;
}

// What the next planning would do differently, if anything. Returns whether a check is due.
bool look_ahead(const MarginSettings &settings, const MarginCall &call, const MarginMemory &memory,
                const MarginExecution &execution, MarginLesson &lesson) {
    MarginPlanned stock{};
    stock.sight.cost = execution.origin == MARGIN_PLANNER ? execution.cost : 0;
    const Budget budget = budget_of(settings, call, memory, stock);
    const bool due = budget.has_time && budget.has_earned && !budget.awaits_worker &&
                     check_is_due(budget.settings, memory, budget.occasion, nullptr);
    const bool may_drop_jit = budget.occasion.may_steer && !call.keeps_jit &&
                              was_mostly_compiling(execution.compile_ms, execution.ms);
    const bool steers =
        budget.occasion.may_steer && margin_choice_is_in_use(&settings, &memory.variant);
    const bool is_asleep = execution.is_quiet && margin_class_sleeps(&memory.class_) &&
                           margin_variant_sleeps(&memory.variant);
    const bool outdated = execution.wants_sizes || may_drop_jit ||
                          (execution.origin != MARGIN_LENT_CHOICE && !is_asleep &&
                           steers != (execution.origin == MARGIN_OWN_CHOICE));
    // A rescue has done what there is to do, unless its constants come back.
    lesson.queue = due && budget.by_worker && execution.can_queue && !execution.was_rescued &&
                   budget.occasion.obstacle == MARGIN_NO_OBSTACLE &&
                   memory.variant.offline_obstacle == MARGIN_NO_OBSTACLE;
    lesson.replan = here_if(execution.is_cached && (due || outdated));
    lesson.replan_once_queued = here_if(execution.is_cached && outdated);
    return due;
}

bool times_default(const MarginSettings &settings, const MarginCall &call, MarginClass &class_) {
    return settings.runner != MARGIN_SESSION && settings.learning_share != 0 &&
           settings.trial_budget_ms > 0 && call.lasting == MARGIN_NO_OBSTACLE &&
           class_.stays_in_session == 0 && takes_turn_to_time_default(class_);
}

// Such calls are never checked, so nothing else would keep their constants.
bool keeps_sample(MarginClass &class_, const MarginExecution &execution) {
    const double others_ms = class_.quick_sample_ms > 0 ? class_.quick_sample_ms : class_.usual_ms;
    if (execution.origin != MARGIN_PLANNER || execution.ending != MARGIN_FINISHED ||
        class_.checks == 0 || kFarApart * execution.ms + 1 > others_ms)
        return false;
    class_.quick_sample_ms = static_cast<float>(execution.ms) + 1;
    return true;
}

MarginMemory memory_of(const MarginRole &role, const MarginClass &class_,
                       const MarginVariant *variant, uint64_t variant_key) {
    MarginMemory memory{variant_key, true, variant != nullptr, role, class_, {}, 0};
    if (variant != nullptr)
        memory.variant = *variant;
    else
        margin_variant_init(&memory.variant, &class_, variant_key);
    memory.session = memory.variant.runs.timed_out_session; // the next call's may be the same
    return memory;
}

} // namespace

extern "C" MarginLesson margin_teach(const MarginSettings *settings, const MarginCall *call,
                                     const MarginRole *role, MarginClass *class_,
                                     MarginVariant *variant, const MarginExecution *execution) {
    const bool steered = execution->origin != MARGIN_PLANNER;
    MarginLesson lesson{};
    if (class_ == nullptr) {
        lesson.replan = here_if(steered); // its verdict has been forgotten
        return lesson;
    }
    const uint32_t epoch = variant != nullptr ? variant->epoch : 0;
    const bool ran_long = margin_ran_long(settings, execution->ms);
    lesson = record_execution(*settings, *role, *class_, variant, *execution);

    // Its verdict is then not given up for a plan that has shown that it cannot finish.
    if (variant != nullptr && !steered && execution->was_rescued &&
        outlasts_timeout(*call, *class_, execution->outlook)) {
        variant->runs.timed_out_ms = static_cast<float>(call->timeout_ms);
        variant->runs.timed_out_session = execution->session;
    }

    // Only a careful planning shows whether a variant's plan is still the one that was checked.
    const bool unseen = variant != nullptr && execution->is_quiet && !margin_class_sleeps(class_);
    const bool has_no_next_planning =
        execution->is_cached ||
        (execution->can_queue && settings->mode == MARGIN_ADVISE && ran_long) ||
        (execution->can_queue && settings->mode == MARGIN_RESOLVE &&
         (settings->runner == MARGIN_BACKGROUND || (settings->runner == MARGIN_AUTO && ran_long)));
    if (variant != nullptr && variant->epoch != epoch)
        lesson.replan = MARGIN_REPLAN_EVERYWHERE;
    else if (execution->is_pinned)
        lesson.replan = MARGIN_KEEP_PLANS;
    else if (execution->awaits_values)
        lesson.replan = here_if(ran_long && !execution->is_kept);
    else if (unseen && execution->is_cached)
        lesson.replan = MARGIN_REPLAN_HERE;
    else if (has_no_next_planning && (ran_long || steered || variant != nullptr) &&
             look_ahead(*settings, *call,
                        memory_of(*role, *class_, variant, execution->variant_key), *execution,
                        lesson))
        class_->calm_calls = 0;
    const bool is_free = execution->can_queue && !lesson.queue;
    lesson.times_default =
        lesson.times_default && is_free && times_default(*settings, *call, *class_);
    lesson.keeps_sample = is_free && variant == nullptr && keeps_sample(*class_, *execution);
    return lesson;
}

} // namespace margin
