/*
 * A plan is given up by a jump from its trap to here, past the executor's own frames alone. None of
 * them holds anything but what the plan's state records, so ExecutorEnd frees it all. Returning no
 * row from a node would not do: its parents would go on to compute wrong rows, and might fail.
 */
#include "shim/trial/gate.h"

#include "utils/memutils.h"

#include "border/rescue.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/trial/gather_waits.h"
#include "shim/trial/parallel_pause.h"
#include "shim/trial/parallel_workers.h"

static Gate *innermost;

/* After a notice from a function, another plan's rows would come with the wrong notices. */
static void note_message(void *gate) {
    if (!scope.rescuing && !scope.guarded)
        ((Gate *)gate)->hindrance = MARGIN_MESSAGE_SENT;
}

/* A frame between may need to clean up, as XMLTABLE's and a procedural window function's do. */
static bool can_leave(const Gate *gate) {
    return PG_exception_stack == gate->exception_stack && error_context_stack == &gate->listener &&
           INTERRUPTS_CAN_BE_PROCESSED();
}

static void on_trap(Traps *traps, PlanState *node) {
    Gate *gate = (Gate *)traps;
    const double next_ms = gate->hindrance != MARGIN_NO_HINDRANCE ? GATE_NEVER
                           : can_leave(gate) ? gate->on_pause(gate->owner, node)
                                             : MARGIN_FIRST_PAUSE_MS;

    if (next_ms == GATE_GIVE_UP)
        siglongjmp(gate->way_out, 1);
    gate->may_pause = next_ms >= 0;
    traps_spring_after(traps, next_ms);
}

static void hold_rows(Gate *gate) {
    EState *estate = gate->root->state;
    Size bytes = 0;

    while (gate->may_pause && !gate->ends_holding && bytes < (Size)work_mem * 1024 &&
           ((list_length(gate->rows) < MARGIN_HELD_ROWS && bytes < MARGIN_HELD_BYTES) ||
            gate->holds_on(gate->owner, list_length(gate->rows)))) {
        ResetPerTupleExprContext(estate);

        TupleTableSlot *slot = ExecProcNode(gate->root);

        gate->exhausted = TupIsNull(slot);
        if (gate->exhausted)
            return;
        gate->rows = lappend(gate->rows, ExecCopySlotMinimalTuple(slot));
        bytes += GetMemoryChunkSpace(llast(gate->rows));
        if ((uint64)list_length(gate->rows) == gate->count)
            return;
    }
    gate->is_last_pause = gate->pauses_at_last && gate->may_pause && !gate->ends_holding;
    if (gate->is_last_pause)
        traps_catch_now();
    if (gate->may_pause || gate->is_last_pause)
        gate->hindrance = gate->ends_holding ? MARGIN_HAD_EFFECT : MARGIN_ROWS_SENT;
}

/* Returns whether the plan was given up. */
static pg_noinline bool run_pausably(Gate *gate) {
    gate->exception_stack = PG_exception_stack;
    gate->listener = (ErrorContextCallback){error_context_stack, note_message, gate};
    if (sigsetjmp(gate->way_out, 0) != 0)
        return true;
    error_context_stack = &gate->listener;
    gate->may_pause = true;
    traps_spring_after(&gate->traps, gate->first_pause_ms);
    hold_rows(gate);
    return false;
}

static TupleTableSlot *pass_row(PlanState *root);

static void begin(Gate *gate) {
    PlanState *root = gate->root;

    gate->has_held = true;
    root->ExecProcNode = gate->root_function;
    if (!traps_lay(&gate->traps, root)) {
        gate->hindrance = MARGIN_FOREIGN_NODE;
    } else {
        const bool has_workers = root->state->es_use_parallel_mode;

        if (has_workers)
            gather_waits_move(root);

        const bool given_up = run_pausably(gate);

        error_context_stack = gate->listener.previous;
        traps_lift(&gate->traps);
        gather_waits_restore(root);
        MemoryContextSwitchTo(root->state->es_query_cxt);
        if (given_up) {
            if (has_workers)
                parallel_pause_abandon(root);
            traps_stop_instruments(&gate->traps);
            gate->takeover = gate->take_over(gate->owner);
        }
    }
    gate->root_function = root->ExecProcNode;
    root->ExecProcNode = pass_row;
}

static TupleTableSlot *pass_row(PlanState *root) {
    Gate *gate = innermost;

    CHECK_FOR_INTERRUPTS(); /* as every node does */
    if (!gate->has_held)
        begin(gate);
    if (gate->takeover != NULL)
        return takeover_next_row(gate->takeover);
    if (gate->rows_passed < list_length(gate->rows)) {
        if (gate->slot == NULL)
            gate->slot =
                ExecInitExtraTupleSlot(root->state, ExecGetResultType(root), &TTSOpsMinimalTuple);
        return ExecStoreMinimalTuple(list_nth(gate->rows, gate->rows_passed++), gate->slot, false);
    }
    if (gate->exhausted)
        return NULL;
    root->ExecProcNode = gate->root_function;
    return ExecProcNode(root);
}

void gate_open(Gate *gate, QueryDesc *desc, uint64 count) {
    gate->traps = (Traps){on_trap, settings.debug_page_time > 0 || settings.debug_rescue_at > 0};
    gate->hindrance = MARGIN_NO_HINDRANCE;
    gate->takeover = NULL;
    if (count == 0)
        parallel_workers_keep_quiet(desc->estate);
    gate->root = desc->planstate;
    gate->root_function = gate->root->ExecProcNode;
    gate->root->ExecProcNode = pass_row;
    gate->count = count;
    gate->rows = NIL;
    gate->rows_passed = 0;
    gate->has_held = gate->exhausted = gate->ends_holding = gate->is_last_pause = false;
    gate->slot = NULL;
    gate->outer = innermost;
    innermost = gate;
}

void gate_close(Gate *gate) {
    traps_lift(&gate->traps);
    if (gate->root->ExecProcNode == pass_row)
        gate->root->ExecProcNode = gate->root_function;
    gather_waits_restore(gate->root);
    innermost = gate->outer;
}
