#include "cli/bench/bench_summary.h"

#include "cli/base/statistics.h"

#include <algorithm>
#include <cmath>

namespace margin::cli {
namespace {

using Group = std::vector<const BenchedStatement *>;

constexpr const char *not_checked = "not checked";

// Scores resolve's plans at a checkpoint, or stock's when there is none.
Score score(const Group &group, std::optional<size_t> checkpoint) {
    Score score;
    std::vector<double> regrets;
    for (const BenchedStatement *statement : group) {
        const std::string &stock = statement->stock_outline;
        const std::string &outline = checkpoint ? statement->resolve_outlines[*checkpoint] : stock;
        const double ms = statement->times.ms_of(outline);
        const double regret = regret_of(*statement, outline);
        regrets.push_back(regret);
        score.near_fastest += regret <= noise_ratio ? 1 : 0;
        score.twice_as_slow += regret >= 2 ? 1 : 0;
        score.far_slower += regret >= 8 ? 1 : 0;
        score.slower_than_stock += clearly_slower(ms, statement->times.ms_of(stock)) ? 1 : 0;
        score.plans_changed += outline != stock ? 1 : 0;
        score.total_ms += ms;
        score.fastest_total_ms += *statement->times.fastest().ms;
    }
    score.statements = group.size();
    score.mean_regret = geometric_mean(regrets);
    score.worst_regret = percentile(regrets, 1);
    return score;
}

std::vector<BucketScore> score_buckets(const BenchResult &result) {
    std::map<std::string, Group> groups;
    for (const BenchedStatement &statement : result.statements)
        groups[bucket_of(statement, result.buckets)].push_back(&statement);

    std::vector<BucketScore> scores;
    const auto add = [&](const std::string &name) {
        scores.push_back({name, score(groups[name], std::nullopt),
                          score(groups[name], result.checkpoints.size() - 1)});
    };
    for (const Bucket &bucket : result.buckets)
        add(bucket.name);
    if (groups.count(not_checked) > 0)
        add(not_checked);
    return scores;
}

PlanningTimes mean_planning(const std::vector<BenchedStatement> &statements) {
    const auto count = static_cast<double>(statements.size());
    PlanningTimes mean;
    for (const BenchedStatement &statement : statements) {
        mean.stock_ms += statement.planning.stock_ms / count;
        mean.observe_ms += statement.planning.observe_ms / count;
        mean.resolve_ms += statement.planning.resolve_ms / count;
    }
    return mean;
}

Learning learning_of(const BenchResult &result, const BenchSummary &summary) {
    Learning learning;
    for (size_t pass = 0; pass < result.passes.size(); ++pass) {
        PassTimes &sum = learning.passes.emplace_back();
        for (const BenchedStatement &statement : result.statements) {
            sum.stock_ms += statement.passes[pass].stock_ms;
            sum.resolve_ms += statement.passes[pass].resolve_ms;
        }
        learning.total.stock_ms += sum.stock_ms;
        learning.total.resolve_ms += sum.resolve_ms;
        const PassTimes &total = learning.total;
        const double running_total = total.stock_ms > 0 ? total.resolve_ms / total.stock_ms : 1;
        learning.running_totals.push_back(running_total);
        learning.worst_running_total = std::max(learning.worst_running_total, running_total);
        learning.spent_ms += result.passes[pass].spent_ms;
    }
    const PlanningTimes &planning = summary.mean_planning;
    const double extra_planning_ms = std::max(0.0, planning.resolve_ms - planning.stock_ms) *
                                     static_cast<double>(result.statements.size());
    learning.saving_per_pass_ms =
        summary.stock.total_ms - summary.resolve.back().total_ms - extra_planning_ms;
    learning.repaid_after_passes = passes_to_repay(learning.passes, learning.saving_per_pass_ms);
    return learning;
}

} // namespace

double Score::share(size_t count) const {
    return statements == 0 ? 0 : static_cast<double>(count) / static_cast<double>(statements);
}

double Score::total_over_fastest() const {
    return fastest_total_ms > 0 ? total_ms / fastest_total_ms : 1;
}

double regret_of(const BenchedStatement &statement, const std::string &outline) {
    return regret(statement.times.ms_of(outline), *statement.times.fastest().ms);
}

std::string bucket_of(const BenchedStatement &statement, const std::vector<Bucket> &buckets) {
    const std::optional<double> margin = statement.closest_margin;
    if (!margin && !statement.why_no_rivals.empty())
        return not_checked;
    const auto found = std::find_if(buckets.begin(), buckets.end(), [&](const Bucket &bucket) {
        return margin ? bucket.margin_to && *margin <= *bucket.margin_to : !bucket.margin_to;
    });
    return found == buckets.end() ? not_checked : found->name;
}

std::optional<size_t> passes_to_repay(const std::vector<PassTimes> &passes,
                                      double saving_per_pass_ms) {
    if (saving_per_pass_ms <= 0)
        return std::nullopt;
    double debt_ms = 0;
    size_t last_pass_in_debt = 0;
    for (size_t pass = 0; pass < passes.size(); ++pass) {
        debt_ms += passes[pass].resolve_ms - passes[pass].stock_ms;
        if (debt_ms > 0)
            last_pass_in_debt = pass + 1;
    }
    if (debt_ms <= 0)
        return last_pass_in_debt + 1;
    return passes.size() + static_cast<size_t>(std::ceil(debt_ms / saving_per_pass_ms));
}

BenchSummary summarize(const BenchResult &result) {
    BenchSummary summary;
    Group all;
    for (const BenchedStatement &statement : result.statements) {
        all.push_back(&statement);
        summary.already_known += statement.already_known ? 1 : 0;
    }
    summary.stock = score(all, std::nullopt);
    for (size_t checkpoint = 0; checkpoint < result.checkpoints.size(); ++checkpoint)
        summary.resolve.push_back(score(all, checkpoint));
    summary.buckets = score_buckets(result);
    summary.mean_planning = mean_planning(result.statements);
    summary.learning = learning_of(result, summary);
    summary.slowdowns = slowdowns_of(result);
    return summary;
}

} // namespace margin::cli
