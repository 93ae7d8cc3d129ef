#include "shim/driver/enqueue.h"

#include <math.h>

#include "catalog/pg_class.h"
#include "commands/tablespace.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "tcop/pquery.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "border/savings.h"
#include "shim/base/settings.h"
#include "shim/driver/call.h"
#include "shim/planner/describe.h"
#include "shim/store/queue.h"
#include "shim/trial/guard.h"

typedef struct Writing {
    const SampleSource *source;
    Texts texts;
} Writing;

/* As in a test suite, which rolls its rows back. */
static bool is_mostly_uncommitted(Oid table) {
    Relation relation = RelationIdGetRelation(table);
    double inserted = 0;

    if (relation == NULL)
        return false;
    for (const PgStat_TableXactStatus *level =
             relation->pgstat_info != NULL ? relation->pgstat_info->trans : NULL;
         level != NULL; level = level->upper)
        inserted += (double)level->tuples_inserted;

    const bool is_mostly = 2 * inserted > Max(0, relation->rd_rel->reltuples);

    RelationClose(relation);
    return is_mostly;
}

static MarginObstacle table_of_session(const PlannedStmt *stmt) {
    ListCell *cell;

    foreach (cell, stmt->rtable) {
        const RangeTblEntry *rte = lfirst(cell);

        if (rte->rtekind == RTE_NAMEDTUPLESTORE)
            return MARGIN_TRANSITION_TABLE;
        if (OidIsValid(rte->relid) && get_rel_persistence(rte->relid) == RELPERSISTENCE_TEMP)
            return MARGIN_TEMPORARY_TABLE;
        if (rte->rtekind == RTE_RELATION &&
            !list_member_int(stmt->resultRelations, foreach_current_index(cell) + 1) &&
            is_mostly_uncommitted(rte->relid))
            return MARGIN_UNCOMMITTED_ROWS;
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

/* Only a race needs this very call's. A check has written a better one than the executor can. */
static MarginObstacle keep_sample(const MarginVariantKey *key, const SampleSource *source,
                                  const PlannedStmt *stmt, Job *job) {
    const bool is_race = job->kind == JOB_RACE || job->kind == JOB_ADVISE;
    const Texts stored = store_texts(key);
    const bool writes = is_race || !sample_is_repeatable(&stored);
    Writing writing = {source, stored};
    Locked locked;

    if (writes &&
        (source == NULL ||
         guard_run(&(Guarded){write_sample, NULL, &writing, settings.search_budget}).ending !=
             MARGIN_FINISHED ||
         !sample_is_repeatable(&writing.texts) ||
         would_replace_rescued(key, &stored, &writing.texts)))
        return MARGIN_NOT_REPLAYABLE;
    if (writes && sample_is_deparsed(&writing.texts))
        job->shape = shape_of(source->statement, stmt);
    if (!store_lock(key, STORE_ADD_VARIANT, &locked))
        return MARGIN_NO_WORKER;

    MarginClass *class_ = &locked.class_->class_;

    if (writes)
        store_set_texts(&locked, &writing.texts);
    if (is_race) {
        class_->queued_at = locked.variant->variant.queued_at = GetCurrentTimestamp();
        class_->queued_ms = locked.variant->variant.runs.last_ms;
    }
    job->is_paid_for = job->kind == JOB_TIME_DEFAULT && margin_timing_is_paid_for(class_);
    store_unlock(&locked);
    return MARGIN_NO_OBSTACLE;
}

static JobSession session_of_job(void) {
    PrepareTempTablespaces();
    return (JobSession){GetSessionUserId(), temp_file_limit, GetNextTempTableSpace()};
}

MarginObstacle enqueue(const MarginVariantKey *key, const SampleSource *source,
                       const PlannedStmt *stmt, JobKind kind) {
    const MarginObstacle table = table_of_session(stmt);

    if (table != MARGIN_NO_OBSTACLE)
        return table;
    if (!shared_by_connections())
        return MARGIN_NO_WORKER;

    Job job = {*key, session_of_job(),
               kind == JOB_RACE && settings.mode == MARGIN_ADVISE ? JOB_ADVISE : kind};
    const MarginObstacle obstacle = keep_sample(key, source, stmt, &job);

    if (obstacle != MARGIN_NO_OBSTACLE || kind == JOB_NONE)
        return obstacle;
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

bool enqueue_executed(const MarginVariantKey *key, const QueryDesc *desc, int cursor_options,
                      JobKind kind) {
    const PlannedStmt *stmt = desc->plannedstmt;
    SampleSource source = {desc->sourceText,
                           stmt->stmt_location,
                           stmt->stmt_len,
                           NULL,
                           desc->params,
                           cursor_options,
                           true};

    const bool has_source = desc->sourceText != NULL && text_stands_alone(desc);

    return enqueue(key, has_source ? &source : NULL, stmt, kind) == MARGIN_QUEUED;
}
