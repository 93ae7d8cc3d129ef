#include "shim/trial/parallel_workers.h"

#include <signal.h>

#include "access/parallel.h"
#include "nodes/nodeFuncs.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "shim/base/clock.h"
#include "shim/base/scope.h"
#include "shim/trial/page_edges.h"

/* Beside the flags for JIT, which the leader hands to its workers. */
#define IS_QUIET (1 << 29)
#define WATCHES_PAGES (1 << 30)

/* A worker ignores it, except while it runs a quiet plan. */
#define STOP_SIGNAL SIGUSR2

/* For a worker that is in a call which cannot be interrupted. */
#define PATIENCE_MS 10000

static ExecutorRun_hook_type next_run;
static emit_log_hook_type next_log;
static volatile sig_atomic_t is_asked_to_stop;

/* ---- In a worker ---- */

static void on_stop_signal(int signal_number) {
    const int saved_errno = errno;

    is_asked_to_stop = true;
    StatementCancelHandler(signal_number);
    errno = saved_errno;
}

static void keep_out_of_log(ErrorData *error) {
    if (error->elevel == ERROR || error->sqlerrcode == ERRCODE_ADMIN_SHUTDOWN)
        error->output_to_server = false;
    else if (next_log != NULL)
        next_log(error);
}

static void run_in_worker(QueryDesc *desc, ScanDirection direction,
                          uint64 count EXECUTE_ONCE_PARAMETER) {
    if ((desc->estate->es_jit_flags & WATCHES_PAGES) != 0)
        page_edges_watch(desc->planstate);
    next_log = emit_log_hook;
    emit_log_hook = keep_out_of_log;
    PG_TRY();
    {
        pqsignal(STOP_SIGNAL, on_stop_signal);
        next_run(desc, direction, count EXECUTE_ONCE(execute_once));
        pqsignal(STOP_SIGNAL, SIG_IGN);
        CHECK_FOR_INTERRUPTS();
    }
    PG_CATCH();
    {
        pqsignal(STOP_SIGNAL, SIG_IGN);
        HOLD_INTERRUPTS();
        if (!is_asked_to_stop)
            EmitErrorReport();
        proc_exit(0);
    }
    PG_END_TRY();
}

/* ---- In the leader ---- */

static bool ask_to_stop(ParallelContext *context) {
    bool is_running = false;

    for (int i = 0; i < context->nworkers_launched; i++) {
        ParallelWorkerInfo *worker = &context->worker[i];
        pid_t pid = 0;

        /* What it still has to say is of no interest, and must not keep it waiting. */
        const BgwHandleStatus status = worker->bgwhandle != NULL
                                           ? GetBackgroundWorkerPid(worker->bgwhandle, &pid)
                                           : BGWH_STOPPED;

        if (worker->error_mqh != NULL && status == BGWH_STOPPED) {
            shm_mq_detach(worker->error_mqh);
            worker->error_mqh = NULL;
        }
        if (status == BGWH_STARTED)
            kill(pid, STOP_SIGNAL);
        is_running |= status != BGWH_STOPPED;
    }
    return is_running;
}

ParallelExecutorInfo *parallel_workers_of(const PlanState *node) {
    ParallelExecutorInfo *workers = IsA(node, GatherState)        ? ((GatherState *)node)->pei
                                    : IsA(node, GatherMergeState) ? ((GatherMergeState *)node)->pei
                                                                  : NULL;

    return workers != NULL && workers->pcxt != NULL ? workers : NULL;
}

/* The plan is not ours to change. */
static bool limit_workers(PlanState *node, void *most) {
    if (IsA(node, GatherState)) {
        Gather *gather = memcpy(palloc(sizeof *gather), node->plan, sizeof *gather);

        gather->num_workers = Min(gather->num_workers, *(int *)most);
        node->plan = &gather->plan;
    } else if (IsA(node, GatherMergeState)) {
        GatherMerge *gather = memcpy(palloc(sizeof *gather), node->plan, sizeof *gather);

        gather->num_workers = Min(gather->num_workers, *(int *)most);
        node->plan = &gather->plan;
    }
    return planstate_tree_walker(node, limit_workers, most);
}

void parallel_workers_limit(PlanState *root, int most) {
    limit_workers(root, &most);
}

static bool ask_all_to_stop(PlanState *node, void *is_running) {
    const ParallelExecutorInfo *workers = parallel_workers_of(node);

    if (workers != NULL)
        *(bool *)is_running |= ask_to_stop(workers->pcxt);
    return planstate_tree_walker(node, ask_all_to_stop, is_running);
}

bool parallel_workers_stop(PlanState *root) {
    const double deadline_ms = clock_ms() + PATIENCE_MS;
    bool is_running;

    HOLD_INTERRUPTS();
    for (;;) {
        is_running = false;
        ask_all_to_stop(root, &is_running);
        if (!is_running || clock_ms() > deadline_ms)
            break;
        WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, 1,
                  WAIT_EVENT_BGWORKER_SHUTDOWN);
        ResetLatch(MyLatch);
    }
    RESUME_INTERRUPTS();
    return !is_running;
}

static void run_in_leader(QueryDesc *desc, ScanDirection direction,
                          uint64 count EXECUTE_ONCE_PARAMETER) {
    parallel_workers_keep_quiet(desc->estate);
    PG_TRY();
    { next_run(desc, direction, count EXECUTE_ONCE(execute_once)); }
    PG_CATCH();
    {
        /* The abort would release them too, and a worker may be waiting for one. */
        HOLD_INTERRUPTS();
        LWLockReleaseAll();
        parallel_workers_stop(desc->planstate);
        RESUME_INTERRUPTS();
        PG_RE_THROW();
    }
    PG_END_TRY();
}

static pg_attribute_hot void on_run(QueryDesc *desc, ScanDirection direction,
                                    uint64 count EXECUTE_ONCE_PARAMETER) {
    const bool is_quiet = (desc->estate->es_jit_flags & IS_QUIET) != 0;

    if (is_quiet && IsParallelWorker())
        run_in_worker(desc, direction, count EXECUTE_ONCE(execute_once));
    else if ((is_quiet || scope.guarded) && desc->plannedstmt->parallelModeNeeded)
        run_in_leader(desc, direction, count EXECUTE_ONCE(execute_once));
    else
        next_run(desc, direction, count EXECUTE_ONCE(execute_once));
}

void parallel_workers_install_hooks(void) {
    next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = on_run;
}

void parallel_workers_keep_quiet(EState *estate) {
    if (estate->es_plannedstmt->parallelModeNeeded)
        estate->es_jit_flags |= IS_QUIET;
}

void parallel_workers_watch_pages(PlanState *root) {
    page_edges_watch(root);
    if (root->state->es_plannedstmt->parallelModeNeeded)
        root->state->es_jit_flags |= WATCHES_PAGES;
}
