#include "shim/driver/stopwatch.h"

#include "storage/bufmgr.h"

#include "border/feedback.h"
#include "shim/base/clock.h"
#include "shim/base/settings.h"
#include "shim/trial/gather_waits.h"
#include "shim/trial/guard.h"
#include "shim/trial/meter.h"

/* Reading the CPU clock is a system call, so quiet statements share a reading up to this old. */
#define CPU_READING_MS 4
/* Below this, no wait matters enough for a system call. */
#define NEGLIGIBLE_WAIT_MS 0.25

pg_attribute_hot Stopwatch stopwatch_start(bool precise) {
    static double cpu_ms;
    static double cpu_read_at_ms;
    double now_ms = clock_ms();

    if (precise || now_ms - cpu_read_at_ms > CPU_READING_MS) {
        cpu_ms = clock_cpu_ms();
        cpu_read_at_ms = now_ms;
    }
    /* As if the CPU had been ours ever since, so that an old reading never overstates the work. */
    return (Stopwatch){
        now_ms,         cpu_ms + (now_ms - cpu_read_at_ms), guard_total_ms,  buffers_touched(),
        buffers_read(), compat_read_ms(&pgBufferUsage),     gather_waited_ms};
}

void stopwatch_leave_out(Stopwatch *start, const Stopwatch *pause) {
    const Stopwatch now = stopwatch_start(true);

    start->ms += now.ms - pause->ms;
    start->cpu_ms += now.cpu_ms - pause->cpu_ms;
    start->guard_ms += now.guard_ms - pause->guard_ms;
    start->buffers += now.buffers - pause->buffers;
}

Stopwatch stopwatch_lap(void) {
    return (Stopwatch){clock_ms(), .guard_ms = guard_total_ms, .buffers = buffers_touched()};
}

void stopwatch_set_aside(Stopwatch *start, const Stopwatch *lap) {
    start->aside_ms += clock_ms() - lap->ms - (guard_total_ms - lap->guard_ms);
    start->buffers += buffers_touched() - lap->buffers;
}

pg_attribute_hot double stopwatch_elapsed_ms(const Stopwatch *start) {
    return Max(0, clock_ms() - start->ms - start->aside_ms - (guard_total_ms - start->guard_ms));
}

pg_attribute_hot double stopwatch_ms(const Stopwatch *start, int workers) {
    if (settings.debug_page_time > 0)
        return (stopwatch_buffers(start) + 2) * settings.debug_page_time;

    const double trials_ms = guard_total_ms - start->guard_ms;
    const double ms = stopwatch_elapsed_ms(start);

    if (ms < NEGLIGIBLE_WAIT_MS)
        return ms;

    const double own_ms = margin_work_ms(
        ms, clock_cpu_ms() - start->cpu_ms - trials_ms, workers, stopwatch_reads(start),
        track_io_timing ? compat_read_ms(&pgBufferUsage) - start->read_ms : -1, meter_read_ms());

    return Min(ms, own_ms + stopwatch_waited_ms(start));
}

double stopwatch_waited_ms(const Stopwatch *start) {
    return settings.debug_page_time > 0 ? 0 : gather_waited_ms - start->waited_ms;
}

double stopwatch_buffers(const Stopwatch *start) {
    return buffers_touched() - start->buffers;
}

double stopwatch_reads(const Stopwatch *start) {
    return buffers_read() - start->reads;
}
