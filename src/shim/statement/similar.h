/* Statements that differ only in the length of a list, or in which temporary table of one name they
 * read, have query ids of their own. They share the plans that they know. */
#pragma once

#include "shim/statement/statement.h"

/* The class that stands for all of them. False if there can be no others. */
bool similar_key(const Statement *statement, const PlannedStmt *stmt, MarginClassKey *key);
