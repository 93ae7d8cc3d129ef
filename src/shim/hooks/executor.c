/* The executor hooks: they time tagged plans, let them be rescued, and hand the result to learn.c.
 */
#include "shim/hooks/hooks.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "utils/memutils.h"

#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/call.h"
#include "shim/driver/generic.h"
#include "shim/driver/rescue.h"
#include "shim/hooks/explain.h"
#include "shim/planner/kept.h"
#include "shim/trial/guard.h"

typedef struct Watch {
    dlist_node link;
    MemoryContextCallback unlink;
    const EState *estate; /* whose memory this is in */
    PlannedStmt *cached;
    MemoryContext substituted; /* holds the plan that took its place, if one did */
    Attempt *rescue;           /* if its run was ever paused */
    int flags;
    TimestampTz bound_at;
    Execution execution;
    bool started;
    bool recorded;
} Watch;

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorEnd_hook_type next_end;
static dlist_head watches = DLIST_STATIC_INIT(watches);

static void unlink_watch(void *watch) {
    dlist_delete(&((Watch *)watch)->link);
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
    return tag->awaits_values && tag->ticket != 0 && settings.mode == MARGIN_RESOLVE &&
           desc->params != NULL && (flags & EXEC_FLAG_BACKWARD) == 0 && !scope_is_internal() &&
           scope_extension_exists();
}

static void on_start(QueryDesc *desc, int flags) {
    PlannedStmt *cached = desc->plannedstmt;
    PlanTag tag;

    if (cached->invalItems == NIL || !is_watching() || !plan_tag_read(cached, &tag)) {
        next_start(desc, flags);
        return;
    }

    if (tag.ticket != 0 && !kept_attach(tag.ticket, cached))
        tag.ticket = 0;

    MemoryContext substituted =
        can_substitute(desc, flags, &tag) ? generic_decide(desc, &tag) : NULL;

    if (tag.wants_sizes)
        desc->instrument_options |= INSTRUMENT_ROWS;
    next_start(desc, flags);

    MemoryContext context = desc->estate->es_query_cxt;
    Watch *watch = MemoryContextAlloc(context, sizeof *watch);

    *watch = (Watch){.unlink = {unlink_watch, watch},
                     .estate = desc->estate,
                     .cached = cached,
                     .substituted = substituted,
                     .flags = flags,
                     .bound_at = GetCurrentStatementStartTimestamp(),
                     .recorded = tag.queryid == 0};
    learn_begin(&watch->execution, &tag, desc->plannedstmt, cached);
    dlist_push_head(&watches, &watch->link);
    MemoryContextRegisterResetCallback(context, &watch->unlink);
}

/* An inner statement's on_violation = error says nothing about this plan either. */
static bool was_interrupted(int code) {
    return guard_is_interruption(code) ||
           ERRCODE_TO_CATEGORY(code) == MAKE_SQLSTATE('M', 'V', '0', '0', '0');
}

static void add_run(Execution *execution, const Stopwatch *stopwatch) {
    execution->facts.ms += stopwatch_ms(stopwatch, execution->tag.workers);
    execution->facts.buffers += stopwatch_buffers(stopwatch);
}

static bool may_rescue(Watch *watch, const QueryDesc *desc, uint64 count) {
    if (settings.mode != MARGIN_RESOLVE || !settings.rescue || watch->started || scope_is_ours())
        return false;
    watch->execution.hindrance = rescue_hindrance(desc, &watch->execution.tag, watch->flags, count);
    return watch->execution.hindrance == MARGIN_NO_HINDRANCE;
}

static pg_noinline void run_watched(Watch *watch, QueryDesc *desc, ScanDirection direction,
                                    uint64 count EXECUTE_ONCE_PARAMETER) {
    Execution *execution = &watch->execution;
    Stopwatch stopwatch = stopwatch_start(!execution->tag.quiet);
    const bool guarded = may_rescue(watch, desc, count);
    Rescue rescue = {desc, watch->cached, execution, &stopwatch, count};
    Gate gate;

    call_continues(watch->bound_at);
    execution->facts.fetched_by_count |= count != 0;
    if (guarded)
        rescue_guard(&rescue, &gate);
    PG_TRY();
    { next_run(desc, direction, count EXECUTE_ONCE(execute_once)); }
    PG_CATCH();
    {
        if (guarded)
            gate_close(&gate);
        add_run(execution, &stopwatch);
        execution->facts.ending = was_interrupted(geterrcode()) ? MARGIN_CUT_OFF : MARGIN_FAILED;
        learn_later(execution);
        watch->recorded = true;
        PG_RE_THROW();
    }
    PG_END_TRY();
    add_run(execution, &stopwatch);
    if (guarded) {
        gate_close(&gate);
        watch->rescue = rescue.attempt;
        rescue_finish(&rescue, &gate);
    }
    execution->facts.rows += (double)desc->estate->es_processed;
    watch->started = true;
    if (count == 0 || desc->estate->es_processed < count || desc->operation != CMD_SELECT) {
        watch->recorded = true;
        learn_from(execution, desc);
    }
}

static void on_run(QueryDesc *desc, ScanDirection direction, uint64 count EXECUTE_ONCE_PARAMETER) {
    Watch *watch = find_watch(desc);

    if (watch == NULL || watch->recorded || ScanDirectionIsNoMovement(direction))
        next_run(desc, direction, count EXECUTE_ONCE(execute_once));
    else
        run_watched(watch, desc, direction, count EXECUTE_ONCE(execute_once));
}

static void on_end(QueryDesc *desc) {
    Watch *watch = find_watch(desc);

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
    if (watch->rescue != NULL)
        rescue_end(watch->rescue, desc, next_end);
    else
        next_end(desc);
    desc->plannedstmt = cached;
    if (substituted != NULL)
        MemoryContextDelete(substituted);
}

static void on_transaction(XactEvent event, void *argument) {
    if (event == XACT_EVENT_ABORT)
        learn_after_abort();
}

static void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
                              void *argument) {
    if (event == SUBXACT_EVENT_ABORT_SUB)
        learn_after_abort();
}

void executor_install_hooks(void) {
    next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = on_start;
    next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = on_run;
    next_end = ExecutorEnd_hook != NULL ? ExecutorEnd_hook : standard_ExecutorEnd;
    ExecutorEnd_hook = on_end;
    RegisterXactCallback(on_transaction, NULL);
    RegisterSubXactCallback(on_subtransaction, NULL);
}
