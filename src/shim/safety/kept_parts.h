/* The parts of a plan that must stay as the planner made them, since no trial can vouch for others.
 */
#pragma once

#include "shim/base/compat.h"

/* Those that only a real run comes to, or that it gives other rows. */
bool kept_parts_untried_differ(const Query *query, PlannedStmt *rival, PlannedStmt *planners);
/* Those that decide how many rows a subquery gets to lock. */
bool kept_parts_over_locks_differ(PlannedStmt *rival, PlannedStmt *planners);
