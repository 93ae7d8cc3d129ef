/* What a plan does besides reading. */
#pragma once

#include "shim/base/compat.h"

static inline bool plan_writes(const PlannedStmt *stmt) {
    return stmt->commandType != CMD_SELECT || stmt->hasModifyingCTE;
}

static inline bool plan_writes_or_locks(const PlannedStmt *stmt) {
    return plan_writes(stmt) || stmt->rowMarks != NIL;
}

/* Even planning it may ask another server. */
static inline bool plan_has_foreign_table(const PlannedStmt *stmt) {
    ListCell *cell;

    foreach (cell, stmt->rtable)
        if (lfirst_node(RangeTblEntry, cell)->relkind == RELKIND_FOREIGN_TABLE)
            return true;
    return false;
}
