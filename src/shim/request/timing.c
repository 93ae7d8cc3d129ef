#include "shim/request/timing.h"

#include "access/xact.h"

#include "border/pins.h"
#include "border/savings.h"
#include "shim/base/settings.h"
#include "shim/driver/pin.h"
#include "shim/driver/replay.h"
#include "shim/request/review.h"
#include "shim/statement/sample.h"
#include "shim/store/controls.h"
#include "shim/trial/guard.h"

/* Of review_budget, for one run. */
#define TIMING_SHARE 0.25
#define HARM_SHARE 0.05
/* In a new process, a first run this short may be mostly page faults and cold caches. */
#define REPEATED_MS 1000

static bool can_be_run(const Inspection *inspection) {
    return inspection->skip == MARGIN_SKIP_NONE && inspection->hazard == MARGIN_NO_OBSTACLE &&
           !IsolationIsSerializable();
}

static MarginTrial run_warm(const Inspection *inspection, const PlannedStmt *stmt, double limit_ms,
                            bool charged) {
    const MarginClass *class_ = &inspection->memory.class_;
    const TrialOptions options = {limit_ms, .rows_wanted = class_->rows_wanted,
                                  .serial = class_->reading != MARGIN_READS_AT_ONCE};
    const MarginTrial first = trial_run(&inspection->statement, stmt, &options);

    counters_add_trial(first.elapsed_ms, charged);
    if (first.ms >= REPEATED_MS || (charged && first.ending != MARGIN_FINISHED))
        return first;

    const MarginTrial second = trial_run(&inspection->statement, stmt, &options);

    counters_add_trial(second.elapsed_ms, charged);
    return second;
}

typedef struct Timing {
    const MarginVariantKey *key;
    const Texts *sample;
} Timing;

static void time_default(Inspection *inspection, void *argument) {
    const Timing *timing = argument;
    const MarginVariantKey *key = timing->key;
    const double limit_ms = Min(settings.review_budget * TIMING_SHARE, allowance_left_ms());

    Locked locked;

    store_recall(key, &inspection->memory);
    if (!can_be_run(inspection) || !review_is_of(inspection, key, timing->sample, 0) ||
        controls_find(&key->class_) != 0 || limit_ms < 1)
        return;

    const MarginTrial trial = run_warm(inspection, inspection->planners, limit_ms, true);

    if (trial.ending > MARGIN_CUT_OFF || !store_lock(key, STORE_EXISTING, &locked))
        return;
    margin_record_default_time(&locked.class_->class_, trial.ms, trial.ending == MARGIN_FINISHED);
    store_unlock(&locked);
}

bool timing_of_default(const MarginVariantKey *key) {
    const Texts texts = store_texts(key);
    Replay replay = replay_of(key->class_.userid, &texts);

    if (sample_is_repeatable(&texts))
        replay_run(&replay, time_default, &(Timing){key, &texts});
    return !replay.met_lock;
}

typedef struct Weighing {
    const MarginChoice *choice;
    const Statement *statement;
    PlannedStmt *pinned; /* NULL if the pin would lapse */
    Harm harm;
} Weighing;

static void plan_pinned(void *argument) {
    Weighing *weighing = argument;

    weighing->pinned = pin_plan(weighing->statement, weighing->choice);
}

static void weigh(Inspection *inspection, void *argument) {
    Weighing *weighing = argument;
    const double limit_ms = settings.review_budget * HARM_SHARE;

    weighing->statement = &inspection->statement;
    if (!can_be_run(inspection))
        return;
    weighing->harm.is_known =
        margin_is_outline_of(&weighing->choice->outline, &inspection->outline) ||
        guard_run(&(Guarded){plan_pinned, NULL, weighing, settings.search_budget}).ending ==
            MARGIN_FINISHED;
    if (weighing->pinned == NULL)
        return;

    const MarginTrial pinned = run_warm(inspection, weighing->pinned, limit_ms, false);
    const MarginTrial planners = run_warm(inspection, inspection->planners, pinned.ms, false);

    if (pinned.ending <= MARGIN_CUT_OFF && planners.ending == MARGIN_FINISHED &&
        margin_pin_harms(pinned.ms, planners.ms))
        weighing->harm = (Harm){true, planners.ms, pinned.ms, pinned.ending == MARGIN_CUT_OFF};
    else
        weighing->harm.is_known =
            pinned.ending == MARGIN_FINISHED && planners.ending <= MARGIN_CUT_OFF;
}

Harm timing_of_harm(const Stored *stored, const MarginChoice *choice) {
    Replay replay = replay_of(stored->key.class_.userid, &stored->texts);
    Weighing weighing = {choice};

    if (sample_is_repeatable(&stored->texts))
        replay_run(&replay, weigh, &weighing);
    return weighing.harm;
}
