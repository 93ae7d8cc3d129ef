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
    double waited_ms; /* for parallel workers */
    double aside_ms;  /* in writes and locks */
} Stopwatch;

/* Unless it is precise, it makes no system call. */
Stopwatch stopwatch_start(bool precise);
/* Leaves out all that has happened since `pause` was started. */
void stopwatch_leave_out(Stopwatch *start, const Stopwatch *pause);
/* These two leave out a stretch that comes with every row, and so make no system call. */
Stopwatch stopwatch_lap(void);
void stopwatch_set_aside(Stopwatch *start, const Stopwatch *lap);
/* By the clock on the wall. */
double stopwatch_elapsed_ms(const Stopwatch *start);
double stopwatch_ms(const Stopwatch *start, int workers);
double stopwatch_buffers(const Stopwatch *start);

double stopwatch_reads(const Stopwatch *start);
/* For parallel workers. */
double stopwatch_waited_ms(const Stopwatch *start);
