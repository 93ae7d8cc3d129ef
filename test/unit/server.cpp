#include "server.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <stdexcept>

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

std::optional<size_t> Server::cheapest(const MarginRecipe &recipe) const {
    std::optional<size_t> best;
    for (size_t i = generic ? 1 : 0; i < plans.size(); i++) {
        const auto &own = decisions_[i];
        const bool forbidden =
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
    return {shape(plan), schema, margin_band_of(&settings, 0, shape(plan), cost), 0, cost};
}

MarginPlanned Server::planned(std::optional<size_t> plan) const {
    if (!plan)
        return {MARGIN_SKIP_DISABLED_NODE, {}, {}, planning_ms, false};
    return {MARGIN_SKIP_NONE, sight_of(*plan), described_[*plan].outline(), planning_ms,
            offers_inexact};
}

MarginCall Server::facts() const {
    MarginCall call = around;
    if (obstacle >= MARGIN_CURSOR && obstacle <= MARGIN_REJECTED_BY_USER)
        call.lasting = obstacle;
    call.in_plain_explain = obstacle == MARGIN_EXPLAINING;
    call.serializable = obstacle == MARGIN_SERIALIZABLE;
    call.lacks_snapshot = obstacle == MARGIN_NO_SNAPSHOT;
    call.allowance_ms = allowance_ms;
    call.now = now_;
    return call;
}

MarginObstacle Server::hazard() const {
    return obstacle >= MARGIN_MODIFIES_DATA ? obstacle : MARGIN_NO_OBSTACLE;
}

MarginMemory Server::memory() const {
    const auto found = variants_.find(constants);
    const bool has_variant = found != variants_.end();
    MarginMemory known{constants, class_.last_seen != 0, has_variant, role, class_, {}};
    if (has_variant)
        known.variant = found->second;
    else
        margin_variant_init(&known.variant, &class_, constants);
    return known;
}

// A run that is cut off warms only the part of the cache that it got to.
MarginTrial Server::run(size_t plan, double warm_ms, double limit_ms) {
    constexpr double kReadsPerMs = 100;
    Script &script = plans[plan];
    const double reading_ms = cold_ms + script.cold_ms;
    const double whole_ms = warm_ms * random_.between(1, 1 + noise) + reading_ms;
    const double ms = std::min(whole_ms, limit_ms);
    const double done = ms / whole_ms;
    const double reads = done * (script.reads + reading_ms * kReadsPerMs);
    cold_ms *= 1 - done;
    script.cold_ms *= 1 - done;
    now_ += static_cast<int64_t>(ms * 1000);
    const MarginEnding end = script.fails ? MARGIN_FAILED : MARGIN_FINISHED;
    return {done < 1 ? MARGIN_CUT_OFF : end, ms, ms, done * script.buffers + reads, reads, 0};
}

Checked Server::check(MarginPurpose purpose) {
    const MarginCall call = facts();
    MarginMove terms{};
    terms.settings = settings;
    terms.occasion = margin_occasion(&settings, &call);
    if (obstacle != MARGIN_NO_OBSTACLE)
        terms.occasion.obstacle = obstacle;
    return check(purpose, terms);
}

Checked Server::check(MarginPurpose purpose, const MarginMove &terms) {
    constexpr size_t kMostSteps = 5000;
    const MarginMemory known = memory();
    MarginCheckInput input{};
    input.purpose = purpose;
    input.settings = terms.settings;
    input.occasion = terms.occasion;
    input.occasion.offline = offline;
    input.memory = &known;
    input.sight = sight_of(default_plan());
    input.aliases = kAliases.data();
    input.alias_count = static_cast<int>(kAliases.size());
    input.user_forbidden = user_forbidden;
    input.default_is_generic = generic;
    input.choice_failed = terms.choice_failed;
    const std::unique_ptr<MarginCheck, decltype(&margin_check_end)> core(margin_check_begin(&input),
                                                                         margin_check_end);
    Checked checked;
    for (MarginStep step{}; (step = margin_check_next(core.get())).action != MARGIN_DONE;) {
        if (checked.trials.size() + checked.recipes.size() > kMostSteps)
            throw std::runtime_error("the check does not end");
        if (step.action == MARGIN_RUN_TRIAL) {
            const size_t plan = checked.plans.at(step.candidate);
            checked.trials.push_back(
                {plan, step.allowance_ms, run(plan, plans[plan].ms, step.allowance_ms)});
            margin_check_tried(core.get(), &checked.trials.back().run);
            continue;
        }
        checked.recipes.push_back(step.recipe);
        const auto plan = step.action == MARGIN_PLAN_DEFAULT ? std::optional(default_plan())
                                                             : cheapest(step.recipe);
        const MarginPlan view = plan ? plans[*plan].tree.view(plans[*plan].cost) : MarginPlan{};
        if (margin_check_planned(core.get(), plan ? &view : nullptr, planning_ms) >= 0)
            checked.plans.push_back(plan.value());
    }
    checked.result = *margin_check_result(core.get());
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

void Server::make_moves(Tally &tally) {
    const MarginMemory known = memory();
    MarginSituation at{};
    at.settings = settings;
    at.call = facts();
    at.memory = &known;
    at.is_cheap = is_cheap;
    std::array<std::optional<size_t>, 3> made{default_plan()}; // by origin
    Checked checked;
    MarginMove move{};
    for (tally.moves.clear(); (move = margin_route(&at)).kind < MARGIN_RUN;) {
        if ((at.done >> move.kind & 1U) != 0)
            throw std::runtime_error("the route repeats a move");
        at.done |= 1U << move.kind;
        tally.moves.push_back(move.kind);
        tally.plannings += move.kind == MARGIN_PLAN_STOCK || move.recipe != nullptr ? 1 : 0;
        if (move.kind == MARGIN_PLAN_STOCK) {
            at.stock = planned(default_plan());
            at.stock.skip = stock_skip;
        } else if (move.kind == MARGIN_PLAN_OWN) {
            at.own = planned(made[MARGIN_OWN_CHOICE] = cheapest(*move.recipe));
        } else if (move.kind == MARGIN_PLAN_LENT) {
            at.lent = planned(made[MARGIN_LENT_CHOICE] = cheapest(*move.recipe));
        } else if (move.kind == MARGIN_RECALL) {
            const auto other = variants_.find(at.other_key = move.variant_key);
            at.other = other != variants_.end() ? &other->second : nullptr;
        } else if (move.kind == MARGIN_VET) {
            at.may_read = may_read;
            at.hazard = hazard();
        } else if (move.kind == MARGIN_QUEUE) {
            at.queued = queued;
        } else if ((at.unchecked = check_fails) == MARGIN_SKIP_NONE) {
            commit(checked = check(MARGIN_DECIDE, move));
            at.checked = &checked.result.variant;
            at.check_chose_rival = checked.result.chosen > 0;
            made[MARGIN_OWN_CHOICE] = checked.chosen();
            tally.checks++;
            tally.plannings += static_cast<int>(checked.recipes.size());
            tally.trials += checked.result.trials;
            tally.trial_ms += checked.result.trial_ms;
            tally.most_trial_ms = std::max(tally.most_trial_ms, checked.result.trial_ms);
        }
    }
    if (move.has_note)
        margin_note_planned(&class_, &move);
    tally.moves.push_back(move.kind);
    tally.skip = move.skip;
    tally.origin = move.origin;
    tally.plan = made.at(move.origin).value();
}

MarginLesson Server::execute(size_t plan, MarginOrigin origin) {
    const Script &script = plans[plan];
    const MarginTrial real = run(plan, script.real_ms > 0 ? script.real_ms : script.ms,
                                 std::numeric_limits<double>::infinity());
    MarginExecution execution = plan_facts;
    execution.variant_key = constants;
    execution.origin = origin;
    execution.ending = ending;
    execution.shape = shape(plan);
    execution.band = sight_of(default_plan()).band;
    execution.cost = script.cost;
    execution.estimated_rows = execution.rows = 1;
    execution.ms = real.ms;
    execution.buffers = script.buffers;
    execution.stopped_early = stops_early;
    execution.now = now_;
    const MarginCall call = facts();
    const auto found = variants_.find(constants);
    const MarginLesson lesson =
        margin_teach(&settings, &call, &role, &class_,
                     found != variants_.end() ? &found->second : nullptr, &execution);
    if (lesson.teaches_role && settings.learn_bound)
        margin_role_learn(&role, script.cost, real.ms);
    last_run_ms_ = real.ms;
    return lesson;
}

Tally Server::call(int times) {
    Tally tally;
    for (int i = 0; i < times; i++) {
        const size_t last_plan = tally.plan;
        make_moves(tally);
        tally.switches += i > 0 && tally.plan != last_plan ? 1 : 0;
        tally.lesson = execute(tally.plan, tally.origin);
        tally.saved_ms += tally.lesson.saved_ms;
        tally.run_ms += last_run_ms_;
    }
    return tally;
}

} // namespace margin::test
