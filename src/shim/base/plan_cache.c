#include "shim/base/plan_cache.h"

#include "storage/sinval.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "shim/base/catalog_changes.h"
#include "shim/base/dropped_plans.h"
#include "shim/base/plan_effects.h"

#define GROUP_CACHE_ID (-0x4D58)

/* Our messages to other connections pass for changes to a catalog on which no plan depends. */
#define MESSAGE_CACHE_ID TRFOID

/* A class's group is odd. */
typedef enum PlanGroup {
    GROUP_ALL = 2,
    GROUP_UNWATCHED = 4,
    GROUP_OBSERVED = 6, /* made in observe mode */
    GROUP_STEERED = 8,
    GROUP_VOLATILE = 10,
    GROUP_HIDDEN = 12,
    GROUP_WITHOUT_RESCUE = 14,
    GROUP_WRITES = 16,
    GROUP_OUTDATED = 18,
    GROUP_STAND_IN = 20,
    GROUP_BESIDE_PINS = 22
} PlanGroup;

static dlist_head *saved_sources;
static bool made_unwatched_plan;
static bool made_volatile_plan;
static bool made_stand_in;
static uint64 hidden_at;

static uint32 class_group(uint64 queryid) {
    return (uint32)(queryid >> 32 ^ queryid) | 1;
}

void plan_cache_add_item(PlannedStmt *stmt, int cache_id, uint32 value) {
    PlanInvalItem *item = palloc(sizeof *item);

    *item = (PlanInvalItem){T_PlanInvalItem, cache_id, value};
    stmt->invalItems = lappend(stmt->invalItems, item);
}

void plan_cache_remove_items(PlannedStmt *stmt) {
    ListCell *cell;

    foreach (cell, stmt->invalItems)
        if (((PlanInvalItem *)lfirst(cell))->cacheId < 0)
            stmt->invalItems = foreach_delete_current(stmt->invalItems, cell);
}

void plan_cache_copy_items(PlannedStmt *to, const PlannedStmt *from) {
    ListCell *cell;

    foreach (cell, from->invalItems)
        if (((PlanInvalItem *)lfirst(cell))->cacheId < 0)
            to->invalItems = lappend(to->invalItems, lfirst(cell));
}

static bool locks(const PlannedStmt *stmt, const RangeTblEntry *wanted) {
    ListCell *cell;

    foreach (cell, stmt->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->relid == wanted->relid && rte->rellockmode >= wanted->rellockmode)
            return true;
    }
    return false;
}

/* An entry that no node names is only locked. It asks for no permission. */
void plan_cache_depend_on(PlannedStmt *stmt, const PlannedStmt *other) {
    MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(stmt));
    ListCell *cell;

    foreach (cell, equal(stmt->relationOids, other->relationOids) ? NIL : other->rtable) {
        const RangeTblEntry *wanted = lfirst(cell);

        if (wanted->rtekind != RTE_RELATION || locks(stmt, wanted))
            continue;
        RangeTblEntry *rte = makeNode(RangeTblEntry);

        rte->rtekind = RTE_RELATION;
        rte->relid = wanted->relid;
        rte->relkind = wanted->relkind;
        rte->rellockmode = wanted->rellockmode;
        rte->eref = copyObject(wanted->eref);
        stmt->rtable = lappend(stmt->rtable, rte);
        stmt->relationOids = lappend_oid(stmt->relationOids, rte->relid);
    }
    foreach (cell, other->invalItems) {
        const PlanInvalItem *item = lfirst(cell);

        if (item->cacheId >= 0)
            plan_cache_add_item(stmt, item->cacheId, item->hashValue);
    }
    MemoryContextSwitchTo(caller);
}

static void mark(PlannedStmt *stmt, uint32 group) {
    plan_cache_add_item(stmt, GROUP_CACHE_ID, group);
}

static PlanInvalItem *find_item(const PlannedStmt *stmt, int cache_id, uint32 value) {
    ListCell *cell;

    foreach (cell, stmt->invalItems) {
        PlanInvalItem *item = lfirst(cell);

        if (item->cacheId == cache_id && item->hashValue == value)
            return item;
    }
    return NULL;
}

/* ---- Dropping ---- */

static PlanInvalItem *find_mark(const CachedPlanSource *source, uint32 group) {
    PlanInvalItem *item = NULL;
    ListCell *stmt;

    foreach (stmt, source->gplan != NULL && source->is_valid ? source->gplan->stmt_list : NIL)
        item = item ?: find_item(lfirst(stmt), GROUP_CACHE_ID, group);
    return item;
}

static bool is_in_group(const CachedPlanSource *source, uint32 group) {
    return source->is_valid && source->gplan != NULL && source->gplan->is_valid &&
           (group == GROUP_ALL ? source->relationOids != NIL : find_mark(source, group) != NULL);
}

/* Stock's own plan stays unless it can be had back, or a pin may be for it. */
static bool let_go(CachedPlanSource *source, uint32 group) {
    ListCell *stmt;

    if (find_mark(source, GROUP_OUTDATED) != NULL)
        return true;
    foreach (stmt, source->gplan->stmt_list)
        if (plan_has_foreign_table(lfirst(stmt)))
            return find_mark(source, GROUP_STEERED) != NULL;
    return dropped_plans_add(source) || group == GROUP_ALL ||
           find_mark(source, GROUP_STEERED) != NULL || find_mark(source, GROUP_BESIDE_PINS) != NULL;
}

static void drop_group(uint32 group) {
    dlist_iter iterator;

    dlist_foreach (iterator, saved_sources) {
        CachedPlanSource *source = dlist_container(CachedPlanSource, node, iterator.cur);

        if (is_in_group(source, group) && let_go(source, group))
            source->gplan->is_valid = false;
    }
}

/* After messages were lost the plan cache drops everything by itself. */
static void on_message(Datum argument, int cache, uint32 group) {
    if (group != 0)
        drop_group(group);
}

/* Sent at once, like the store's changes: neither is undone if the transaction aborts. */
static void drop_group_everywhere(Oid dbid, uint32 group) {
    SendSharedInvalidMessages(&(SharedInvalidationMessage){.cc = {MESSAGE_CACHE_ID, dbid, group}},
                              1);
    drop_group(group);
}

/* The list is private, but it is a ring, and the source that was saved last points to its head. */
static dlist_head *find_saved_sources(void) {
    CachedPlanSource *source = CreateCachedPlan(NULL, "", CMDTAG_UNKNOWN);

    source->is_complete = true;
    SaveCachedPlan(source);

    dlist_head *head = (dlist_head *)source->node.next;

    DropCachedPlan(source);
    return head;
}

void plan_cache_install_hooks(void) {
    saved_sources = find_saved_sources();
    CacheRegisterSyscacheCallback(MESSAGE_CACHE_ID, on_message, 0);
}

/* ---- The groups ---- */

void plan_cache_mark_mode(PlannedStmt *stmt, bool steered, MarginMode mode, bool rescues) {
    if (steered || mode == MARGIN_OBSERVE || mode == MARGIN_ADVISE)
        mark(stmt, steered ? GROUP_STEERED : GROUP_OBSERVED);
    if (mode == MARGIN_RESOLVE && !rescues)
        mark(stmt, GROUP_WITHOUT_RESCUE);
    if (mode == MARGIN_RESOLVE && plan_writes_or_locks(stmt))
        mark(stmt, GROUP_WRITES);
}

pg_attribute_hot void plan_cache_mark_class(PlannedStmt *stmt, uint64 queryid) {
    mark(stmt, class_group(queryid));
}

void plan_cache_mark_beside_pins(PlannedStmt *stmt) {
    mark(stmt, GROUP_BESIDE_PINS);
}

void plan_cache_mark_outdated(PlannedStmt *stmt) {
    mark(stmt, GROUP_OUTDATED);
}

void plan_cache_mark_unwatched(PlannedStmt *stmt) {
    mark(stmt, GROUP_UNWATCHED);
    made_unwatched_plan = true;
}

void plan_cache_drop_unwatched(void) {
    if (made_unwatched_plan)
        drop_group(GROUP_UNWATCHED);
    made_unwatched_plan = false;
}

bool plan_cache_is_steered(const PlannedStmt *stmt) {
    return find_item(stmt, GROUP_CACHE_ID, GROUP_STEERED) != NULL;
}

void plan_cache_mark_stand_in(PlannedStmt *stmt, bool is_steered) {
    if (is_steered)
        mark(stmt, GROUP_STEERED);
    mark(stmt, GROUP_STAND_IN);
    made_stand_in = true;
}

pg_attribute_hot void plan_cache_drop_stand_ins(void) {
    if (likely(!made_stand_in))
        return;
    drop_group(GROUP_STAND_IN);
    made_stand_in = false;
}

void plan_cache_mark_volatile(PlannedStmt *stmt) {
    mark(stmt, GROUP_VOLATILE);
    made_volatile_plan = true;
}

void plan_cache_hide_volatile(void) {
    dlist_iter iterator;

    if (!made_volatile_plan)
        return;
    hidden_at = catalog_changes_now();
    dlist_foreach (iterator, saved_sources) {
        const CachedPlanSource *source = dlist_container(CachedPlanSource, node, iterator.cur);

        if (is_in_group(source, GROUP_VOLATILE)) {
            find_mark(source, GROUP_VOLATILE)->hashValue = GROUP_HIDDEN;
            source->gplan->is_valid = false;
        }
    }
}

void plan_cache_show_volatile(void) {
    dlist_iter iterator;

    if (!made_volatile_plan)
        return;
    dlist_foreach (iterator, saved_sources) {
        const CachedPlanSource *source = dlist_container(CachedPlanSource, node, iterator.cur);
        PlanInvalItem *item = find_mark(source, GROUP_HIDDEN);

        if (item == NULL)
            continue;
        item->hashValue = GROUP_VOLATILE;
        source->gplan->is_valid =
            !catalog_changed_under(linitial(source->gplan->stmt_list), hidden_at);
    }
}

void plan_cache_drop_steered(void) {
    drop_group(GROUP_STEERED);
}

void plan_cache_drop_without_rescue(void) {
    drop_group(GROUP_WITHOUT_RESCUE);
}

void plan_cache_drop_writes(void) {
    drop_group(GROUP_WRITES);
}

void plan_cache_mode_changed(MarginMode mode) {
    if (mode != MARGIN_OFF)
        plan_cache_drop_unwatched();
    if (mode >= MARGIN_ADVISE)
        drop_group(GROUP_OBSERVED);
    if (mode != MARGIN_RESOLVE)
        drop_group(GROUP_STEERED);
}

pg_attribute_hot bool plan_cache_holds(PlannedStmt *stmt) {
    return MemoryContextGetParent(GetMemoryChunkContext(stmt)) == CacheMemoryContext;
}

void plan_cache_drop_here(uint64 queryid) {
    drop_group(class_group(queryid));
}

void plan_cache_drop_everywhere(Oid dbid, uint64 queryid) {
    drop_group_everywhere(dbid, class_group(queryid));
}

void plan_cache_drop_all(void) {
    drop_group_everywhere(MyDatabaseId, GROUP_ALL);
}
