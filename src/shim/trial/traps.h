/*
 * Gets control back from a running plan, at no cost until then. When the time has come, a timer
 * puts a trap in place of each node's function and of each filter, as a scan that filters out
 * everything never returns. A trap is a place where the plan might have called a function, so
 * whatever a function may do is safe there.
 */
#pragma once

#include "shim/base/compat.h"

typedef struct Trap Trap;

typedef struct Traps {
    void (*caught)(struct Traps *traps, PlanState *node);
    bool polls; /* for tests: no timer, and every step is caught */

    Trap *all;
    int count;
    bool compiles;
    TimestampTz due_at; /* 0: never */
    volatile bool sprung;
    struct Traps *outer;
} Traps;

/* False if the plan has a node of another extension's, whose frames we must not leave. */
bool traps_lay(Traps *traps, PlanState *root);
/* Only for the plan that was laid last. A negative time means never. */
void traps_spring_after(Traps *traps, double ms);
/* For a place inside this node's function where it is as safe to be caught as before it. */
void traps_offer(PlanState *node);
/* Between two of the plan's rows, whether or not it is due. */
void traps_catch_now(void);
/* Safe after an error, and when called twice. */
void traps_lift(Traps *traps);
/* For a node that has no trap sprung. */
void traps_replace_function(PlanState *node, ExecProcNodeMtd function);
/* For a plan that will not go on. */
void traps_stop_instruments(const Traps *traps);
