/*
 * A leader that waits for a worker's row reaches no trap. So the wait is moved out of Gather and
 * Gather Merge, to just before they would begin it, where the plan can be paused.
 */
#pragma once

#include "shim/base/compat.h"

/* All that this process has waited here, which is time that its plans were at work. */
extern double gather_waited_ms;

/* For one plan at a time, while none of its traps is sprung. */
void gather_waits_move(PlanState *root);
/* After they are lifted. Safe after an error, and when called twice. */
void gather_waits_restore(const PlanState *root);
