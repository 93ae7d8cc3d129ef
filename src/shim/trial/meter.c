#include "shim/trial/meter.h"

#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/timestamp.h"

#include "shim/base/clock.h"
#include "shim/base/effort.h"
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
static Effort start;
static double start_reads;

/* On the tests' clock a sleep touches no page. */
static double worked_ms(void) {
    return effort_ms(&start) + asleep_ms;
}

/* A FATAL error leaves the timers running, and MyProc goes. */
static bool waits_for(uint32 wait_class) {
    return !proc_exit_inprogress && (MyProc->wait_event_info & WAIT_CLASS_BITS) == wait_class;
}

static void check_limit(void) {
    if (settings.debug_page_time > 0) {
        asleep_ms += waits_for(PG_WAIT_TIMEOUT) || waits_for(PG_WAIT_LOCK) ? REFIRE_MS : 0;
        if (worked_ms() > meter.limit_ms)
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
    if (meter.most_reads > 0 && buffers_read() - start_reads > meter.most_reads)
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
    start_reads = buffers_read();
    running = true;
    if (!meter.may_wait) {
        set_until_rollback("lock_timeout", "1d");
        enable_timeout_every(lock_timer,
                             TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LOCK_POLL_MS),
                             LOCK_POLL_MS);
    }
    asleep_ms = 0;
    start = effort_start();
    enable_timeout_every(limit_timer, GetCurrentTimestamp() + (int64)(first_ms * 1000), REFIRE_MS);
}

/* Work that is guarded waits for no lock and no client. Recent work counts the most. */
static void note_waits(const MarginTrial *trial) {
    const Effort now = effort_start();

    if (now.usage.ru_inblock == start.usage.ru_inblock || meter.may_wait)
        return;
    total_reads = total_reads / 2 + trial->reads;
    total_waited_ms = total_waited_ms / 2 + Max(0, trial->ms - effort_cpu_ms(&start, &now));
}

double meter_read_ms(void) {
    return total_reads > 0 ? total_waited_ms / total_reads : 0;
}

void meter_stop(void) {
    if (!running)
        return;
    running = false;
    meter.trial->ms = worked_ms();
    disable_timeout(limit_timer, false);
    disable_timeout(lock_timer, false);
    meter.trial->buffers = buffers_touched() - start.buffers;
    meter.trial->reads = buffers_read() - start_reads;
    if (meter.trial->reads > 0 && settings.debug_page_time == 0)
        note_waits(meter.trial);
}

bool meter_runs(void) {
    return running;
}
