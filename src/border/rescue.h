/* Rescuing a run that overruns. The rescue itself is a check, with the purpose MARGIN_RESCUE. */
#pragma once

#include "border/check.h"

MARGIN_BEGIN_C

/* Only a probe pauses a run before this, so a shorter one costs no signal and no lock. */
#define MARGIN_FIRST_PAUSE_MS 2

typedef struct MarginRescueBudget {
    MarginHindrance hindrance;
    double due_ms;     /* how long the plan may run before a rescue begins */
    double overrun_ms; /* and before it searches */
    double spare_ms;   /* by the clock on the wall */
    MarginOccasion occasion;
} MarginRescueBudget;

MarginRescueBudget margin_rescue_budget(const MarginSettings *settings, const MarginCall *call,
                                        const MarginMemory *memory, const MarginRunning *running);

/* After each pause. The statement's own class pays for it, and that of similar ones only learns.
 * whole_ms is what the paused plan has run, and has shown itself to have left. */
void margin_record_rescue(MarginClass *class_, const MarginCheckResult *result, double whole_ms,
                          bool is_own);

/* Parallel workers would take much of a shorter turn to start and to stop, so it has none. */
#define MARGIN_SHORT_TURN_MS 50
/* Its plan won such a turn. */
bool margin_runs_without_workers(const MarginChoice *choice);

/* Fewer rows than these, in fewer bytes, are always held back: the server would not have sent them
 * yet either. */
#define MARGIN_HELD_ROWS 128
#define MARGIN_HELD_BYTES 8192
/* Whether to hold more, when that many were ready held_ms ago. */
bool margin_holds_rows(MarginOrigin origin, int rows, double ran_ms, double held_ms);
/* When a plan that has run this long is next looked at for its progress. */
double margin_next_look_ms(double ran_ms);

/* For any work that may turn out to be in vain. Infinite if there is no timeout. */
double margin_spare_before_timeout_ms(const MarginCall *call);

MARGIN_END_C
