/* All contact with the planner: planning a statement with some decisions forbidden. */
#pragma once

#include "shim/base/compat.h"

#include "optimizer/planner.h"

#include "shim/planner/planning.h"
#include "shim/statement/statement.h"

/* Takes over planner_hook for `hook`; the functions below go on to the one before it. */
void steering_install_hooks(planner_hook_type hook);
/* The families that the user's enable_* settings forbid. */
uint32 steering_user_forbidden(void);
/* Scribbles on query. */
void steering_plan(const Statement *statement, Query *query, ParamListInfo params,
                   Planning *planning);
/* Plans as if we were not there, even inside a steered planning. */
PlannedStmt *steering_plan_stock(Query *query, const char *source, int cursor_options,
                                 ParamListInfo params);

/* The same for a query that the hook was given earlier. */
PlannedStmt *steering_plan_stock_again(Query *query, const char *source, int cursor_options,
                                       ParamListInfo params);
