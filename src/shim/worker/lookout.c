#include "shim/worker/lookout.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "pgstat.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "border/worker.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/store/queue.h"
#include "shim/store/roles.h"
#include "shim/trial/trial.h"

#define LOOK_MS 20
/* A rest ends early once the CPUs have been free at nearly all of this many looks. */
#define LOOKS_AT_REST 50
#define WAIT_CLASS_BITS 0xFF000000U

static int cpus;
static double balance_ms;         /* of the job's role, when it began */
static volatile double charge_ms; /* what callers have lost to it since */

static volatile double *busy_ms; /* in shared memory, as one worker follows another */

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

/* On the tests' clock calls go the same way on any machine, however busy. */
static double contention_now(void) {
    int count = 0;

    if (settings.debug_page_time > 0)
        return 0;
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
        count += wants_cpu(&ProcGlobal->allProcs[i]);
    return margin_contention(count, cpus);
}

/* A container may have the use of few of its host's. */
static int usable_cpus(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    FILE *limit = AllocateFile("/sys/fs/cgroup/cpu.max", "r");
    char line[64];
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
    if (limit != NULL && fgets(line, sizeof line, limit) != NULL && isdigit(line[0])) {
        char *period;
        const double quota = strtod(line, &period);

        count = Min(count, (long)(quota / Max(1, strtod(period, NULL)) + 0.5));
    }
    if (limit != NULL)
        FreeFile(limit);
#endif
    return (int)Max(1, count);
}

/* Reading counts, as most of it is copying from the kernel's cache. */
static bool is_ours_and_at_work(const volatile PGPROC *process) {
    const uint32 wait_class = process->wait_event_info & WAIT_CLASS_BITS;

    return (process == MyProc || process->lockGroupLeader == MyProc) &&
           (wait_class == 0 || wait_class == PG_WAIT_IO);
}

static int our_processes_at_work(void) {
    int count = 0;

    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
        count += is_ours_and_at_work(&ProcGlobal->allProcs[i]);
    return count;
}

static void look(void) {
    const double contention = contention_now();
    const double ms = LOOK_MS * our_processes_at_work();

    scope.cpus_are_busy = margin_cpus_are_busy(contention, balance_ms - charge_ms, false);
    charge_ms += scope.cpus_are_busy ? 0 : contention * ms;
    *busy_ms += scope.cpus_are_busy && !scope.job_is_paid_for ? ms : 0;
    scope.must_give_way = margin_job_gives_way(*busy_ms);
    if (scope.must_give_way)
        trial_cut_short();
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++) {
        if (may_block(&ProcGlobal->allProcs[i])) {
            kill(MyProcPid, SIGINT);
            return;
        }
    }
}

void lookout_start(const Job *job) {
    static TimeoutId timer;

    balance_ms = roles_get(job->key.class_.dbid, job->key.class_.caller).balance_ms;
    timer = timer ?: RegisterTimeout(USER_TIMEOUT, look);
    enable_timeout_every(timer, GetCurrentTimestamp(), LOOK_MS);
}

void lookout_stop(const Job *job) {
    if (charge_ms > 0)
        roles_earn(job->key.class_.dbid, job->key.class_.caller, -charge_ms);
    charge_ms = 0;
    /* A moment's load is carried over, and not worth a rest by itself. */
    if (scope.must_give_way) {
        queue_rest_for(margin_rest_after_job_ms(*busy_ms, cpus));
        *busy_ms = 0;
    }
    scope.must_give_way = scope.cpus_are_busy = false;
}

void lookout_await_turn(void) {
    int busy_looks = LOOKS_AT_REST;

    cpus = usable_cpus();
    busy_ms = &shared()->queue.busy_ms;
    while (busy_looks > LOOKS_AT_REST / 10 && queue_is_resting()) {
        const Job next = queue_most_promising();

        balance_ms = roles_get(next.key.class_.dbid, next.key.class_.caller).balance_ms;
        busy_looks = 0;
        for (int i = 0; i < LOOKS_AT_REST; i++) {
            WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOOK_MS, PG_WAIT_EXTENSION);
            QueryCancelPending = false; /* there is no job to cancel */
            CHECK_FOR_INTERRUPTS();
            busy_looks += margin_cpus_are_busy(contention_now(), balance_ms, true);
        }
    }
    if (busy_looks <= LOOKS_AT_REST / 10)
        queue_rest_for(0);
}
