/* A finished plan's expressions in terms of its tables, so that two plans' can be compared. */
#pragma once

#include "shim/base/compat.h"

/* What the expression of this node stands for. Its Vars are columns of tables, known by alias. */
Node *plan_expression(const PlannedStmt *stmt, const Plan *plan, Node *expression);

/* The same for a column of a scan's table, and for one of a node's result. */
Node *plan_table_column(const PlannedStmt *stmt, const Scan *scan, AttrNumber column);
Node *plan_result_column(const PlannedStmt *stmt, const Plan *plan, AttrNumber column);

/* All that a scan of a table tests, in order and as plan_expression gives it: what its index
 * settles, and then its filter. */
List *plan_scan_conditions(const PlannedStmt *stmt, const Scan *scan);

/* That of a partial index on the scan's table, or NIL. */
List *scan_predicate(const Scan *scan, Oid relid);

bool plan_scans_table(const Plan *plan);

/* The node whose rows this one passes on or reads first, also for a subquery or a CTE; or NULL. */
Plan *plan_input(const PlannedStmt *stmt, const Plan *plan);

bool column_is_not_null(Oid table, AttrNumber column);
