/* The executor hooks: they time tagged plans, let them be rescued, and hand the result to learn.c.
 */
#include "shim/hooks/hooks.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/plancache.h"

#include "shim/base/jit.h"
#include "shim/base/plan_cache.h"
#include "shim/base/plan_effects.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/attention.h"
#include "shim/driver/call.h"
#include "shim/driver/generic.h"
#include "shim/driver/glance.h"
#include "shim/driver/rescue.h"
#include "shim/driver/safeguard.h"
#include "shim/hooks/explain.h"
#include "shim/planner/cursor_needs.h"
#include "shim/safety/row_order.h"
#include "shim/statement/key_lookup.h"
#include "shim/statement/pin_lookup.h"
#include "shim/statement/saved_queries.h"
#include "shim/trial/guard.h"
#include "shim/trial/like_trial.h"
#include "shim/trial/page_edges.h"
#include "shim/trial/tentative_run.h"

/* Runs inside this many watched ones are left alone, so that a recursion keeps its stack. */
#define DEEPEST_WATCH 8

typedef struct Watch {
    dlist_node link;
    MemoryContextCallback unlink;
    const EState *estate;
    PlannedStmt *cached;
    MemoryContext substituted; /* holds the plan that took its place, if one did */
    Attempt *rescue;           /* if its run was ever paused */
    TentativeRun tentative;
    int flags;
    TimestampTz bound_at;
    Execution execution;
    const EffectWatch *running; /* while it runs */
    bool started;
    bool recorded;
} Watch;

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ExecutorEnd_hook_type next_end;
static dlist_head watches = DLIST_STATIC_INIT(watches);
static int depth; /* of the watched runs under way */

/* A transaction_timeout ends the process, and so comes to no PG_CATCH. */
static void learn_of_fatal_timeout(Watch *watch) {
    MarginExecution *facts = &watch->execution.facts;

    facts->timeout_ms = call_expired_timeout_ms();
    if (facts->timeout_ms == 0 || watch->running->in_effect)
        return;
    facts->ms += stopwatch_ms(watch->running->stopwatch, watch->execution.tag.workers);
    facts->ending = MARGIN_CUT_OFF;
    facts->session = settings_custom_hash();
    learn_from(&watch->execution, NULL);
}

static void unlink_watch(void *argument) {
    Watch *watch = argument;

    dlist_delete(&watch->link);
    if (unlikely(proc_exit_inprogress) && watch->running != NULL)
        learn_of_fatal_timeout(watch);
}

static Watch *find_watch(const QueryDesc *desc) {
    dlist_iter iterator;

    dlist_foreach (iterator, &watches) {
        Watch *watch = dlist_container(Watch, link, iterator.cur);

        if (watch->estate == desc->estate)
            return watch;
    }
    return NULL;
}

static bool is_watching(void) {
    return settings.mode != MARGIN_OFF && !scope_is_ours() && !IsParallelWorker();
}

static bool can_substitute(const QueryDesc *desc, int flags, const PlanTag *tag) {
    return tag->awaits_values && tag->ticket != 0 && settings.mode >= MARGIN_ADVISE &&
           desc->params != NULL &&
           ((flags & EXEC_FLAG_BACKWARD) == 0 || tag->cursor_options != 0) &&
           !scope_is_internal() && plan_cache_mode != PLAN_CACHE_MODE_FORCE_GENERIC_PLAN &&
           scope_extension_exists() && saved_query_reads_as_before(tag->ticket);
}

static bool is_too_deep(const PlanTag *tag) {
    return depth >= DEEPEST_WATCH && tag->safeguard == MARGIN_NO_SAFEGUARD &&
           !(tag->awaits_values && pin_lookup_has_pins());
}

static void start_tentatively(QueryDesc *desc, int flags, const PlanTag *tag,
                              TentativeRun *tentative) {
    tentative_run_begin(tentative);

    ResourceOwner caller = tentative_run_enter(tentative);

    next_start(desc, flags);
    tentative->may_stream = safeguard_watch_run(desc, tag);
    CurrentResourceOwner = caller;
}

static pg_noinline void start_watched(QueryDesc *desc, int flags, PlanTag tag) {
    PlannedStmt *cached = desc->plannedstmt;

    if (tag.ticket != 0 && !saved_query_attach(tag.ticket, cached))
        tag.ticket = 0;
    if (tag.is_small_lookup && key_lookup_is_still_small(cached)) {
        next_start(desc, flags);
        return;
    }

    MemoryContext substituted =
        can_substitute(desc, flags, &tag) ? generic_decide(desc, &tag) : NULL;

    Execution execution;
    TentativeRun tentative = {0};

    learn_begin(&execution, &tag, desc->plannedstmt, cached);
    if (tag.safeguard != MARGIN_NO_SAFEGUARD)
        flags = safeguard_start(desc, flags, cached, &execution);
    if (execution.tag.wants_sizes)
        desc->instrument_options |= INSTRUMENT_ROWS;
    if (execution.tag.safeguard == MARGIN_HOLDS_ROWS)
        start_tentatively(desc, flags, &execution.tag, &tentative);
    else
        next_start(desc, flags);

    if (execution.tag.safeguard == MARGIN_REHEARSES)
        scans_begin_as_in_trial(desc);
    if (execution.tag.origin != MARGIN_PLANNER)
        cursor_show_row_place(desc);

    MemoryContext context = desc->estate->es_query_cxt;
    Watch *watch = MemoryContextAlloc(context, sizeof *watch);

    *watch = (Watch){.unlink = {unlink_watch, watch},
                     .estate = desc->estate,
                     .cached = cached,
                     .substituted = substituted,
                     .tentative = tentative,
                     .flags = flags,
                     .bound_at = GetCurrentStatementStartTimestamp(),
                     .execution = execution,
                     .recorded = tag.queryid == 0};
    dlist_push_head(&watches, &watch->link);
    MemoryContextRegisterResetCallback(context, &watch->unlink);
}

static pg_attribute_hot void on_start(QueryDesc *desc, int flags) {
    PlannedStmt *stmt = desc->plannedstmt;
    PlanTag tag;

    plan_cache_drop_stand_ins();
    if (stmt->invalItems != NIL && is_watching()) {
        if (plan_tag_is_ignored(stmt)) {
            glance_at(desc, stmt->queryId, true);
        } else if (plan_tag_read(stmt, &tag) && !is_too_deep(&tag)) {
            if (tag.origin != MARGIN_PLANNER || attention_watch(tag.queryid) != MARGIN_IGNORE) {
                start_watched(desc, flags, tag);
                return;
            }
            glance_at(desc, tag.queryid, false);
        }
    }
    next_start(desc, flags);
}

/* An inner statement's on_violation = error says nothing about this plan either. */
static bool was_interrupted(int code) {
    return guard_is_interruption(code) ||
           ERRCODE_TO_CATEGORY(code) == MAKE_SQLSTATE('M', 'V', '0', '0', '0');
}

/* Compiling is timed by the clock on the wall, so it counts for its share of the work. */
static void add_run(Execution *execution, const Stopwatch *stopwatch, const EState *estate) {
    MarginExecution *facts = &execution->facts;
    const double ms = stopwatch_ms(stopwatch, execution->tag.workers);

    facts->ms += ms;
    facts->buffers += stopwatch_buffers(stopwatch);
    if (estate->es_jit == NULL || facts->compile_ms > 0)
        return;

    const bool is_paged = settings.debug_page_time > 0;
    const double at_work = is_paged ? 1 : ms / Max(1e-3, stopwatch_elapsed_ms(stopwatch));

    facts->compile_ms = at_work * (jit_generation_ms(estate) + jit_running_ms(estate));
    facts->ms += is_paged ? facts->compile_ms : at_work * jit_generation_ms(estate);
}

/* A wait for a row's lock says nothing against a verdict. Any other failure in a write, a deadlock
 * included, may come from the order of its rows. */
static void add_failed_run(Watch *watch, const EffectWatch *effects) {
    Execution *execution = &watch->execution;
    const bool interrupted = was_interrupted(geterrcode());

    add_run(execution, effects->stopwatch, watch->estate);
    execution->facts.ending = geterrcode() == ERRCODE_GIVES_WAY ? MARGIN_GAVE_WAY
                              : interrupted                     ? MARGIN_CUT_OFF
                                                                : MARGIN_FAILED;
    execution->facts.timeout_ms = interrupted ? call_expired_timeout_ms() : 0;
    execution->facts.session = execution->facts.timeout_ms > 0 ? settings_custom_hash() : 0;
    if (!interrupted || !effects->in_effect || execution->facts.origin == MARGIN_PLANNER ||
        geterrcode() == ERRCODE_T_R_DEADLOCK_DETECTED)
        learn_later(execution);
    watch->recorded = true;
}

static bool may_rescue(Watch *watch, const QueryDesc *desc, uint64 count) {
    if (settings.mode != MARGIN_RESOLVE || !settings.rescue || scope_is_ours() ||
        depth >= DEEPEST_WATCH)
        return false;
    watch->execution.hindrance = watch->started
                                     ? MARGIN_FETCHED_IN_PARTS
                                     : rescue_hindrance(desc, &watch->execution.tag, count);
    return watch->execution.hindrance == MARGIN_NO_HINDRANCE;
}

/* An effect on the only row that is wanted comes at the end of the run. */
static bool was_irrevocable(const Execution *execution, const EffectWatch *effects,
                            const QueryDesc *desc, uint64 count) {
    const bool wants_one_row = desc->operation == CMD_SELECT &&
                               !desc->plannedstmt->hasModifyingCTE &&
                               (count == 1 || plan_takes_at_most(desc->plannedstmt->planTree, 1));
    const MarginHindrance hindrance = execution->hindrance;

    return (effects->has_begun && !wants_one_row) || hindrance == MARGIN_FETCHED_IN_PARTS ||
           hindrance == MARGIN_MESSAGE_SENT || hindrance == MARGIN_FOREIGN_NODE ||
           hindrance == MARGIN_PARALLEL_PLAN ||
           (hindrance == MARGIN_ROWS_SENT && execution->tag.origin != MARGIN_PLANNER);
}

static bool has_run_out(const QueryDesc *desc, ScanDirection direction, uint64 count) {
    return ScanDirectionIsForward(direction) &&
           (count == 0 || desc->estate->es_processed < count || desc->operation != CMD_SELECT);
}

static pg_noinline void run_watched(Watch *watch, QueryDesc *desc, ScanDirection direction,
                                    uint64 count EXECUTE_ONCE_PARAMETER) {
    Execution *execution = &watch->execution;
    Stopwatch stopwatch = stopwatch_start(true);
    const bool guarded = may_rescue(watch, desc, count);
    const bool is_volatile =
        guarded && saved_query_volatility(execution->tag.ticket) != VOLATILE_NOTHING;
    const bool finishes_later = desc->plannedstmt->hasModifyingCTE;
    EffectWatch effects = {&stopwatch};
    Rescue rescue = {desc, watch->cached, execution, &stopwatch, &effects, count};
    Gate gate;

    call_continues(watch->bound_at);
    if (count != 0)
        execution->facts.reading =
            rescue_may_come_back(desc, count) ? MARGIN_READS_IN_PARTS : MARGIN_READS_BY_COUNT;
    if (guarded)
        rescue_guard(&rescue, &gate);
    effect_watch_open(&effects);
    watch->running = &effects;
    depth++;
    PG_TRY();
    {
        if (is_volatile ||
            (plan_writes_or_locks(desc->plannedstmt) && !watch->started &&
             !(execution->tag.quiet && attention_watch(execution->tag.queryid) != MARGIN_GUARD)))
            effect_watch_add(&effects, desc->planstate, is_volatile);
        next_run(desc, direction, count EXECUTE_ONCE(execute_once));
        if (execution->tag.safeguard == MARGIN_HOLDS_ROWS && !watch->started &&
            !(guarded && gate.takeover != NULL))
            safeguard_require_end(desc, &execution->tag, count);
    }
    PG_CATCH();
    {
        watch->running = NULL;
        depth--;
        if (guarded)
            gate_close(&gate);
        effect_watch_close(&effects);
        add_failed_run(watch, &effects);
        PG_RE_THROW();
    }
    PG_END_TRY();
    watch->running = NULL;
    depth--;
    if (guarded)
        gate_close(&gate);
    effect_watch_close(&effects);
    add_run(execution, &stopwatch, desc->estate);
    if (guarded) {
        watch->rescue = rescue.attempt;
        rescue_finish(&rescue, &gate);
        watch->estate = desc->estate;
    }
    execution->facts.was_irrevocable |= was_irrevocable(execution, &effects, desc, count);
    execution->facts.rows += (double)desc->estate->es_processed;
    watch->started = true;
    if (execution->facts.was_rescued || (has_run_out(desc, direction, count) && !finishes_later)) {
        watch->recorded = true;
        learn_from(execution, desc);
    }
    CHECK_FOR_INTERRUPTS(); /* or a timeout that has just passed would hit the next statement */
}

typedef struct Run {
    Watch *watch;
    QueryDesc *desc;
    ScanDirection direction;
    uint64 count;
    bool execute_once;
} Run;

static void run_now(void *argument) {
    const Run *run = argument;

    run_watched(run->watch, run->desc, run->direction, run->count EXECUTE_ONCE(run->execute_once));
}

/* The rollback has recorded the failure, and has freed what a rescue held. */
static pg_noinline void run_tentatively(Run *run) {
    Watch *watch = run->watch;
    ErrorData *error = tentative_run(&watch->tentative, run->desc, run_now, run);

    if (error == NULL)
        return;

    PlannedStmt *planners = safeguard_fall_back(run->desc, watch->cached, &watch->execution);

    if (planners == NULL)
        ReThrowError(error);
    FreeErrorData(error);
    tentative_run_restart(&watch->tentative, run->desc, planners, watch->flags);
    watch->estate = run->desc->estate;
    watch->rescue = NULL;
    watch->started = watch->recorded = false;
    run_now(run);
}

static pg_noinline void run_with_watch(Watch *watch, QueryDesc *desc, ScanDirection direction,
                                       uint64 count EXECUTE_ONCE_PARAMETER) {
    const bool is_timed = !watch->recorded && !ScanDirectionIsNoMovement(direction);

    if (is_timed && watch->tentative.owner != NULL && !watch->started) {
        run_tentatively(&(Run){watch, desc, direction, count EXECUTE_ONCE(execute_once)});
        return;
    }

    ResourceOwner caller = tentative_run_enter(&watch->tentative);

    if (is_timed)
        run_watched(watch, desc, direction, count EXECUTE_ONCE(execute_once));
    else
        next_run(desc, direction, count EXECUTE_ONCE(execute_once));
    CurrentResourceOwner = caller;
}

static pg_attribute_hot pg_noinline void run_with_glance(QueryDesc *desc, ScanDirection direction,
                                                         uint64 count EXECUTE_ONCE_PARAMETER) {
    glance_begin();
    next_run(desc, direction, count EXECUTE_ONCE(execute_once));
    glance_end(desc);
}

/* Each way on is a tail call, so a run that is left alone has no frame of ours. */
static pg_attribute_hot void on_run(QueryDesc *desc, ScanDirection direction,
                                    uint64 count EXECUTE_ONCE_PARAMETER) {
    Watch *watch = find_watch(desc);

    if (watch != NULL)
        run_with_watch(watch, desc, direction, count EXECUTE_ONCE(execute_once));
    else if (glance_is_due(desc))
        run_with_glance(desc, direction, count EXECUTE_ONCE(execute_once));
    else
        next_run(desc, direction, count EXECUTE_ONCE(execute_once));
}

/* A data-modifying CTE that nothing has read runs only now, among the AFTER triggers. */
static pg_noinline void finish_watched(Watch *watch, QueryDesc *desc) {
    Stopwatch stopwatch = stopwatch_start(true);
    EffectWatch effects = {&stopwatch, .in_effect = true};

    effect_watch_open(&effects);
    PG_TRY();
    {
        effect_watch_add(&effects, desc->planstate, false);
        next_finish(desc);
    }
    PG_CATCH();
    {
        effect_watch_close(&effects);
        add_failed_run(watch, &effects);
        PG_RE_THROW();
    }
    PG_END_TRY();
    effect_watch_close(&effects);
    add_run(&watch->execution, &stopwatch, desc->estate);
    watch->recorded = true;
    learn_from(&watch->execution, desc);
}

static pg_attribute_hot void on_finish(QueryDesc *desc) {
    Watch *watch = desc->plannedstmt->hasModifyingCTE ? find_watch(desc) : NULL;

    if (watch != NULL && watch->started && !watch->recorded)
        finish_watched(watch, desc);
    else
        next_finish(desc);
}

static pg_attribute_hot void on_end(QueryDesc *desc) {
    Watch *watch = find_watch(desc);

    if (unlikely(scope.command == COMMAND_REFRESH) && desc->sourceText == scope.utility.text &&
        !scope_is_ours())
        scope.command = COMMAND_MAINTENANCE;
    if (watch == NULL) {
        explain_add_account(desc->plannedstmt, 0);
        next_end(desc);
        return;
    }

    /* The watch goes with the executor's memory. */
    PlannedStmt *cached = watch->cached;
    MemoryContext substituted = watch->substituted;
    MarginExecution *facts = &watch->execution.facts;

    if (watch->started && !watch->recorded) {
        facts->stopped_early = true;
        learn_from(&watch->execution, NULL);
    }
    explain_add_account(cached, facts->was_rescued ? facts->ms : 0);
    ResourceOwner tentative = watch->tentative.owner;
    ResourceOwner caller = tentative_run_enter(&watch->tentative);

    if (watch->rescue != NULL)
        rescue_end(watch->rescue, desc, next_end);
    else
        next_end(desc);
    CurrentResourceOwner = caller;
    tentative_run_end(tentative);
    desc->plannedstmt = cached;
    if (substituted != NULL)
        MemoryContextDelete(substituted);
}

static pg_attribute_hot void on_transaction(XactEvent event, void *argument) {
    if (event == XACT_EVENT_ABORT) {
        glance_after_abort();
        learn_after_abort();
    }
}

static void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
                              void *argument) {
    if (event == SUBXACT_EVENT_ABORT_SUB) {
        glance_after_abort();
        learn_after_abort();
    }
}

void executor_install_hooks(void) {
    next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = on_start;
    next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = on_run;
    next_finish = ExecutorFinish_hook != NULL ? ExecutorFinish_hook : standard_ExecutorFinish;
    ExecutorFinish_hook = on_finish;
    next_end = ExecutorEnd_hook != NULL ? ExecutorEnd_hook : standard_ExecutorEnd;
    ExecutorEnd_hook = on_end;
    RegisterXactCallback(on_transaction, NULL);
    RegisterSubXactCallback(on_subtransaction, NULL);
}
