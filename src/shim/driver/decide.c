#include "shim/driver/decide.h"

#include "access/xact.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "shim/base/clock.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/enqueue.h"
#include "shim/driver/learn.h"
#include "shim/driver/remember.h"
#include "shim/driver/report.h"
#include "shim/trial/trial.h"

/* A search that could not plan this many rivals is not begun. */
#define FEWEST_PLANNINGS 3

typedef struct Option {
    PlannedStmt *stmt;
    MarginSight sight;
    int workers;
    MarginOrigin origin;
} Option;

typedef struct Decision {
    Statement *statement;
    Query *unplanned;
    MarginMemory *memory;
    MarginSettings settings;
    MarginOccasion occasion;
    Account *account;
    Option planners;
    Option steered;
    bool choice_failed;
    MarginVariantKey reported; /* the variant whose outcome stands for this planning */
    const char *alarm_difference;
} Decision;

/* pg_hint_plan's hints are the user's word on the plan, like enable_* = off. */
static bool is_hinted(const Statement *statement) {
    const char *hint_table = GetConfigOption("pg_hint_plan.enable_hint_table", true, false);

    return strstr(statement->source, "/*+") != NULL ||
           (hint_table != NULL && strcmp(hint_table, "on") == 0);
}

MarginObstacle decide_lasting_obstacle(const Statement *statement, int control) {
    if (statement_is_cursor(statement))
        return MARGIN_CURSOR;
    if (control == MARGIN_CONTROL_REJECT)
        return MARGIN_REJECTED_BY_USER;
    if (settings.mode == MARGIN_RESOLVE && is_hinted(statement))
        return MARGIN_HINTED;
    return statement_lacks_values(statement) ? MARGIN_GENERIC_PLAN : MARGIN_NO_OBSTACLE;
}

static MarginObstacle present_obstacle(MarginObstacle lasting) {
    if (settings.mode != MARGIN_RESOLVE)
        return MARGIN_OBSERVING;
    if (lasting != MARGIN_NO_OBSTACLE)
        return lasting;
    if (scope_in_plain_explain())
        return MARGIN_EXPLAINING;
    if (settings.trial_budget == 0)
        return MARGIN_NO_BUDGET;
    if (settings.trial_runner == RUNNER_BACKGROUND)
        return MARGIN_NO_OBSTACLE;
    if (IsolationIsSerializable()) /* a trial's reads would take predicate locks */
        return MARGIN_SERIALIZABLE;
    return ActiveSnapshotSet() ? MARGIN_NO_OBSTACLE : MARGIN_NO_SNAPSHOT;
}

MarginOccasion decide_occasion(MarginObstacle lasting) {
    MarginOccasion occasion = {.obstacle = present_obstacle(lasting),
                               .may_steer =
                                   settings.mode == MARGIN_RESOLVE && lasting == MARGIN_NO_OBSTACLE,
                               .now = GetCurrentStatementStartTimestamp()};

    if (occasion.obstacle == MARGIN_NO_OBSTACLE)
        occasion.allowance_ms = allowance_left_ms();
    return occasion;
}

/* The worker has its own budget, and nobody waits for it. */
MarginSettings decide_settings(const MarginMemory *memory) {
    MarginSettings core = settings_for_core();
    TimestampTz deadline = compat_statement_deadline();
    double left_ms = deadline != 0 ? Max(1, (double)(deadline - GetCurrentTimestamp()) / 1000) : 0;

    margin_fit_budgets(&core, memory, left_ms);
    if (settings.trial_runner == RUNNER_BACKGROUND && settings.trial_budget > 0)
        core.trial_budget_ms = settings.review_budget;
    return core;
}

/* ---- Planning ---- */

static Option plan_option(Decision *decision, const MarginRecipe *recipe, MarginOrigin origin,
                          Skip *skip) {
    Statement *statement = decision->statement;
    Planning planning = {recipe, .stmt = origin == MARGIN_PLANNER ? statement->generic : NULL};
    Option option = {.origin = origin};

    if (planning.stmt == NULL) {
        Query *query = decision->unplanned ?: copyObject(statement->query);

        decision->unplanned = NULL;
        steering_plan(statement, query, statement->params, &planning);
    }
    option.stmt = planning.stmt;
    option.sight = check_sight(statement, &planning, &option.workers, skip);
    return option;
}

static void plan_default(Decision *decision) {
    double start_ms = clock_ms();
    Skip *skip = &decision->account->skip;

    decision->planners = plan_option(decision, NULL, MARGIN_PLANNER, skip);
    /* A known statement keeps its record however busy the machine is just now. */
    if (*skip == SKIP_NONE && !decision->memory->has_variant &&
        (clock_ms() - start_ms) * FEWEST_PLANNINGS > decision->settings.search_budget_ms)
        *skip = SKIP_PLANNING_TOO_SLOW;
}

static void plan_remembered_choice(Decision *decision) {
    const MarginVariant *variant = &decision->memory->variant;
    Skip skip;

    if (!decision->occasion.may_steer || !margin_choice_applies(&decision->settings, variant))
        return;

    Option steered = plan_option(decision, &variant->choice.recipe, MARGIN_OWN_CHOICE, &skip);

    decision->choice_failed = skip != SKIP_NONE || !margin_choice_holds(variant, &steered.sight);
    if (!decision->choice_failed)
        decision->steered = steered;
}

static bool recall_other(const Decision *decision, uint64 variant, MarginMemory *other) {
    MarginVariantKey key = {decision->statement->key.class_, variant};

    if (variant != 0)
        store_recall(&key, other);
    return variant != 0 && other->has_variant;
}

/* Other constants' verdict. Where it is pinned for any constants, any plan from it will do. */
static void borrow(Decision *decision, const MarginVariant *lender, bool pinned) {
    Skip skip;

    if (!decision->occasion.may_steer || !margin_is_verdict(lender->choice.state))
        return;

    Option lent = plan_option(decision, &lender->choice.recipe, MARGIN_LENT_CHOICE, &skip);

    if (skip == SKIP_NONE && (pinned || lent.sight.shape == lender->choice.outline.shape))
        decision->steered = lent;
}

/* New constants with no check of their own take their band's outcome, and perhaps its verdict. */
static void stand_in(Decision *decision) {
    MarginMemory *memory = decision->memory;
    MarginMemory other;
    bool lends;

    if (!recall_other(decision, margin_stand_in(&memory->class_, &decision->planners.sight, &lends),
                      &other)) {
        if (decision->account->skip == SKIP_NONE)
            counters_skip(SKIP_BELOW_THRESHOLDS);
        return;
    }
    if (lends)
        borrow(decision, &other.variant, false);
    memory->variant = other.variant;
    decision->reported.variant = other.variant_key;
}

static bool follow_class_pin(Decision *decision) {
    MarginMemory *memory = decision->memory;
    MarginMemory other;

    if (!decision->occasion.may_steer || memory->variant.choice.state == MARGIN_PINNED ||
        !recall_other(decision, memory->class_.pinned_variant, &other))
        return false;
    plan_default(decision); /* for the cost and the JIT flags that the plan must show */
    if (decision->account->skip == SKIP_NONE)
        borrow(decision, &other.variant, true);
    decision->planners.sight.band = 0;
    memory->variant = other.variant;
    return true;
}

/* ---- Checking ---- */

/* Returns what keeps the race from running in this session: at best, that it has been queued. */
static MarginObstacle send_to_worker(const Decision *decision) {
    const Statement *statement = decision->statement;
    SampleSource source = sample_source_of(statement);

    if (decision->memory->variant.offline_obstacle != MARGIN_NO_OBSTACLE)
        return decision->memory->variant.offline_obstacle;
    return enqueue(&statement->key, &source, decision->planners.stmt);
}

static void take_result(Decision *decision, Check *check) {
    const MarginCheckResult *result = check->result;
    Texts texts = remember_texts(check);

    remember_check(check, result, &texts);
    decision->memory->variant = result->variant;
    decision->memory->has_variant = true;
    decision->alarm_difference = pstrdup(texts.of[MARGIN_TEXT_ALARM_DIFFERENCE]);
    decision->steered = (Option){0};
    if (result->chosen > 0)
        decision->steered = (Option){copyObject(check->plans[result->chosen]),
                                     {.shape = result->variant.choice.outline.shape},
                                     check->descriptions[result->chosen].workers,
                                     MARGIN_OWN_CHOICE};
    check_free(check);
}

static void check_now(Decision *decision) {
    const Statement *statement = decision->statement;
    const MarginClassKey *class_key = &statement->key.class_;
    CheckRequest request = {MARGIN_DECIDE,
                            decision->memory,
                            decision->occasion,
                            decision->planners.sight,
                            decision->planners.stmt,
                            decision->settings,
                            .choice_failed = decision->choice_failed};
    MarginObstacle *obstacle = &request.occasion.obstacle;

    if (!check_may_read(decision->planners.stmt)) {
        decision->account->skip = SKIP_NO_PERMISSION;
        return;
    }
    if (*obstacle != MARGIN_OBSERVING)
        *obstacle = trial_hazard(statement->query, decision->planners.stmt) ?: *obstacle;

    /* Keeping or finding again the plan that has been running cannot wait for the worker. */
    bool urgent =
        decision->choice_failed || margin_default_moved(&decision->memory->variant, &request.sight);
    bool background = *obstacle == MARGIN_NO_OBSTACLE && settings.trial_runner == RUNNER_BACKGROUND;

    if (background)
        *obstacle = urgent ? MARGIN_QUEUED : send_to_worker(decision);
    if (*obstacle == MARGIN_QUEUED && !urgent)
        return;

    bool races = *obstacle == MARGIN_NO_OBSTACLE;

    if (races && !check_take_turn(class_key)) {
        counters_skip(SKIP_BUSY);
        return;
    }
    request.occasion.now = GetCurrentTimestamp();

    learn_check_begins(&statement->key);

    Check *check = check_run(statement, &request);

    learn_check_ends();

    if (check != NULL)
        take_result(decision, check);
    else
        decision->account->skip = SKIP_SEARCH_FAILED;
    if (races)
        check_end_turn(class_key);
}

static void note_planned(const Decision *decision) {
    Held held;

    if (decision->memory->class_.ran_long != 0 &&
        store_hold(&decision->statement->key, STORE_EXISTING, &held)) {
        margin_note_planned(&held.class_->class_);
        store_release(&held);
    }
}

static void consider(Decision *decision) {
    MarginMemory *memory = decision->memory;

    plan_remembered_choice(decision);
    if (decision->steered.stmt != NULL &&
        !margin_check_is_due(&decision->settings, memory, &decision->occasion, NULL)) {
        decision->planners.sight = memory->variant.sight;
        return;
    }
    plan_default(decision);
    if (decision->account->skip == SKIP_NONE &&
        (decision->choice_failed ||
         margin_check_is_due(&decision->settings, memory, &decision->occasion,
                             &decision->planners.sight)))
        check_now(decision);
    note_planned(decision);
    if (!memory->has_variant && decision->account->skip == SKIP_NONE)
        stand_in(decision);
}

/* ---- The result ---- */

PlanTag decide_tag(const Statement *statement, MarginObstacle lasting) {
    return (PlanTag){.queryid = statement->queryid,
                     .variant = statement->key.variant,
                     .tables = statement->tables,
                     .obstacle = lasting,
                     .parallel_ok = (statement->cursor_options & CURSOR_OPT_PARALLEL_OK) != 0};
}

/* A winner's higher cost must tip neither the JIT thresholds nor the plan cache's choice between
 * custom and generic plans. And a cached plan steered for one role is not for another. */
static void disguise(PlannedStmt *stmt, const Statement *statement, const MarginSight *planners) {
    stmt->jitFlags = planners->jit_flags;
    stmt->dependsOnRole = true;
    if (statement->params != NULL && statement->generic == NULL && !scope.explain_plans)
        stmt->planTree->total_cost = planners->cost;
}

PlannedStmt *decide_plan(Statement *statement, Query *query, MarginMemory *memory,
                         MarginObstacle lasting, Account *account) {
    Decision decision = {statement,
                         query,
                         memory,
                         decide_settings(memory),
                         decide_occasion(lasting),
                         account,
                         .reported = statement->key};
    const MarginVariant *variant = &memory->variant;

    if (!follow_class_pin(&decision))
        consider(&decision);

    const Option *option = decision.steered.stmt != NULL ? &decision.steered : &decision.planners;

    if (account->skip != SKIP_NONE) {
        if (account->skip != SKIP_SEARCH_FAILED)
            counters_skip(account->skip);
        return decision.planners.stmt;
    }
    account->finding = variant->finding;
    account->state = option->origin != MARGIN_PLANNER ? variant->choice.state : MARGIN_NO_CHOICE;
    if (!scope_in_plain_explain()) {
        MarginFinding alarm = variant->alarm;

        if (alarm.outcome == MARGIN_UNDECIDED && alarm.obstacle < MARGIN_CURSOR)
            alarm.obstacle = decision.occasion.obstacle ?: MARGIN_NOT_WORTH_IT;
        report_refusal(&decision.reported, &alarm, decision.alarm_difference, &memory->class_);
    } else if (margin_is_refusal(variant->alarm.outcome) && statement->generic == NULL) {
        plan_cache_mark_unwatched(option->stmt); /* EXPLAIN EXECUTE caches it, unreported */
    }
    if (option->origin != MARGIN_PLANNER)
        disguise(option->stmt, statement, &decision.planners.sight);

    PlanTag *tag = &account->tag;

    *tag = decide_tag(statement, lasting);
    tag->shape = option->sight.shape;
    tag->band = decision.planners.sight.band;
    tag->origin = option->origin;
    tag->workers = Min(option->workers, PG_UINT8_MAX);
    tag->wants_sizes =
        memory->has_variant && variant->wants_sizes != 0 && option->stmt != statement->generic;
    if (tag->wants_sizes)
        plan_tag_attach_aliases(option->stmt, statement);
    return option->stmt;
}
