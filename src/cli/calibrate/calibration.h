#pragma once

#include "cli/sql/workload.h"

#include <array>

// What calibrate measures, and the figures that follow from it.
namespace margin::cli {

struct MeasuredStatement {
    Query query;
    std::vector<Candidate> candidates; // the planner's plan, which finished, then its rivals
};

// How far an estimate is from what it predicts, as a margin, after one common scale factor.
struct EstimateError {
    size_t plans = 0;
    std::optional<double> scale; // measured over estimated
    std::optional<double> median;
    std::optional<double> percentile_90;
    size_t pairs = 0; // a planner's plan and a rival, of which one is clearly slower
    size_t pairs_in_order = 0;
};

enum class Effect { win, neutral, loss };

// A statement to which a penalty gives another plan.
struct PlanChange {
    Query query;
    Candidate plan;
    double stock_ms = 0;
    Effect effect = Effect::neutral;
};

struct SweepStep {
    double penalty = 0;
    std::vector<PlanChange> changes;
    double total_ms = 0;

    [[nodiscard]] size_t count(Effect effect) const;
    [[nodiscard]] bool total_is_lower_bound() const;
};

struct Calibration {
    ServerFacts server;
    size_t statements = 0;
    size_t writes = 0; // among them
    std::vector<Omission> omissions;
    EstimateError cost_error;
    EstimateError io_error;
    std::optional<double> median_spearman;
    std::optional<double> mean_regret; // geometric, of the planner's plans
    std::vector<SweepStep> sweep;
    double recommended_penalty = 0;
};

constexpr std::array<double, 8> swept_penalties = {0, 1, 2, 3, 10, 30, 100, 300};

// The index of the candidate that runs under this penalty when no trial is possible.
size_t ranked_first(const std::vector<Candidate> &candidates, double penalty);

// Leaves the server and the omissions to the caller.
Calibration calibration_of(const std::vector<MeasuredStatement> &statements);

} // namespace margin::cli
