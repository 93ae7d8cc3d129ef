// What bench and calibrate work out from their measurements, and how it is printed.
#include "cli/base/text.h"
#include "cli/bench/bench_summary.h"
#include "cli/calibrate/calibration.h"

#include <gtest/gtest.h>

namespace margin::cli {
namespace {

BenchedStatement benched(double stock_ms, double rival_ms, const std::string &resolve_outline) {
    BenchedStatement statement;
    statement.stock_outline = "stock";
    statement.resolve_outlines = {resolve_outline};
    statement.times.record({"stock", "stock", "", std::nullopt, stock_ms});
    statement.times.record({"rival", "rival", "", std::nullopt, rival_ms});
    return statement;
}

TEST(Bench, NeverCountsAPlanAsSlowerThanItself) {
    BenchedStatement statement = benched(90, 50, "stock");
    statement.times.record({"stock", "resolve", "", std::nullopt, 10});
    statement.times.record({"stock", "settings", "", std::nullopt, 70});
    EXPECT_EQ(regret_of(statement, "stock"), 1);
}

TEST(Bench, TakesNoCutOffRunForATime) {
    BenchedStatement statement = benched(10, 20, "stock");
    statement.times.record({"cut", "rival", "", std::nullopt, std::nullopt, 5});
    EXPECT_EQ(statement.times.fastest().outline, "stock");
    EXPECT_TRUE(statement.times.could_be_fastest("cut"));
    statement.times.record({"cut", "rival", "", std::nullopt, std::nullopt, 12});
    EXPECT_FALSE(statement.times.could_be_fastest("cut"));
}

TEST(Bench, ScoresStockAndResolve) {
    BenchResult result;
    result.checkpoints = {1};
    result.statements = {benched(79, 9, "rival"), benched(9, 19, "rival"),
                         benched(0.3, 0.1, "stock")};
    const BenchSummary summary = summarize(result);
    EXPECT_EQ(summary.stock.near_fastest, 2U);
    EXPECT_EQ(summary.stock.far_slower, 1U);
    EXPECT_EQ(summary.stock.worst_regret, 8);

    const Score &resolve = summary.resolve.at(0);
    EXPECT_EQ(resolve.twice_as_slow, 1U);
    EXPECT_EQ(resolve.far_slower, 0U);
    EXPECT_EQ(resolve.plans_changed, 2U);
    EXPECT_EQ(resolve.slower_than_stock, 1U);
    EXPECT_DOUBLE_EQ(resolve.total_over_fastest(), 28.3 / 18.1);
    EXPECT_DOUBLE_EQ(summary.learning.saving_per_pass_ms, 60);
}

TEST(Bench, PutsAMarginOnAnEdgeInTheLowerBucket) {
    const std::vector<Bucket> buckets = {{"low", 0.05}, {"high", 1}, {"no rival", std::nullopt}};
    BenchedStatement statement;
    EXPECT_EQ(bucket_of(statement, buckets), "no rival");
    statement.why_no_rivals = "it is volatile";
    EXPECT_EQ(bucket_of(statement, buckets), "not checked");
    statement.closest_margin = 0.05;
    EXPECT_EQ(bucket_of(statement, buckets), "low");
    statement.closest_margin = 0.051;
    EXPECT_EQ(bucket_of(statement, buckets), "high");
}

TEST(Bench, FindsThePassThatRepaysLearning) {
    EXPECT_EQ(passes_to_repay({{10, 5}, {10, 20}, {10, 5}, {10, 5}}, 5), 3U);
    EXPECT_EQ(passes_to_repay({{10, 26}, {10, 5}}, 5), 5U);
    EXPECT_EQ(passes_to_repay({{10, 26}}, 0), std::nullopt);
}

// Each list is one statement's passes, and its line is its place among them.
BenchSummary summary_of_passes(const std::vector<std::vector<PassTimes>> &statements) {
    BenchResult result;
    result.passes.resize(statements.at(0).size());
    result.checkpoints = {result.passes.size()};
    for (const std::vector<PassTimes> &passes : statements) {
        BenchedStatement &statement = result.statements.emplace_back(benched(1, 1, "stock"));
        statement.query.line = static_cast<int>(result.statements.size());
        statement.passes = passes;
    }
    return summarize(result);
}

TEST(Bench, KeepsARunningTotalOverAllStatements) {
    const Learning learning =
        summary_of_passes({{{10, 10}, {10, 70}, {10, 0}}, {{30, 30}, {30, 50}, {30, 20}}}).learning;
    EXPECT_EQ(learning.running_totals, (std::vector<double>{1, 2, 1.5}));
    EXPECT_EQ(learning.worst_running_total, 2);
}

TEST(Bench, ComparesAnExecutionWithItsStatementsTypicalStockTime) {
    const Slowdowns slowdowns =
        summary_of_passes({{{100, 300}, {100, 100}, {100, 100}}, {{10, 10}, {90, 80}, {1, 10}}})
            .slowdowns;
    const Execution worst = slowdowns.worst.value_or(Execution{});
    EXPECT_EQ(worst.line, 2);
    EXPECT_EQ(worst.pass, 2U);
    EXPECT_EQ(worst.over_stock(), 8);
    EXPECT_EQ(slowdowns.slow_by_pass, (std::vector<size_t>{1, 1, 0}));
    EXPECT_EQ(slowdowns.slow_on_stock, 1U);
}

TEST(Bench, CountsAnExecutionAsSlowOnlyOverTwiceStocksTimePlusFiveMs) {
    const Slowdowns slowdowns =
        summary_of_passes({{{10, 25}, {10, 25.1}}, {{0.1, 5}, {0.1, 0.1}}}).slowdowns;
    EXPECT_EQ(slowdowns.slow, 1U);
    EXPECT_EQ(slowdowns.share(slowdowns.slow), 0.25);
}

TEST(Bench, HasNoWorstExecutionWhenEveryStatementFailed) {
    BenchResult result;
    result.passes.resize(1);
    result.checkpoints = {1};
    const BenchSummary summary = summarize(result);
    EXPECT_FALSE(summary.slowdowns.worst);
    EXPECT_EQ(summary.slowdowns.share(summary.slowdowns.slow), 0);
    EXPECT_EQ(summary.learning.worst_running_total, 1);
}

Candidate candidate(double cost, double penalty_unit, double ms, bool cut_off = false) {
    Candidate plan;
    plan.cost = cost;
    plan.penalty_unit = penalty_unit;
    plan.ms = ms;
    plan.cut_off = cut_off;
    return plan;
}

// An eager plan that takes 100 ms, and a lazy rival that ranks first from this penalty on.
MeasuredStatement flips_at(double penalty, double lazy_ms, bool cut_off = false) {
    return {{}, {candidate(100, 10, 100), candidate(99 + 10 * penalty, 0, lazy_ms, cut_off)}};
}

TEST(Calibrate, LetsOnlyThePenaltyDisplaceThePlannersPlan) {
    EXPECT_EQ(ranked_first({candidate(100, 10, 1), candidate(99.5, 0, 1)}, 0), 0U);
    EXPECT_EQ(ranked_first({candidate(100, 10, 1), candidate(99.5, 10, 1)}, 3), 0U);
    EXPECT_EQ(ranked_first({candidate(100, 10, 1), candidate(120, 0, 1), candidate(110, 1, 1)}, 3),
              2U);
}

TEST(Calibrate, RecommendsTheSmallestPenaltyThatGetsTheWins) {
    const Calibration calibration =
        calibration_of({flips_at(1, 50), flips_at(3, 1), flips_at(10, 90), flips_at(100, 400)});
    EXPECT_EQ(calibration.recommended_penalty, 3);
    const SweepStep &last = calibration.sweep.back();
    EXPECT_EQ(last.count(Effect::win), 2U);
    EXPECT_EQ(last.count(Effect::neutral), 1U);
    EXPECT_EQ(last.count(Effect::loss), 1U);
    EXPECT_EQ(last.total_ms, 541);
    EXPECT_EQ(calibration.sweep.front().total_ms, 400);
}

TEST(Calibrate, RecommendsZeroWhenLossesOutweighWinsOrHaveNoLimit) {
    EXPECT_EQ(calibration_of({flips_at(2, 1), flips_at(1, 300)}).recommended_penalty, 0);
    EXPECT_EQ(calibration_of({flips_at(2, 1), flips_at(1, 140)}).recommended_penalty, 2);
    EXPECT_EQ(calibration_of({flips_at(2, 1), flips_at(1, 140, true)}).recommended_penalty, 0);
}

TEST(Calibrate, MeasuresErrorAfterOneScaleFactor) {
    const EstimateError error =
        calibration_of({{{},
                         {candidate(10, 0, 20), candidate(20, 0, 10), candidate(30, 0, 120),
                          candidate(40, 0, 200, true)}}})
            .cost_error;
    EXPECT_EQ(error.plans, 3U);
    EXPECT_EQ(error.scale, 2);
    EXPECT_EQ(error.median, 0.5);
    EXPECT_EQ(error.pairs, 3U);
    EXPECT_EQ(error.pairs_in_order, 2U);
}

TEST(ClientText, SpellsOutWhatATerminalWouldActOn) {
    EXPECT_EQ(printable("\x1B[2J\r\xC2\x9B caf\xC3\xA9\n"), "\\x1B[2J\\x0D\\x9B caf\xC3\xA9\n");
}

TEST(ClientText, CutsAnExcerptBetweenCharacters) {
    EXPECT_EQ(excerpt(" a \r\n \xC3\xA9\xC3\xA9", 3), "a \xC3\xA9...");
    EXPECT_EQ(excerpt("abc", 3), "abc");
}

TEST(ClientText, LeavesNoTagInJson) {
    EXPECT_EQ(inert_json("\"</script><!--\xC2\x9B\""), R"("\u003c/script>\u003c!--\u009b")");
}

} // namespace
} // namespace margin::cli
