#include "shim/driver/replan.h"

#include "utils/resowner.h"

#include "shim/base/dropped_plans.h"
#include "shim/base/plan_cache.h"
#include "shim/planner/describe.h"
#include "shim/planner/indexes.h"
#include "shim/planner/kept.h"
#include "shim/planner/plan_tag.h"

/* An operator's plan has no default plan beside it. */
static PlannedStmt *stand_in_for(PlannedStmt *dropped) {
    PlanTag tag;
    PlannedStmt *planners = plan_tag_read(dropped, &tag) ? kept_default(tag.ticket) : NULL;
    PlannedStmt *stand_in = copyObject(planners != NULL ? planners : dropped);

    plan_cache_remove_items(stand_in);
    plan_cache_mark_stand_in(stand_in);
    return stand_in;
}

PlannedStmt *replan_without_waiting(PlannedStmt *dropped, const char *source, Planner planner,
                                    void *argument) {
    ResourceOwner caller = CurrentResourceOwner;
    PlannedStmt *stand_in = stand_in_for(dropped);
    PlannedStmt *stmt = stand_in;
    List *locks = NIL;

    dropped_plans_forget(source);
    CurrentResourceOwner = CurTransactionResourceOwner;
    if (indexes_lock_at_once(stand_in, &locks))
        stmt = planner(argument);
    CurrentResourceOwner = caller;
    indexes_unlock(locks, stmt != stand_in ? describe_indexes(stmt) : NIL);
    return stmt;
}
