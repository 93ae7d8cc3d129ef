#include "shim/driver/decide.h"

#include "access/xact.h"
#include "storage/sinval.h"
#include "utils/timestamp.h"

#include "shim/base/catalog_changes.h"
#include "shim/base/clock.h"
#include "shim/base/effort.h"
#include "shim/base/jit.h"
#include "shim/base/permissions.h"
#include "shim/base/plan_cache.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/call.h"
#include "shim/driver/enqueue.h"
#include "shim/driver/learn.h"
#include "shim/driver/pin.h"
#include "shim/driver/remember.h"
#include "shim/driver/report.h"
#include "shim/plan/comparing.h"
#include "shim/plan/indexes.h"
#include "shim/safety/risks.h"
#include "shim/statement/hazard.h"
#include "shim/statement/pin_lookup.h"
#include "shim/statement/saved_queries.h"
#include "shim/store/skips.h"
#include "shim/trial/guard.h"
#include "shim/trial/like_trial.h"
#include "shim/trial/shield.h"

typedef struct Option {
    PlannedStmt *stmt;
    uint32 shape;
    int workers;
    uint64 invalidations; /* how many this process had read when it was made */
    bool is_default;      /* but for JIT */
} Option;

typedef struct Decision {
    Statement *statement;
    Query *unplanned;
    MarginSituation situation;
    MarginMove move;
    Option options[MARGIN_LENT_CHOICE + 1]; /* by MarginOrigin */
    const char *alarm_difference;
    PlannedStmt *cached; /* the generic plan about to run, even if the statement counts as custom */
    List *index_locks;   /* taken only to plan in its place */
    bool has_index_locks;
    bool has_planned;
    uint32 ticket;
    uint64 began_at; /* a moment of catalog_changes_now() */
} Decision;

/* ---- The moves ---- */

/* The plan itself may be the plan cache's. */
static PlannedStmt *without_jit(const PlannedStmt *plan) {
    PlannedStmt *copy = memcpy(palloc(sizeof *copy), plan, sizeof *copy);

    copy->jitFlags = JIT_DROPPED;
    copy->invalItems = list_copy(copy->invalItems);
    return copy;
}

/* The plan that this move needs, where that takes no planning. */
static PlannedStmt *plan_at_hand(const Decision *decision, MarginOrigin origin) {
    PlannedStmt *generic = decision->statement->generic;
    const MarginMove *move = &decision->move;

    if (origin == MARGIN_PLANNER || generic == NULL)
        return generic;
    return margin_only_drops_jit(move->recipe) && move->enforced.shape == 0 &&
                   !jit_is_users_choice()
               ? without_jit(generic)
               : NULL;
}

static MarginPlanned plan_option(Decision *decision, MarginOrigin origin) {
    Statement *statement = decision->statement;
    Option *option = &decision->options[origin];
    Planning planning = {decision->move.recipe,
                         .enforced =
                             decision->move.enforced.shape != 0 ? &decision->move.enforced : NULL,
                         .stmt = plan_at_hand(decision, origin)};

    if (planning.stmt == NULL) {
        Query *query = decision->unplanned ?: copyObject(statement->query);

        planning.is_hooks_query = decision->unplanned != NULL;
        decision->unplanned = NULL;
        if (decision->has_planned)
            query->queryId = 0; /* pg_stat_statements counts one planning, as on stock */
        steering_plan(statement, query, statement->params, &planning);
        planning.stmt->queryId = statement->query->queryId;
        decision->has_planned = true;
    }
    option->stmt = planning.stmt;
    option->is_default = origin != MARGIN_PLANNER && planning.enforced == NULL &&
                         margin_only_drops_jit(planning.recipe);
    option->invalidations = SharedInvalidMessageCounter;

    MarginPlanned planned = describe_planning(statement, &planning, &option->workers);

    if (decision->cached != NULL && !comparing_reads_only(planning.stmt, decision->cached))
        planned.skip = MARGIN_SKIP_SEARCH_FAILED;
    option->shape = planned.sight.shape;
    return planned;
}

/* Again once stock's plan has been made. */
static void weigh(const Decision *decision, MarginOrigin origin, MarginPlanned *planned) {
    const MarginPlanned *stock = &decision->situation.stock;
    const Option *option = &decision->options[origin];
    PlannedStmt *planners = decision->options[MARGIN_PLANNER].stmt;

    if (option->stmt == NULL || planned->skip != MARGIN_SKIP_NONE || option->is_default)
        return;
    planned->risks = planners != NULL && stock->sight.shape == planned->sight.shape
                         ? 0
                         : risks_of(decision->statement, option->stmt, planners);
    planned->calls_for_default =
        planners == NULL && risks_call_for_default(decision->statement, option->stmt);
}

static void plan_stock(void *argument) {
    Decision *decision = argument;
    const Effort start = effort_start();

    decision->situation.stock = plan_option(decision, MARGIN_PLANNER);
    decision->situation.stock.ms = effort_ms(&start);
    weigh(decision, MARGIN_OWN_CHOICE, &decision->situation.own);
}

static MarginPlanned plan_choice(Decision *decision, MarginOrigin origin) {
    MarginPlanned planned = plan_option(decision, origin);

    weigh(decision, origin, &planned);
    return planned;
}

static void plan_own(void *decision) {
    ((Decision *)decision)->situation.own = plan_choice(decision, MARGIN_OWN_CHOICE);
}

static void plan_lent(void *decision) {
    ((Decision *)decision)->situation.lent = plan_choice(decision, MARGIN_LENT_CHOICE);
}

static void recall(Decision *decision) {
    const MarginVariantKey key = {decision->statement->key.class_, decision->move.variant_key};
    MarginVariant *other = palloc(sizeof *other);

    decision->situation.other_key = key.variant;
    decision->situation.other = store_recall_variant(&key, other) ? other : NULL;
}

static void vet(void *argument) {
    Decision *decision = argument;
    PlannedStmt *stock = decision->options[MARGIN_PLANNER].stmt;

    decision->situation.hazard = hazard_of(decision->statement->query);
    /* Costs and plans tell of the data, and the executor's own check comes after ours. */
    decision->situation.may_read = permissions_check(stock, false);
}

static void queue(void *argument) {
    Decision *decision = argument;
    const SampleSource source = sample_source_of(decision->statement);

    decision->situation.queued = enqueue(&decision->statement->key, &source,
                                         decision->options[MARGIN_PLANNER].stmt, JOB_RACE);
}

static void take_result(Decision *decision, Check *check, uint64 invalidations) {
    const MarginCheckResult *result = check->result;
    const Texts texts = remember_texts(check);

    remember_check(check, result, &texts);
    decision->alarm_difference = pstrdup(texts.of[MARGIN_TEXT_ALARM_DIFFERENCE]);
    if (result->chosen > 0)
        decision->options[MARGIN_OWN_CHOICE] =
            (Option){copyObject(check->plans[result->chosen]), result->variant.choice.outline.shape,
                     check->descriptions[result->chosen].workers, invalidations};
    decision->situation.checked =
        memcpy(palloc(sizeof result->variant), &result->variant, sizeof result->variant);
    decision->situation.check_chose_rival = result->chosen > 0;
    decision->situation.checked_risks = check->risks[Max(0, result->chosen)];
}

static void check(void *argument) {
    Decision *decision = argument;
    const Statement *statement = decision->statement;
    const MarginMove *move = &decision->move;
    const uint64 invalidations = SharedInvalidMessageCounter;
    const bool races = move->occasion.obstacle == MARGIN_NO_OBSTACLE;
    const double start_ms = clock_ms();
    CheckRequest request = {MARGIN_DECIDE,
                            decision->situation.memory,
                            move->occasion,
                            decision->situation.stock.sight,
                            decision->options[MARGIN_PLANNER].stmt,
                            move->settings,
                            .choice_failed = move->choice_failed};

    if (races && !check_take_turn(&statement->key.class_)) {
        decision->situation.unchecked = MARGIN_SKIP_BUSY;
        return;
    }
    request.occasion.now = GetCurrentTimestamp();
    learn_check_begins(&statement->key);

    Check *done = check_run(statement, &request);
    const double trial_ms = done != NULL ? done->result->trial_ms : 0;

    learn_check_ends();
    if (done != NULL)
        take_result(decision, done, invalidations);
    call_spend(done != NULL && settings.debug_page_time > 0
                   ? done->result->search_ms
                   : Max(0, clock_ms() - start_ms - trial_ms),
               trial_ms);
    remember_learning(&statement->key,
                      done != NULL ? done->result->learning_ms : clock_ms() - start_ms);
    if (done != NULL)
        check_free(done);
    if (races)
        check_end_turn(&statement->key.class_);
}

static void lock_indexes(void *argument) {
    Decision *decision = argument;

    decision->has_index_locks = indexes_lock_at_once(decision->cached, &decision->index_locks);
}

static bool is_planning(const Decision *decision) {
    const MarginMoveKind kind = decision->move.kind;

    return kind == MARGIN_PLAN_OWN || kind == MARGIN_PLAN_LENT ||
           (kind == MARGIN_PLAN_STOCK && decision->cached != decision->statement->generic);
}

/* Stock would run its generic plan without waiting for the indexes that the plan does not use. */
static bool would_wait(Decision *decision) {
    if (decision->cached == NULL || decision->has_index_locks ||
        !(is_planning(decision) || decision->move.kind == MARGIN_CHECK))
        return false;
    shield_run(lock_indexes, decision);
    return !decision->has_index_locks;
}

/* Only the planning that stock would do may fail the statement. After an error in any other move,
 * the situation keeps the result that it was given beforehand. False if it met a lock or took too
 * long, as a function can that the planner calls for its estimates. */
static bool make_move(Decision *decision) {
    static void (*const shielded[])(void *) = {
        [MARGIN_PLAN_STOCK] = plan_stock, [MARGIN_PLAN_OWN] = plan_own,
        [MARGIN_PLAN_LENT] = plan_lent,   [MARGIN_VET] = vet,
        [MARGIN_QUEUE] = queue,           [MARGIN_CHECK] = check};
    const MarginMoveKind kind = decision->move.kind;
    const bool may_meet_lock = decision->cached != NULL && is_planning(decision) &&
                               !IsInParallelMode() &&
                               statement_has_users_function(decision->statement->query);

    decision->situation.done |= 1U << kind;
    if (may_meet_lock) {
        const Guarded planning = {shielded[kind], NULL, decision, GUARD_UNLIMITED_MS};
        const MarginEnding ending = decision->situation.pin != NULL
                                        ? guard_run(&planning).ending
                                        : call_plan_within_timeout(planning);

        return ending != MARGIN_BLOCKED && ending != MARGIN_CUT_OFF;
    }
    if (kind == MARGIN_PLAN_STOCK && !is_planning(decision))
        plan_stock(decision);
    else if (kind == MARGIN_RECALL)
        recall(decision);
    else
        shield_run(shielded[kind], decision);
    return true;
}

/* ---- The route's end ---- */

/* A winner's higher cost must tip neither the JIT thresholds nor the plan cache's choice between
 * custom and generic plans. And a cached plan steered for one role is not for another. */
static void disguise(PlannedStmt *stmt, const Statement *statement, const MarginSight *planners) {
    if (stmt->jitFlags != JIT_DROPPED)
        stmt->jitFlags = planners->jit_flags;
    stmt->dependsOnRole = true;
    if (statement->params != NULL && statement->generic == NULL && !scope.explain_plans)
        stmt->planTree->total_cost = planners->cost;
}

/* The default plan may have to answer after all. A generic one is in the plan cache. */
static void add_safeguard(const Decision *decision, PlanTag *tag) {
    const Statement *statement = decision->statement;
    const PlannedStmt *planners = decision->options[MARGIN_PLANNER].stmt;
    Query *kept;

    tag->safeguard = decision->move.safeguard;
    tag->risks = decision->move.risks;
    tag->patience_ms = (float)decision->move.patience_ms;
    tag->is_doomed = decision->move.is_doomed;
    tag->is_read_in_parts = decision->move.is_read_in_parts || statement_is_cursor(statement);
    if (decision->cached != NULL)
        return;
    tag->ticket =
        tag->ticket ?: saved_query_add(statement->query, statement->cursor_options, &kept);
    if (planners != NULL)
        saved_query_add_default(tag->ticket, planners,
                                decision->options[decision->move.made_as].stmt);
}

static void prepare_to_run(const Decision *decision, const Option *option, Account *account) {
    const Statement *statement = decision->statement;
    const MarginMove *move = &decision->move;
    PlanTag *tag = &account->tag;

    account->finding = move->record->finding;
    account->state =
        move->origin != MARGIN_PLANNER || (move->is_pinned && move->lapse == MARGIN_NO_LAPSE)
            ? move->record->choice.state
            : MARGIN_NO_CHOICE;
    if (!scope_in_plain_explain())
        report_refusal(&(MarginVariantKey){statement->key.class_, move->variant_key}, &move->alarm,
                       decision->alarm_difference, &decision->situation.memory->class_);
    else if (margin_is_refusal(move->alarm.outcome) && statement->generic == NULL)
        plan_cache_mark_unwatched(option->stmt); /* EXPLAIN EXECUTE caches it, unreported */
    if (move->origin != MARGIN_PLANNER)
        disguise(option->stmt, statement, &move->planners);
    if ((move->without_workers || (move->safeguard == MARGIN_REHEARSES &&
                                   workers_may_fail_by_chance(option->stmt, move->risks))) &&
        !option->is_default && move->made_as != MARGIN_PLANNER)
        option->stmt->parallelModeNeeded = false;

    *tag = statement_tag(statement, decision->situation.call.lasting);
    tag->variant = move->is_pinned ? move->variant_key : tag->variant;
    tag->is_pinned = move->is_pinned;
    tag->ticket = decision->ticket;
    tag->shape = option->shape;
    tag->band = move->planners.band;
    tag->origin = move->origin;
    tag->workers = Min(option->workers, PG_UINT8_MAX);

    tag->wants_sizes = move->wants_sizes && option->stmt != statement->generic;
    if (move->safeguard != MARGIN_NO_SAFEGUARD)
        add_safeguard(decision, tag);
    if (tag->wants_sizes)
        plan_tag_attach_aliases(option->stmt, statement);
}

static void unlock_unused_indexes(const Decision *decision) {
    PlannedStmt *stmt = decision->options[decision->move.made_as].stmt;

    /* The executor locks what the generic plan needs, after it has pruned partitions. */
    indexes_unlock(decision->index_locks, stmt != decision->cached ? describe_indexes(stmt) : NIL);
}

static void note_pin(void *argument) {
    const Decision *decision = argument;

    pin_note_planning(decision->statement, &decision->move,
                      decision->options[MARGIN_LENT_CHOICE].stmt,
                      decision->situation.pin_match == MARGIN_SAME_SETTINGS);
}

static bool has_own_record(const Decision *decision) {
    return decision->move.record != decision->situation.other &&
           decision->situation.pin_match != MARGIN_ANY_CONSTANTS;
}

/* A pin for any constants can be exported with those of any call. */
static bool can_give_sample(const Decision *decision) {
    const MarginMove *move = &decision->move;

    return move->kind == MARGIN_RUN && move->record->sample != MARGIN_OWN_SAMPLE &&
           (has_own_record(decision) ||
            (move->is_pinned && move->record->sample == MARGIN_LOST_SAMPLE));
}

static void note_constants(void *argument) {
    const Decision *decision = argument;
    const MarginMove *move = &decision->move;

    remember_constants(
        decision->statement,
        &(MarginVariantKey){decision->statement->key.class_, move->variant_key, move->is_pinned},
        has_own_record(decision));
}

static PlannedStmt *finish(Decision *decision, Account *account) {
    const Statement *statement = decision->statement;
    const MarginMove *move = &decision->move;
    Option *option = &decision->options[move->made_as];
    Locked locked;

    if (option->stmt == NULL)
        elog(ERROR, "pg_margin chose a plan that it had not made");
    if (move->skip != MARGIN_SKIP_NONE)
        counters_skip(move->skip);
    if (move->skip > MARGIN_SKIP_BELOW_THRESHOLDS)
        skips_note(statement->queryid, move->skip);
    if (move->has_note &&
        store_lock(&statement->key, move->adds_class ? STORE_ADD_CLASS : STORE_EXISTING, &locked)) {
        margin_note_planned(&locked.class_->class_, move);
        store_unlock(&locked);
    }
    if (move->drops_jit)
        option->stmt = without_jit(option->stmt);
    if (move->has_pin_note)
        shield_run(note_pin, decision);
    if (can_give_sample(decision))
        shield_run(note_constants, decision);
    if (move->kind == MARGIN_RUN)
        prepare_to_run(decision, option, account);
    else
        account->skip = move->skip;

    /* The plan cache cannot act on invalidations that we read before it holds the plan. One of our
     * own takes their place, and is read when they would have been. */
    if (statement->params == NULL && option->invalidations != SharedInvalidMessageCounter) {
        plan_cache_mark_class(option->stmt, statement->queryid);
        if (catalog_changed_under(option->stmt, decision->began_at))
            plan_cache_mark_outdated(option->stmt);
        plan_cache_drop_everywhere(MyDatabaseId, statement->queryid);
    }
    return option->stmt;
}

/* ---- The route ---- */

/* A verdict from the statement's first, custom, executions goes on holding for the same values. */
static void recall_memory(Statement *statement, MarginMemory *memory, bool is_pinned) {
    PlannedStmt *generic = statement->generic;

    store_recall(&statement->key, memory);
    if (generic == NULL || is_pinned || memory->has_variant || memory->class_.checks == 0 ||
        settings.mode != MARGIN_RESOLVE)
        return;

    MarginMemory custom;

    statement_set_generic(statement, NULL);
    store_recall(&statement->key, &custom);
    if (custom.has_variant && margin_is_verdict(custom.variant.choice.state))
        *memory = custom;
    else
        statement_set_generic(statement, generic);
}

/* A pin on a statement's custom plan goes on holding for the same values when it turns generic. */
static void find_pin(Statement *statement, Query *query, MarginSituation *situation) {
    PlannedStmt *generic = statement->generic;
    const MarginPinMatch match = pin_lookup_match(statement, query, &situation->pin_key);

    if (match == MARGIN_NO_PIN)
        return;
    MarginVariant *pin = palloc(sizeof *pin);

    if (!store_recall_variant(&(MarginVariantKey){statement->key.class_, situation->pin_key, true},
                              pin))
        return;
    situation->pin = pin;
    situation->pin_match = match;
    if (generic == NULL || match != MARGIN_SAME_CONSTANTS)
        return;
    statement_set_generic(statement, NULL);
    if (statement->key.variant == situation->pin_key)
        situation->pin_match = MARGIN_SAME_SETTINGS;
    else
        statement_set_generic(statement, generic);
}

PlannedStmt *decide(Statement *statement, Query *query, int control, bool is_cheap,
                    Account *account) {
    PlannedStmt *generic = statement->generic;
    const bool awaits = awaits_values(statement, control);
    const MarginPlanned failed = {MARGIN_SKIP_SEARCH_FAILED};
    MarginMemory memory;

    Decision decision = {statement,
                         query,
                         {settings_for_core(),
                          call_facts(call_lasting_obstacle(statement, control)), &memory, is_cheap,
                          awaits, .can_keep = awaits && can_keep_for_rescue(statement, query, true),
                          .stock = failed, .own = failed, .lent = failed,
                          .queued = MARGIN_NOT_REPLAYABLE, .unchecked = MARGIN_SKIP_SEARCH_FAILED},
                         .cached = generic,
                         .began_at = catalog_changes_now()};

    if (control == 0 && settings.mode == MARGIN_RESOLVE)
        find_pin(statement, query ?: statement->query, &decision.situation);
    recall_memory(statement, &memory, decision.situation.pin != NULL);
    decision.situation.user_forbidden = steering_user_forbidden();
    decision.move = margin_route(&decision.situation);
    if (decision.move.kind == MARGIN_RUN_QUIETLY)
        return decide_quietly(statement, query, control, account);
    if (decision.move.kind == MARGIN_AWAIT_VALUES)
        return decide_at_execution(statement, query, account);
    if (query != NULL && (decision.ticket = keep_for_rescue(statement, query, control)) == 0)
        statement->query = copyObject(query);
    for (; decision.move.kind < MARGIN_RUN; decision.move = margin_route(&decision.situation)) {
        if (would_wait(&decision) || !make_move(&decision)) {
            indexes_unlock(decision.index_locks, NIL);
            account->skip = MARGIN_SKIP_BUSY;
            return generic;
        }
    }
    if (generic != NULL && decision.move.kind == MARGIN_LEAVE_ALONE)
        decision.options[MARGIN_PLANNER].stmt = generic;
    if (decision.index_locks != NIL)
        unlock_unused_indexes(&decision);
    return finish(&decision, account);
}
