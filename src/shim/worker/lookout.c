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

static MarginLoad machine;        /* with no process counted */
static double balance_ms;         /* of the job's role, when it began */
static volatile double charge_ms; /* what callers have lost to it since */

static bool woke_early;             /* so its share of busy CPUs is a loan, which the role pays */
static MarginAllowance *busy_share; /* in shared memory, as one worker follows another */

/* This process, or one of its parallel workers. */
static bool is_ours(const volatile PGPROC *process) {
    return process == MyProc || process->lockGroupLeader == MyProc;
}

static bool is_our_transaction(LOCKTAG awaited) {
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++) {
        const PGPROC *process = &ProcGlobal->allProcs[i];
        VirtualTransactionId id;
        LOCKTAG tag;

        GET_VXID_FROM_PGPROC(id, *process);
        SET_LOCKTAG_VIRTUALTRANSACTION(tag, id);
        if (is_ours(process) && memcmp(&tag, &awaited, sizeof tag) == 0)
            return true;
    }
    return false;
}

/* A timer cannot take the lock manager's locks, so it reads without them and errs towards yes. */
static bool may_block(const volatile PGPROC *process) {
    const LOCK *awaited = process->waitLock;

    if (process->wait_event_info == WAIT_EVENT_RECOVERY_CONFLICT_SNAPSHOT)
        return true;
    if (awaited == NULL || process == MyProc)
        return false;
    if (awaited->tag.locktag_type == LOCKTAG_VIRTUALTRANSACTION)
        return is_our_transaction(awaited->tag);
    return awaited->tag.locktag_type == LOCKTAG_RELATION &&
           awaited->tag.locktag_field1 == MyDatabaseId && process->waitLockMode >= ShareLock;
}

/* One that has exited owns no latch. */
static bool wants_cpu(const volatile PGPROC *process) {
    return !is_ours(process) && process->procLatch.owner_pid != 0 && process->wait_event_info == 0;
}

/* Reading counts, as most of it is copying from the kernel's cache. */
static bool is_ours_and_at_work(const volatile PGPROC *process) {
    const uint32 wait_class = process->wait_event_info & WAIT_CLASS_BITS;

    return is_ours(process) && (wait_class == 0 || wait_class == PG_WAIT_IO);
}

/* On the tests' clock calls go the same way on any machine, however busy. */
static MarginLoad load_now(void) {
    MarginLoad load = machine;

    for (uint32 i = 0; i < ProcGlobal->allProcCount && settings.debug_page_time == 0; i++) {
        const volatile PGPROC *process = &ProcGlobal->allProcs[i];
        const PGPROC *leader = process->lockGroupLeader;

        *(leader == NULL || leader == process ? &load.callers : &load.helpers) +=
            wants_cpu(process);
        load.ours += is_ours_and_at_work(process);
    }
    return load;
}

/* Empty if the system has no such file. */
static const char *first_line_of(const char *path) {
    static char line[64];
    FILE *file = AllocateFile(path, "r");

    if (file == NULL || fgets(line, sizeof line, file) == NULL)
        line[0] = '\0';
    if (file != NULL)
        FreeFile(file);
    return line;
}

/* A container may have the use of few of its host's. */
static int usable_cpus(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    const char *limit = first_line_of("/sys/fs/cgroup/cpu.max");
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
    if (isdigit(limit[0])) {
        char *period;
        const double quota = strtod(limit, &period);

        count = Min(count, (long)(quota / Max(1, strtod(period, NULL)) + 0.5));
    }
#endif
    return (int)Max(1, count);
}

static void look(void) {
    const MarginLoad load = load_now();

    scope.cpus_are_busy = margin_cpus_are_busy(&load, balance_ms - charge_ms, false);
    charge_ms += scope.cpus_are_busy && !woke_early ? 0 : LOOK_MS * margin_contention(&load);
    scope.awaits_cpu = !scope.cpus_are_busy && margin_cpus_are_full(&load) &&
                       scope.awaited_cpu_ms < settings.review_budget;
    if (scope.cpus_are_busy && !scope.job_is_paid_for && load.ours > 0)
        scope.must_give_way |=
            margin_job_gives_way(busy_share, &load, LOOK_MS, GetCurrentTimestamp());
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
    if (scope.must_give_way)
        queue_rest_for(margin_rest_ms(busy_share, &machine));
    charge_ms = scope.awaited_cpu_ms = 0;
    scope.must_give_way = scope.cpus_are_busy = scope.awaits_cpu = false;
}

void lookout_await_turn(void) {
    int busy_looks = LOOKS_AT_REST;

    machine.cpus = usable_cpus();
    machine.are_threads = first_line_of("/sys/devices/system/cpu/smt/active")[0] != '0';
    busy_share = &shared()->queue.busy_share;
    while (busy_looks > LOOKS_AT_REST / 10 && queue_is_resting()) {
        const Job next = queue_most_promising();

        balance_ms = roles_get(next.key.class_.dbid, next.key.class_.caller).balance_ms;
        busy_looks = 0;
        for (int i = 0; i < LOOKS_AT_REST; i++) {
            WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOOK_MS, PG_WAIT_EXTENSION);
            QueryCancelPending = false; /* there is no job to cancel */
            CHECK_FOR_INTERRUPTS();

            const MarginLoad load = load_now();

            busy_looks += margin_cpus_are_busy(&load, balance_ms, true);
        }
    }
    woke_early = busy_looks <= LOOKS_AT_REST / 10;
    if (!woke_early)
        return;
    queue_rest_for(0);
    *busy_share = (MarginAllowance){0};
}
