#include "shim/base/effort.h"

#include "shim/base/clock.h"
#include "shim/base/settings.h"

Effort effort_start(void) {
    Effort now = {.buffers = buffers_touched()};

    getrusage(RUSAGE_SELF, &now.usage);
    now.ms = clock_ms();
    return now;
}

static double cpu_ms(const struct rusage *usage) {
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1e3 +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e3;
}

double effort_cpu_ms(const Effort *start, const Effort *end) {
    return cpu_ms(&end->usage) - cpu_ms(&start->usage);
}

/* If the work never chose to wait, the rest of the time went to other processes. */
double effort_ms(const Effort *start) {
    if (settings.debug_page_time > 0)
        return (buffers_touched() - start->buffers + 2) * settings.debug_page_time;

    const double elapsed_ms = clock_ms() - start->ms;
    const Effort now = effort_start();
    const double used_ms = effort_cpu_ms(start, &now);

    return now.usage.ru_nvcsw == start->usage.ru_nvcsw && used_ms > 0 ? Min(elapsed_ms, used_ms)
                                                                      : elapsed_ms;
}
