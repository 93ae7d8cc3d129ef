/* What must be known of the indexes under a plan before we plan its statement again. */
#pragma once

#include "shim/base/compat.h"

/* Whether scans by this access method return every row that matches. */
bool access_method_is_exact(Oid method);
bool index_is_exact(Oid index);
/* The planner locks all of a table's indexes, and a cached plan only those that it uses. This takes
 * those locks, or is false if it would have to wait, as it would for a REINDEX. Either way it adds
 * those that are new to *taken. */
bool indexes_lock_at_once(const PlannedStmt *stmt, List **taken);
/* The same for the indexes that the plan scans, whose locks stay. */
bool indexes_lock_used_at_once(PlannedStmt *stmt);

/* Gives them up, however often a planning has taken them since, except on the needed OIDs. The
 * locking and the plannings must have run in subtransactions, or under the transaction's own owner.
 */
void indexes_unlock(const List *taken, const List *needed);
