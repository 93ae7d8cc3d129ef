#include "shim/trial/meter.h"

#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/pg_rusage.h"
#include "utils/timestamp.h"

#include "shim/base/clock.h"
#include "shim/base/settings.h"
#include "shim/trial/interrupts.h"
#include "shim/trial/silence.h"

/* The timer goes on firing, for work that waited for a CPU or lost a cancel. */
#define REFIRE_MS 2
/* No later than the shortest lock_timeout that a function can set. */
#define LOCK_POLL_MS 1
/* Of its limit, for work that waited for a CPU to be stopped. */
#define ENOUGH 0.98

static TimeoutId limit_timer;
static TimeoutId lock_timer;
static pid_t timers_owner; /* a new process has no timeouts registered */

static Meter meter;
static bool running;
static double asleep_ms;
static double total_reads;
static double total_waited_ms;
static struct {
    double ms;
    struct rusage usage;
    double buffers;
    double reads;
} start;

static double cpu_ms(const struct rusage *usage) {
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1e3 +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e3;
}

/* If the work never chose to wait, the rest of the time went to other processes. */
static double worked_ms(void) {
    double elapsed_ms = clock_ms() - start.ms;
    struct rusage now;

    getrusage(RUSAGE_SELF, &now);

    double used_ms = cpu_ms(&now) - cpu_ms(&start.usage);

    return now.ru_nvcsw == start.usage.ru_nvcsw && used_ms > 0 ? Min(elapsed_ms, used_ms)
                                                               : elapsed_ms;
}

static double paged_ms(void) {
    return (buffers_touched() - start.buffers + 2) * settings.debug_page_time + asleep_ms;
}

/* A FATAL error leaves the timers running, and MyProc goes. */
static bool waits_for(uint32 wait_class) {
    return !proc_exit_inprogress && (MyProc->wait_event_info & WAIT_CLASS_BITS) == wait_class;
}

static void check_limit(void) {
    if (settings.debug_page_time > 0) {
        asleep_ms += waits_for(PG_WAIT_TIMEOUT) || waits_for(PG_WAIT_LOCK) ? REFIRE_MS : 0;
        if (paged_ms() > meter.limit_ms)
            interrupts_stop_work();
    } else if (clock_ms() + REFIRE_MS - start.ms >= meter.deadline_ms ||
               worked_ms() >= ENOUGH * meter.limit_ms)
        interrupts_stop_work();
}

/*
 * A short lock_timeout would do this, but the server sends its SIGINT to the whole process group,
 * which ends the program of a COPY. A function that turns lock_timeout off has asked to wait.
 */
static void check_lock_and_reads(void) {
    if (meter.most_reads > 0 && buffers_read() - start.reads > meter.most_reads)
        interrupts_stop_work();
    if (waits_for(PG_WAIT_LOCK) && LockTimeout > 0) {
        meter.trial->ending = MARGIN_BLOCKED;
        interrupts_stop_work();
    }
}

void meter_start(const Meter *request) {
    const double first_ms = settings.debug_page_time > 0 ? REFIRE_MS : request->limit_ms;

    if (timers_owner != MyProcPid) {
        limit_timer = RegisterTimeout(USER_TIMEOUT, check_limit);
        lock_timer = RegisterTimeout(USER_TIMEOUT, check_lock_and_reads);
        timers_owner = MyProcPid;
    }
    meter = *request;
    start.reads = buffers_read();
    running = true;
    if (!meter.may_wait) {
        set_until_rollback("lock_timeout", "1d");
        enable_timeout_every(lock_timer,
                             TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LOCK_POLL_MS),
                             LOCK_POLL_MS);
    }
    asleep_ms = 0;
    start.buffers = buffers_touched();
    getrusage(RUSAGE_SELF, &start.usage);
    start.ms = clock_ms();
    enable_timeout_every(limit_timer, GetCurrentTimestamp() + (int64)(first_ms * 1000), REFIRE_MS);
}

/* Work that is guarded waits for no lock and no client. Recent work counts the most. */
static void note_waits(const MarginTrial *trial) {
    struct rusage now;

    getrusage(RUSAGE_SELF, &now);
    if (now.ru_inblock == start.usage.ru_inblock || meter.may_wait)
        return;
    total_reads = total_reads / 2 + trial->reads;
    total_waited_ms =
        total_waited_ms / 2 + Max(0, trial->ms - (cpu_ms(&now) - cpu_ms(&start.usage)));
}

double meter_read_ms(void) {
    return total_reads > 0 ? total_waited_ms / total_reads : 0;
}

void meter_stop(void) {
    if (!running)
        return;
    running = false;
    meter.trial->ms = settings.debug_page_time > 0 ? paged_ms() : worked_ms();
    disable_timeout(limit_timer, false);
    disable_timeout(lock_timer, false);
    meter.trial->buffers = buffers_touched() - start.buffers;
    meter.trial->reads = buffers_read() - start.reads;
    if (meter.trial->reads > 0 && settings.debug_page_time == 0)
        note_waits(meter.trial);
}

bool meter_runs(void) {
    return running;
}
