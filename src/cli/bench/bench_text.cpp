#include "cli/bench/bench_text.h"

#include "cli/base/statistics.h"
#include "cli/base/table.h"
#include "cli/base/text.h"
#include "cli/bench/bench_summary.h"

#include <algorithm>
#include <fmt/core.h>

namespace margin::cli {
namespace {

constexpr size_t statements_listed = 10;

std::string passes_text(size_t passes) {
    return count_text(passes, "pass", "passes");
}

std::string ratio_text(double ms, double base_ms) {
    return base_ms > 0 ? fmt::format("{:.2f}x", ms / base_ms) : "-";
}

std::string heading(const BenchResult &result, const BenchSummary &summary) {
    std::string text =
        workload_heading(result.server, result.statements.size() + result.writes.size(),
                         result.writes.size(), result.omissions);
    if (summary.already_known > 0)
        text += fmt::format("Already known to pg_margin: {}, so learning looks cheaper than it is. "
                            "--reset starts afresh.\n",
                            count_text(summary.already_known, "statement"));
    return text;
}

std::string score_table(const BenchResult &result, const BenchSummary &summary) {
    Table::Row columns = {"", "Stock"};
    for (const size_t pass : result.checkpoints)
        columns.push_back("Resolve, " + passes_text(pass));
    Table table('l' + std::string(columns.size() - 1, 'r'), columns);

    const auto add = [&](const char *label, auto cell) {
        Table::Row row = {label, cell(summary.stock)};
        for (const Score &score : summary.resolve)
            row.push_back(cell(score));
        table.add(row);
    };
    const auto share = [](size_t Score::*count) {
        return [count](const Score &score) {
            return fmt::format("{} ({})", percent_text(score.share(score.*count)), score.*count);
        };
    };
    add("Regret at most 1.3", share(&Score::near_fastest));
    add("Regret 2 or more", share(&Score::twice_as_slow));
    add("Regret 8 or more", share(&Score::far_slower));
    add("Worst regret", [](const Score &s) { return number_text(s.worst_regret); });
    add("Total time", [](const Score &s) { return duration_text(s.total_ms); });
    add("Total time over the fastest plans'",
        [](const Score &s) { return fmt::format("{:.2f}x", s.total_over_fastest()); });
    add("Plans changed", [](const Score &s) { return std::to_string(s.plans_changed); });
    add("Over 1.3x + 1 ms slower than stock",
        [](const Score &s) { return std::to_string(s.slower_than_stock); });

    return fmt::format("\nExecution, best of {}. Regret is (time + 1 ms) / (fastest plan's + 1 "
                       "ms).\n{}",
                       count_text(static_cast<size_t>(result.runs), "run"), table.text());
}

std::string planning_line(const PlanningTimes &mean) {
    return fmt::format("\nMean planning time once settled: stock {:.3f} ms, observe {}, resolve "
                       "{}\n",
                       mean.stock_ms, ratio_text(mean.observe_ms, mean.stock_ms),
                       ratio_text(mean.resolve_ms, mean.stock_ms));
}

std::string bucket_table(const BenchSummary &summary) {
    Table table("lrrrrr",
                {"Margin", "Statements", "Stock, mean", "worst", "Resolve, mean", "worst"});
    for (const BucketScore &bucket : summary.buckets)
        table.add({bucket.name, std::to_string(bucket.stock.statements),
                   number_text(bucket.stock.mean_regret), number_text(bucket.stock.worst_regret),
                   number_text(bucket.resolve.mean_regret),
                   number_text(bucket.resolve.worst_regret)});
    return "\nRegret by the margin of the closest rival\n" + table.text();
}

std::string repayment_line(const Learning &learning) {
    if (!learning.repaid_after_passes)
        return "Resolve saves nothing on this workload, so learning is never repaid.\n";
    const size_t passes = *learning.repaid_after_passes;
    return fmt::format("Resolve now saves {} a pass. Learning {} repaid after {}.\n",
                       duration_text(learning.saving_per_pass_ms),
                       passes <= learning.passes.size() ? "was" : "would be", passes_text(passes));
}

std::string learning_table(const BenchResult &result, const Learning &learning) {
    Table table("lrrrrrr",
                {"Pass", "Stock", "Resolve", "Checks", "Trials", "Spent on them", "Running total"});
    for (size_t pass = 0; pass < result.passes.size(); ++pass) {
        const Activity &activity = result.passes[pass];
        table.add({std::to_string(pass + 1), duration_text(learning.passes[pass].stock_ms),
                   duration_text(learning.passes[pass].resolve_ms), std::to_string(activity.checks),
                   std::to_string(activity.trials), duration_text(activity.spent_ms),
                   fmt::format("{:.2f}x", learning.running_totals[pass])});
    }
    table.add({"All", duration_text(learning.total.stock_ms),
               duration_text(learning.total.resolve_ms), "", "", duration_text(learning.spent_ms),
               ""});

    std::string text = "\nThe cost of learning, as the client sees it\n" + table.text();
    if (result.converged)
        text += *result.converged ? "Converged: the last pass made no check or trial.\n"
                                  : "Not converged; --max-passes allows more.\n";
    return text + repayment_line(learning) +
           fmt::format("Worst running total: {:.2f}x stock's.\n", learning.worst_running_total);
}

std::string slowdown_lines(const Slowdowns &slowdowns) {
    if (!slowdowns.worst)
        return {};
    const Execution &worst = *slowdowns.worst;
    return fmt::format(
        "Worst execution: {:.2f}x stock's typical time ({} against {}; line {}, pass {}).\n"
        "Executions over 2x + 5 ms of stock's: {} of {} ({}); on stock itself, {}.\n",
        worst.over_stock(), duration_text(worst.ms), duration_text(worst.typical_stock_ms),
        worst.line, worst.pass, slowdowns.slow, slowdowns.executions,
        percent_text(slowdowns.share(slowdowns.slow)), slowdowns.slow_on_stock);
}

std::string fastest_plan_text(const Plan &fastest) {
    return excerpt(fastest.difference.empty() ? fastest.source + "'s" : fastest.difference, 60);
}

std::string statement_table(const BenchResult &result) {
    const auto worse_regret = [](const BenchedStatement *statement) {
        return std::max(regret_of(*statement, statement->stock_outline),
                        regret_of(*statement, statement->resolve_outlines.back()));
    };
    std::vector<const BenchedStatement *> worst;
    for (const BenchedStatement &statement : result.statements)
        if (worse_regret(&statement) > noise_ratio)
            worst.push_back(&statement);
    if (worst.empty())
        return {};
    std::stable_sort(worst.begin(), worst.end(),
                     [&](auto *a, auto *b) { return worse_regret(a) > worse_regret(b); });
    worst.resize(std::min(worst.size(), statements_listed));

    Table table("lrrrrl", {"Statement", "Line", "Stock", "Resolve", "Fastest", "Fastest plan"});
    for (const BenchedStatement *statement : worst) {
        const PlanTimes &times = statement->times;
        const Plan &fastest = times.fastest();
        table.add({excerpt(statement->query.name, 24), std::to_string(statement->query.line),
                   duration_text(times.ms_of(statement->stock_outline)),
                   duration_text(times.ms_of(statement->resolve_outlines.back())),
                   duration_text(*fastest.ms), fastest_plan_text(fastest)});
    }
    return "\nWhere the plan matters most\n" + table.text();
}

std::string write_table(const BenchResult &result) {
    if (result.writes.empty())
        return {};
    Table table("lrrrrl", {"Statement", "Line", "Stock", "Fastest", "Regret", "Fastest plan"});
    for (const BenchedStatement &write : result.writes) {
        const Plan &fastest = write.times.fastest();
        table.add({excerpt(write.query.name, 24), std::to_string(write.query.line),
                   duration_text(write.times.ms_of(write.stock_outline)),
                   duration_text(*fastest.ms), number_text(regret_of(write, write.stock_outline)),
                   fastest_plan_text(fastest)});
    }
    return "\nWrites and locking reads, the reading part only. They are in no other figure.\n" +
           table.text();
}

} // namespace

std::string bench_text(const BenchResult &result) {
    const BenchSummary summary = summarize(result);
    if (result.statements.empty())
        return heading(result, summary) + write_table(result);
    return heading(result, summary) + score_table(result, summary) +
           planning_line(summary.mean_planning) + bucket_table(summary) +
           learning_table(result, summary.learning) + slowdown_lines(summary.slowdowns) +
           statement_table(result) + write_table(result);
}

} // namespace margin::cli
