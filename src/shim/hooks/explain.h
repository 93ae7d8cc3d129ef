/* What pg_margin.explain adds to EXPLAIN. */
#pragma once

#include "shim/driver/decide.h"

void explain_install_hooks(void);
void explain_note_account(const Query *query, const PlannedStmt *stmt, const Account *account);
/* rescued_ms: how long the plan ran before another took over, or 0. */
void explain_add_account(const PlannedStmt *stmt, double rescued_ms);
