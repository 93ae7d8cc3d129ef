/* What a paused plan has shown of the work that it has left. Only a nested loop shows any. */
#pragma once

#include "shim/base/compat.h"

#include "border/check.h"

/* It starts zeroed. Rows are counted from the first pause inside a loop. */
typedef struct Progress {
    const PlanState *loop;
    double since_ms;
    double loops;
    double position;
} Progress;

MarginOutlook progress_look(Progress *progress, PlanState *root, const PlanState *paused,
                            double ran_ms, bool is_read_whole);
