#include "shim/trial/takeover.h"

#include "access/xact.h"
#include "jit/jit.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "shim/base/plan_effects.h"
#include "shim/planner/cursor_needs.h"
#include "shim/trial/like_trial.h"
#include "shim/trial/parallel_workers.h"

struct Takeover {
    QueryDesc *inner;
    PlanState *old_root;
    EState *old_state;
    Tuplestorestate *rows;
    TupleTableSlot *slot;
    bool is_in_parts;
    bool stopped;
};

void takeover_start_unseen(QueryDesc *inner, int flags) {
    ExecutorCheckPerms_hook_type hook = ExecutorCheckPerms_hook;
    const bool is_read_only = XactReadOnly;

    ExecutorCheckPerms_hook = NULL;
    XactReadOnly &= !plan_writes_or_locks(inner->plannedstmt);
    PushActiveSnapshot(inner->snapshot);
    PG_TRY();
    { standard_ExecutorStart(inner, flags); }
    PG_FINALLY();
    {
        ExecutorCheckPerms_hook = hook;
        XactReadOnly = is_read_only;
    }
    PG_END_TRY();
    PopActiveSnapshot();
}

Takeover *takeover_start(QueryDesc *desc, PlannedStmt *stmt, Tuplestorestate *rows, bool serial,
                         bool is_in_parts) {
    Takeover *takeover = palloc(sizeof *takeover);

    stmt->queryId = desc->plannedstmt->queryId;
    stmt->stmt_location = desc->plannedstmt->stmt_location;
    stmt->stmt_len = desc->plannedstmt->stmt_len;
    stmt->jitFlags = PGJIT_NONE; /* as in its trial */
    stmt->parallelModeNeeded &= !serial;

    QueryDesc *inner =
        CreateQueryDesc(stmt, desc->sourceText, desc->snapshot, desc->crosscheck_snapshot,
                        None_Receiver, desc->params, NULL, desc->instrument_options);

    /* With its rows at hand it is started all the same, for those who print the plan that ran.
     * It opens no level of its own for triggers, so its AFTER triggers are the statement's, and
     * PostgreSQL knows which BEFORE STATEMENT triggers have fired. */
    takeover_start_unseen(inner,
                          EXEC_FLAG_SKIP_TRIGGERS | (rows != NULL ? EXEC_FLAG_EXPLAIN_ONLY : 0) |
                              cursor_flags_for(stmt, desc->estate->es_top_eflags &
                                                         (EXEC_FLAG_BACKWARD | EXEC_FLAG_REWIND)));
    cursor_show_row_place(inner);
    inner->estate->es_output_cid = desc->estate->es_output_cid;
    desc->estate->es_auxmodifytables = NIL;
    *takeover = (Takeover){inner, desc->planstate, desc->estate, rows, .is_in_parts = is_in_parts};
    if (rows != NULL)
        takeover->slot = MakeSingleTupleTableSlot(inner->tupDesc, &TTSOpsMinimalTuple);
    inner->estate->es_use_parallel_mode = rows == NULL && stmt->parallelModeNeeded;
    if (rows == NULL)
        scans_begin_as_in_trial(inner);
    parallel_workers_keep_quiet(inner->estate);
    if (inner->estate->es_use_parallel_mode)
        EnterParallelMode();
    desc->plannedstmt = stmt;
    desc->planstate = inner->planstate;
    desc->estate->es_junkFilter = NULL;
    return takeover;
}

/* The two states may have opened the table before and after a trigger was made or dropped. */
static void add_trigger_counts(const ResultRelInfo *from, ResultRelInfo *to) {
    for (int i = 0; to->ri_TrigInstrument != NULL && i < from->ri_TrigDesc->numtriggers; i++) {
        InstrEndLoop(&from->ri_TrigInstrument[i]);
        for (int j = 0; j < to->ri_TrigDesc->numtriggers; j++)
            if (to->ri_TrigDesc->triggers[j].tgoid == from->ri_TrigDesc->triggers[i].tgoid)
                InstrAggNode(&to->ri_TrigInstrument[j], &from->ri_TrigInstrument[i]);
    }
}

/* EXPLAIN looks for them in the old state. */
static void hand_over_trigger_counts(const EState *from, EState *to) {
    ListCell *cell;

    foreach (cell, list_concat_copy(from->es_opened_result_relations,
                                    from->es_tuple_routing_result_relations)) {
        const ResultRelInfo *target = lfirst(cell);

        if (target->ri_TrigInstrument != NULL)
            add_trigger_counts(
                target, ExecGetTriggerResultRel(to, RelationGetRelid(target->ri_RelationDesc),
                                                target->ri_RootResultRelInfo));
    }
}

static void stop(Takeover *takeover) {
    if (takeover->stopped || takeover->rows != NULL || takeover->is_in_parts)
        return;
    takeover->stopped = true;
    ExecShutdownNode(takeover->inner->planstate);
    if (takeover->inner->estate->es_use_parallel_mode)
        ExitParallelMode();
    standard_ExecutorFinish(takeover->inner);
    if (takeover->old_state->es_instrument != 0)
        hand_over_trigger_counts(takeover->inner->estate, takeover->old_state);
}

TupleTableSlot *takeover_next_row(Takeover *takeover) {
    EState *estate = takeover->inner->estate;
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    TupleTableSlot *slot = takeover->slot;

    if (takeover->rows != NULL) {
        tuplestore_gettupleslot(takeover->rows, true, false, slot);
    } else {
        ResetPerTupleExprContext(estate);
        slot = ExecProcNode(takeover->inner->planstate);
        if (!TupIsNull(slot) && estate->es_junkFilter != NULL)
            slot = ExecFilterJunk(estate->es_junkFilter, slot);
    }
    MemoryContextSwitchTo(caller);
    if (takeover->inner->operation != CMD_SELECT)
        takeover->old_state->es_processed = estate->es_processed;
    if (TupIsNull(slot))
        stop(takeover);
    return slot;
}

void takeover_end_run(Takeover *takeover, QueryDesc *desc) {
    stop(takeover);
    if (!takeover->is_in_parts)
        return;
    compat_copy_row_counts(takeover->inner->estate, desc->estate);
    desc->estate = takeover->inner->estate;
}

void takeover_end_old_nodes(const Takeover *takeover, QueryDesc *desc) {
    compat_copy_row_counts(takeover->old_state, desc->estate);
    takeover->old_state->es_finished = desc->estate->es_finished;
    desc->estate = takeover->old_state;

    MemoryContext caller = MemoryContextSwitchTo(takeover->old_root->state->es_query_cxt);

    ExecEndNode(takeover->old_root);
    MemoryContextSwitchTo(caller);
}

void takeover_end_new_state(Takeover *takeover) {
    if (takeover->slot != NULL)
        ExecDropSingleTupleTableSlot(takeover->slot);
    takeover->inner->planstate = NULL;
    standard_ExecutorEnd(takeover->inner);
    FreeQueryDesc(takeover->inner);
}
