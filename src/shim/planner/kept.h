/* The statements of generic plans, kept so that each execution can be decided on by its values. */
#pragma once

#include "shim/planner/statement.h"

/* Returns a copy that outlives the planning, and the ticket that finds it. */
Statement *kept_add(const Statement *statement, uint32 *ticket);
/* NULL if it is gone. Otherwise it lasts from now on for as long as this plan does. */
Statement *kept_find(uint32 ticket, PlannedStmt *plan);
