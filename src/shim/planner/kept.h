/* Statements that are kept beside their plans: to decide on a generic plan by each execution's
 * values, and to plan rivals for a run that overruns. */
#pragma once

#include "shim/planner/statement.h"

/* Returns the ticket that finds it, and in *copy the query as it is kept. */
uint32 kept_add(const Query *query, int cursor_options, Query **copy);
/* False if it is gone. Otherwise it lasts from now on for as long as this plan does. */
bool kept_attach(uint32 ticket, PlannedStmt *plan);
/* NULL if it is gone. The caller sets its source and values. */
Statement *kept_statement(uint32 ticket, const char *source);

typedef enum Volatility { VOLATILE_NOTHING, VOLATILE_RESULTS, VOLATILE_ROWS } Volatility;

/* What volatile functions decide in it. The worst, if it is gone. */
Volatility kept_volatility(uint32 ticket);
