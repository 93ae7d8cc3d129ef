/* A chosen plan gives way to the default plan wherever the caller could otherwise tell them apart.
 * border/safety.h has the safeguards. */
#pragma once

#include "shim/driver/learn.h"

/* Before ExecutorStart, with the execution begun. If the plan may not run now, or fails in its
 * rehearsal, the default plan takes its place in desc and in the execution. Returns the flags to
 * start it with. */
int safeguard_start(QueryDesc *desc, int flags, PlannedStmt *cached, Execution *execution);

/* For an execution that holds its rows: after ExecutorStart. Returns whether they may be sent
 * before its end. */
bool safeguard_watch_run(const QueryDesc *desc, const PlanTag *tag);

/* After its first ExecutorRun. Raises an error if a later one could fail. */
void safeguard_require_end(const QueryDesc *desc, const PlanTag *tag, uint64 count);

/* After its error. Returns the default plan, for which the execution begins again, or NULL if that
 * cannot be had. */
PlannedStmt *safeguard_fall_back(const QueryDesc *desc, PlannedStmt *cached, Execution *execution);
