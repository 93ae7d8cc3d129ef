/* How cached plans are made to be planned again: each is put in groups, by items in
 * PlannedStmt.invalItems, and we drop a group's plans. dropped_plans.h has what follows. */
#pragma once

#include "shim/base/compat.h"

void plan_cache_install_hooks(void);

/* cache_id is negative, and so matches no catalog. */
void plan_cache_add_item(PlannedStmt *stmt, int cache_id, uint32 value);
/* The cache then locks what the other plan reads too, and drops this one when that changes. */
void plan_cache_depend_on(PlannedStmt *stmt, const PlannedStmt *other);
/* These two take only ours. */
void plan_cache_remove_items(PlannedStmt *stmt);
void plan_cache_copy_items(PlannedStmt *to, const PlannedStmt *from);
bool plan_cache_is_steered(const PlannedStmt *stmt);

/* For a plan that plan_cache_mode_changed must reach. */
void plan_cache_mark_mode(PlannedStmt *stmt, bool steered, MarginMode mode, bool rescues);

/* For a plan that plan_cache_drop_everywhere must reach. */
void plan_cache_mark_class(PlannedStmt *stmt, uint64 queryid);

/* For a write in a database with pins. Rules can make it one of several plans, which no
 * dropped_plans_add takes. */
void plan_cache_mark_beside_pins(PlannedStmt *stmt);

/* For one that stock would not keep either, once it is dropped. */
void plan_cache_mark_outdated(PlannedStmt *stmt);

/* Marks a plan made while we were not looking, to be made again once we are. */
void plan_cache_mark_unwatched(PlannedStmt *stmt);
void plan_cache_drop_unwatched(void);

/* Marks a plan that is good for one execution. */
void plan_cache_mark_stand_in(PlannedStmt *stmt, bool is_steered);
void plan_cache_drop_stand_ins(void);

/* PL/pgSQL keeps a simple expression ready to run for as long as its plan lasts. While the plan is
 * hidden it asks leave again for each function that it calls, which is when a trial can refuse.
 * Building one again keeps memory until the transaction ends, so those not used meanwhile return.
 */
void plan_cache_mark_volatile(PlannedStmt *stmt);
void plan_cache_hide_volatile(void);
void plan_cache_show_volatile(void);

void plan_cache_drop_steered(void);
void plan_cache_drop_without_rescue(void);
void plan_cache_drop_writes(void);
void plan_cache_mode_changed(MarginMode mode);

bool plan_cache_holds(PlannedStmt *stmt);

void plan_cache_drop_here(uint64 queryid);
void plan_cache_drop_everywhere(Oid dbid, uint64 queryid);

/* All that read a table, in every connection to this database. */
void plan_cache_drop_all(void);
