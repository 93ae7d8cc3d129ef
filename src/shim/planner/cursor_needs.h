/* What a portal that is fetched in parts can do with the planner's plan, and so must be able to do
 * with any other: scroll, and tell WHERE CURRENT OF its row. */
#pragma once

#include "shim/statement/statement.h"

/* The families that every rival of this plan must forbid. */
uint32 cursor_needs_of(const Statement *statement, PlannedStmt *planners, bool is_read_in_parts);
bool cursor_needs_are_met(const Statement *statement, PlannedStmt *rival, PlannedStmt *planners);

/* At ExecutorStart. A client can use a portal that it has named for WHERE CURRENT OF, however it
 * has read that statement before. */
bool cursor_may_lose_place(const PlannedStmt *chosen, const PlannedStmt *cached);
bool cursor_shows_place(const PlannedStmt *stmt);

/* Before planning: has each row bring its place in the table along. False if it cannot. */
bool cursor_carry_row_place(Query *query);
/* After ExecutorStart: shows WHERE CURRENT OF that place, if the plan carries it. */
void cursor_show_row_place(const QueryDesc *desc);

/* The flags to start a plan with, in place of one that had these. If it cannot scroll, nor can the
 * active portal any longer, as on stock. */
int cursor_flags_for(const PlannedStmt *stmt, int flags);
