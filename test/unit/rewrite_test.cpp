// Rivals that only a rewrite gives, and what a cursor requires of every rival.
#include "server.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

constexpr uint32_t kNotIn = bit(MARGIN_NO_NOT_IN);
constexpr size_t kRewritten = 2;

// The planner's own rival is clearly dearer.
Server rewritable(double rewritten_cost, double rewritten_ms) {
    Server server({{90'000, 1000}, {900'000, 9000}, {rewritten_cost, rewritten_ms}});
    server.plans[kRewritten].rewrites = server.nominated = kNotIn;
    return server;
}

TEST(Rewrite, IsPlannedFirstAndOnlyIfNominated) {
    Server server = rewritable(100, 1);
    EXPECT_EQ(server.check().recipes.at(1).families, kNotIn);
    server.nominated = 0;
    EXPECT_EQ(server.check().result.candidates, 2);
}

TEST(Rewrite, IsRacedWhateverItsEstimate) {
    const Checked checked = rewritable(80'000'000, 1).check();
    EXPECT_EQ(checked.outcome(), MARGIN_MEASURED);
    EXPECT_EQ(checked.chosen(), kRewritten);
}

TEST(Rewrite, MakesNoTie) {
    EXPECT_EQ(rewritable(90'001, 1000).check().alarm(), MARGIN_CLEAR);
}

TEST(Rewrite, IsNotPlannedWhereItCouldNotBeTried) {
    Server server = rewritable(100, 1);
    server.obstacle = MARGIN_VOLATILE;
    EXPECT_EQ(server.check().result.candidates, 2);
}

TEST(Rewrite, ThatIsEstimatedFarCheaperGetsAWholeTurnAtOnce) {
    Server server = rewritable(9'000, 50);
    server.use_default_settings();
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, kRewritten);
    EXPECT_EQ(tally.rescue.trials_of(kRewritten), 1);
    EXPECT_LT(tally.elapsed_ms, 150);
}

TEST(Rewrite, ThatIsEstimatedCheaperStaysAheadOfTheOtherRivals) {
    Server server({{90'000, 900'000}, {90'100, 900'000}, {30'000, 3000}});
    server.plans[kRewritten].rewrites = server.nominated = kNotIn;
    server.use_default_settings();
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, kRewritten);
    EXPECT_LE(tally.rescue.trials_of(1) + 3, tally.rescue.trials_of(kRewritten));
}

TEST(Rewrite, GoesFirstWhenTheRunIsInItsSubqueryWhateverItsEstimate) {
    Server server({{9000, 20'000},
                   {9010, 20'000},
                   {9000, 600},
                   {9020, 20'000},
                   {9030, 20'000},
                   {9040, 20'000}});
    server.plans[0].loop_at_ms = 200;
    server.plans[0].blamed = bit(MARGIN_NO_REPEATED_SUBQUERY);
    server.plans[kRewritten].cost = 8990;
    server.plans[kRewritten].rewrites = server.nominated = bit(MARGIN_NO_REPEATED_SUBQUERY);
    server.use_default_settings();
    server.timeout_ms = 60'000;
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, kRewritten);
    EXPECT_LT(tally.elapsed_ms, 1200);

    server.allowance_ms = 0;
    EXPECT_LT(server.call(4).elapsed_ms, 4 * 2000)
        << "it is trusted, though it took longer than the run had";
}

TEST(Cursor, HasEveryRivalForbidWhatItRequires) {
    Server server = rewritable(100, 1);
    server.required = bit(MARGIN_NO_ONE_WAY);
    const std::vector<MarginRecipe> recipes = server.check().recipes;
    ASSERT_GT(recipes.size(), 2U);
    EXPECT_TRUE(is_empty(recipes[0]));
    for (size_t i = 1; i < recipes.size(); i++)
        EXPECT_NE(recipes[i].families & server.required, 0U) << i;
}

} // namespace
} // namespace margin::test
