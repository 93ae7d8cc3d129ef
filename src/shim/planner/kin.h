/* Statements that differ only in the length of a list, or in which temporary table of one name they
 * read, have query ids of their own. They are kin, and share the plans that they know. */
#pragma once

#include "shim/planner/statement.h"

/* The class that stands for all its kin. False if it can have none. */
bool kin_key(const Statement *statement, const PlannedStmt *stmt, MarginClassKey *key);
