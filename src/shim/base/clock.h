/* Readings of time and of buffer use. */
#pragma once

#include "shim/base/compat.h"

#include <time.h>

static inline double clock_read_ms(clockid_t clock) {
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline double clock_ms(void) {
    return clock_read_ms(CLOCK_MONOTONIC);
}

/* A system call, unlike clock_ms. */
static inline double clock_cpu_ms(void) {
    return clock_read_ms(CLOCK_THREAD_CPUTIME_ID);
}

static inline double buffers_read(void) {
    return (double)(pgBufferUsage.shared_blks_read + pgBufferUsage.local_blks_read);
}

static inline double buffers_touched(void) {
    return buffers_read() +
           (double)(pgBufferUsage.shared_blks_hit + pgBufferUsage.local_blks_hit +
                    pgBufferUsage.temp_blks_read + pgBufferUsage.temp_blks_written);
}
