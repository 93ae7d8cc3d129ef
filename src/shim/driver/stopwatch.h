/* Times a real run: its work alone, without waits for a lock or a client and without our trials. */
#pragma once

#include "shim/base/compat.h"

typedef struct Stopwatch {
    double ms;
    double cpu_ms;
    double guard_ms;
    double buffers;
    double reads;
    double read_ms;
} Stopwatch;

/* Unless it is precise, it makes no system call. */
Stopwatch stopwatch_start(bool precise);
/* Leaves out all that has happened since `pause` was started. */
void stopwatch_leave_out(Stopwatch *start, const Stopwatch *pause);
double stopwatch_ms(const Stopwatch *start, int workers);
double stopwatch_buffers(const Stopwatch *start);
