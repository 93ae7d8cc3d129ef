/* The executor hooks: they time tagged plans, and hand the result to learn.c. */
#include "shim/hooks/hooks.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "shim/base/clock.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/call.h"
#include "shim/driver/generic.h"
#include "shim/driver/learn.h"
#include "shim/hooks/explain.h"
#include "shim/trial/guard.h"

/* Reading the CPU clock is a system call, so quiet statements share a reading up to this old. */
#define CPU_READING_MS 4
/* Below this, no wait matters enough for a system call. */
#define NEGLIGIBLE_WAIT_MS 0.25

typedef struct Watch {
    dlist_node link;
    MemoryContextCallback unlink;
    const EState *estate; /* whose memory this is in */
    PlannedStmt *cached;
    MemoryContext substituted; /* holds the plan that took its place, if one did */
    TimestampTz bound_at;
    Execution execution;
    bool started;
    bool recorded;
} Watch;

typedef struct Readings {
    double ms;
    double cpu_ms;
    double guard_ms;
    double buffers;
    double reads;
    double read_ms;
} Readings;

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
    return tag->ticket != 0 && settings.mode == MARGIN_RESOLVE && desc->params != NULL &&
           (flags & EXEC_FLAG_BACKWARD) == 0 && !scope_is_internal() && scope_extension_exists();
}

static void on_start(QueryDesc *desc, int flags) {
    PlannedStmt *cached = desc->plannedstmt;
    PlanTag tag;

    if (cached->invalItems == NIL || !is_watching() || !plan_tag_read(cached, &tag)) {
        next_start(desc, flags);
        return;
    }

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
                     .bound_at = GetCurrentStatementStartTimestamp(),
                     .recorded = tag.queryid == 0};
    learn_begin(&watch->execution, &tag, desc->plannedstmt, cached);
    dlist_push_head(&watches, &watch->link);
    MemoryContextRegisterResetCallback(context, &watch->unlink);
}

static Readings take_readings(bool precise) {
    static double cpu_ms;
    static double cpu_read_at_ms;
    double now_ms = clock_ms();

    if (precise || now_ms - cpu_read_at_ms > CPU_READING_MS) {
        cpu_ms = clock_cpu_ms();
        cpu_read_at_ms = now_ms;
    }
    /* As if the CPU had been ours ever since, so that an old reading never overstates the work. */
    return (Readings){now_ms,         cpu_ms + (now_ms - cpu_read_at_ms),
                      guard_total_ms, buffers_touched(),
                      buffers_read(), compat_read_ms(&pgBufferUsage)};
}

static void add_run(Execution *execution, const Readings *start) {
    double trials_ms = guard_total_ms - start->guard_ms; /* of statements nested in this one */
    double ms = Max(0, clock_ms() - start->ms - trials_ms);

    if (ms >= NEGLIGIBLE_WAIT_MS)
        ms = margin_work_ms(ms, clock_cpu_ms() - start->cpu_ms - trials_ms, execution->tag.workers,
                            buffers_read() - start->reads,
                            track_io_timing ? compat_read_ms(&pgBufferUsage) - start->read_ms : -1);
    if (settings.debug_page_time > 0)
        ms = (buffers_touched() - start->buffers + 2) * settings.debug_page_time;
    execution->facts.ms += ms;
    execution->facts.buffers += buffers_touched() - start->buffers;
}

/* An inner statement's on_violation = error says nothing about this plan either. */
static bool was_interrupted(int code) {
    return guard_is_interruption(code) ||
           ERRCODE_TO_CATEGORY(code) == MAKE_SQLSTATE('M', 'V', '0', '0', '0');
}

static void on_run(QueryDesc *desc, ScanDirection direction, uint64 count EXECUTE_ONCE_PARAMETER) {
    Watch *watch = find_watch(desc);

    if (watch == NULL || watch->recorded || ScanDirectionIsNoMovement(direction)) {
        next_run(desc, direction, count EXECUTE_ONCE(execute_once));
        return;
    }

    Execution *execution = &watch->execution;
    const Readings start = take_readings(!execution->tag.quiet);

    call_continues(watch->bound_at);
    execution->facts.fetched_by_count |= count != 0;
    PG_TRY();
    { next_run(desc, direction, count EXECUTE_ONCE(execute_once)); }
    PG_CATCH();
    {
        add_run(execution, &start);
        execution->facts.ending = was_interrupted(geterrcode()) ? MARGIN_CUT_OFF : MARGIN_FAILED;
        learn_later(execution);
        watch->recorded = true;
        PG_RE_THROW();
    }
    PG_END_TRY();
    add_run(execution, &start);
    execution->facts.rows += (double)desc->estate->es_processed;
    watch->started = true;
    if (count == 0 || desc->estate->es_processed < count || desc->operation != CMD_SELECT) {
        watch->recorded = true;
        learn_from(execution, desc);
    }
}

static void on_end(QueryDesc *desc) {
    Watch *watch = find_watch(desc);
    PlannedStmt *cached = watch != NULL ? watch->cached : NULL;
    MemoryContext substituted = watch != NULL ? watch->substituted : NULL;

    if (watch != NULL && watch->started && !watch->recorded) {
        watch->execution.facts.stopped_early = true;
        learn_from(&watch->execution, NULL);
    }
    explain_add_account(desc);
    next_end(desc);
    if (substituted != NULL) {
        desc->plannedstmt = cached;
        MemoryContextDelete(substituted);
    }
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
