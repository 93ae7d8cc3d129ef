/* A plan that was cached while a table was small goes on reading all of it until the next ANALYZE.
 */
#pragma once

#include "shim/base/compat.h"

/* On a smaller table the planner may read all of it. */
#define FEWEST_PAGES 32

/* Whether a sequential scan now has far more pages to read than its cost allows for. */
bool plan_is_outgrown(PlannedStmt *stmt);
