/* A new column under SELECT *, a new type or a table that is made again gives a statement another
 * query id. Its pins find it all the same, by its wording, and it stays in their class. */
#pragma once

#include "shim/planner/statement.h"

/* A hash of its text without the constants, and of its tables' names. Never 0. */
uint64 trail_wording(const Statement *statement, Query *query);
/* Gives the statement the query id and tables of the pinned class that it belongs to, if any. */
void trail_follow(Statement *statement, Query *query);
