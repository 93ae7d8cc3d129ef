/* Times a planning or a trial, without what else the machine was doing meanwhile. */
#pragma once

#include "shim/base/compat.h"

#include <sys/resource.h>

typedef struct Effort {
    double ms;
    struct rusage usage;
    double buffers;
} Effort;

Effort effort_start(void);
double effort_ms(const Effort *start);
/* The CPU's time between two readings. */
double effort_cpu_ms(const Effort *start, const Effort *end);
