/* A plan as EXPLAIN prints it. */
#pragma once

#include "shim/statement/statement.h"

/* It starts the executor, so it checks permissions and may raise errors. */
char *plan_text(const Statement *statement, const PlannedStmt *stmt, bool costs);
/* With the rows and buffers that its run has counted. */
char *plan_text_analyzed(QueryDesc *desc);
