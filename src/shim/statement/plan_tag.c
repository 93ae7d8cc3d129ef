#include "shim/statement/plan_tag.h"

#include "optimizer/cost.h"
#include "parser/parsetree.h"

#include "border/safety.h"
#include "shim/base/plan_cache.h"
#include "shim/base/settings.h"

#define TAG_WORDS ((int)(sizeof(PlanTag) / sizeof(uint32)))
#define FEWEST_TAG_WORDS ((int)(offsetof(PlanTag, ticket) / sizeof(uint32)))
#define TAG_CACHE_ID (-0x4D56)
#define ALIAS_CACHE_ID (-0x4D57)
#define IGNORED_CACHE_ID (-0x4D5F)

uint8 plan_tag_workers_of(const PlannedStmt *stmt) {
    return stmt->parallelModeNeeded ? Min(max_parallel_workers_per_gather, PG_UINT8_MAX) : 0;
}

PlanTag plan_tag_for_default(PlanTag tag, const PlannedStmt *planners) {
    tag.origin = MARGIN_PLANNER;
    tag.safeguard = MARGIN_NO_SAFEGUARD;
    tag.risks = tag.shape = 0;
    tag.wants_sizes = false;
    tag.workers = plan_tag_workers_of(planners);
    return tag;
}

void plan_tag_attach(PlannedStmt *stmt, const PlanTag *tag) {
    uint32 words[TAG_WORDS];
    int count = TAG_WORDS;

    memcpy(words, tag, sizeof words);
    while (count > FEWEST_TAG_WORDS && words[count - 1] == 0)
        count--;
    for (int i = 0; i < count; i++)
        plan_cache_add_item(stmt, TAG_CACHE_ID, words[i]);
    plan_cache_mark_class(stmt, tag->queryid);
    plan_cache_mark_mode(stmt, tag->origin != MARGIN_PLANNER, settings.mode, settings.rescue);
}

pg_attribute_hot void plan_tag_mark_ignored(PlannedStmt *stmt) {
    plan_cache_add_item(stmt, IGNORED_CACHE_ID, 0);
}

pg_attribute_hot bool plan_tag_is_ignored(const PlannedStmt *stmt) {
    return ((const PlanInvalItem *)llast(stmt->invalItems))->cacheId == IGNORED_CACHE_ID;
}

pg_attribute_hot bool plan_tag_read(const PlannedStmt *stmt, PlanTag *tag) {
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
        plan_cache_add_item(stmt, ALIAS_CACHE_ID, rti);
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
