/* Asks the planner about an index that has not been built. */
#pragma once

#include "border/index_advice.h"
#include "shim/statement/statement.h"

/* Whether stock's plan for the statement would scan this B-tree. The plan is thrown away. */
bool imagined_index_is_chosen(const Statement *statement, Oid table, const MarginIndex *index);
