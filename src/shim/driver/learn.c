#include "shim/driver/learn.h"

#include "access/xact.h"

#include "border/rescue.h"
#include "shim/base/catalog_changes.h"
#include "shim/base/clock.h"
#include "shim/base/plan_cache.h"
#include "shim/base/plan_effects.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/attention.h"
#include "shim/driver/call.h"
#include "shim/driver/cured.h"
#include "shim/driver/enqueue.h"
#include "shim/plan/indexes.h"
#include "shim/plan/sketch.h"
#include "shim/planner/describe.h"
#include "shim/store/events.h"
#include "shim/store/filters.h"
#include "shim/store/quick_plans.h"
#include "shim/store/roles.h"
#include "shim/store/turns.h"
#include "shim/trial/shield.h"

#define MAX_ABORTED 8

/* What an error cut short waits here until the abort has released its locks. */
static Execution aborted[MAX_ABORTED];
static int aborted_count;
static struct {
    MarginVariantKey key;
    double start_ms; /* 0 when none is under way */
} open_check;

/* A short run is not paused, unless the one before it has asked for that or a timeout is near. */
static double first_pause_ms(const PlanTag *tag) {
    if (tag->origin == MARGIN_PLANNER)
        return MARGIN_FIRST_PAUSE_MS;

    const double spare_ms = call_spare_ms();

    return attention_probes(tag->queryid) ? 0 : Min(MARGIN_FIRST_PAUSE_MS, spare_ms);
}

void learn_begin(Execution *execution, const PlanTag *tag, const PlannedStmt *running,
                 PlannedStmt *cached) {
    sketch_note(tag->queryid, tag->shape, running);
    execution->tag = *tag;
    execution->began_at = catalog_changes_now();
    execution->hindrance = MARGIN_NO_HINDRANCE;
    execution->first_pause_ms = first_pause_ms(tag);
    execution->key = (MarginVariantKey){statement_class_key(tag->queryid, tag->tables),
                                        tag->variant, tag->is_pinned};
    execution->facts = (MarginExecution){
        .variant_key = tag->variant,
        .origin = tag->origin,
        .shape = tag->shape,
        .band = tag->band,
        .cost = running->planTree->total_cost,
        .estimated_rows = running->commandType == CMD_SELECT ? running->planTree->plan_rows : 0,
        .is_cached = plan_cache_holds(cached),
        .is_quiet = tag->quiet,
        .is_pinned = tag->is_pinned,
        .awaits_values = tag->awaits_values,
        .is_kept = tag->ticket != 0,
        .wants_sizes = tag->wants_sizes};
}

/* The query is gone, but its aliases are in the plan's tag. */
static Description count_rows(QueryDesc *finished) {
    Statement statement = {0};

    plan_tag_read_aliases(finished->plannedstmt, &statement);

    Description description = describe_plan(&statement, finished->plannedstmt, NIL);

    describe_counts(&description, finished->planstate, true);
    return description;
}

typedef struct Sequel {
    const Execution *execution;
    QueryDesc *finished;
    MarginLesson *lesson;
} Sequel;

static bool has_job(const MarginLesson *lesson) {
    return lesson->queue || lesson->times_default || lesson->keeps_sample;
}

static void follow_up(void *argument) {
    const Sequel *sequel = argument;
    const Execution *execution = sequel->execution;
    MarginLesson *lesson = sequel->lesson;
    List *locks = NIL;

    const int options = execution->tag.cursor_options |
                        (execution->tag.parallel_ok ? CURSOR_OPT_PARALLEL_OK : 0) |
                        (execution->tag.awaits_values ? CURSOR_OPT_GENERIC_PLAN : 0);
    const JobKind kind = lesson->queue           ? JOB_RACE
                         : lesson->times_default ? JOB_TIME_DEFAULT
                                                 : JOB_NONE;

    if (has_job(lesson) && enqueue_executed(&execution->key, sequel->finished, options, kind) &&
        lesson->queue)
        lesson->replan = lesson->replan_once_queued;
    if (lesson->replan == MARGIN_REPLAN_HERE && execution->facts.origin == MARGIN_PLANNER &&
        !indexes_lock_at_once(sequel->finished->plannedstmt, &locks))
        lesson->replan = MARGIN_KEEP_PLANS;
    indexes_unlock(locks, NIL);
}

static void act_on(MarginLesson *lesson, const Execution *execution, QueryDesc *finished) {
    const MarginClassKey *key = &execution->key.class_;

    if (lesson->earned_ms != 0)
        roles_earn(key->dbid, key->caller, lesson->earned_ms);
    if (lesson->teaches_role && settings.learn_bound)
        roles_learn(key->dbid, key->caller, execution->facts.cost, execution->facts.ms);
    if (execution->facts.origin != MARGIN_PLANNER)
        attention_note_probe(key->queryid, lesson->probes_next);

    if (lesson->overran && execution->hindrance != MARGIN_NO_HINDRANCE)
        counters_add(COUNT_NOT_RESCUED + execution->hindrance, 1);
    if (finished != NULL && (has_job(lesson) || lesson->replan == MARGIN_REPLAN_HERE))
        shield_run(follow_up, &(Sequel){execution, finished, lesson});
    if (lesson->replan == MARGIN_REPLAN_EVERYWHERE)
        plan_cache_drop_everywhere(key->dbid, key->queryid);
    else if (lesson->replan == MARGIN_REPLAN_HERE)
        plan_cache_drop_here(key->queryid);
}

static pg_noinline void record(const MarginSettings *core, Execution *execution,
                               QueryDesc *finished) {
    const MarginClassKey *key = &execution->key.class_;
    MarginExecution *facts = &execution->facts;
    const bool ran_long = margin_ran_long(core, facts->ms);
    Locked locked = {0};

    if (finished != NULL && !scope_extension_exists()) {
        plan_cache_drop_here(key->queryid);
        return;
    }

    const MarginRole role = roles_get(key->dbid, key->caller);
    const MarginCall call = call_facts(execution->tag.obstacle);
    const Description counted =
        facts->wants_sizes && finished != NULL ? count_rows(finished) : (Description){0};
    /* Eviction allocates, which is not for the middle of an abort. */
    const bool adds =
        ran_long && (finished != NULL || facts->ending == MARGIN_FINISHED || store_has_room());

    facts->now = call.now;
    facts->hindrance = execution->hindrance;
    facts->can_queue = finished != NULL && !scope_is_internal() &&
                       (settings.steer_writes || !plan_writes_or_locks(finished->plannedstmt));

    const bool known =
        store_lock(&execution->key, adds ? STORE_ADD_CLASS : STORE_EXISTING, &locked);
    MarginVariant *variant = known && locked.variant != NULL ? &locked.variant->variant : NULL;
    const MarginVariantKey with_cure = {*key, known ? locked.class_->class_.cure_variant : 0};
    const double usual_ms = known ? locked.class_->class_.usual_ms : 0;
    MarginLesson lesson =
        margin_teach(core, &call, &role, known ? &locked.class_->class_ : NULL, variant, facts);

    if (variant != NULL && counted.nodes != NULL)
        margin_record_sizes(variant, &counted.plan);
    if (known) {
        events_watch_run(&locked, facts, sketch_find(key->queryid, facts->shape));
        store_unlock(&locked);
    }
    filters_note_run(&execution->key, ran_long && !margin_is_routine(core, facts));
    act_on(&lesson, execution, finished);
    if (with_cure.variant != 0 && finished != NULL)
        cured_look(&with_cure, usual_ms);
}

void learn_from(Execution *execution, QueryDesc *finished) {
    const MarginSettings core = settings_for_core();
    MarginExecution *facts = &execution->facts;

    const bool is_sample = attention_watch(execution->tag.queryid) == MARGIN_SAMPLE;
    const uint32 one_in =
        is_sample ? attention_sample_one_in(execution->tag.queryid) : MARGIN_SAMPLE_ONE_IN;
    const bool may_be_known = filters_may_know(&execution->key.class_);

    attention_note_run(execution->tag.queryid, facts->ms, facts->was_rescued);
    if (facts->origin == MARGIN_PLANNER && !may_be_known && !margin_ran_long(&core, facts->ms)) {
        if (finished != NULL && quick_plans_want(&execution->key.class_, finished->plannedstmt))
            quick_plans_put(&execution->key.class_, sketch_draw(finished->plannedstmt), facts->ms);
        return;
    }

    const bool is_routine = may_be_known && margin_is_routine(&core, facts);
    const MarginWatch watch = !is_routine ? MARGIN_TIME
                              : is_sample ? MARGIN_SAMPLE
                                          : filters_watch(&execution->key);

    facts->unrecorded = watch == MARGIN_SAMPLE ? one_in - 1 : 0;
    if (watch != MARGIN_IGNORE)
        record(&core, execution, finished);
}

void learn_later(const Execution *execution) {
    if (aborted_count < MAX_ABORTED)
        aborted[aborted_count++] = *execution;
}

void learn_check_begins(const MarginVariantKey *key) {
    open_check.key = *key;
    open_check.start_ms = clock_ms();
}

void learn_check_ends(void) {
    open_check.start_ms = 0;
}

void learn_after_abort(void) {
    Locked locked;

    while (aborted_count > 0)
        learn_from(&aborted[--aborted_count], NULL);
    if (scope_is_ours())
        return;
    turns_end();
    if (open_check.start_ms == 0)
        return;
    if (store_lock(&open_check.key, store_has_room() ? STORE_ADD_CLASS : STORE_EXISTING, &locked)) {
        margin_record_canceled_check(&locked.class_->class_, clock_ms() - open_check.start_ms);
        store_unlock(&locked);
    }
    learn_check_ends();
}
