#include "shim/driver/enqueue.h"

#include <math.h>

#include "catalog/pg_class.h"
#include "tcop/pquery.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "shim/base/settings.h"
#include "shim/driver/call.h"
#include "shim/planner/describe.h"
#include "shim/store/queue.h"
#include "shim/trial/guard.h"

typedef struct Writing {
    const SampleSource *source;
    Texts texts;
} Writing;

static MarginObstacle table_of_session(const PlannedStmt *stmt) {
    ListCell *cell;

    foreach (cell, stmt->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind == RTE_NAMEDTUPLESTORE)
            return MARGIN_TRANSITION_TABLE;
        if (OidIsValid(rte->relid) && get_rel_persistence(rte->relid) == RELPERSISTENCE_TEMP)
            return MARGIN_TEMPORARY_TABLE;
    }
    return MARGIN_NO_OBSTACLE;
}

static uint32 shape_of(const Statement *statement, const PlannedStmt *stmt) {
    Description description = describe_plan(statement, unconstify(PlannedStmt *, stmt), NIL);

    return description.skip == MARGIN_SKIP_NONE ? margin_plan_shape(&description.plan) : 0;
}

static void write_sample(void *writing) {
    sample_write(((Writing *)writing)->source, &((Writing *)writing)->texts);
}

/* Calls with the same constants may differ in a setting that they read, such as a tenant's. A
 * review is to repeat the one that was rescued. */
static bool would_replace_rescued(const MarginVariantKey *key, const Texts *stored,
                                  const Texts *sample) {
    MarginVariant variant;

    return settings.trial_runner == MARGIN_AUTO && sample_is_repeatable(stored) &&
           strcmp(stored->of[MARGIN_TEXT_SETTINGS], sample->of[MARGIN_TEXT_SETTINGS]) != 0 &&
           store_recall_variant(key, &variant) && variant.rescues > 0;
}

MarginObstacle enqueue(const MarginVariantKey *key, const SampleSource *source,
                       const PlannedStmt *stmt) {
    Job job = {*key, GetSessionUserId()};
    const MarginObstacle table = table_of_session(stmt);
    Locked locked;

    if (table != MARGIN_NO_OBSTACLE)
        return table;
    if (!shared_by_connections())
        return MARGIN_NO_WORKER;

    const Texts stored = store_texts(key);
    Writing writing = {source, stored};

    if (guard_run(&(Guarded){write_sample, NULL, &writing, settings.search_budget}).ending !=
            MARGIN_FINISHED ||
        !sample_is_repeatable(&writing.texts) ||
        would_replace_rescued(key, &stored, &writing.texts))
        return MARGIN_NOT_REPLAYABLE;
    if (sample_is_deparsed(&writing.texts))
        job.shape = shape_of(source->statement, stmt);
    if (!store_lock(key, STORE_ADD_VARIANT, &locked))
        return MARGIN_NO_WORKER;
    store_set_texts(&locked, &writing.texts);
    locked.class_->class_.queued_at = locked.variant->variant.queued_at = GetCurrentTimestamp();

    store_unlock(&locked);
    if (!queue_push(&job)) {
        queue_drop(&job, MARGIN_NO_OBSTACLE);
        return MARGIN_NO_WORKER;
    }
    /* On the tests' clock a job takes no time, so that calls go the same way on any machine. */
    if (settings.debug_page_time > 0 && settings.trial_runner == MARGIN_AUTO &&
        isinf(call_spare_ms()))
        queue_await_worker();
    return MARGIN_QUEUED;
}

/* In a function the text may name variables, which only the parse tree tells from columns. */
static bool text_stands_alone(const QueryDesc *desc) {
    return desc->params == NULL ||
           (desc->params->paramFetch == NULL && ActivePortal != NULL &&
            ActivePortal->queryDesc == desc &&
            (!ActivePortal->visible || desc->sourceText == debug_query_string));
}

bool enqueue_executed(const MarginVariantKey *key, const QueryDesc *desc, int cursor_options) {
    const PlannedStmt *stmt = desc->plannedstmt;
    SampleSource source = {desc->sourceText,
                           stmt->stmt_location,
                           stmt->stmt_len,
                           NULL,
                           desc->params,
                           cursor_options,
                           true};

    return desc->sourceText != NULL && text_stands_alone(desc) &&
           enqueue(key, &source, stmt) == MARGIN_QUEUED;
}
