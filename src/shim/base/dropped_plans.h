/* The cached plans that we have dropped and stock would have kept. Each waits here until its
 * statement is planned again, in case that would have to wait for a lock. */
#pragma once

#include "shim/base/compat.h"

#include "utils/plancache.h"

/* Takes the source's generic plan, if its statement can be planned again unnoticed. It never fails.
 */
bool dropped_plans_add(CachedPlanSource *source);

/* text is what the planner is given. NULL if there is no such plan, or the plan cache would have
 * dropped it by now. Like the plan cache, it locks the plan's tables. */
PlannedStmt *dropped_plans_find(const char *text);
void dropped_plans_forget(const char *text);
