#pragma once

#include "cli/bench/plan_times.h"
#include "cli/sql/server_facts.h"
#include "cli/sql/workload.h"

// What bench measures. bench_summary.h works out the figures.
namespace margin::cli {

// One statement in one learning pass, as the client sees it.
struct PassTimes {
    double stock_ms = 0;
    double resolve_ms = 0;
};

struct PlanningTimes {
    double stock_ms = 0;
    double observe_ms = 0;
    double resolve_ms = 0;
};

struct BenchedStatement {
    Query query;
    bool already_known = false;
    std::vector<PassTimes> passes;
    PlanTimes times;
    std::string stock_outline;
    bool stock_is_compiled = false;
    std::vector<std::string> resolve_outlines; // one for each checkpoint
    std::optional<double> closest_margin;
    std::string why_no_rivals; // pg_margin_measure()'s refusal
    PlanningTimes planning;
};

struct BenchResult {
    ServerFacts server;
    int runs = 0;
    std::vector<Activity> passes;    // what each added to the counters
    std::vector<size_t> checkpoints; // the passes after which resolve's plans were noted
    size_t main_checkpoint = 0;      // which of them --passes asked for
    std::optional<bool> converged;   // empty unless asked for
    std::vector<Bucket> buckets;
    std::vector<BenchedStatement> statements;
    std::vector<BenchedStatement> writes; // with no passes, and no plan from resolve
    std::vector<Omission> omissions;
};

} // namespace margin::cli
