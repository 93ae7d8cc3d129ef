/* Comparing two plans of one statement, without its description. */
#pragma once

#include "shim/base/compat.h"

/* A hash of a tree's nodes, tables and indexes, without what lies at and beneath nodes of one kind.
 */
uint64 comparing_tree_hash(const PlannedStmt *stmt, Plan *root, NodeTag end);
/* The same for all its trees. */
uint64 comparing_plan_hash(const PlannedStmt *stmt, NodeTag end);
/* A later planning may find another table, as in the body of a function that it inlines. */
bool comparing_reads_only(const PlannedStmt *later, const PlannedStmt *earlier);
