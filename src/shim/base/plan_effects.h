/* What a plan does besides reading. */
#pragma once

#include "shim/base/compat.h"

static inline bool plan_writes(const PlannedStmt *stmt) {
    return stmt->commandType != CMD_SELECT || stmt->hasModifyingCTE;
}

static inline bool plan_writes_or_locks(const PlannedStmt *stmt) {
    return plan_writes(stmt) || stmt->rowMarks != NIL;
}
