/* Which relations, functions and types this process has heard to change, and when. */
#pragma once

#include "shim/base/compat.h"

void catalog_changes_install_hooks(void);

/* A moment, for the two below. They err towards yes. */
uint64 catalog_changes_now(void);

/* items: of PlanInvalItem. */
bool catalog_items_changed(const List *items, uint64 since);
bool catalog_relation_changed(Oid relid, uint64 since);

/* Whether the plan cache would have dropped the plan. */
bool catalog_changed_under(const PlannedStmt *stmt, uint64 since);
