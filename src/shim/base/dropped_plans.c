#include "shim/base/dropped_plans.h"

#include "storage/lmgr.h"

#include "shim/base/catalog_changes.h"

#define BUCKETS 251

/* It is in the memory of its source's queries, and so goes when those are read again. */
typedef struct Dropped {
    dlist_node link;
    MemoryContextCallback at_end;
    const char *text;
    CachedPlan *plan; /* NULL once it is forgotten */
    uint64 dropped_at;
} Dropped;

static dlist_head buckets[BUCKETS];
static int plans_held;

static dlist_head *bucket_of(const char *text) {
    return &buckets[(uintptr_t)text % BUCKETS];
}

/* The plan cache passes the planner its own copy of the text, so the address is the key. */
static Dropped *find(const char *text) {
    dlist_iter iterator;

    dlist_foreach (iterator, bucket_of(text)) {
        Dropped *dropped = dlist_container(Dropped, link, iterator.cur);

        if (dropped->text == text)
            return dropped;
    }
    return NULL;
}

static void release_plan(Dropped *dropped) {
    CachedPlan *plan = dropped != NULL ? dropped->plan : NULL;

    if (plan == NULL)
        return;
    dropped->plan = NULL;
    plans_held--;
    ReleaseCachedPlan(plan, NULL);
}

static void remove_dropped(void *dropped) {
    dlist_delete(&((Dropped *)dropped)->link);
    release_plan(dropped);
}

bool dropped_plans_add(CachedPlanSource *source) {
    Dropped *dropped = find(source->query_string);
    const List *stmts = source->gplan->stmt_list;
    const PlannedStmt *stmt = list_length(stmts) == 1 ? linitial(stmts) : NULL;

    /* A command plans the query inside it at each run, and with the same text. */
    if (stmt == NULL || stmt->commandType == CMD_UTILITY ||
        TransactionIdIsValid(source->gplan->saved_xmin))
        return false;
    if (dropped == NULL) {
        dropped =
            MemoryContextAllocExtended(source->query_context, sizeof *dropped, MCXT_ALLOC_NO_OOM);
        if (dropped == NULL)
            return false;
        *dropped = (Dropped){.at_end = {remove_dropped, dropped}, .text = source->query_string};
        dlist_push_head(bucket_of(dropped->text), &dropped->link);
        MemoryContextRegisterResetCallback(source->query_context, &dropped->at_end);
    }
    release_plan(dropped);
    dropped->plan = source->gplan;
    dropped->plan->refcount++;
    dropped->dropped_at = catalog_changes_now();
    plans_held++;
    return true;
}

static pg_noinline PlannedStmt *lock_and_check(Dropped *dropped) {
    const CachedPlan *plan = dropped->plan;
    PlannedStmt *stmt = linitial(plan->stmt_list);
    ListCell *cell;

    if (!catalog_changed_under(stmt, dropped->dropped_at) &&
        (!plan->dependsOnRole || plan->planRoleId == GetUserId())) {
        foreach (cell, stmt->rtable) {
            const RangeTblEntry *rte = lfirst(cell);

            if (OidIsValid(rte->relid) && rte->rellockmode != NoLock)
                LockRelationOid(rte->relid, rte->rellockmode);
        }
        /* A lock brings the news of what happened while it was awaited. */
        if (dropped->plan == plan && !catalog_changed_under(stmt, dropped->dropped_at))
            return stmt;
    }
    release_plan(dropped);
    return NULL;
}

pg_attribute_hot PlannedStmt *dropped_plans_find(const char *text) {
    Dropped *dropped = plans_held > 0 ? find(text) : NULL;

    return dropped != NULL && dropped->plan != NULL ? lock_and_check(dropped) : NULL;
}

void dropped_plans_forget(const char *text) {
    release_plan(find(text));
}
