/* The background worker: it serves one database for as long as the best job is there. */
#include "shim/base/compat.h"

#include "access/xact.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "commands/tablespace.h"
#include "shim/base/clock.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/request/review.h"
#include "shim/request/timing.h"
#include "shim/statement/sample.h"
#include "shim/store/queue.h"
#include "shim/worker/connect.h"
#include "shim/worker/lookout.h"

#define RETRY_MS 1000

extern PGDLLEXPORT void pg_margin_worker_main(Datum generation);

static Job job;
static bool job_is_open;

static void set_for_job(const char *name, const char *value) {
    SetConfigOption(name, value, PGC_SUSET, PGC_S_SESSION);
}

/* A policy may ask for either name. False if a role has been dropped. */
static bool take_on_session(void) {
    const char *session_user = GetUserNameFromId(job.session.userid, true);
    const char *role = GetUserNameFromId(job.key.class_.caller, true);
    const char *tablespace = get_tablespace_name(job.session.temp_tablespace);

    if (session_user == NULL || role == NULL)
        return false;
    set_for_job("temp_file_limit", psprintf("%d", job.session.temp_file_limit));
    set_for_job("temp_tablespaces", tablespace != NULL ? quote_identifier(tablespace) : "");
    set_for_job("session_authorization", session_user);
    if (job.key.class_.caller != job.session.userid &&
        is_member_of_role(job.session.userid, job.key.class_.caller))
        set_for_job("role", role);
    return true;
}

static Review do_job(void) {
    if (job.kind == JOB_TIME_DEFAULT)
        return (Review){.done = true, .met_lock = !timing_of_default(&job.key)};
    return review_variant(&job.key, job.shape,
                          job.kind == JOB_ADVISE ? MARGIN_PROPOSE : MARGIN_DECIDE);
}

static void charge_class(double ms) {
    Locked locked;

    if (!store_lock(&job.key, STORE_EXISTING, &locked))
        return;
    locked.class_->class_.worker_ms += ms;
    store_unlock(&locked);
}

/* False if it is to be done again. For advice, no later call may come to ask. */
static bool review_job(void) {
    Review review = {settings.enabled ? MARGIN_NOT_REPLAYABLE : MARGIN_NO_OBSTACLE};

    PushActiveSnapshot(GetTransactionSnapshot());
    scope.job_is_paid_for = job.is_paid_for;
    lookout_start(&job);
    if (settings.enabled && scope_extension_exists() && take_on_session()) {
        set_for_job("lock_timeout", "1s");
        set_for_job("pg_margin.mode", "resolve");

        const double start_ms = clock_ms();

        review = do_job();
        charge_class(clock_ms() - start_ms - scope.awaited_cpu_ms);
    }
    if (review.error != NULL)
        ereport(DEBUG1, errmsg("pg_margin could not repeat a statement: %s", review.error));
    if (review.met_lock || (review.gave_way && job.kind == JOB_ADVISE))
        return false;
    queue_drop(&job, review.done ? MARGIN_NO_OBSTACLE : review.obstacle);
    return true;
}

/* False if it was interrupted or met a lock. The abort also undoes the job's settings. */
static bool run_job(void) {
    volatile bool finished = false;

    MyProc->roleId = job.session.userid; /* whoever may end that session may end its job */
    SetCurrentStatementStartTimestamp();
    pgstat_report_activity(STATE_RUNNING, "racing a statement's plans");
    PG_TRY();
    {
        StartTransactionCommand();
        finished = review_job();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(TopMemoryContext);
        FlushErrorState();
    }
    PG_END_TRY();
    HOLD_INTERRUPTS();
    disable_all_timeouts(false);
    AbortOutOfAnyTransaction();
    queue_note_unlocked();
    QueryCancelPending = false;
    lookout_stop(&job);
    RESUME_INTERRUPTS();
    pgstat_report_activity(STATE_IDLE, NULL);
    return finished;
}

/* The signal of a timer that was just disabled still comes, and must not end the pause. */
static void pause_before_retry(void) {
    const TimestampTz end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), RETRY_MS);
    long left_ms;

    while (!ProcDiePending &&
           (left_ms = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), end)) > 0)
        pg_usleep(left_ms * 1000);
}

static void leave(int code, Datum argument) {
    if (job_is_open)
        queue_drop(&job, MARGIN_NO_OBSTACLE);
    queue_resign();
}

void pg_margin_worker_main(Datum generation) {
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    if (!queue_enlist(DatumGetUInt32(generation)))
        return;
    before_shmem_exit(leave, 0);
    worker_keep_routine_out_of_log();
    BackgroundWorkerUnblockSignals();
    lookout_await_turn();
    job_is_open = queue_take(InvalidOid, &job);
    if (!job_is_open)
        return;
    worker_connect(job.key.class_.dbid, "0");

    do {
        if (ConfigReloadPending) {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
        }
        const bool finished = run_job();

        job_is_open = false;
        if (!finished) {
            queue_retry(&job);
            pause_before_retry();
        }
        /* It rests outside any database, so that it is in nobody's way. */
        job_is_open = !ProcDiePending && !queue_is_resting() && !sample_has_left_placeholder() &&
                      queue_take(MyDatabaseId, &job);
    } while (job_is_open);
}
