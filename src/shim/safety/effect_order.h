/* Two sessions that lock the same rows in different orders deadlock, and a unique key or a trigger
 * may accept rows in one order and refuse them in another. */
#pragma once

#include "shim/base/compat.h"

/* MARGIN_REORDERS or MARGIN_NEEDS_ONE_BATCH, if the rival writes, locks or calls a volatile
 * function in an order that is not the default plan's, and that could matter. */
uint32 effect_order_risks(Query *query, PlannedStmt *rival, PlannedStmt *planners,
                          bool has_order_by);
