/* The background worker: it serves one database for as long as the oldest job is there. */
#include "shim/base/compat.h"

#include <signal.h>

#include "access/xact.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/review.h"
#include "shim/store/queue.h"
#include "shim/worker/connect.h"

#define LOOKOUT_MS 20
#define RETRY_MS 1000

extern PGDLLEXPORT void pg_margin_worker_main(Datum generation);

static Job job;
static bool job_is_open;
static TimeoutId lookout;

/* A timer cannot take the lock manager's locks, so it reads without them and errs towards yes. */
static bool may_block(const volatile PGPROC *process) {
    const LOCK *awaited = process->waitLock;

    if (process->wait_event_info == WAIT_EVENT_RECOVERY_CONFLICT_SNAPSHOT)
        return true;
    if (awaited == NULL || process == MyProc)
        return false;
    if (awaited->tag.locktag_type == LOCKTAG_VIRTUALTRANSACTION)
        return process->databaseId == MyDatabaseId;
    return awaited->tag.locktag_type == LOCKTAG_RELATION &&
           awaited->tag.locktag_field1 == MyDatabaseId && process->waitLockMode >= ShareLock;
}

static void give_way_to_ddl(void) {
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++) {
        if (may_block(&ProcGlobal->allProcs[i])) {
            kill(MyProcPid, SIGINT);
            return;
        }
    }
}

static void set_for_job(const char *name, const char *value) {
    SetConfigOption(name, value, PGC_SUSET, PGC_S_SESSION);
}

/* False if it met a lock. */
static bool review_job(void) {
    Review review = {settings.enabled ? MARGIN_NOT_REPLAYABLE : MARGIN_NO_OBSTACLE};

    PushActiveSnapshot(GetTransactionSnapshot());
    enable_timeout_every(lookout, GetCurrentTimestamp(), LOOKOUT_MS);

    const char *session_user = GetUserNameFromId(job.session_userid, true);

    if (settings.enabled && session_user != NULL && scope_extension_exists()) {
        set_for_job("lock_timeout", "1s");
        set_for_job("pg_margin.mode", "resolve");
        set_for_job("session_authorization", session_user); /* a policy may ask for it */
        review = review_variant(&job.key, job.shape, MARGIN_DECIDE);
    }
    if (review.error != NULL)
        ereport(DEBUG1, errmsg("pg_margin could not repeat a statement: %s", review.error));
    if (!review.done && !review.met_lock)
        queue_drop(&job, review.obstacle);
    return !review.met_lock;
}

/* False if it was interrupted or met a lock. The abort also undoes the job's settings. */
static bool run_job(void) {
    volatile bool finished = false;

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
    QueryCancelPending = false;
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
    BackgroundWorkerUnblockSignals();
    job_is_open = queue_take(InvalidOid, &job);
    if (!job_is_open)
        return;
    worker_connect(job.key.class_.dbid, "0");
    lookout = RegisterTimeout(USER_TIMEOUT, give_way_to_ddl);
    do {
        if (ConfigReloadPending) {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
        }
        if (!run_job()) {
            queue_retry(&job);
            job_is_open = false;
            pause_before_retry();
        }
        job_is_open = !ProcDiePending && queue_take(MyDatabaseId, &job);
    } while (job_is_open);
}
