/* Rescues a run that overruns: at each pause of its plan, does what the core asks. */
#pragma once

#include "shim/driver/effect_watch.h"
#include "shim/driver/learn.h"
#include "shim/trial/gate.h"
#include "shim/trial/progress.h"

typedef struct Attempt Attempt;

typedef struct Rescue {
    QueryDesc *desc;
    PlannedStmt *cached; /* as the caller passed it */
    Execution *execution;
    Stopwatch *stopwatch;
    EffectWatch *effects;
    uint64 count;
    const Gate *gate;
    int steps;
    Progress progress;
    MarginOutlook outlook;
    MarginOutlook told; /* to the core */
    double next_look_ms;
    double holding_ran_ms;   /* as of the last batch of rows */
    double holding_since_ms; /* by the clock on the wall */
    Attempt *attempt;        /* from the first pause on */
} Rescue;

/* Whether the caller may ask for more rows once it has this many. SPI never does. */
bool rescue_may_come_back(const QueryDesc *desc, uint64 count);

/* What about the plan or its caller rules out a rescue. count is the executor's. */
MarginHindrance rescue_hindrance(const QueryDesc *desc, const PlanTag *tag, uint64 count);
void rescue_guard(Rescue *rescue, Gate *gate);
/* After the run, unless it failed. Completes the execution's facts. */
void rescue_finish(Rescue *rescue, const Gate *gate);
/* Calls `end`, which is ExecutorEnd, and frees all that the rescue holds. */
void rescue_end(Attempt *attempt, QueryDesc *desc, ExecutorEnd_hook_type end);
