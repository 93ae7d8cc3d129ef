/* A unique constraint is checked row by row, so "SET position = position - 1" succeeds in one order
 * of the rows and fails in another. */
#pragma once

#include "shim/base/compat.h"

/* Whether it sets a column of such a constraint to a value that differs from row to row. */
bool shifts_unique_key(const Query *query, const PlannedStmt *stmt);
