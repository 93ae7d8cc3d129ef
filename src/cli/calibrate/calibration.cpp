#include "cli/calibrate/calibration.h"

#include "cli/base/statistics.h"
#include "core/race/audit.h"
#include "core/race/margin.h"

#include <algorithm>
#include <cmath>

namespace margin::cli {
namespace {

using Statements = std::vector<MeasuredStatement>;

// A larger penalty has to add more than noise to the time saved.
constexpr double share_of_best_saving = 0.95;

bool surely_slower(const Candidate &plan, const Candidate &than) {
    return plan.ms && than.finished() && clearly_slower(*plan.ms, *than.ms);
}

void count_pairs(const std::vector<Candidate> &candidates, double Candidate::*estimate,
                 EstimateError &error) {
    const Candidate &planners = candidates.front();
    for (const Candidate &rival : candidates) {
        if (surely_slower(rival, planners)) {
            ++error.pairs;
            error.pairs_in_order += rival.*estimate > planners.*estimate ? 1 : 0;
        } else if (surely_slower(planners, rival)) {
            ++error.pairs;
            error.pairs_in_order += planners.*estimate > rival.*estimate ? 1 : 0;
        }
    }
}

EstimateError error_of(const Statements &statements, double Candidate::*estimate,
                       std::optional<double> Candidate::*measure) {
    EstimateError error;
    std::vector<double> ratios;
    for (const MeasuredStatement &statement : statements) {
        count_pairs(statement.candidates, estimate, error);
        for (const Candidate &plan : statement.candidates)
            if (plan.finished() && plan.*estimate > 0 && (plan.*measure).value_or(0) > 0)
                ratios.push_back(*(plan.*measure) / plan.*estimate);
    }
    error.plans = ratios.size();
    error.scale = percentile(ratios, 0.5);
    for (double &ratio : ratios)
        ratio = margin_between(ratio, *error.scale);
    error.median = percentile(ratios, 0.5);
    error.percentile_90 = percentile(ratios, 0.9);
    return error;
}

std::optional<double> median_spearman(const Statements &statements) {
    std::vector<double> correlations;
    for (const MeasuredStatement &statement : statements) {
        std::vector<Work> plans;
        for (const Candidate &plan : statement.candidates)
            if (plan.ms)
                plans.push_back({plan.cost, *plan.ms, plan.cut_off});
        if (const double correlation = spearman(plans); !std::isnan(correlation))
            correlations.push_back(correlation);
    }
    return percentile(correlations, 0.5);
}

std::optional<double> mean_regret(const Statements &statements) {
    std::vector<double> regrets;
    for (const MeasuredStatement &statement : statements) {
        const double stock_ms = *statement.candidates.front().ms;
        double fastest_ms = stock_ms;
        for (const Candidate &plan : statement.candidates)
            if (plan.finished())
                fastest_ms = std::min(fastest_ms, *plan.ms);
        regrets.push_back(regret(stock_ms, fastest_ms));
    }
    return geometric_mean(regrets);
}

Effect effect_of(const Candidate &plan, const Candidate &planners) {
    if (!plan.finished() || surely_slower(plan, planners))
        return Effect::loss;
    return surely_slower(planners, plan) ? Effect::win : Effect::neutral;
}

SweepStep sweep_step(const Statements &statements, double penalty) {
    SweepStep step;
    step.penalty = penalty;
    for (const auto &[query, candidates] : statements) {
        const Candidate &planners = candidates.front();
        const Candidate &plan = candidates[ranked_first(candidates, penalty)];
        step.total_ms += plan.ms.value_or(*planners.ms);
        if (&plan != &planners)
            step.changes.push_back({query, plan, *planners.ms, effect_of(plan, planners)});
    }
    return step;
}

// A plan that did not finish may be slower without limit, and no win makes up for that.
double sure_saving_ms(const SweepStep &step) {
    if (step.total_is_lower_bound())
        return 0;
    double saving_ms = 0;
    for (const PlanChange &change : step.changes)
        if (change.effect != Effect::neutral)
            saving_ms += change.stock_ms - *change.plan.ms;
    return saving_ms;
}

double smallest_penalty_with_the_wins(const std::vector<SweepStep> &sweep) {
    double best_ms = 0;
    for (const SweepStep &step : sweep)
        best_ms = std::max(best_ms, sure_saving_ms(step));
    return std::find_if(sweep.begin(), sweep.end(),
                        [&](const SweepStep &step) {
                            return sure_saving_ms(step) >= share_of_best_saving * best_ms;
                        })
        ->penalty;
}

} // namespace

size_t SweepStep::count(Effect effect) const {
    return static_cast<size_t>(std::count_if(
        changes.begin(), changes.end(), [&](const PlanChange &c) { return c.effect == effect; }));
}

bool SweepStep::total_is_lower_bound() const {
    return std::any_of(changes.begin(), changes.end(),
                       [](const PlanChange &change) { return !change.plan.finished(); });
}

size_t ranked_first(const std::vector<Candidate> &candidates, double penalty) {
    const auto ranking_cost = [&](size_t i) {
        return candidates[i].cost + penalty * candidates[i].penalty_unit;
    };
    size_t first = 0;
    // A rival can be slightly cheaper as it is; only the penalty may move it ahead.
    for (size_t i = 1; penalty > 0 && i < candidates.size(); ++i)
        if (candidates[i].penalty_unit < candidates[0].penalty_unit &&
            ranking_cost(i) < ranking_cost(first))
            first = i;
    return first;
}

Calibration calibration_of(const Statements &statements) {
    Calibration calibration;
    calibration.statements = statements.size();
    for (const MeasuredStatement &statement : statements)
        calibration.writes += statement.query.writes ? 1 : 0;
    calibration.cost_error = error_of(statements, &Candidate::cost, &Candidate::ms);
    calibration.io_error = error_of(statements, &Candidate::io_bytes, &Candidate::buffers);
    calibration.median_spearman = median_spearman(statements);
    calibration.mean_regret = mean_regret(statements);
    for (const double penalty : swept_penalties)
        calibration.sweep.push_back(sweep_step(statements, penalty));
    calibration.recommended_penalty = smallest_penalty_with_the_wins(calibration.sweep);
    return calibration;
}

} // namespace margin::cli
