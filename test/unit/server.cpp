#include "server.h"

#include "border/pins.h"
#include "border/savings.h"
#include "core/plan/outline.h"
#include "core/policy/account.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace margin::test {

MarginSettings plain_settings() {
    MarginSettings settings{};
    settings.mode = MARGIN_RESOLVE;
    settings.error_bound = 0.05;
    settings.io_error_bound = 0.5;
    settings.min_duration_ms = settings.learning_share = -1;
    settings.trial_budget_ms = 10'000;
    settings.search_budget_ms = 500;
    settings.eager_min_rows = 256;
    settings.cpu_tuple_cost = 0.01;
    settings.work_mem_bytes = 4 << 20;
    settings.hash_mem_bytes = 8 << 20;
    return settings;
}

Tree numbered_plan(size_t number) {
    const auto scan = [number](size_t table) {
        return index_scan({1ULL << table, 1000, 10}, table + 1 == number ? "other" : "usual");
    };
    Tree tree = scan(0);
    for (size_t table = 1; table < kAliases.size(); table++)
        tree = nested_loop(tree, scan(table));
    return tree;
}

MarginOutcome Checked::outcome() const {
    return static_cast<MarginOutcome>(result.variant.finding.outcome);
}

MarginOutcome Checked::alarm() const {
    return static_cast<MarginOutcome>(result.variant.alarm.outcome);
}

MarginObstacle Checked::obstacle() const {
    return static_cast<MarginObstacle>(result.variant.finding.obstacle);
}

const MarginCandidate &Checked::candidate(size_t plan) const {
    return candidates.at(std::find(plans.begin(), plans.end(), plan) - plans.begin());
}

int Checked::trials_of(size_t plan) const {
    return static_cast<int>(std::count_if(trials.begin(), trials.end(),
                                          [plan](const Trial &own) { return own.plan == plan; }));
}

Server::Server(std::vector<Script> scripts, unsigned seed)
    : plans(std::move(scripts)), random_(seed) {
    for (size_t i = 0; i < plans.size(); i++) {
        if (plans[i].tree.nodes.empty())
            plans[i].tree = numbered_plan(i);
        described_.push_back(plans[i].tree.plan());
        decisions_.push_back(described_.back().decisions());
    }
}

void Server::check_only_when_slow() {
    settings.min_cost = -1;
    settings.min_duration_ms = 0.5;
}

void Server::use_default_settings() {
    check_only_when_slow();
    settings.min_cost = 100'000;
    settings.learn_bound = true;
    settings.io_error_bound = 0.9;
    settings.trial_budget_ms = 2000;
    settings.review_budget_ms = 10'000;
    settings.learning_share = 0.25;
    settings.runner = MARGIN_AUTO;
    settings.budget_grows = settings.rescues = has_worker = plan_facts.can_queue = true;
}

std::optional<size_t> Server::cheapest(const MarginRecipe &recipe,
                                       const MarginOutline *enforced) const {
    std::optional<size_t> best;
    for (size_t i = generic ? 1 : 0; i < plans.size(); i++) {
        const auto &own = decisions_[i];
        const bool forbidden =
            (enforced != nullptr && enforced->shape != shape(i)) ||
            plans[i].rewrites != (recipe.families & MARGIN_REWRITES) ||
            (described_[i].families() & (recipe.families | user_forbidden)) != 0 ||
            std::find_first_of(own.begin(), own.end(), recipe.rules,
                               recipe.rules + recipe.rule_count, same_rule) != own.end();
        if (plans[i].exists && !forbidden && (!best || plans[i].cost < plans[*best].cost))
            best = i;
    }
    return best;
}

MarginSight Server::sight_of(size_t plan) const {
    const double cost = plans[plan].cost;
    return {shape(plan), schema, margin_band_of(&settings, 0, shape(plan), cost), 0, cost, 0};
}

uint32_t Server::risks_of(size_t plan) const {
    return plan == default_plan() ? 0 : MARGIN_OTHER_PLAN | plans[plan].risks;
}

MarginPlanned Server::planned(std::optional<size_t> plan) const {
    MarginPlanned made{};
    made.ms = planning_ms;
    made.skip = plan ? MARGIN_SKIP_NONE : MARGIN_SKIP_DISABLED_NODE;
    if (plan) {
        made.sight = sight_of(*plan);
        made.outline = outline_of(described_[*plan]);
        made.offers_inexact = offers_inexact;
        made.risks = risks_of(*plan);
        made.calls_for_default = plans[*plan].risks != 0;
    }
    return made;
}

MarginCall Server::facts() const {
    MarginCall call = around;
    if (obstacle >= MARGIN_CURSOR && obstacle <= MARGIN_REJECTED_BY_USER)
        call.lasting = obstacle;
    call.in_plain_explain = obstacle == MARGIN_EXPLAINING;
    call.serializable = obstacle == MARGIN_SERIALIZABLE;
    call.lacks_snapshot = obstacle == MARGIN_NO_SNAPSHOT;
    call.allowance_ms = allowance_ms - spent_.tried_ms;
    call.searched_ms += spent_.searched_ms;
    call.tried_ms += spent_.tried_ms;
    call.elapsed_ms += spent_.elapsed_ms;
    call.timeout_ms = timeout_ms;
    call.time_left_ms = std::max(0.0, timeout_ms - call.elapsed_ms);
    call.now = now_;
    return call;
}

MarginObstacle Server::hazard() const {
    return obstacle >= MARGIN_MODIFIES_DATA ? obstacle : MARGIN_NO_OBSTACLE;
}

MarginMemory Server::memory() const {
    const auto found = variants_.find(constants);
    const bool has_variant = found != variants_.end();
    MarginMemory known{constants, class_.last_seen != 0, has_variant, role, class_, {}, session};
    if (has_variant)
        known.variant = found->second;
    else
        margin_variant_init(&known.variant, &class_, constants);
    return known;
}

bool Server::pin(std::optional<MarginPinOrder> order) {
    const MarginChoice choice = variant().choice;
    if (!order && !margin_can_be_pinned(&choice))
        return false;
    MarginPinOrder as_it_is{};
    as_it_is.recipe = choice.recipe;
    as_it_is.outline = choice.outline;
    as_it_is.grounds = MARGIN_BY_USER;
    pins_.insert(variants_.extract(constants));
    margin_fix_plan(&class_, &variant(), constants, order ? &*order : &as_it_is, now_);
    return true;
}

bool Server::undo(MarginUndo word) {
    if (const auto pin = pins_.extract(constants))
        variants_[constants] = pin.mapped();
    return margin_undo(&variant(), word);
}

double Server::draw_ms(size_t plan, double warm_ms) {
    return warm_ms * random_.between(1, 1 + noise) + (cold_ms + plans[plan].cold_ms);
}

void Server::pass(double ms) {
    spent_.elapsed_ms += ms;
    if (timeout_ms > 0 && spent_.elapsed_ms > timeout_ms) {
        spent_.elapsed_ms = timeout_ms;
        throw Timeout{};
    }
}

// A run that is cut off warms only the part of the cache that it got to.
MarginTrial Server::run(size_t plan, double whole_ms, double limit_ms, double most_reads) {
    constexpr double kReadsPerMs = 100;
    Script &script = plans[plan];
    if (most_reads > 0 && script.reads > most_reads)
        limit_ms = std::min(limit_ms, whole_ms * most_reads / script.reads);
    const double ms = std::min(whole_ms, limit_ms);
    const double done = ms / whole_ms;
    const double reads = done * (script.reads + (cold_ms + script.cold_ms) * kReadsPerMs);
    pass(ms);
    cold_ms *= 1 - done;
    script.cold_ms *= 1 - done;
    now_ += static_cast<int64_t>(ms * 1000);
    const MarginEnding end = done < 1          ? MARGIN_CUT_OFF
                             : script.fails    ? MARGIN_FAILED
                             : script.cuts_tie ? MARGIN_GAVE_WAY
                                               : MARGIN_FINISHED;
    const uint64_t answer = answer_is_defined && end == MARGIN_FINISHED ? 1 : 0;
    return {end, ms, ms, done * script.buffers + reads, reads, answer};
}

Checked Server::check(MarginPurpose purpose) {
    const MarginCall call = facts();
    MarginMove move{};
    move.settings = settings;
    move.occasion = margin_occasion(&settings, &call);
    if (obstacle != MARGIN_NO_OBSTACLE)
        move.occasion.obstacle = obstacle;
    return check(purpose, move);
}

Server::Core Server::begin_check(MarginPurpose purpose, const MarginMove &move,
                                 const MarginMemory &known, const MarginSight &sight,
                                 const MarginRunning &paused) {
    MarginCheckInput input{};
    input.purpose = purpose;
    input.settings = move.settings;
    input.occasion = move.occasion;
    input.occasion.offline = offline;
    input.memory = &known;
    input.sight = sight;
    input.aliases = kAliases.data();
    input.alias_count = static_cast<int>(kAliases.size());
    input.user_forbidden = user_forbidden;
    input.rewrites = nominated;
    input.required = required;
    input.default_is_generic = generic;
    input.choice_failed = move.choice_failed;
    input.answer_is_defined = answer_is_defined && purpose != MARGIN_RESCUE;
    input.paused = paused;
    return {margin_check_begin(&input), margin_check_end};
}

// Up to a step that is neither a planning nor a trial.
MarginStep Server::continue_check(MarginCheck *core, Checked &checked, double paused_at_ms) {
    constexpr size_t kMostSteps = 5000;
    MarginStep step{};
    while ((step = margin_check_next(core)).action < MARGIN_DONE) {
        if (checked.trials.size() + checked.recipes.size() > kMostSteps)
            throw std::runtime_error("the check does not end");
        if (step.action == MARGIN_RUN_TRIAL) {
            const size_t plan = checked.plans.at(step.candidate);
            const MarginTrial trial =
                run(plan, draw_ms(plan, plans[plan].ms), step.allowance_ms, step.most_reads);
            checked.trials.push_back(
                {plan, step.allowance_ms, trial, paused_at_ms, checked.recipes.size()});
            margin_check_tried(core, &trial);
            continue;
        }
        pass(planning_ms);
        checked.recipes.push_back(step.recipe);
        const auto plan = step.action == MARGIN_PLAN_DEFAULT ? std::optional(default_plan())
                                                             : cheapest(step.recipe, step.enforced);
        const MarginPlan view = plan ? plans[*plan].tree.view(plans[*plan].cost) : MarginPlan{};
        const int candidate = margin_check_planned(core, plan ? &view : nullptr, planning_ms);
        if (candidate >= 0) {
            checked.plans.push_back(plan.value());
            margin_check_weighed(core, candidate, risks_of(plan.value()));
        }
    }
    checked.result = *margin_check_result(core);
    return step;
}

Checked Server::check(MarginPurpose purpose, const MarginMove &move) {
    const Core core = begin_check(purpose, move, memory(), sight_of(default_plan()), {});
    Checked checked;
    if (continue_check(core.get(), checked, 0).action != MARGIN_DONE)
        throw std::runtime_error("the check stops short of its end");
    margin_check_audit(core.get(), &checked.audit);
    for (int i = 0; i < checked.result.candidates; i++) {
        MarginCandidate &candidate = checked.candidates.emplace_back();
        margin_check_candidate(core.get(), i, &candidate);
        checked.differences.emplace_back(candidate.difference ? candidate.difference : "");
        candidate.difference = candidate.hint = nullptr; // they go with the check
    }
    return checked;
}

bool Server::commit(const Checked &checked) {
    MarginVariant &stored = variants_.emplace(constants, memory().variant).first->second;
    return margin_commit_check(&class_, &stored, constants, &checked.result, now_);
}

void Server::check_in_call(const MarginMove &move, Tally &tally) {
    const double start_ms = spent_.elapsed_ms;
    try {
        commit(tally.checked = check(MARGIN_DECIDE, move));
    } catch (const Timeout &) {
        margin_record_canceled_check(&class_, spent_.elapsed_ms - start_ms);
        throw;
    }
    const MarginCheckResult &result = tally.checked.result;
    spent_.searched_ms += result.search_ms;
    spent_.tried_ms += result.trial_ms;
    if (settings.mode == MARGIN_RESOLVE)
        margin_record_learning(&class_, result.learning_ms);
    tally.checks++;
    tally.plannings += static_cast<int>(tally.checked.recipes.size());
    tally.trials += result.trials;
    tally.trial_ms += result.trial_ms;
    tally.most_trial_ms = std::max(tally.most_trial_ms, result.trial_ms);
    tally.learning_ms += spent_.elapsed_ms - start_ms;
}

MarginObstacle Server::queue() {
    if (queued == MARGIN_QUEUED && has_worker) {
        has_job_ = true;
        class_.last_seen = class_.queued_at = now_;
        class_.queued_ms = memory().variant.runs.last_ms;
        variants_.emplace(constants, memory().variant).first->second.queued_at = now_;
    }
    return queued;
}

// As shim/request/review.c does.
void Server::work(Tally &tally) {
    if (std::exchange(times_default_, false) && has_worker)
        margin_record_default_time(&class_, draw_ms(default_plan(), plans[default_plan()].ms),
                                   true);
    if (!std::exchange(has_job_, false))
        return;
    const double callers_timeout_ms = std::exchange(timeout_ms, 0);
    const bool was_offline = std::exchange(offline, true);
    spent_ = {};
    MarginMove move{};
    move.settings = settings;
    move.settings.trial_budget_ms = 0.8 * settings.review_budget_ms;
    move.occasion.obstacle = hazard();
    move.occasion.allowance_ms = allowance_ms;
    move.occasion.may_steer = true;
    move.occasion.now = now_;
    move.occasion.by_worker = true;
    commit(check(settings.mode == MARGIN_ADVISE ? MARGIN_PROPOSE : MARGIN_DECIDE, move));
    class_.queued_at = 0;
    tally.jobs++;
    tally.worker_ms += spent_.elapsed_ms;
    timeout_ms = callers_timeout_ms;
    offline = was_offline;
}

MarginMove Server::make_moves(Tally &tally) {
    const MarginMemory known = memory();
    MarginSituation at{};
    at.settings = settings;
    at.call = facts();
    at.memory = &known;
    at.is_cheap = is_cheap;
    at.pin_key = pins_.count(constants) > 0 ? constants : class_.pinned_variant;
    if (at.pin_key != 0 && settings.mode == MARGIN_RESOLVE) {
        at.pin = &pins_.at(at.pin_key);
        at.pin_match = at.pin_key == constants ? MARGIN_SAME_SETTINGS : MARGIN_ANY_CONSTANTS;
    }
    std::array<std::optional<size_t>, 3> made{default_plan()}; // by origin
    MarginMove move{};
    for (tally.moves.clear(); (move = margin_route(&at)).kind < MARGIN_RUN;) {
        if ((at.done >> move.kind & 1U) != 0)
            throw std::runtime_error("the route repeats a move");
        at.done |= 1U << move.kind;
        tally.moves.push_back(move.kind);
        if (move.kind == MARGIN_PLAN_STOCK || move.recipe != nullptr) {
            tally.plannings++;
            pass(planning_ms);
        }
        if (move.kind == MARGIN_PLAN_STOCK) {
            at.stock = planned(default_plan());
            at.stock.skip = stock_skip;
        } else if (move.kind == MARGIN_PLAN_OWN) {
            at.own = planned(made[MARGIN_OWN_CHOICE] = cheapest(*move.recipe));
        } else if (move.kind == MARGIN_PLAN_LENT) {
            at.lent =
                planned(made[MARGIN_LENT_CHOICE] = cheapest(
                            *move.recipe, move.enforced.shape != 0 ? &move.enforced : nullptr));
        } else if (move.kind == MARGIN_RECALL) {
            const auto other = variants_.find(at.other_key = move.variant_key);
            at.other = other != variants_.end() ? &other->second : nullptr;
        } else if (move.kind == MARGIN_VET) {
            at.may_read = may_read;
            at.hazard = hazard();
        } else if (move.kind == MARGIN_QUEUE) {
            at.queued = queue();
        } else if ((at.unchecked = check_fails) == MARGIN_SKIP_NONE) {
            check_in_call(move, tally);
            at.checked = &tally.checked.result.variant;
            at.check_chose_rival = tally.checked.result.chosen > 0;
            made[MARGIN_OWN_CHOICE] = tally.checked.chosen();
            at.checked_risks = risks_of(tally.checked.chosen());
        }
    }
    if (move.kind == MARGIN_RUN_QUIETLY)
        pass(planning_ms);
    if (move.has_note)
        margin_note_planned(&class_, &move);
    if (move.has_pin_note)
        margin_note_pin(&pins_.at(move.variant_key), &move);
    tally.moves.push_back(move.kind);
    tally.skip = move.skip;
    tally.safeguard = move.safeguard;
    tally.origin = move.origin;
    tally.plan = made.at(move.made_as).value();
    move.record = nullptr; // it goes with the situation
    return move;
}

MarginExecution Server::execution_of(size_t plan, MarginOrigin origin) const {
    MarginExecution execution = plan_facts;
    execution.variant_key = constants;
    execution.origin = origin;
    execution.ending = ending;
    execution.shape = shape(plan);
    execution.band = sight_of(default_plan()).band;
    execution.cost = plans[plan].cost;
    execution.estimated_rows = execution.rows = 1;
    execution.buffers = plans[plan].buffers;
    execution.stopped_early = stops_early;
    return execution;
}

MarginLesson Server::teach(MarginExecution execution) {
    execution.now = now_;
    const MarginCall call = facts();
    auto &records = execution.is_pinned ? pins_ : variants_;
    const auto found = records.find(execution.variant_key);
    const MarginLesson lesson =
        margin_teach(&settings, &call, &role, &class_,
                     found != records.end() ? &found->second : nullptr, &execution);
    if (lesson.teaches_role && settings.learn_bound)
        margin_role_learn(&role, execution.cost, execution.ms);
    margin_role_earn(&role, lesson.earned_ms);
    probes_next_ = lesson.probes_next;
    times_default_ = lesson.times_default;
    if (lesson.queue && execution.ending != MARGIN_CUT_OFF)
        queue();
    return lesson;
}

void Server::execute(const MarginMove &move, Tally &tally) {
    const Script &script = plans[tally.plan];

    const bool may_rescue = settings.rescues && settings.mode == MARGIN_RESOLVE && !move.is_pinned;
    const bool guarded = may_rescue && can_pause;
    const double whole_ms = draw_ms(tally.plan, script.real_ms > 0 ? script.real_ms : script.ms);
    MarginExecution execution = execution_of(tally.plan, move.origin);
    if (move.kind == MARGIN_RUN_QUIETLY) { // nobody has looked at its plan
        execution.is_quiet = true;
        execution.shape = execution.band = 0;
    }
    execution.is_pinned = move.is_pinned;
    execution.session = session;
    execution.variant_key = move.is_pinned ? move.variant_key : constants;

    tally.hindrance = may_rescue && !guarded ? MARGIN_FETCHED_IN_PARTS : MARGIN_NO_HINDRANCE;
    try {
        if (guarded)
            run_guarded(whole_ms, execution, tally);
        else
            run_until(whole_ms, whole_ms, tally.plan, execution);
    } catch (const Timeout &) {
        execution.ending = MARGIN_CUT_OFF;
        tally.timeouts++;
        execution.timeout_ms = timeout_ms;
        execution.can_queue = false;
    }
    execution.was_irrevocable = first_effect_ms < kNever;
    tally.lesson = teach(execution);
    tally.saved_ms += tally.lesson.saved_ms;
    tally.lost_ms += tally.lesson.lost_ms;
    tally.run_ms += execution.ms + execution.answer_ms;
}

// The execution goes on until it has run for until_ms in all.
void Server::run_until(double until_ms, double whole_ms, size_t plan, MarginExecution &execution) {
    const double start_ms = spent_.elapsed_ms;
    try {
        if (until_ms > execution.ms)
            run(plan, whole_ms - execution.ms, until_ms - execution.ms);
    } catch (const Timeout &) {
        execution.ms += spent_.elapsed_ms - start_ms;
        throw;
    }
    execution.ms = std::max(execution.ms, until_ms);
}

MarginLesson Server::execute(size_t plan, MarginOrigin origin) {
    MarginMove move{};
    move.origin = origin;
    Tally tally;
    tally.plan = plan;
    execute(move, tally);
    spent_ = {};
    return tally.lesson;
}

Tally Server::call(int times) {
    Tally tally;
    for (int i = 0; i < times; i++) {
        const size_t last_plan = tally.plan;
        tally.checked = tally.rescue = {};
        tally.rescuer.reset();
        spent_ = {};
        const MarginSavings before = margin_savings_of(&class_);
        try {
            execute(make_moves(tally), tally);
        } catch (const Timeout &) { // before its plan could run
            tally.timeouts++;
        }
        tally.switches += i > 0 && tally.plan != last_plan ? 1 : 0;
        tally.elapsed_ms += spent_.elapsed_ms;
        work(tally);
        const MarginSavings after = margin_savings_of(&class_);
        margin_role_earn(&role, margin_role_earnings_ms(&before, &after));
    }
    spent_ = {};
    return tally;
}

} // namespace margin::test
