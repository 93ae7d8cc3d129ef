/* A trial shows that a plan does not fail only for a run that comes to the same rows. */
#pragma once

#include "shim/base/compat.h"

/* It has these MarginRisk, and parallel workers that read on past the rows that it needs. */
bool workers_may_fail_by_chance(const PlannedStmt *stmt, uint32 risks);

/* After ExecutorStart. A large table's scan would begin where those of others are. */
void scans_begin_as_in_trial(QueryDesc *desc);
