#include "shim/trial/gather_waits.h"

#include "executor/tqueue.h"
#include "lib/binaryheap.h"
#include "nodes/nodeFuncs.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "shim/base/clock.h"
#include "shim/trial/traps.h"

/* A trap that is sprung at the end of a pause sets no latch. */
#define LOOK_MS 5

typedef struct Wait {
    PlanState *gather;
    ExecProcNodeMtd gather_function;
    ExecProcNodeMtd input_function;
    int hidden_readers;
} Wait;

double gather_waited_ms;

static const PlanState *moved_root;
static List *waits;

static Wait *wait_of(const PlanState *node, bool is_input) {
    const ListCell *cell = list_head(waits);

    while ((is_input ? outerPlanState(((Wait *)lfirst(cell))->gather)
                     : ((Wait *)lfirst(cell))->gather) != node)
        cell = lnext(waits, cell);
    return lfirst(cell);
}

/* The caller looks at its queues again afterwards, as a pause may have reset the latch. */
static void await_workers(PlanState *gather) {
    const double start_ms = clock_ms();

    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOOK_MS,
              WAIT_EVENT_EXECUTE_GATHER);
    ResetLatch(MyLatch);
    gather_waited_ms += clock_ms() - start_ms;
    CHECK_FOR_INTERRUPTS();
    traps_offer(gather);
}

/* ---- Gather ---- */

/* With no workers in sight, the node returns no row where it would have begun to wait. */
static TupleTableSlot *gather_input(PlanState *input) {
    Wait *wait = wait_of(input, true);
    GatherState *gather = (GatherState *)wait->gather;
    TupleTableSlot *slot = wait->input_function(input);

    if (TupIsNull(slot)) {
        wait->hidden_readers = gather->nreaders;
        gather->nreaders = 0;
    }
    return slot;
}

/* A Parallel Hash Join gets another function when the workers are first launched. */
static void wrap_input(Wait *wait, ExecProcNodeMtd wrapper) {
    PlanState *input = outerPlanState(wait->gather);

    if (input->ExecProcNodeReal == wrapper)
        return;
    wait->input_function = input->ExecProcNodeReal;
    traps_replace_function(input, wrapper);
}

/* NULL once all have finished. */
static MinimalTuple await_any_row(GatherState *gather) {
    for (;; await_workers(&gather->ps)) {
        bool have_finished = true;

        for (int i = 0; i < gather->nreaders; i++) {
            bool has_finished;
            MinimalTuple row =
                TupleQueueReaderNext(gather->reader[gather->nextreader], true, &has_finished);

            if (row != NULL)
                return row;
            have_finished &= has_finished;
            gather->nextreader = (gather->nextreader + 1) % gather->nreaders;
        }
        if (have_finished)
            return NULL;
    }
}

static TupleTableSlot *gather(PlanState *node) {
    Wait *wait = wait_of(node, false);
    GatherState *state = (GatherState *)node;

    if (!state->initialized || state->need_to_scan_locally) {
        wrap_input(wait, gather_input);

        TupleTableSlot *slot = wait->gather_function(node);

        if (wait->hidden_readers == 0)
            return slot;
        state->nreaders = wait->hidden_readers;
        wait->hidden_readers = 0;
    }
    CHECK_FOR_INTERRUPTS();

    MinimalTuple row = await_any_row(state);

    if (row == NULL)
        return wait->gather_function(node);
    ResetExprContext(node->ps_ExprContext);
    node->ps_ExprContext->ecxt_outertuple = ExecStoreMinimalTuple(row, state->funnel_slot, false);
    return node->ps_ProjInfo != NULL ? ExecProject(node->ps_ProjInfo) : state->funnel_slot;
}

/* ---- Gather Merge ---- */

static void await_row_of(GatherMergeState *merge, int worker) {
    CompatWorkerRows *rows = compat_worker_rows(merge, worker);

    while (rows->taken == rows->count && !rows->has_finished) {
        MinimalTuple row = TupleQueueReaderNext(merge->reader[worker], true, &rows->has_finished);

        if (row != NULL) {
            rows->all[0] = memcpy(palloc(row->t_len), row, row->t_len);
            rows->count = 1;
            rows->taken = 0;
        } else if (!rows->has_finished) {
            await_workers(&merge->ps);
        }
    }
}

/* The node begins with the leader's first row, and then needs each worker's. */
static TupleTableSlot *merge_input(PlanState *input) {
    const Wait *wait = wait_of(input, true);
    GatherMergeState *merge = (GatherMergeState *)wait->gather;
    TupleTableSlot *slot = wait->input_function(input);

    for (int worker = 0; !merge->gm_initialized && worker < merge->nreaders; worker++)
        await_row_of(merge, worker);
    return slot;
}

/* It reads on from where its last row came, and 0 is the leader. */
static TupleTableSlot *merge(PlanState *node) {
    GatherMergeState *state = (GatherMergeState *)node;
    const int source = state->gm_initialized && !binaryheap_empty(state->gm_heap)
                           ? DatumGetInt32(binaryheap_first(state->gm_heap))
                           : 0;

    wrap_input(wait_of(node, false), merge_input);
    if (source > 0)
        await_row_of(state, source - 1);
    return wait_of(node, false)->gather_function(node);
}

/* ---- Both ---- */

static bool move_wait(PlanState *node, void *context) {
    if (!IsA(node, GatherState) && !IsA(node, GatherMergeState))
        return planstate_tree_walker(node, move_wait, context);
    /* Two expressions can share one subplan. */
    if (node->ExecProcNodeReal == gather || node->ExecProcNodeReal == merge)
        return false;

    Wait *wait = palloc(sizeof *wait);

    *wait = (Wait){node, node->ExecProcNodeReal};
    waits = lappend(waits, wait);
    traps_replace_function(node, IsA(node, GatherState) ? gather : merge);

    return planstate_tree_walker(node, move_wait, context);
}

void gather_waits_move(PlanState *root) {
    moved_root = root;
    waits = NIL;
    move_wait(root, NULL);
}

void gather_waits_restore(const PlanState *root) {
    ListCell *cell;

    if (root != moved_root)
        return;
    foreach (cell, waits) {
        const Wait *wait = lfirst(cell);
        PlanState *input = outerPlanState(wait->gather);

        traps_replace_function(wait->gather, wait->gather_function);
        if (input->ExecProcNodeReal == gather_input || input->ExecProcNodeReal == merge_input)
            traps_replace_function(input, wait->input_function);
    }
    moved_root = NULL;
}
