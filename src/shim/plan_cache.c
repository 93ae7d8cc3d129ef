#include "plan_cache.h"

#include "parser/parsetree.h"
#include "storage/sinval.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "settings.h"

#define TAG_WORDS ((int)(offsetof(PlanTag, unused) / sizeof(uint32)))
#define FEWEST_TAG_WORDS ((int)(offsetof(PlanTag, ticket) / sizeof(uint32)))
#define TAG_CACHE_ID (-0x4D56)
#define ALIAS_CACHE_ID (-0x4D57)

/* Arbitrary hash values. One that a function shares costs a needless planning and no more. */
typedef enum PlanGroup {
    GROUP_UNWATCHED = 0x4D560001,
    GROUP_OBSERVED, /* made in observe mode */
    GROUP_STEERED,
    GROUP_VOLATILE
} PlanGroup;

static bool made_unwatched_plan;
static bool made_volatile_plan;

/* A hash value of 0 would mean every function. */
static uint32 class_group(uint64 queryid) {
    return (uint32)(queryid >> 32 ^ queryid) | 1;
}

static void add_item(PlannedStmt *stmt, int cache_id, uint32 value) {
    PlanInvalItem *item = palloc(sizeof *item);

    *item = (PlanInvalItem){T_PlanInvalItem, cache_id, value};
    stmt->invalItems = lappend(stmt->invalItems, item);
}

/* Every planning comes here, so the items and the list are each allocated once. */
void plan_tag_attach(PlannedStmt *stmt, const PlanTag *tag) {
    uint32 words[TAG_WORDS];
    ListCell cells[TAG_WORDS + 2];
    int count = TAG_WORDS;

    memcpy(words, tag, sizeof words);
    while (count > FEWEST_TAG_WORDS && words[count - 1] == 0)
        count--;

    PlanInvalItem *items = palloc((count + 2) * sizeof *items);

    for (int i = 0; i < count; i++)
        items[i] = (PlanInvalItem){T_PlanInvalItem, TAG_CACHE_ID, words[i]};
    items[count++] = (PlanInvalItem){T_PlanInvalItem, PROCOID, class_group(tag->queryid)};
    if (tag->origin != MARGIN_PLANNER)
        items[count++] = (PlanInvalItem){T_PlanInvalItem, PROCOID, GROUP_STEERED};
    else if (settings.mode == MARGIN_OBSERVE)
        items[count++] = (PlanInvalItem){T_PlanInvalItem, PROCOID, GROUP_OBSERVED};
    for (int i = 0; i < count; i++)
        cells[i].ptr_value = &items[i];
    stmt->invalItems = list_concat(stmt->invalItems, &(List){T_List, count, count, cells});
}

bool plan_tag_read(const PlannedStmt *stmt, PlanTag *tag) {
    uint32 words[TAG_WORDS] = {0};
    int found = 0;
    ListCell *cell;

    foreach (cell, stmt->invalItems) {
        const PlanInvalItem *item = lfirst(cell);

        if (item->cacheId == TAG_CACHE_ID && found < TAG_WORDS)
            words[found++] = item->hashValue;
    }
    memcpy(tag, words, sizeof words);
    return found >= FEWEST_TAG_WORDS;
}

/* Each alias as the number of a range table entry that bears it, or 0. */
void plan_tag_attach_aliases(PlannedStmt *stmt, const Statement *statement) {
    for (int i = 0; i < statement->alias_count; i++) {
        int rti = list_length(stmt->rtable);

        while (rti > 0 &&
               strcmp(rt_fetch(rti, stmt->rtable)->eref->aliasname, statement->aliases[i]) != 0)
            rti--;
        add_item(stmt, ALIAS_CACHE_ID, rti);
    }
}

void plan_tag_read_aliases(const PlannedStmt *stmt, Statement *statement) {
    ListCell *cell;

    foreach (cell, stmt->invalItems) {
        const PlanInvalItem *item = lfirst(cell);

        if (item->cacheId == ALIAS_CACHE_ID && statement->alias_count < MARGIN_MAX_RELATIONS)
            statement->aliases[statement->alias_count++] =
                item->hashValue > 0 ? rt_fetch(item->hashValue, stmt->rtable)->eref->aliasname : "";
    }
}

void plan_cache_mark_class(PlannedStmt *stmt, uint64 queryid) {
    add_item(stmt, PROCOID, class_group(queryid));
}

void plan_cache_mark_unwatched(PlannedStmt *stmt) {
    add_item(stmt, PROCOID, GROUP_UNWATCHED);
    made_unwatched_plan = true;
}

void plan_cache_drop_unwatched(void) {
    if (made_unwatched_plan)
        CallSyscacheCallbacks(PROCOID, GROUP_UNWATCHED);
    made_unwatched_plan = false;
}

void plan_cache_mark_volatile(PlannedStmt *stmt) {
    add_item(stmt, PROCOID, GROUP_VOLATILE);
    made_volatile_plan = true;
}

void plan_cache_drop_volatile(void) {
    if (made_volatile_plan)
        CallSyscacheCallbacks(PROCOID, GROUP_VOLATILE);
    made_volatile_plan = false;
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
