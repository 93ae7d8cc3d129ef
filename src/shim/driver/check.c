#include "shim/driver/check.h"

#include <math.h>

#include "storage/latch.h"
#include "storage/lock.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "border/rescue.h"
#include "shim/base/clock.h"
#include "shim/base/jit.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/plan/comparing.h"
#include "shim/planner/cursor_needs.h"
#include "shim/rewrite/rewrites.h"
#include "shim/safety/kept_parts.h"
#include "shim/safety/rescans.h"
#include "shim/safety/risks.h"
#include "shim/store/store.h"
#include "shim/trial/guard.h"
#include "shim/trial/reading_part.h"
#include "shim/trial/trial.h"

/* Tells our locks from those of another extension. */
#define TURN_LOCK_SPACE 0x4D56

typedef struct Replanning {
    const Statement *statement;
    ParamListInfo params;
    Planning planning;
} Replanning;

static void replan(void *argument) {
    Replanning *replanning = argument;
    Query *query = copyObject(replanning->statement->query);

    query->queryId = 0; /* pg_stat_statements passes over it */
    steering_plan(replanning->statement, query, replanning->params, &replanning->planning);
}

static List *copy_facts(List *facts) {
    List *copies = NIL;
    ListCell *cell;

    foreach (cell, facts) {
        ScanFacts *copy = memcpy(palloc(sizeof *copy), lfirst(cell), sizeof *copy);

        copy->paths = NIL;
        copies = lappend(copies, copy);
    }
    return copies;
}

/* A rescue plans the default again, and the planner may have changed its mind by then. */
static uint32 risks_of_candidate(const Check *check, const CheckRequest *request, int candidate) {
    const bool runs_default =
        request->purpose == MARGIN_RESCUE && request->paused.origin == MARGIN_PLANNER;
    MarginPlan plan = check->descriptions[candidate].plan;

    plan.drops_jit = false;
    if (margin_plan_shape(&plan) ==
        (runs_default ? request->paused.shape : margin_plan_shape(&check->descriptions[0].plan)))
        return plan_may_rescan_target(check->plans[candidate]) ? MARGIN_RESCANS_TARGET : 0;
    return risks_of(check->statement, check->plans[candidate],
                    runs_default ? request->planned : check->plans[0]);
}

static void plan_candidate(Check *check, const CheckRequest *request, const MarginStep *step) {
    const Statement *statement = check->statement;
    const bool generic = statement->generic != NULL && (step->action == MARGIN_PLAN_DEFAULT ||
                                                        margin_only_drops_jit(&step->recipe));
    Replanning replanning = {
        statement, generic ? NULL : statement->params, {&step->recipe, true, step->enforced}};
    MemoryContext scratch =
        AllocSetContextCreate(check->context, "pg_margin search", ALLOCSET_DEFAULT_SIZES);
    double start_ms = clock_ms();
    Description description = {.skip = MARGIN_SKIP_SEARCH_FAILED};

    MemoryContextSwitchTo(scratch);

    const bool patient = scope.on_request && step->action == MARGIN_PLAN_DEFAULT;
    MarginTrial run = guard_run(
        &(Guarded){replan, NULL, &replanning, Max(step->allowance_ms, patient ? PATIENT_MS : 0)});

    /* The rollback gave up any locks on relations that came in since the statement was planned. */
    if (run.ending == MARGIN_FINISHED &&
        comparing_reads_only(replanning.planning.stmt, request->planned) &&
        (check->plans[0] == NULL ||
         !kept_parts_on_written_rows_differ(replanning.planning.stmt, check->plans[0])))
        description = describe_plan(statement, replanning.planning.stmt, replanning.planning.facts);

    /* The core is told the time of a planning without what else the machine was doing. */
    double ms = run.ending == MARGIN_FINISHED ? run.ms : run.elapsed_ms;
    int candidate = -1;

    if (run.ending == MARGIN_BLOCKED)
        margin_check_planning_blocked(check->core, ms);
    else
        candidate = margin_check_planned(
            check->core, description.skip == MARGIN_SKIP_NONE ? &description.plan : NULL, ms);
    MemoryContextSwitchTo(check->context);
    if (candidate >= 0) {
        PlannedStmt *stmt = check->plans[candidate] = copyObject(replanning.planning.stmt);

        stmt->queryId = statement->query->queryId;
        check->descriptions[candidate] = describe_plan(statement, stmt, replanning.planning.facts);
        check->risks[candidate] = risks_of_candidate(check, request, candidate);
        margin_check_weighed(check->core, candidate, check->risks[candidate]);
        if (candidate == 0)
            check->facts = copy_facts(replanning.planning.facts);
        if (candidate == 0 && request->purpose == MARGIN_RESCUE && statement->generic == NULL)
            margin_check_saw_schema(check->core, replanning.planning.schema);
    }
    MemoryContextDelete(scratch);
    counters_add(COUNT_SEARCH_US, (int64)((clock_ms() - start_ms) * 1000));
}

/* Stored at once, as the statement's timeout has often passed meanwhile. */
static void note_overrun(const Check *check, const MarginStep *step, double ms) {
    Locked locked;

    if (!margin_trial_overran(step->allowance_ms, ms))
        return;

    const uint32 shape = margin_plan_shape(&check->descriptions[step->candidate].plan);

    if (store_lock(&check->statement->key, STORE_ADD_CLASS, &locked)) {
        margin_record_overrun(&locked.class_->class_, shape);
        store_unlock(&locked);
    }
}

static uint64 rows_wanted(const CheckRequest *request) {
    return request->keeps != NULL ? request->keeps->rows_wanted
           : request->explicit_   ? 0
                                  : request->memory->class_.rows_wanted;
}

/* A verdict is tried as it runs. */
static bool is_serial(const Check *check, const CheckRequest *request, const MarginStep *step) {
    const MarginChoice *choice = &request->memory->variant.choice;

    if (step->candidate > 0 && margin_runs_without_workers(choice) &&
        margin_plan_shape(&check->descriptions[step->candidate].plan) == choice->outline.shape)
        return true;
    return request->keeps != NULL
               ? request->keeps->rows_wanted != 0 || request->keeps->is_in_parts ||
                     step->allowance_ms < MARGIN_SHORT_TURN_MS
               : request->purpose < MARGIN_MEASURE &&
                     request->memory->class_.reading != MARGIN_READS_AT_ONCE;
}

static void try_candidate(Check *check, const CheckRequest *request, const MarginStep *step) {
    const TrialOptions options = {
        step->allowance_ms,
        step->deadline_ms,
        rows_wanted(request),
        request->analyzes ? &check->analyzed[step->candidate] : NULL,
        .answer = check->answer,
        .serial = is_serial(check, request, step),
        .keeps = request->keeps,
        .risks = request->purpose < MARGIN_MEASURE ? check->risks[step->candidate] : 0,
        .most_reads = step->most_reads};
    MarginTrial trial;

    PG_TRY();
    { trial = trial_run(check->statement, check->plans[step->candidate], &options); }
    PG_CATCH();
    {
        MemoryContextSwitchTo(check->context);
        note_overrun(check, step, guard_last_ms);
        PG_RE_THROW();
    }
    PG_END_TRY();
    note_overrun(check, step, trial.ms);
    margin_check_tried(check->core, &trial);
    check->met_tie |= trial.ending == MARGIN_GAVE_WAY;
    if (request->keeps != NULL && margin_safeguard(options.risks) == MARGIN_NEEDS_PIN)
        kept_rows_drop(request->keeps);
    if (request->keeps != NULL && request->keeps->store != NULL && !request->keeps->spoke &&
        trial.ending == MARGIN_FINISHED)
        check->answering = trial;
    else
        counters_add_trial(trial.elapsed_ms, !request->explicit_);
}

static void end_core(void *argument) {
    margin_check_end(((Check *)argument)->core);
}

static void out_of_memory(void) {
    ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
            errdetail("Failed while checking a plan's margin."));
}

static uint32 required_families(const Statement *statement, const CheckRequest *request) {
    const KeptRows *keeps = request->keeps;

    return cursor_needs_of(statement, request->planned,
                           keeps != NULL
                               ? keeps->is_in_parts
                               : request->memory->class_.reading == MARGIN_READS_IN_PARTS) |
           (keeps != NULL && keeps->scrolls ? 1U << MARGIN_NO_ONE_WAY : 0);
}

Check *check_begin(const Statement *statement, const CheckRequest *request) {
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin check", ALLOCSET_DEFAULT_SIZES);
    Check *check = MemoryContextAllocZero(context, sizeof *check);
    MemoryContextCallback *cleanup = MemoryContextAlloc(context, sizeof *cleanup);
    MarginCheckInput input = {.purpose = request->purpose,
                              .settings = request->settings,
                              .occasion = request->occasion,
                              .memory = request->memory,
                              .sight = request->sight,
                              .aliases = statement->aliases,
                              .alias_count = statement->alias_count,
                              .user_forbidden = steering_user_forbidden(),
                              .default_is_generic = statement->generic != NULL,
                              .choice_failed = request->choice_failed,
                              .cutoff = request->cutoff,
                              .keeps_jit = jit_is_users_choice(),
                              .on_request = scope.on_request,
                              .paused = request->paused};

    MemoryContext caller = MemoryContextSwitchTo(context);

    input.required = required_families(statement, request);
    input.rewrites = rewrites_nominated(statement->query, statement->cursor_options,
                                        request->planned, request->memory->class_.rows_wanted == 0);
    if (request->occasion.obstacle == MARGIN_NO_OBSTACLE && request->keeps == NULL)
        check->answer = answer_form(statement->query, rows_wanted(request));
    MemoryContextSwitchTo(caller);
    input.answer_is_defined = check->answer.has_count;
    check->statement = statement;
    check->context = context;
    check->core = margin_check_begin(&input);
    *cleanup = (MemoryContextCallback){end_core, check};
    MemoryContextRegisterResetCallback(context, cleanup);
    return check;
}

/* The worker's lookout sets the latch with each look. */
static void await_cpu(void) {
    while (scope.awaits_cpu && !scope.must_give_way) {
        const double start_ms = clock_ms();

        WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH, 0, PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        scope.awaited_cpu_ms += clock_ms() - start_ms;
        CHECK_FOR_INTERRUPTS();
    }
}

/* The core counts work, and a timeout goes by the clock on the wall. */
static MarginStep next_step(Check *check, double deadline_ms) {
    await_cpu();

    const double left_ms = deadline_ms - clock_ms();
    const MarginLead lead = scope.in_worker ? margin_check_lead(check->core) : MARGIN_NO_LEAD;

    scope.job_is_paid_for |= lead != MARGIN_NO_LEAD;
    if (scope.must_give_way || left_ms <= 0 || (lead == MARGIN_HAS_WON && scope.cpus_are_busy))
        margin_check_halt(check->core, left_ms <= 0 ? MARGIN_BUDGET_SPENT : MARGIN_CPUS_BUSY);

    MarginStep step = margin_check_next(check->core);

    step.deadline_ms = Min(step.deadline_ms, left_ms);
    return step;
}

MarginStep check_continue(Check *check, const CheckRequest *request) {
    const double spare_ms = request->occasion.spare_ms;
    const double deadline_ms =
        spare_ms > 0 && settings.debug_page_time == 0 ? clock_ms() + spare_ms : INFINITY;
    MemoryContext caller = MemoryContextSwitchTo(check->context);
    MarginStep step = {MARGIN_OUT_OF_MEMORY};

    while (check->core != NULL && (step = next_step(check, deadline_ms)).action < MARGIN_DONE) {
        if (step.action == MARGIN_RUN_TRIAL)
            try_candidate(check, request, &step);
        else
            plan_candidate(check, request, &step);
    }
    MemoryContextSwitchTo(caller);
    if (step.action != MARGIN_OUT_OF_MEMORY)
        check->result = margin_check_result(check->core);
    return step;
}

Check *check_run(const Statement *statement, const CheckRequest *request) {
    Check *check = check_begin(statement, request);
    const MarginStep step = check_continue(check, request);

    if (step.action == MARGIN_DONE && request->met_lock != NULL)
        *request->met_lock = margin_check_result(check->core)->met_lock;
    if (step.action != MARGIN_DONE || check->plans[0] == NULL) {
        check_free(check);
        return NULL;
    }
    counters_add(COUNT_CHECKS, 1);
    counters_add(COUNT_RIVALS, check->result->candidates - 1);
    counters_add(COUNT_CUT_SHORT, check->result->cut_short);
    counters_add(COUNT_RACES, check->result->trials > 0);
    return check;
}

MarginCandidate check_candidate(Check *check, int candidate) {
    MarginCandidate out;

    if (!margin_check_candidate(check->core, candidate, &out))
        out_of_memory();

    MemoryContext caller = MemoryContextSwitchTo(check->context);

    out.difference = rewrites_difference(out.recipe.families, out.difference);
    out.hint = rewrites_hint(out.recipe.families, out.hint);
    MemoryContextSwitchTo(caller);
    return out;
}

MarginAudit check_audit(const Check *check) {
    MarginAudit out;

    if (!margin_check_audit(check->core, &out))
        out_of_memory();
    return out;
}

void check_free(Check *check) {
    MemoryContextDelete(check->context);
}

/* Not an advisory lock: applications look for their own among those in pg_locks. */
static LOCKTAG turn_tag(const MarginClassKey *key) {
    return (LOCKTAG){.locktag_field1 = key->dbid,
                     .locktag_field2 = (uint32)(key->queryid >> 32) ^ key->caller,
                     .locktag_field3 = (uint32)key->queryid ^ key->tables,
                     .locktag_field4 = TURN_LOCK_SPACE,
                     .locktag_type = LOCKTAG_USERLOCK,
                     .locktag_lockmethodid = USER_LOCKMETHOD};
}

bool check_take_turn(const MarginClassKey *key) {
    const LOCKTAG tag = turn_tag(key);

    return LockAcquire(&tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

void check_end_turn(const MarginClassKey *key) {
    const LOCKTAG tag = turn_tag(key);

    LockRelease(&tag, ExclusiveLock, false);
}
