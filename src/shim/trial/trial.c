#include "shim/trial/trial.h"

#include "executor/hashjoin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "border/safety.h"
#include "shim/base/jit.h"
#include "shim/base/plan_effects.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/trial/effects.h"
#include "shim/trial/guard.h"
#include "shim/trial/interrupts.h"
#include "shim/trial/like_trial.h"
#include "shim/trial/meter.h"
#include "shim/trial/parallel_workers.h"
#include "shim/trial/plan_text.h"
#include "shim/trial/reading_part.h"
#include "shim/trial/silence.h"

/* A worker takes about this long to start, and cannot be stopped quietly before it has. */
#define WORKER_START_MS 4

/* For the background worker, whose trials no user has asked for. */
#define WORKERS_OF_JOB 2
#define TEMPORARY_KB_OF_JOB (1024 * 1024)

typedef struct Trial {
    const Statement *statement;
    ReadingPart part;
    const TrialOptions *options;
    MemoryContext results;
    PlanState *running;
    uint64 answer;
} Trial;

static volatile bool is_under_way;

void trial_cut_short(void) {
    if (is_under_way && meter_runs())
        interrupts_stop_work();
}

/* A negative one is no limit. */
static void limit_temporary_files(void) {
    if (temp_file_limit < 0 || temp_file_limit > TEMPORARY_KB_OF_JOB)
        set_until_rollback("temp_file_limit", psprintf("%d", TEMPORARY_KB_OF_JOB));
}

static QueryDesc *start_executor(const Trial *trial, DestReceiver *receiver, int instruments) {
    const Statement *statement = trial->statement;
    PlannedStmt *unnamed = trial->part.stmt;

    if (scope.in_worker)
        limit_temporary_files();
    unnamed->queryId = 0;                   /* pg_stat_statements passes over it */
    if (trial->options->compile_ms == NULL) /* compilation cannot be interrupted */
        unnamed->jitFlags = PGJIT_NONE;
    PushCopiedSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());

    /* A function plans before it takes the snapshot that shows what it has written so far. */
    if (statement->generic == NULL && trial->options->keeps == NULL)
        UpdateActiveSnapshotCommandId();

    QueryDesc *desc =
        CreateQueryDesc(unnamed, statement->source, GetActiveSnapshot(), InvalidSnapshot, receiver,
                        statement->params, NULL, instruments);

    /* A cursor that scrolls keeps more of its rows, which may not fit. */
    ExecutorStart(desc, trial->options->keeps != NULL && trial->options->keeps->scrolls &&
                                ExecSupportsBackwardScan(unnamed->planTree)
                            ? EXEC_FLAG_BACKWARD | EXEC_FLAG_REWIND
                            : 0);
    reading_part_started(&trial->part, desc->estate);
    if (scope.in_worker)
        parallel_workers_limit(desc->planstate, WORKERS_OF_JOB);
    if ((trial->options->risks & MARGIN_CUTS_TIES) != 0)
        parallel_workers_watch_pages(desc->planstate);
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

static void note_compiling(const Trial *trial, const EState *estate) {
    if (trial->options->compile_ms != NULL && jit_running_ms(estate) > 0)
        *trial->options->compile_ms = jit_generation_ms(estate) + jit_running_ms(estate);
}

static bool has_batches(PlanState *node, void *context) {
    const HashJoinTableData *table =
        IsA(node, HashJoinState) ? ((HashJoinState *)node)->hj_HashTable : NULL;

    return (table != NULL && table->nbatch > 1) ||
           planstate_tree_walker(node, has_batches, context);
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
    if ((options->risks & MARGIN_NEEDS_ONE_BATCH) != 0 && has_batches(desc->planstate, NULL))
        elog(ERROR, "a hash join has reordered the rows");
    error_context_stack = listener.previous;
    trial->running = NULL;
    note_compiling(trial, desc->estate);
    trial->answer = options->answer.has_count ? answer_digest(receiver) : 0;
    if (instruments != 0)
        meter_stop();
    if (options->counted != NULL)
        describe_counts(options->counted, desc->planstate, true);
    if (options->analyzed != NULL) {
        reading_part_name_locks(&trial->part);
        *options->analyzed = MemoryContextStrdup(trial->results, plan_text_analyzed(desc));
    }
    end_executor(desc);
    if (options->keeps != NULL)
        settle_rows(options->keeps);
}

static void salvage(void *argument) {
    Trial *trial = argument;

    if (trial->running == NULL)
        return;
    note_compiling(trial, trial->running->state);
    if (trial->options->counted != NULL)
        describe_counts(trial->options->counted, trial->running, false);
}

static bool ends_before_workers_start(const TrialOptions *options) {
    return options->rows_wanted == 0 && settings.debug_page_time == 0 &&
           options->limit_ms < WORKER_START_MS;
}

MarginTrial trial_run(const Statement *statement, const PlannedStmt *stmt,
                      const TrialOptions *options) {
    KeptRows *keeps = options->keeps;
    /* Its rows will not be the answer, so it is to vouch for a second run. */
    const bool vouches = keeps != NULL && (!keeps->are_of_use || plan_writes_or_locks(stmt));
    const bool has_workers = stmt->parallelModeNeeded && !options->serial &&
                             !(vouches && workers_may_fail_by_chance(stmt, options->risks));

    if (has_workers && ends_before_workers_start(options))
        return (MarginTrial){MARGIN_CUT_OFF, .ms = options->limit_ms};

    Trial trial = {statement, .options = options, CurrentMemoryContext};
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_margin trial", ALLOCSET_SMALL_SIZES);

    MemoryContextSwitchTo(scratch);
    trial.part = reading_part_of(stmt, contain_volatile_functions((Node *)statement->query));
    trial.part.stmt->parallelModeNeeded = has_workers;
    if (keeps != NULL) {
        keeps->are_of_use &= trial.part.is_whole;
        keeps->had_workers = has_workers;
    }

    MarginTrial result;

    is_under_way = true;
    PG_TRY();
    {
        result = guard_run(&(Guarded){execute, salvage, &trial, options->limit_ms, NULL,
                                      options->deadline_ms, options->most_reads});
    }
    PG_FINALLY();
    { is_under_way = false; }
    PG_END_TRY();

    MemoryContextSwitchTo(trial.results);
    MemoryContextDelete(scratch);
    if (keeps != NULL && result.ending != MARGIN_FINISHED)
        kept_rows_drop(keeps);
    result.answer = trial.answer;
    return result;
}
