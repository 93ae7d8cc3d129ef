#include "shim/driver/learn.h"

#include "access/xact.h"

#include "shim/base/clock.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/decide.h"
#include "shim/driver/enqueue.h"
#include "shim/driver/generic.h"
#include "shim/driver/lease.h"
#include "shim/planner/describe.h"
#include "shim/store/roles.h"

#define MAX_ABORTED 8

/* What an error cut short waits here until the abort has released its locks. */
static Execution aborted[MAX_ABORTED];
static int aborted_count;
static struct {
    MarginVariantKey key;
    double start_ms; /* 0 when none is under way */
} open_check;

void learn_begin(Execution *execution, const PlanTag *tag, const PlannedStmt *running,
                 PlannedStmt *cached) {
    execution->tag = *tag;
    execution->key =
        (MarginVariantKey){statement_class_key(tag->queryid, tag->tables), tag->variant};
    execution->plan_is_cached = plan_cache_holds(cached);
    execution->facts = (MarginExecution){
        .variant_key = tag->variant,
        .origin = tag->origin,
        .shape = tag->shape,
        .band = tag->band,
        .cost = running->planTree->total_cost,
        .estimated_rows = running->commandType == CMD_SELECT ? running->planTree->plan_rows : 0};
}

/* What the next planning would do differently, if anything. */
static void look_ahead(const Execution *execution, QueryDesc *finished) {
    const PlanTag *tag = &execution->tag;
    const bool background = settings.trial_runner == RUNNER_BACKGROUND && finished != NULL &&
                            finished->operation == CMD_SELECT;
    MarginSettings core = settings_for_core();

    if (tag->awaits_values) {
        if (!generic_is_kept(tag) && margin_ran_long(&core, execution->facts.ms))
            plan_cache_drop_here(tag->queryid);
        return;
    }
    if (!execution->plan_is_cached && !background)
        return;

    MarginOccasion occasion = decide_occasion(tag->obstacle);
    MarginMemory memory;

    store_recall(&execution->key, &memory);
    core = decide_settings(&memory);

    bool due = margin_check_is_due(&core, &memory, &occasion, NULL);
    bool steers = occasion.may_steer && margin_choice_applies(&core, &memory.variant);

    /* The worker need not wait for a second execution. */
    if (due && background && occasion.obstacle == MARGIN_NO_OBSTACLE &&
        memory.variant.offline_obstacle == MARGIN_NO_OBSTACLE && !scope_is_internal() &&
        enqueue_executed(&execution->key, finished, tag->parallel_ok))
        due = false;
    if (execution->plan_is_cached &&
        (due || tag->wants_sizes ||
         (tag->origin != MARGIN_LENT_CHOICE && steers != (tag->origin == MARGIN_OWN_CHOICE))))
        plan_cache_drop_here(tag->queryid);
}

/* The query is gone, but its aliases are in the plan's tag. */
static Description count_rows(QueryDesc *finished) {
    Statement statement = {0};

    plan_tag_read_aliases(finished->plannedstmt, &statement);

    Description description = describe_plan(&statement, finished->plannedstmt, NIL);

    describe_counts(&description, finished->planstate, true);
    return description;
}

static bool is_routine(const MarginSettings *core, const Execution *execution) {
    return margin_is_routine(core, &execution->facts) && !execution->tag.wants_sizes;
}

static pg_noinline void record(const MarginSettings *core, Execution *execution,
                               QueryDesc *finished) {
    const MarginClassKey *class_key = &execution->key.class_;
    const bool ran_long = margin_ran_long(core, execution->facts.ms);
    const bool steered = execution->tag.origin != MARGIN_PLANNER;
    Held held;

    if (finished != NULL && !scope_extension_exists()) {
        plan_cache_drop_here(class_key->queryid);
        return;
    }

    MarginRole role = roles_get(class_key->dbid, class_key->caller);
    Description counted = {0};

    if (execution->tag.wants_sizes && finished != NULL)
        counted = count_rows(finished);
    /* Eviction allocates, which is not for the middle of an abort. */
    bool adds = ran_long && (execution->facts.ending == MARGIN_FINISHED || store_has_room());

    if (!store_hold_sparing_leases(&execution->key, adds ? STORE_ADD_CLASS : STORE_EXISTING,
                                   &held)) {
        if (steered)
            plan_cache_drop_here(class_key->queryid);
        return;
    }

    MarginVariant *variant = held.variant != NULL ? &held.variant->variant : NULL;
    uint32 epoch = variant != NULL ? variant->epoch : 0;

    execution->facts.now = GetCurrentStatementStartTimestamp();

    MarginLesson lesson =
        margin_record_execution(core, &role, &held.class_->class_, variant, &execution->facts);
    bool choice_changed = variant != NULL && variant->epoch != epoch;
    bool hot = margin_is_hot(&held.class_->class_);

    if (variant != NULL && counted.nodes != NULL)
        margin_record_sizes(variant, &counted.plan);
    if (lesson.ends_rest)
        store_end_leases(&held);
    store_release(&held);

    if (lesson.teaches_role && settings.learn_bound)
        roles_learn(class_key->dbid, class_key->caller, execution->facts.cost, execution->facts.ms);
    if (lesson.saved_ms != 0)
        counters_add(COUNT_SAVED_US, (int64)(lesson.saved_ms * 1000));

    /* Only a careful planning shows whether a variant's plan is still the one that was checked. */
    bool unseen = variant != NULL && execution->tag.quiet && !execution->tag.awaits_values;

    if (choice_changed)
        plan_cache_drop_everywhere(class_key->dbid, class_key->queryid);
    else if (unseen && execution->plan_is_cached)
        plan_cache_drop_here(class_key->queryid);
    else if (ran_long || steered || variant != NULL)
        look_ahead(execution, finished);
    if (hot && !unseen && is_routine(core, execution))
        lease_renew(execution, variant != NULL);
}

void learn_from(Execution *execution, QueryDesc *finished) {
    const MarginSettings core = settings_for_core();
    const MarginExecution *facts = &execution->facts;

    if (!store_may_know(&execution->key.class_) && facts->origin == MARGIN_PLANNER &&
        !margin_ran_long(&core, facts->ms))
        return;
    if (!is_routine(&core, execution) || !lease_count(execution))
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
    Held held;

    while (aborted_count > 0)
        learn_from(&aborted[--aborted_count], NULL);
    if (open_check.start_ms == 0 || scope_is_ours())
        return;
    if (store_hold(&open_check.key, store_has_room() ? STORE_ADD_CLASS : STORE_EXISTING, &held)) {
        margin_record_canceled_check(&held.class_->class_, clock_ms() - open_check.start_ms);
        store_release(&held);
    }
    learn_check_ends();
}
