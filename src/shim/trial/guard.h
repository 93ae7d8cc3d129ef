/* Runs work that the user must never notice: read-only, silent, on a timer, and rolled back. */
#pragma once

#include "shim/base/compat.h"

#include "border/check.h"

/* A day. */
#define GUARD_UNLIMITED_MS 8.64e7

typedef struct Guarded {
    void (*work)(void *argument);
    /* Optional. Runs after an error, before the rollback, and may only read memory. */
    void (*salvage)(void *argument);
    void *argument;
    double limit_ms;
    ErrorData **error;  /* optional: gets the error that stopped the work, or NULL */
    double deadline_ms; /* optional: waits for a CPU may stretch limit_ms this far */
    double most_reads;  /* optional: it is cut off once it has read so many pages */
} Guarded;

void guard_install_hooks(void);
/* The user's own cancel, timeout or recovery conflict is raised, and nothing else is. Work that
 * meets a lock ends as MARGIN_BLOCKED, except on a user's request, where it waits. */
MarginTrial guard_run(const Guarded *guarded);
/* Whether an error says that the work was stopped from outside, and not that it is unsound. */
bool guard_is_interruption(int sqlstate);
/* All time spent under guard, for outer statements to leave out. */
extern double guard_total_ms;
/* How long the last work ran, also if guard_run() then raised an error. */
extern double guard_last_ms;
