#include "shim/base/plan_cache.h"

#include "storage/sinval.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/syscache.h"

#include "shim/base/plan_effects.h"
#include "shim/base/settings.h"

/* Arbitrary hash values. One that a function shares costs a needless planning and no more. */
typedef enum PlanGroup {
    GROUP_UNWATCHED = 0x4D560001,
    GROUP_OBSERVED, /* made in observe mode */
    GROUP_STEERED,
    GROUP_VOLATILE,
    GROUP_WITHOUT_RESCUE,
    GROUP_WRITES
} PlanGroup;

static bool made_unwatched_plan;
static bool made_volatile_plan;

/* A hash value of 0 would mean every function. */
static uint32 class_group(uint64 queryid) {
    return (uint32)(queryid >> 32 ^ queryid) | 1;
}

void plan_cache_add_item(PlannedStmt *stmt, int cache_id, uint32 value) {
    PlanInvalItem *item = palloc(sizeof *item);

    *item = (PlanInvalItem){T_PlanInvalItem, cache_id, value};
    stmt->invalItems = lappend(stmt->invalItems, item);
}

void plan_cache_mark_mode(PlannedStmt *stmt, bool steered) {
    if (steered || settings.mode == MARGIN_OBSERVE)
        plan_cache_add_item(stmt, PROCOID, steered ? GROUP_STEERED : GROUP_OBSERVED);
    if (settings.mode == MARGIN_RESOLVE && !settings.rescue)
        plan_cache_add_item(stmt, PROCOID, GROUP_WITHOUT_RESCUE);
    if (settings.mode == MARGIN_RESOLVE && plan_writes_or_locks(stmt))
        plan_cache_add_item(stmt, PROCOID, GROUP_WRITES);
}

void plan_cache_mark_class(PlannedStmt *stmt, uint64 queryid) {
    plan_cache_add_item(stmt, PROCOID, class_group(queryid));
}

void plan_cache_mark_unwatched(PlannedStmt *stmt) {
    plan_cache_add_item(stmt, PROCOID, GROUP_UNWATCHED);
    made_unwatched_plan = true;
}

void plan_cache_drop_unwatched(void) {
    if (made_unwatched_plan)
        CallSyscacheCallbacks(PROCOID, GROUP_UNWATCHED);
    made_unwatched_plan = false;
}

void plan_cache_mark_volatile(PlannedStmt *stmt) {
    plan_cache_add_item(stmt, PROCOID, GROUP_VOLATILE);
    made_volatile_plan = true;
}

void plan_cache_drop_volatile(void) {
    if (made_volatile_plan)
        CallSyscacheCallbacks(PROCOID, GROUP_VOLATILE);
    made_volatile_plan = false;
}

void plan_cache_drop_steered(void) {
    CallSyscacheCallbacks(PROCOID, GROUP_STEERED);
}

void plan_cache_drop_without_rescue(void) {
    CallSyscacheCallbacks(PROCOID, GROUP_WITHOUT_RESCUE);
}

void plan_cache_drop_writes(void) {
    CallSyscacheCallbacks(PROCOID, GROUP_WRITES);
}

void plan_cache_mode_changed(MarginMode mode) {
    if (mode != MARGIN_OFF)
        plan_cache_drop_unwatched();
    CallSyscacheCallbacks(PROCOID, mode == MARGIN_RESOLVE ? GROUP_OBSERVED : GROUP_STEERED);
}

bool plan_cache_holds(PlannedStmt *stmt) {
    return MemoryContextGetParent(GetMemoryChunkContext(stmt)) == CacheMemoryContext;
}

void plan_cache_drop_here(uint64 queryid) {
    CallSyscacheCallbacks(PROCOID, class_group(queryid));
}

/* Sent at once, like the store's changes: neither is undone if the transaction aborts. */
void plan_cache_drop_everywhere(Oid dbid, uint64 queryid) {
    SharedInvalidationMessage message = {0};

    message.cc.id = PROCOID;
    message.cc.dbId = dbid;
    message.cc.hashValue = class_group(queryid);
    SendSharedInvalidMessages(&message, 1);
    plan_cache_drop_here(queryid);
}

/* The plan cache drops everything when it hears of an operator family. */
void plan_cache_drop_all(void) {
    SendSharedInvalidMessages(&(SharedInvalidationMessage){.cc = {AMOPOPID, MyDatabaseId, 1}}, 1);
    ResetPlanCache();
}
