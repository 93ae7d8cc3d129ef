#include "shim/driver/replan.h"

#include "utils/resowner.h"

#include "shim/base/dropped_plans.h"
#include "shim/base/plan_cache.h"
#include "shim/plan/indexes.h"
#include "shim/planner/describe.h"
#include "shim/statement/plan_tag.h"
#include "shim/statement/saved_queries.h"

/* An operator's plan has no default plan beside it. */
static PlannedStmt *stand_in_for(PlannedStmt *dropped) {
    PlanTag tag;
    PlannedStmt *planners = plan_tag_read(dropped, &tag) ? saved_query_default(tag.ticket) : NULL;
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
