#include "shim/trial/trial.h"

#include "jit/jit.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "shim/trial/effects.h"
#include "shim/trial/guard.h"
#include "shim/trial/plan_text.h"

typedef struct Trial {
    const Statement *statement;
    const PlannedStmt *stmt;
    const TrialOptions *options;
    MemoryContext results;
    PlanState *running;
    uint64 answer;
} Trial;

static bool find_hazard(Node *node, void *context) {
    MarginObstacle *hazard = context;

    if (node == NULL)
        return false;
    if (IsA(node, TableSampleClause) && ((TableSampleClause *)node)->repeatable == NULL)
        *hazard = MARGIN_VOLATILE;
    /* Its rows are handed to the executor alone, and are not to be had while planning. */
    if (IsA(node, RangeTblEntry)) {
        if (((RangeTblEntry *)node)->rtekind == RTE_NAMEDTUPLESTORE)
            *hazard = MARGIN_TRANSITION_TABLE;
        return false;
    }
    if (!IsA(node, Query))
        return expression_tree_walker(node, find_hazard, hazard);
    if (((Query *)node)->rowMarks != NIL)
        *hazard = MARGIN_LOCKS_ROWS;
    return query_tree_walker((Query *)node, find_hazard, hazard, QTW_EXAMINE_RTES_BEFORE);
}

/* The query has been rewritten, so it shows what views and policies bring in. */
MarginObstacle trial_hazard(Query *query, const PlannedStmt *stmt) {
    MarginObstacle hazard = stmt->rowMarks != NIL ? MARGIN_LOCKS_ROWS : MARGIN_NO_OBSTACLE;

    if (query->commandType != CMD_SELECT || query->hasModifyingCTE)
        return MARGIN_MODIFIES_DATA;
    find_hazard((Node *)query, &hazard);
    if (hazard == MARGIN_NO_OBSTACLE && contain_volatile_functions((Node *)query))
        return MARGIN_VOLATILE;
    return hazard;
}

static QueryDesc *start_executor(const Trial *trial, DestReceiver *receiver, int instruments) {
    const Statement *statement = trial->statement;
    PlannedStmt *unnamed = memcpy(palloc(sizeof *unnamed), trial->stmt, sizeof *unnamed);

    unnamed->parallelModeNeeded &= !trial->options->serial;
    unnamed->queryId = 0;           /* pg_stat_statements passes over it */
    unnamed->jitFlags = PGJIT_NONE; /* compilation cannot be interrupted */
    PushCopiedSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());

    /* A function plans before it takes the snapshot that shows what it has written so far. */
    if (statement->generic == NULL && trial->options->keeps == NULL)
        UpdateActiveSnapshotCommandId();

    QueryDesc *desc =
        CreateQueryDesc(unnamed, statement->source, GetActiveSnapshot(), InvalidSnapshot, receiver,
                        statement->params, NULL, instruments);

    ExecutorStart(desc, 0);
    return desc;
}

static void end_executor(QueryDesc *desc) {
    ExecutorEnd(desc);
    FreeQueryDesc(desc);
    PopActiveSnapshot();
}

static void note_message(void *keeps) {
    ((KeptRows *)keeps)->spoke = true;
}

static void settle_rows(KeptRows *keeps) {
    if (keeps->spoke || effects_were_left())
        kept_rows_drop(keeps);
    else
        kept_rows_seal(keeps);
}

static void execute(void *argument) {
    Trial *trial = argument;
    const TrialOptions *options = trial->options;
    int instruments = options->analyzed != NULL  ? INSTRUMENT_ROWS | INSTRUMENT_BUFFERS
                      : options->counted != NULL ? INSTRUMENT_ROWS
                                                 : 0;
    DestReceiver *receiver = options->keeps != NULL ? kept_rows_receiver(options->keeps)
                                                    : answer_receiver(&options->answer);
    ErrorContextCallback listener = {error_context_stack, note_message, options->keeps};

    if (options->keeps != NULL)
        error_context_stack = &listener;

    QueryDesc *desc = start_executor(trial, receiver, instruments);

    trial->running = desc->planstate;
    ExecutorRun(desc, ForwardScanDirection, options->rows_wanted EXECUTE_ONCE(true));
    ExecutorFinish(desc);
    error_context_stack = listener.previous;
    trial->running = NULL;
    trial->answer = options->answer.has_count ? answer_digest(receiver) : 0;
    if (instruments != 0)
        guard_stop_clock();
    if (options->counted != NULL)
        describe_counts(options->counted, desc->planstate, true);
    if (options->analyzed != NULL)
        *options->analyzed = MemoryContextStrdup(trial->results, plan_text_analyzed(desc));
    end_executor(desc);
    if (options->keeps != NULL)
        settle_rows(options->keeps);
}

static void salvage_counts(void *argument) {
    Trial *trial = argument;

    if (trial->options->counted != NULL && trial->running != NULL)
        describe_counts(trial->options->counted, trial->running, false);
}

MarginTrial trial_run(const Statement *statement, const PlannedStmt *stmt,
                      const TrialOptions *options) {
    Trial trial = {statement, stmt, options, CurrentMemoryContext};
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin trial", ALLOCSET_SMALL_SIZES);

    MemoryContextSwitchTo(scratch);

    MarginTrial result = guard_run(
        &(Guarded){execute, salvage_counts, &trial, options->limit_ms, NULL, options->deadline_ms});

    MemoryContextSwitchTo(trial.results);
    MemoryContextDelete(scratch);
    if (options->keeps != NULL && result.ending != MARGIN_FINISHED)
        kept_rows_drop(options->keeps);
    result.answer = trial.answer;
    return result;
}
