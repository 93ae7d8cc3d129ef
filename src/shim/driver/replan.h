/* Planning a statement again after we have dropped its cached plan. The planner locks every index
 * of its tables, and stock's cached plan only those that it uses. */
#pragma once

#include "shim/base/compat.h"

typedef PlannedStmt *(*Planner)(void *argument);

/* Calls the planner if that needs no wait, and gives up the locks that its plan does not need.
 * Otherwise it returns the plan that stock would have kept, for one execution. */
PlannedStmt *replan_without_waiting(PlannedStmt *dropped, const char *source, Planner planner,
                                    void *argument);
