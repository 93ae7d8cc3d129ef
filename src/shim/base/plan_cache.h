/* How cached plans are made to be planned again: each is put in groups, by items for PROCOID in
 * PlannedStmt.invalItems, which the plan cache's own invalidation goes by. */
#pragma once

#include "shim/base/compat.h"

void plan_cache_add_item(PlannedStmt *stmt, int cache_id, uint32 value);
/* For a plan that plan_cache_mode_changed must reach. */
void plan_cache_mark_mode(PlannedStmt *stmt, bool steered);
/* For a plan that plan_cache_drop_everywhere must reach. */
void plan_cache_mark_class(PlannedStmt *stmt, uint64 queryid);
/* Marks a plan made while we were not looking, to be made again once we are. */
void plan_cache_mark_unwatched(PlannedStmt *stmt);
void plan_cache_drop_unwatched(void);
/* PL/pgSQL keeps a simple expression ready to run for as long as its plan lasts. Dropping the plan
 * makes it ask leave again for each function that it calls, which is when a trial can refuse. */
void plan_cache_mark_volatile(PlannedStmt *stmt);
void plan_cache_drop_volatile(void);
void plan_cache_drop_steered(void);
void plan_cache_drop_without_rescue(void);
void plan_cache_drop_writes(void);
void plan_cache_mode_changed(MarginMode mode);

bool plan_cache_holds(PlannedStmt *stmt);
void plan_cache_drop_here(uint64 queryid);
void plan_cache_drop_everywhere(Oid dbid, uint64 queryid);
/* In every connection to this database. */
void plan_cache_drop_all(void);
