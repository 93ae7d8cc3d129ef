/* What a paused plan has shown of the work that it has left. Only a loop shows any: a nested one,
 * or a node that runs a subquery for each row. */
#pragma once

#include "shim/base/compat.h"

#include "border/check.h"

/* It starts zeroed. A loop is watched once it has been seen to go round, as its first round may
 * fill a table that the others only read. */
typedef struct Progress {
    const PlanState *loop;
    double first_loops;
    double since_ms; /* 0 until it is watched */
    double loops;
    double position;
} Progress;

MarginOutlook progress_look(Progress *progress, PlanState *root, const PlanState *paused,
                            double ran_ms, double expected_ms, bool is_read_whole);

/* What a plan that counts on stopping early should have cost, up to the row after these. Else 0. */
double progress_cost(const QueryDesc *desc, int rows);
