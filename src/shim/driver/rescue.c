#include "shim/driver/rescue.h"

#include <math.h>

#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "border/rescue.h"
#include "shim/base/clock.h"
#include "shim/base/jit.h"
#include "shim/base/scope.h"
#include "shim/base/settings.h"
#include "shim/driver/attention.h"
#include "shim/driver/call.h"
#include "shim/driver/remember.h"
#include "shim/plan/indexes.h"
#include "shim/plan/plan_columns.h"
#include "shim/safety/catalog_age.h"
#include "shim/statement/hazard.h"
#include "shim/statement/saved_queries.h"
#include "shim/statement/similar.h"
#include "shim/store/controls.h"
#include "shim/store/roles.h"
#include "shim/store/turns.h"
#include "shim/trial/like_trial.h"
#include "shim/trial/parallel_pause.h"
#include "shim/trial/shield.h"

struct Attempt {
    MemoryContext context;
    Statement statement;
    MarginMemory memory;
    MarginVariantKey similar; /* its queryid is 0 if there is none */
    CheckRequest request;
    KeptRows keeps;
    Check *check;
    Takeover *takeover;
    MarginHindrance hindrance;
    PlanState *node; /* where the plan is paused */
    double ran_ms;
    MarginProgress progress;
    MarginOutlook outlook;
    double due_ms; /* how long it may run before it is looked at again, or a GATE_ figure */
    double overrun_ms;
    MarginCall call;
    bool has_turn;   /* to search, which others who meet the same plan wait for */
    bool had_turn;   /* at the last pause */
    double tried_ms; /* as far as it has been recorded */
    double searched_ms;
};

bool rescue_may_come_back(const QueryDesc *desc, uint64 count) {
    return count != 0 && (desc->dest->mydest != DestSPI ||
                          (ActivePortal != NULL && ActivePortal->queryDesc == desc));
}

MarginHindrance rescue_hindrance(const QueryDesc *desc, const PlanTag *tag, uint64 count) {
    if (tag->is_pinned)
        return MARGIN_PLAN_IS_FIXED;
    if (tag->quiet && attention_watch(tag->queryid) != MARGIN_GUARD)
        return MARGIN_WAS_QUICK;

    if (tag->awaits_values ? plan_cache_mode == PLAN_CACHE_MODE_FORCE_GENERIC_PLAN
                           : tag->obstacle == MARGIN_GENERIC_PLAN)
        return MARGIN_PLAN_IS_FIXED;
    if (scope_is_internal() || saved_query_volatility(tag->ticket) == VOLATILE_ROWS)
        return MARGIN_UNSAFE_TO_TRY;
    /* The leader would do nothing but wait, inside the node that launches the workers. */
    return desc->plannedstmt->parallelModeNeeded && count == 0 && !parallel_leader_participation
               ? MARGIN_PARALLEL_PLAN
               : MARGIN_NO_HINDRANCE;
}

/* ---- The first pause ---- */

static bool take_up_statement(const Rescue *rescue, Statement *statement) {
    const PlanTag *tag = &rescue->execution->tag;
    const char *source = rescue->desc->sourceText ?: "";
    const Statement *kept = saved_query_statement(tag->ticket, source);

    if (kept == NULL || !saved_query_reads_as_before(tag->ticket))
        return false;
    *statement = *kept;
    statement->source = source;
    statement->params = rescue->desc->params;
    statement->generic = tag->awaits_values ? rescue->cached : NULL;
    if (statement->alias_context != NULL)
        statement->alias_context = CurrentMemoryContext;
    if (statement_rekey(statement) != MARGIN_SKIP_NONE)
        return false;
    if (statement->key.variant != tag->variant) /* it follows its custom plans' verdict */
        statement_set_generic(statement, NULL);
    /* If not, the settings or the role have changed since it was planned. */
    return memcmp(&statement->key, &rescue->execution->key, sizeof statement->key) == 0;
}

static void recall(const Rescue *rescue, Attempt *attempt) {
    store_recall(&attempt->statement.key, &attempt->memory);
    if (similar_key(&attempt->statement, rescue->desc->plannedstmt, &attempt->similar.class_) &&
        attempt->memory.class_.known.plans[0].score == 0) {
        MarginMemory *similar = palloc(sizeof *similar);

        store_recall(&attempt->similar, similar);
        if (similar->has_class)
            attempt->memory.class_.known = similar->class_.known;
    }
}

static MarginRescueBudget take_budget(const Rescue *rescue, Attempt *attempt) {
    const PlanTag *tag = &rescue->execution->tag;
    const MarginObstacle lasting =
        call_lasting_obstacle(&attempt->statement, 0) ?: (tag->awaits_values ? 0 : tag->obstacle);
    CheckRequest *request = &attempt->request;

    request->paused.ran_ms = attempt->ran_ms;
    request->paused.outlook = attempt->outlook;
    attempt->call = call_facts(
        controls_find(&attempt->statement.key.class_) != 0 ? MARGIN_REJECTED_BY_USER : lasting);

    const MarginRescueBudget budget = margin_rescue_budget(&request->settings, &attempt->call,
                                                           &attempt->memory, &request->paused);

    if (!attempt->has_turn) /* else a search is under way, whatever rows have come since */
        attempt->overrun_ms = budget.overrun_ms;
    request->occasion = budget.occasion;
    request->occasion.spare_ms = isinf(budget.spare_ms) ? 0 : Max(budget.spare_ms, 1e-3);
    return budget;
}

static void see_when_due(void *argument) {
    const Rescue *rescue = argument;
    Attempt *attempt = rescue->attempt;
    const MarginExecution *facts = &rescue->execution->facts;

    if (attempt->request.memory == NULL) {
        attempt->hindrance = MARGIN_UNSAFE_TO_TRY;
        if (!take_up_statement(rescue, &attempt->statement))
            return;
        attempt->request =
            (CheckRequest){MARGIN_RESCUE,
                           &attempt->memory,
                           .planned = rescue->desc->plannedstmt,
                           .settings = settings_for_core(),
                           .paused = {facts->origin, facts->shape, facts->band, facts->cost},
                           .keeps = &attempt->keeps};
        attempt->request.settings.budget_grows = settings_budget_is_default();
    }
    recall(rescue, attempt);

    const MarginRescueBudget budget = take_budget(rescue, attempt);

    attempt->hindrance = budget.hindrance;
    attempt->due_ms = budget.hindrance == MARGIN_NO_HINDRANCE ? budget.due_ms : GATE_NEVER;
}

/* ---- The rescue ---- */

static MarginRelations relation_at(const Attempt *attempt, const PlannedStmt *stmt) {
    const Plan *plan = attempt->node->plan;

    while (plan->lefttree != NULL && !IsA(plan, BitmapHeapScan)) /* to the scan that drives it */
        plan = plan->lefttree;

    return plan_scans_table(plan)
               ? statement_relation(&attempt->statement,
                                    rt_fetch(((Scan *)plan)->scanrelid, stmt->rtable))
               : 0;
}

static bool begin_check(const Rescue *rescue, Attempt *attempt) {
    Statement *statement = &attempt->statement;
    PlannedStmt *running = rescue->desc->plannedstmt;
    CheckRequest *request = &attempt->request;
    int workers;
    ListCell *cell;

    if (hazard_of(statement->query) != MARGIN_NO_OBSTACLE)
        return false;
    foreach (cell, running->rtable)
        if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_RELATION)
            statement_meet(statement, lfirst(cell));

    const MarginPlanned planned =
        describe_planning(statement, &(Planning){.stmt = running}, &workers);

    if (planned.skip != MARGIN_SKIP_NONE)
        return false;
    request->sight = planned.sight;
    request->occasion.now = GetCurrentTimestamp();
    request->paused.shape = rescue->execution->facts.shape = planned.sight.shape;
    request->paused.outlook.hot = relation_at(attempt, running);
    /* A plan that is measured must really run. */
    attempt->keeps.are_of_use = !attempt->keeps.is_in_parts &&
                                rescue->desc->instrument_options == 0 &&
                                kept_rows_can_answer(statement->query);
    attempt->check = check_begin(statement, request);
    return true;
}

static void record_in(const MarginVariantKey *key, const Attempt *attempt, bool is_own) {
    Locked locked;

    if (key->class_.queryid != 0 && store_lock(key, STORE_ADD_CLASS, &locked)) {
        margin_record_rescue(&locked.class_->class_, attempt->check->result,
                             attempt->ran_ms + attempt->outlook.left_ms, is_own);
        store_unlock(&locked);
    }
}

/* A known plan that answers is how the statement is run, and takes nothing from any budget. */
static void record_pause(Attempt *attempt, double elapsed_ms) {
    const MarginCheckResult *result = attempt->check->result;
    const double answer_ms = attempt->check->answering.elapsed_ms;
    const double tried_ms = result->trial_ms - answer_ms - attempt->tried_ms;
    const double searched_ms = settings.debug_page_time > 0
                                   ? result->search_ms - attempt->searched_ms
                                   : Max(0, elapsed_ms - answer_ms - tried_ms);
    const bool is_given_up = result->rescued && attempt->request.paused.origin != MARGIN_PLANNER;

    attempt->tried_ms += tried_ms;
    attempt->searched_ms += searched_ms;
    if (!result->is_routine || is_given_up)
        call_spend(searched_ms, tried_ms + (is_given_up ? attempt->ran_ms : 0));
    record_in(&attempt->statement.key, attempt, true);
    record_in(&attempt->similar, attempt, false);
}

/* It was planned in mid-run, and its trial has given up the locks on its indexes. */
static bool may_take_over(const Rescue *rescue, const Check *check) {
    PlannedStmt *winner = check->plans[check->result->chosen];
    const Snapshot snapshot = rescue->desc->snapshot;
    const KeptRows *keeps = &rescue->attempt->keeps;

    if (keeps->store == NULL && keeps->had_workers &&
        workers_may_fail_by_chance(winner, check->risks[check->result->chosen]))
        return false;
    return indexes_lock_used_at_once(winner) && catalog_is_seen_by(winner, snapshot) &&
           catalog_is_seen_by(rescue->desc->plannedstmt, snapshot) &&
           !catalog_changed_definitions(check->statement->query, winner,
                                        rescue->execution->began_at);
}

/* Until it has the turn to search, another connection may find its winner for it. */
static void tell_of_pause(const Rescue *rescue, Attempt *attempt, bool is_first) {
    const bool looks_again = !is_first && !attempt->had_turn;

    if (looks_again)
        recall(rescue, attempt);
    if (!is_first)
        take_budget(rescue, attempt);
    attempt->had_turn = attempt->has_turn;
    attempt->outlook.hot = relation_at(attempt, rescue->desc->plannedstmt);
    margin_check_paused(attempt->check->core,
                        &(MarginPause){attempt->ran_ms, attempt->progress,
                                       attempt->has_turn || attempt->ran_ms < attempt->overrun_ms,
                                       attempt->call, looks_again ? &attempt->memory.class_ : NULL,
                                       attempt->outlook, stopwatch_reads(rescue->stopwatch),
                                       stopwatch_waited_ms(rescue->stopwatch),
                                       rescue->gate->is_last_pause});
}

static void go_on(void *argument) {
    Rescue *rescue = argument;
    Attempt *attempt = rescue->attempt;
    const double start_ms = clock_ms();
    const bool is_first = attempt->check == NULL;

    if (is_first && !begin_check(rescue, attempt))
        return;

    Check *check = attempt->check;

    if (check->core != NULL)
        tell_of_pause(rescue, attempt, is_first);

    const MarginStep step = check_continue(check, &attempt->request);

    if (step.action == MARGIN_OUT_OF_MEMORY ||
        (check->result->rescued && !may_take_over(rescue, check))) {
        const double lost_ms = clock_ms() - start_ms;

        call_spend(0, lost_ms);
        remember_learning(&attempt->statement.key, lost_ms);
        rescue->execution->facts.turns_ms += lost_ms;
        return;
    }
    if (check->result->is_to_commit) {
        const Texts texts = remember_texts(check);

        remember_check(check, check->result, &texts);
    } else if (check->result->replaces_sample) {
        remember_sample(check);
    }
    record_pause(attempt, clock_ms() - start_ms);
    rescue->execution->facts.turns_ms += check->result->learning_ms;
    rescue->execution->facts.was_outrun = check->result->outran;
    attempt->hindrance = check->result->outran ? MARGIN_HAD_EFFECT : MARGIN_NONE_FINISHED;
    attempt->due_ms = check->result->rescued         ? GATE_GIVE_UP
                      : step.action == MARGIN_RESUME ? step.allowance_ms
                                                     : GATE_NEVER;
}

/* The next pause comes before the call has taken as long again, unless something holds it up. */
static bool take_turn(const Attempt *attempt) {
    const double age_ms = (double)(GetCurrentTimestamp() - attempt->call.now) / 1000;

    return turns_take(&attempt->statement.key.class_, 2 * Max(age_ms, attempt->ran_ms));
}

static void pause_shielded(Rescue *rescue) {
    Attempt *attempt = rescue->attempt;

    attempt->due_ms = GATE_NEVER;
    if (attempt->check == NULL &&
        (!shield_run(see_when_due, rescue) || attempt->due_ms < 0 ||
         (attempt->due_ms > attempt->ran_ms && !rescue->gate->is_last_pause)))
        return;
    attempt->due_ms = GATE_NEVER;
    attempt->hindrance = MARGIN_UNSAFE_TO_TRY;
    attempt->has_turn = attempt->ran_ms >= attempt->overrun_ms && take_turn(attempt);
    if (!shield_run(go_on, rescue))
        attempt->due_ms = GATE_NEVER;
    if (attempt->due_ms < 0)
        turns_end();
    if (attempt->due_ms != GATE_GIVE_UP)
        kept_rows_drop(&attempt->keeps);
}

static void step_in(Rescue *rescue) {
    MemoryContext caller = MemoryContextSwitchTo(rescue->attempt->context);
    const Stopwatch pause = stopwatch_start(true);

    PushActiveSnapshot(rescue->desc->snapshot);
    scope.rescuing = true;
    PG_TRY();
    {
        parallel_pause_begin(rescue->desc->planstate);
        pause_shielded(rescue);
    }
    PG_FINALLY();
    {
        parallel_pause_end();
        scope.rescuing = false;
        stopwatch_leave_out(rescue->stopwatch, &pause);
    }
    PG_END_TRY();
    PopActiveSnapshot();
    MemoryContextSwitchTo(caller);
}

/* No rival can save what compiling has taken. */
static double run_ms(const Rescue *rescue) {
    const double compile_ms =
        settings.debug_page_time > 0 ? 0 : jit_running_ms(rescue->desc->estate);

    return Max(0, stopwatch_ms(rescue->stopwatch, rescue->execution->tag.workers) - compile_ms);
}

/* Whether it has changed enough to bring the next step forward. A pause outside the loop says
 * nothing against the last one inside it. */
static bool look_ahead(Rescue *rescue, const PlanState *node, double ran_ms) {
    const MarginClassKey *key = &rescue->execution->key.class_;
    const MarginRole role = roles_get(key->dbid, key->caller);
    const MarginOutlook outlook = progress_look(
        &rescue->progress, rescue->desc->planstate, node, ran_ms,
        margin_role_ms_per_cost(&role) * rescue->execution->facts.cost, rescue->count == 0);
    const bool is_news = (outlook.blamed & ~rescue->told.blamed) != 0 ||
                         outlook.belies_plan > rescue->told.belies_plan ||
                         outlook.left_ms > 2 * rescue->told.left_ms + ran_ms;

    rescue->outlook = (MarginOutlook){outlook.left_ms, outlook.blamed | rescue->outlook.blamed,
                                      .belies_plan = outlook.belies_plan};
    rescue->next_look_ms = margin_next_look_ms(ran_ms);
    return is_news;
}

static double ms_until_pause(const Rescue *rescue, double due_ms, double ran_ms) {
    return Max(0, Min(due_ms, rescue->next_look_ms ?: due_ms) - ran_ms);
}

static Attempt *new_attempt(const Rescue *rescue) {
    const EState *estate = rescue->desc->estate;
    const bool scrolls = (estate->es_top_eflags & EXEC_FLAG_BACKWARD) != 0;
    const bool is_in_parts = scrolls || rescue_may_come_back(rescue->desc, rescue->count);
    MemoryContext context = AllocSetContextCreate(MemoryContextGetParent(estate->es_query_cxt),
                                                  "pg_margin rescue", ALLOCSET_DEFAULT_SIZES);
    Attempt *attempt = MemoryContextAllocZero(context, sizeof *attempt);

    attempt->context = context;
    attempt->keeps = (KeptRows){is_in_parts ? 0 : rescue->count,
                                false,
                                context,
                                CurrentResourceOwner,
                                is_in_parts,
                                scrolls};
    return attempt;
}

static double on_pause(void *owner, PlanState *node) {
    Rescue *rescue = owner;

    if (rescue->effects->in_effect) /* such as in a subquery of RETURNING */
        return MARGIN_FIRST_PAUSE_MS;

    const double ran_ms = run_ms(rescue);
    double due_ms =
        rescue->attempt != NULL ? rescue->attempt->due_ms : rescue->execution->first_pause_ms;

    if (ran_ms >= 0.95 * (rescue->next_look_ms ?: due_ms) && look_ahead(rescue, node, ran_ms))
        due_ms = ran_ms;
    if (settings.debug_rescue_at > 0 ? ++rescue->steps < settings.debug_rescue_at
                                     : ran_ms < due_ms * 0.95 && !rescue->gate->is_last_pause)
        return Max(ms_until_pause(rescue, due_ms, ran_ms), Min(due_ms, ran_ms + 1) / 16);

    Attempt *attempt = rescue->attempt = rescue->attempt ?: new_attempt(rescue);

    attempt->node = node;
    attempt->outlook = rescue->told = rescue->outlook;
    attempt->outlook.cost = progress_cost(rescue->desc, list_length(rescue->gate->rows));
    attempt->progress = rescue->effects->has_begun ? MARGIN_IN_EFFECT : MARGIN_REPLACEABLE;
    attempt->ran_ms =
        Max(ran_ms, settings.debug_rescue_at > 0 || rescue->gate->is_last_pause ? 0 : due_ms);
    step_in(rescue);
    return attempt->due_ms < 0 ? attempt->due_ms : ms_until_pause(rescue, attempt->due_ms, ran_ms);
}

/* A chosen plan must be able to give way to the default, which may come late under a timeout. */
static bool keeps_client_waiting(const Rescue *rescue) {
    const CommandDest dest = rescue->desc->dest->mydest;
    TimeoutId timeout;

    return rescue->execution->tag.origin == MARGIN_PLANNER ||
           ((dest == DestRemote || dest == DestRemoteExecute || dest == DestCopyOut) &&
            !compat_next_timeout(&timeout));
}

static bool holds_on(void *owner, int rows) {
    Rescue *rescue = owner;

    if (rows % MARGIN_HELD_ROWS == 0)
        rescue->holding_ran_ms = run_ms(rescue);
    rescue->holding_since_ms = rescue->holding_since_ms ?: clock_ms();
    return margin_holds_rows(rescue->execution->tag.origin, rows, rescue->holding_ran_ms,
                             settings.debug_page_time > 0 || !keeps_client_waiting(rescue)
                                 ? 0
                                 : clock_ms() - rescue->holding_since_ms);
}

static Takeover *take_over(void *owner) {
    Rescue *rescue = owner;
    Attempt *attempt = rescue->attempt;
    MemoryContext caller = MemoryContextSwitchTo(attempt->context);

    rescue->execution->facts.rescuer =
        margin_plan_shape(&attempt->check->descriptions[attempt->check->result->chosen].plan);
    attempt->takeover = takeover_start(
        rescue->desc, attempt->check->plans[attempt->check->result->chosen], attempt->keeps.store,
        rescue->count != 0 || attempt->keeps.is_in_parts ||
            (attempt->check->result->chosen > 0 && !attempt->keeps.had_workers),
        attempt->keeps.is_in_parts);
    MemoryContextSwitchTo(caller);
    effect_watch_add(rescue->effects, rescue->desc->planstate, false);
    return attempt->takeover;
}

void rescue_guard(Rescue *rescue, Gate *gate) {
    gate->on_pause = on_pause;
    gate->take_over = take_over;
    gate->owner = rescue;
    rescue->gate = gate;
    gate->first_pause_ms = rescue->execution->first_pause_ms;
    gate->holds_on = holds_on;
    gate->pauses_at_last = rescue->execution->tag.origin == MARGIN_LENT_CHOICE &&
                           rescue->execution->tag.safeguard != MARGIN_REHEARSES;
    gate_open(gate, rescue->desc, rescue->count);
    rescue->effects->ends_holding = &gate->ends_holding;
}

void rescue_finish(Rescue *rescue, const Gate *gate) {
    Attempt *attempt = rescue->attempt;
    Execution *execution = rescue->execution;
    MarginExecution *facts = &execution->facts;

    if (gate->takeover == NULL) {
        execution->hindrance = gate->hindrance
                                   ?: attempt != NULL ? attempt->hindrance
                                                      : MARGIN_NO_HINDRANCE;
        if (attempt == NULL || attempt->check == NULL || attempt->check->result == NULL)
            return;
        const bool was_in_effect = attempt->progress == MARGIN_IN_EFFECT;

        attempt->progress = MARGIN_ENDED;
        attempt->ran_ms = was_in_effect ? Max(attempt->ran_ms, facts->ms) : attempt->ran_ms;
        if (attempt->due_ms >= 0 && (attempt->check->result->searched || was_in_effect))
            step_in(rescue);
        turns_end();
        facts->outran_rivals = attempt->check->result->trials > 0 && !facts->was_outrun;
        return;
    }
    takeover_end_run(gate->takeover, rescue->desc);
    facts->was_rescued = true;
    facts->by_default = attempt->check->result->chosen == 0 && facts->origin != MARGIN_PLANNER;
    facts->trial_ms = attempt->check->result->rescuer.ms;
    facts->answer_ms = attempt->check->answering.ms ?: Max(0, facts->ms - attempt->ran_ms);
    facts->ms = attempt->ran_ms;
    facts->outlook = attempt->outlook;
    facts->session = attempt->outlook.belies_plan ? settings_custom_hash() : 0;
    facts->was_irrevocable |= gate->is_last_pause;
    facts->ending = MARGIN_CUT_OFF;
    facts->wants_sizes = false;
    facts->compile_ms = 0;
    counters_add(COUNT_RESCUES, 1);
}

void rescue_end(Attempt *attempt, QueryDesc *desc, ExecutorEnd_hook_type end) {
    if (attempt->takeover != NULL)
        takeover_end_old_nodes(attempt->takeover, desc);
    end(desc);
    if (attempt->takeover != NULL)
        takeover_end_new_state(attempt->takeover);
    kept_rows_drop(&attempt->keeps);
    MemoryContextDelete(attempt->context);
}
