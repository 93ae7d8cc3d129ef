#include "shim/trial/parallel_pause.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "executor/hashjoin.h"
#include "executor/nodeGather.h"
#include "executor/nodeGatherMerge.h"
#include "nodes/nodeFuncs.h"
#include "storage/ipc.h"

#include "shim/trial/parallel_workers.h"

/* The plan's parallel contexts, which are out of the server's list for the pause. */
static dlist_head set_aside = DLIST_STATIC_INIT(set_aside);
static dlist_node *servers_head;
static bool has_left_mode;

static bool is_set_aside(const ParallelContext *context) {
    dlist_iter iterator;

    dlist_foreach (iterator, &set_aside)
        if (iterator.cur == &context->node)
            return true;
    return false;
}

/* The last to leave the server's list has its head on both sides. */
static bool set_context_aside(PlanState *node, void *unused) {
    const ParallelExecutorInfo *workers = parallel_workers_of(node);

    if (workers != NULL && !is_set_aside(workers->pcxt)) {
        servers_head = workers->pcxt->node.prev;
        dlist_delete(&workers->pcxt->node);
        dlist_push_head(&set_aside, &workers->pcxt->node);
    }
    return planstate_tree_walker(node, set_context_aside, unused);
}

void parallel_pause_begin(PlanState *root) {
    if (!IsInParallelMode())
        return;
    set_context_aside(root, NULL);
    has_left_mode = !ParallelContextActive();
    if (has_left_mode)
        ExitParallelMode();
}

void parallel_pause_end(void) {
    if (has_left_mode)
        EnterParallelMode();
    has_left_mode = false;
    while (!dlist_is_empty(&set_aside)) {
        dlist_insert_after(servers_head, dlist_pop_head_node(&set_aside));
        ParallelMessagePending = true; /* one may have been passed over */
        InterruptPending = true;
    }
}

/* A FATAL error unwinds nothing, and the abort would not find these. */
static void end_workers_at_exit(XactEvent event, void *argument) {
    while (unlikely(event == XACT_EVENT_ABORT) && proc_exit_inprogress &&
           !dlist_is_empty(&set_aside))
        DestroyParallelContext(dlist_head_element(ParallelContext, node, &set_aside));
}

static void end_workers_at_inner_exit(SubXactEvent event, SubTransactionId id,
                                      SubTransactionId parent, void *argument) {
    if (event == SUBXACT_EVENT_ABORT_SUB)
        end_workers_at_exit(XACT_EVENT_ABORT, NULL);
}

void parallel_pause_install_hooks(void) {
    RegisterXactCallback(end_workers_at_exit, NULL);
    RegisterSubXactCallback(end_workers_at_inner_exit, NULL);
}

/* The executor can only leave a shared table that has been built. */
static void leave_shared_table(HashJoinTable table) {
    if (table == NULL || table->parallel_state == NULL)
        return;
    for (int i = 0; table->batches != NULL && i < table->nbatch; i++) {
        SharedTuplestoreAccessor *const sides[] = {table->batches[i].inner_tuples,
                                                   table->batches[i].outer_tuples};

        for (size_t side = 0; side < lengthof(sides); side++) {
            sts_end_write(sides[side]);
            sts_end_parallel_scan(sides[side]);
        }
    }
    table->parallel_state = NULL;
}

/* A worker that was stopped has left no counts. */
static void forget_counts(ParallelExecutorInfo *workers) {
    workers->instrumentation = NULL;
    workers->jit_instrumentation = NULL;
    memset(workers->buffer_usage, 0, workers->pcxt->nworkers_launched * sizeof(BufferUsage));
    memset(workers->wal_usage, 0, workers->pcxt->nworkers_launched * sizeof(WalUsage));
}

/* From the leaves up, as a Gather takes the shared memory with it. */
static bool shut_down(PlanState *node, void *unused) {
    planstate_tree_walker(node, shut_down, unused);
    if (IsA(node, HashJoinState))
        leave_shared_table(((HashJoinState *)node)->hj_HashTable);
    if (parallel_workers_of(node) == NULL)
        return false;
    forget_counts(parallel_workers_of(node));
    if (IsA(node, GatherState))
        ExecShutdownGather((GatherState *)node);
    else
        ExecShutdownGatherMerge((GatherMergeState *)node);
    return false;
}

/* What they still have to say is of no interest, and a full queue would keep them waiting. */
static bool stop_listening(PlanState *node, void *unused) {
    const ParallelExecutorInfo *workers = parallel_workers_of(node);

    for (int i = 0; workers != NULL && i < workers->pcxt->nworkers_launched; i++) {
        ParallelWorkerInfo *worker = &workers->pcxt->worker[i];

        if (worker->error_mqh != NULL)
            shm_mq_detach(worker->error_mqh);
        worker->error_mqh = NULL;
    }
    return planstate_tree_walker(node, stop_listening, unused);
}

void parallel_pause_abandon(PlanState *root) {
    stop_listening(root, NULL);
    while (!parallel_workers_stop(root))
        CHECK_FOR_INTERRUPTS();
    shut_down(root, NULL);
    root->state->es_query_dsa = NULL;
}
