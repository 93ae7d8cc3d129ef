/* What a plan asks of each table that it scans: conditions, join keys and an order. */
#pragma once

#include "border/index_advice.h"
#include "shim/planner/describe.h"

/* Leaves out the scans that never ran, and tables that cannot be given an index. */
MarginCountedRun demands_of(const PlannedStmt *stmt, const Description *counted);
