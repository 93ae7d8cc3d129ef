/* A write may read its own target again for each row. The rows that it has written by then are
 * hidden from it, but must be passed over, and a trial writes none. */
#pragma once

#include "shim/base/compat.h"

/* Whether it does, by a scan that its keys do not confine to the rows in question. */
bool plan_rescans_target(PlannedStmt *stmt);
/* Or would, if many of the rows that it inserts had one key. */
bool plan_may_rescan_target(PlannedStmt *stmt);
