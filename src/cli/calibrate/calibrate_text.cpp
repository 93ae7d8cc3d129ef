#include "cli/calibrate/calibrate_text.h"

#include "cli/base/table.h"
#include "cli/base/text.h"

#include <fmt/core.h>
#include <utility>

namespace margin::cli {
namespace {

std::string error_table(const Calibration &calibration) {
    Table table("lrrrr", {"", "Plans", "Median", "90th percentile", "Names the faster plan"});
    const auto add = [&](const char *label, const EstimateError &error) {
        table.add({label, std::to_string(error.plans), number_text(error.median),
                   number_text(error.percentile_90),
                   fmt::format("{} of {}", error.pairs_in_order, error.pairs)});
    };
    add("Cost against time", calibration.cost_error);
    add("I/O bytes against buffers", calibration.io_error);
    return fmt::format("\nError of the estimates, as a margin, after one common scale factor\n{}"
                       "Spearman correlation of cost with time, at the median statement: {}\n"
                       "Mean regret of the planner's plans: {}\n",
                       table.text(), number_text(calibration.median_spearman),
                       number_text(calibration.mean_regret));
}

std::string time_text(double ms, bool is_lower_bound) {
    return (is_lower_bound ? "over " : "") + duration_text(ms);
}

std::string sweep_table(const std::vector<SweepStep> &sweep) {
    Table table("rrrrr", {"eager_penalty", "Plans changed", "Wins", "Losses", "Total time"});
    for (const SweepStep &step : sweep)
        table.add({fmt::format("{}", step.penalty), std::to_string(step.changes.size()),
                   std::to_string(step.count(Effect::win)),
                   std::to_string(step.count(Effect::loss)),
                   time_text(step.total_ms, step.total_is_lower_bound())});
    return "\nThe penalty alone, without trials. A win or a loss is over 1.3x + 1 ms.\n" +
           table.text();
}

// A plan that has lost first place never regains it, so each is listed once.
std::string change_table(const std::vector<SweepStep> &sweep) {
    if (sweep.back().changes.empty())
        return {};
    Table table("rlrrrl", {"From", "Statement", "Line", "Stock", "Then", "Plan"});
    std::map<std::pair<int, std::string>, std::string> listed_outlines;
    for (const SweepStep &step : sweep) {
        for (const auto &[query, plan, stock_ms, effect] : step.changes) {
            if (std::exchange(listed_outlines[{query.line, query.text}], plan.outline) ==
                plan.outline)
                continue;
            table.add({fmt::format("{}", step.penalty), excerpt(query.name, 24),
                       std::to_string(query.line), duration_text(stock_ms),
                       plan.ms ? time_text(*plan.ms, plan.cut_off) : "failed",
                       excerpt(plan.difference, 60)});
        }
    }
    return "\nThe plans that change\n" + table.text();
}

std::string recommendation(const Calibration &calibration) {
    if (calibration.recommended_penalty > 0)
        return fmt::format("\nRecommended: SET pg_margin.eager_penalty = {}; the smallest value "
                           "that gets the wins.\n",
                           calibration.recommended_penalty);
    std::string text = "\nRecommended: pg_margin.eager_penalty = 0; no value beats it.\n";
    for (const SweepStep &step : calibration.sweep)
        if (step.total_is_lower_bound() && step.count(Effect::win) > 0)
            return text + "A value with a plan that did not finish is never recommended; a larger "
                          "--cutoff gives it longer.\n";
    return text;
}

} // namespace

std::string calibrate_text(const Calibration &calibration) {
    return workload_heading(calibration.server, calibration.statements, calibration.writes,
                            calibration.omissions) +
           error_table(calibration) + sweep_table(calibration.sweep) +
           change_table(calibration.sweep) + recommendation(calibration);
}

} // namespace margin::cli
