/* The order in which a node of a plan returns its rows. The core compares two: border/safety.h. */
#pragma once

#include "shim/base/compat.h"

#include "border/safety.h"

/* In the current memory context. With strict_ties, no two indexes order ties alike. */
MarginOrder row_order_of(const PlannedStmt *stmt, const Plan *plan, bool has_order_by,
                         bool strict_ties);

/* Whether it is a Limit that lets at most this many rows through. */
bool plan_takes_at_most(const Plan *plan, uint64 rows);

/* Whether it is a LockRows that passes over the rows that are locked, or fails on them. */
bool plan_locks_without_waiting(const Plan *plan);
