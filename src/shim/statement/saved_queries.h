/* Statements that are kept beside their plans: to decide on a generic plan by each execution's
 * values, and to plan rivals for a run that overruns. */
#pragma once

#include "shim/statement/statement.h"

/* Returns the ticket that finds it, and in *copy the query as it is kept. */
uint32 saved_query_add(const Query *query, int cursor_options, Query **copy);
/* False if it is gone. Otherwise it lasts from now on for as long as this plan does. */
bool saved_query_attach(uint32 ticket, PlannedStmt *plan);
/* NULL if it is gone. The caller sets its source and values. */
Statement *saved_query_statement(uint32 ticket, const char *source);

/* The default plan of a statement that is steered; NULL until it has been added. The steered
 * plan comes to depend on all that it does. */
void saved_query_add_default(uint32 ticket, const PlannedStmt *planners, PlannedStmt *steered);
PlannedStmt *saved_query_default(uint32 ticket);

/* The planner parses the functions that it inlines, under the settings of the moment. */
bool saved_query_reads_as_before(uint32 ticket);
/* A moment of catalog_changes_now(), from before its plan was made. */
uint64 saved_query_planned_at(uint32 ticket);

typedef enum Volatility { VOLATILE_NOTHING, VOLATILE_RESULTS, VOLATILE_ROWS } Volatility;

/* What volatile functions decide in it. The worst, if it is gone. */
Volatility saved_query_volatility(uint32 ticket);
