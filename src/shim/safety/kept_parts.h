/* The parts of a plan that must stay as the planner made them, since no trial can vouch for others.
 */
#pragma once

#include "shim/base/compat.h"

/* Those that read what a CTE has written. In a trial that is NULLs, so their times mean nothing. */
bool kept_parts_on_written_rows_differ(PlannedStmt *rival, PlannedStmt *planners);
/* The same, and the subqueries that a write itself evaluates, which a trial leaves out. */
bool kept_parts_untried_differ(PlannedStmt *rival, PlannedStmt *planners);
/* Those that decide how many rows a subquery gets to lock. */
bool kept_parts_over_locks_differ(PlannedStmt *rival, PlannedStmt *planners);
