/* What a caller could notice if a rival ran in the default plan's place. */
#pragma once

#include "shim/statement/statement.h"

#include "border/safety.h"

/* A set of MarginRisk. Without the default plan it has only what the rival shows by itself. */
uint32 risks_of(const Statement *statement, PlannedStmt *rival, PlannedStmt *planners);

/* Whether the default plan must be made too: to compare the two, or to have it at hand. */
bool risks_call_for_default(const Statement *statement, PlannedStmt *rival);

/* Whether nothing is left to fail in the plan once it has returned this many rows. */
bool risks_end_after(const Plan *plan, uint64 rows, uint32 risks);
