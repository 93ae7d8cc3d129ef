/* Planning a statement again after we have dropped its cached plan. Stock would not plan now, so
 * this must not wait, fail, or leave a plan that is made for this one call. */
#pragma once

#include "shim/base/compat.h"

typedef PlannedStmt *(*Planner)(Query *query, const char *source, int cursor_options,
                                ParamListInfo params);

/* If the planner would wait or fail, it returns the plan that stock would have kept, for one
 * execution; and for good if planning has an effect or takes too long. It gives up the locks that
 * its plan does not need. */
PlannedStmt *replan_dropped(PlannedStmt *dropped, Planner planner, Query *query, const char *source,
                            int cursor_options);
