/* What pg_margin.explain adds to EXPLAIN. */
#pragma once

#include "shim/driver/decide.h"

void explain_install_hooks(void);
void explain_note_account(const Query *query, const PlannedStmt *stmt, const Account *account);
void explain_add_account(const QueryDesc *desc);
