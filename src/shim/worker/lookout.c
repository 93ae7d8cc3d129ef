#include "shim/worker/lookout.h"

#include <signal.h>
#include <unistd.h>

#include "pgstat.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "border/worker.h"
#include "shim/base/scope.h"
#include "shim/store/queue.h"

#define LOOK_MS 20
/* Each look at the processes counts for this much in the running mean. */
#define LOOK_WEIGHT 0.1

static int cpus;
static volatile double running;
static volatile double busy_ms;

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

/* Our own parallel workers are in our lock group. One that has exited owns no latch. */
static bool wants_cpu(const volatile PGPROC *process) {
    return process != MyProc && process->lockGroupLeader != MyProc &&
           process->procLatch.owner_pid != 0 && process->wait_event_info == 0;
}

static bool cpus_are_busy(void) {
    int count = 0;

    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
        count += wants_cpu(&ProcGlobal->allProcs[i]);
    running += LOOK_WEIGHT * (count - running);
    return margin_cpus_are_busy(running, cpus);
}

static void look(void) {
    busy_ms += cpus_are_busy() ? LOOK_MS : 0;
    scope.must_give_way = margin_job_gives_way(busy_ms);
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++) {
        if (may_block(&ProcGlobal->allProcs[i])) {
            kill(MyProcPid, SIGINT);
            return;
        }
    }
}

void lookout_start(void) {
    static TimeoutId timer;

    timer = timer ?: RegisterTimeout(USER_TIMEOUT, look);
    enable_timeout_every(timer, GetCurrentTimestamp(), LOOK_MS);
}

void lookout_stop(void) {
    queue_rest_for(margin_rest_after_job_ms(busy_ms, cpus));
    busy_ms = 0;
    scope.must_give_way = false;
}

bool lookout_must_rest(void) {
    return queue_is_resting() && cpus_are_busy();
}

void lookout_await_turn(void) {
    cpus = (int)Max(1, sysconf(_SC_NPROCESSORS_ONLN));
    running = queue_is_resting() ? cpus : 0;
    while (lookout_must_rest()) {
        WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOOK_MS, PG_WAIT_EXTENSION);
        QueryCancelPending = false; /* there is no job to cancel */
        CHECK_FOR_INTERRUPTS();
    }
}
