#pragma once

#include "cli/bench/bench_result.h"
#include "cli/bench/slowdowns.h"

namespace margin::cli {

// How close to the fastest plans one way of choosing plans comes, over a group of statements.
struct Score {
    size_t statements = 0;
    size_t near_fastest = 0;  // regret at most 1.3
    size_t twice_as_slow = 0; // regret 2 or more
    size_t far_slower = 0;    // regret 8 or more
    size_t slower_than_stock = 0;
    size_t plans_changed = 0;
    double total_ms = 0;
    double fastest_total_ms = 0;
    std::optional<double> mean_regret; // geometric
    std::optional<double> worst_regret;

    [[nodiscard]] double share(size_t count) const;
    [[nodiscard]] double total_over_fastest() const;
};

struct BucketScore {
    std::string name;
    Score stock;
    Score resolve; // at the last checkpoint
};

struct Learning {
    std::vector<PassTimes> passes; // summed over the statements
    PassTimes total;
    std::vector<double> running_totals; // resolve's time so far over stock's, after each pass
    double worst_running_total = 0;
    double spent_ms = 0; // on searches and trials, by the server's count
    double saving_per_pass_ms = 0;
    std::optional<size_t> repaid_after_passes; // empty when it never is
};

struct BenchSummary {
    Score stock;
    std::vector<Score> resolve; // one for each checkpoint
    std::vector<BucketScore> buckets;
    Learning learning;
    Slowdowns slowdowns;
    PlanningTimes mean_planning;
    size_t already_known = 0;
};

BenchSummary summarize(const BenchResult &result);

double regret_of(const BenchedStatement &statement, const std::string &outline);
std::string bucket_of(const BenchedStatement &statement, const std::vector<Bucket> &buckets);

// The pass from which resolve's running total stays at or under stock's. Beyond the passes that
// ran, each is taken to save saving_per_pass_ms.
std::optional<size_t> passes_to_repay(const std::vector<PassTimes> &passes,
                                      double saving_per_pass_ms);

} // namespace margin::cli
