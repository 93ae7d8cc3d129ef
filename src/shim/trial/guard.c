#include "shim/trial/guard.h"

#include "access/xact.h"

#include "shim/base/clock.h"
#include "shim/base/plan_cache.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/trial/effects.h"
#include "shim/trial/interrupts.h"
#include "shim/trial/meter.h"
#include "shim/trial/page_edges.h"
#include "shim/trial/parallel_pause.h"
#include "shim/trial/parallel_workers.h"
#include "shim/trial/silence.h"
#include "shim/trial/subtransaction.h"

typedef struct Attempt {
    MarginTrial trial;
    ErrorData *error;
    bool refused;
    bool stopped;
} Attempt;

double guard_total_ms;
double guard_last_ms;

/* At debug5 a subtransaction reports each of its steps, and a cancel can come with any report. A
 * function's exception block is not ready for one while it begins or ends. */
static void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
                              void *argument) {
    if (meter_runs()) {
        client_min_messages = Max(client_min_messages, DEBUG4);
        log_min_messages = Max(log_min_messages, DEBUG4);
    }
    /* A function that catches our cancel gets it again before it can go on. */
    if (event == SUBXACT_EVENT_ABORT_SUB && meter_runs() && interrupts_work_is_stopped())
        interrupts_stop_work();
}

void guard_install_hooks(void) {
    RegisterSubXactCallback(on_subtransaction, NULL);
    parallel_workers_install_hooks();
    parallel_pause_install_hooks();
    effects_install_hooks();
}

bool guard_is_interruption(int sqlstate) {
    int category = ERRCODE_TO_CATEGORY(sqlstate);

    return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK ||
           sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
}

static void run_and_roll_back(const Guarded *guarded, Attempt *attempt) {
    const Subtransaction subtransaction = subtransaction_begin();

    PG_TRY();
    {
        XactReadOnly = true;
        silence_statistics();
        silence_logs();
        /* Every plan starts a table at its first block, and leaves the others' place in it. */
        set_until_rollback("synchronize_seqscans", "off");

        meter_start(&(Meter){guarded->limit_ms, guarded->deadline_ms,
                             (scope.on_request || scope.replaying) && !scope.in_worker,
                             &attempt->trial, guarded->most_reads});
        guarded->work(guarded->argument);
        meter_stop();
    }
    PG_CATCH();
    {
        meter_stop();
        attempt->error = subtransaction_catch(&subtransaction);
        if (guarded->salvage != NULL)
            guarded->salvage(guarded->argument);
    }
    PG_END_TRY();
    subtransaction_roll_back(&subtransaction);
}

static void run_unseen(const Guarded *guarded, Attempt *attempt) {
    const BufferUsage users_buffers = pgBufferUsage;
    const int users_messages = client_min_messages;
    const double start_ms = clock_ms();

    interrupts_watch();
    silence_begin();
    scope.guarded = true;
    PG_TRY();
    {
        effects_begin();
        CHECK_FOR_INTERRUPTS(); /* any that came before we watched */
        run_and_roll_back(guarded, attempt);
    }
    PG_FINALLY();
    {
        scope.guarded = false;
        silence_end();
        attempt->refused = effects_end();
        attempt->stopped = interrupts_unwatch();
        pgBufferUsage = users_buffers;
        client_min_messages = users_messages;
        guard_total_ms += clock_ms() - start_ms;
        guard_last_ms = attempt->trial.ms;
    }
    PG_END_TRY();
}

/* Work that was stopped or refused has not finished, even if a function caught the error. */
static MarginEnding ending_of(const Attempt *attempt) {
    if (attempt->trial.ending == MARGIN_BLOCKED)
        return MARGIN_BLOCKED;
    if (!attempt->refused && attempt->error != NULL &&
        attempt->error->sqlerrcode == ERRCODE_GIVES_WAY)
        return MARGIN_GAVE_WAY;
    if (attempt->refused ||
        (attempt->error != NULL && !(attempt->stopped && interrupts_is_cancel(attempt->error))))
        return MARGIN_FAILED;
    return attempt->stopped ? MARGIN_CUT_OFF : MARGIN_FINISHED;
}

/* The timer comes when it comes, so the tests' clock says afterwards where the limit was. */
static MarginTrial on_tests_clock(MarginTrial trial, double limit_ms) {
    if (trial.ms > limit_ms && trial.ending != MARGIN_BLOCKED)
        trial =
            (MarginTrial){MARGIN_CUT_OFF, limit_ms, .buffers = limit_ms / settings.debug_page_time};
    trial.elapsed_ms = trial.ms;
    return trial;
}

MarginTrial guard_run(const Guarded *guarded) {
    const double start_ms = clock_ms();
    Attempt attempt = {0};

    if (scope.guarded)
        elog(ERROR, "pg_margin cannot run a trial inside another");
    run_unseen(guarded, &attempt);
    plan_cache_drop_unwatched();
    interrupts_pass_on(attempt.error);

    attempt.trial.ending = ending_of(&attempt);
    if (guarded->error != NULL)
        *guarded->error = attempt.error;
    else if (attempt.error != NULL)
        FreeErrorData(attempt.error);
    attempt.trial.elapsed_ms = clock_ms() - start_ms;
    return settings.debug_page_time > 0 ? on_tests_clock(attempt.trial, guarded->limit_ms)
                                        : attempt.trial;
}
