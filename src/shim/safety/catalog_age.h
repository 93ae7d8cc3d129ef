/*
 * The planner trusts the latest catalog: unique indexes, constraints, NOT NULL, the list of
 * partitions, and that an index has every row. None of that need be true of the rows that an older
 * snapshot sees. So only stock's own plan may run on a snapshot that is older than those facts.
 */
#pragma once

#include "shim/base/compat.h"

#include "utils/snapshot.h"

/* Whether the snapshot sees all that the catalog says of the plan's tables. */
bool catalog_is_seen_by(const PlannedStmt *stmt, Snapshot snapshot);

/* Whether a function or a domain that the planner may have looked into has changed since this
 * moment of catalog_changes_now(). */
bool catalog_changed_definitions(Query *query, const PlannedStmt *stmt, uint64 since);
