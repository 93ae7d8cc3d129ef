// The race, and what it may spend.
#include "core/policy/account.h"
#include "core/race/contest.h"
#include "server.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace margin::test {
namespace {

// Plans that tie in cost and take these times.
Server tied(const std::vector<double> &times, unsigned seed = 1) {
    std::vector<Script> plans;
    plans.reserve(times.size());
    for (const double ms : times)
        plans.push_back({100 + 0.1 * static_cast<double>(plans.size()), ms});
    return Server(plans, seed);
}

// Only the budget limits this race.
Server unhurried(const std::vector<double> &times, unsigned seed = 1) {
    Server server = tied(times, seed);
    server.offline = true;
    return server;
}

std::vector<double> random_times(Random &random, double low = 0.1, double high = 500) {
    std::vector<double> times(2 + random.below(6));
    for (double &ms : times)
        ms = random.magnitude(low, high);
    return times;
}

TEST(Race, NeverExceedsItsBudget) {
    const std::vector purposes{MARGIN_DECIDE, MARGIN_PROPOSE, MARGIN_MEASURE, MARGIN_COMPARE};
    Random random(12);
    for (unsigned round = 0; round < 300; round++) {
        Server server = unhurried(random_times(random), round);
        server.settings.trial_budget_ms = random.magnitude(1, 2000);
        server.allowance_ms = random.magnitude(1, 20'000);
        server.noise = random.between(0, 1);
        server.cold_ms = random.between(0, 50);
        server.plans[1].fails = round % 5 == 0;
        double left_ms = std::min(server.settings.trial_budget_ms, server.allowance_ms);
        for (const Trial &trial : server.check(purposes.at(round % purposes.size())).trials) {
            ASSERT_GT(trial.allowance_ms, 0) << "round " << round;
            ASSERT_LE(trial.allowance_ms, left_ms + 1e-6) << "round " << round;
            left_ms -= trial.run.elapsed_ms;
        }
    }
}

TEST(Race, EndsNearTheFastestPlanAndNeverOnOneSlowerThanTheDefault) {
    Random random(13);
    for (unsigned round = 0; round < 300; round++) {
        const std::vector<double> times = random_times(random);
        Server server = unhurried(times, round);
        server.settings.trial_budget_ms = 1e6;
        server.noise = 0.05;
        const double ms = times[server.check().chosen()];
        ASSERT_LE(ms, times[0]) << "round " << round;
        ASSERT_LE(ms + 1, 1.3 * (*std::min_element(times.begin(), times.end()) + 1))
            << "round " << round;
    }
}

TEST(Race, WithNothingInItsWayNeverEndsUndecided) {
    Random random(22);
    for (unsigned round = 0; round < 500; round++) {
        Server server = unhurried(random_times(random, 0.1, 2), round);
        server.noise = 0.05;
        ASSERT_NE(server.check().outcome(), MARGIN_UNDECIDED) << "round " << round;
    }
}

TEST(Race, IsEndedCheaplyByOneFastRival) {
    const Checked checked = unhurried({5000, 8000, 3000, 9000, 2, 7000}).check();
    EXPECT_EQ(checked.chosen(), 4U);
    EXPECT_LT(checked.result.trial_ms, 500);
}

TEST(Race, TakesARunCutOffAsALowerBoundAndNotATime) {
    Server server = unhurried({900, 800});
    server.settings.trial_budget_ms = 100;
    const Checked checked = server.check();
    EXPECT_EQ(checked.outcome(), MARGIN_UNDECIDED);
    EXPECT_EQ(checked.obstacle(), MARGIN_BUDGET_SPENT);
    EXPECT_EQ(checked.chosen(), 0U);
    EXPECT_TRUE(checked.candidate(1).cut_off);
    EXPECT_EQ(checked.result.variant.finding.rival_ms, 0);
}

TEST(Race, DoesNotCreditARivalWithTheCacheThatTheDefaultWarmed) {
    Random random(14);
    for (unsigned round = 0; round < 200; round++) {
        const double ms = random.magnitude(1, 100);
        Server server = unhurried({ms, ms * random.between(1, 3)});
        server.cold_ms = ms * random.magnitude(0.1, 50);
        ASSERT_EQ(server.check().chosen(), 0U) << "round " << round;
    }
}

TEST(Race, DoesNotTakeOneColdTrialOfTheDefaultOverItsRealTime) {
    Server server = tied({10, 10});
    server.check_only_when_slow();
    server.call();
    server.plans[0].cold_ms = 10;
    EXPECT_EQ(server.check().chosen(), 0U);
}

TEST(Race, GivesARivalThatRanColdOneMoreChance) {
    const MarginTrial cold{MARGIN_CUT_OFF, 50, 50, 5000, 5000, 0};
    Candidates candidates{{numbered_plan(0).plan()}, {numbered_plan(1).plan()}};
    Contest race(candidates, 0, 1);
    race.record({0, 50, 0, false}, {MARGIN_FINISHED, 20, 20, 5000, 0, 0});

    race.record({1, 50, 0, false}, cold);
    EXPECT_FALSE(race.lost_to_default(1));
    EXPECT_EQ(race.heats({1}).size(), 1U);

    race.record({1, 50, 0, false}, cold);
    EXPECT_TRUE(race.lost_to_default(1));
}

TEST(Race, FindsAWinnerThoughTheCacheNeverGetsWarm) {
    Server server = unhurried({200, 20, 300});
    for (Script &plan : server.plans)
        plan.reads = 100'000;
    EXPECT_EQ(server.check().chosen(), 1U);
}

TEST(Race, NamesNoWinnerInsideTheNoise) {
    for (unsigned seed = 0; seed < 100; seed++) {
        Server server = unhurried({10, 10, 10, 10}, seed);
        server.noise = 0.08;
        const Checked checked = server.check();
        ASSERT_EQ(checked.outcome(), MARGIN_INDISTINGUISHABLE) << "seed " << seed;
        ASSERT_EQ(checked.chosen(), 0U) << "seed " << seed;
    }
}

TEST(Race, FindsAClearWinnerThroughHeavyNoise) {
    for (unsigned seed = 0; seed < 100; seed++) {
        Server server = unhurried({50, 60, 5}, seed);
        server.noise = 1;
        ASSERT_EQ(server.check().chosen(), 2U) << "seed " << seed;
    }
}

TEST(Race, CountsMicrosecondsAsNoiseWhateverTheirRatio) {
    EXPECT_FALSE(clearly_faster(0.002, 0.006));
    EXPECT_TRUE(clearly_faster(2, 6));
}

TEST(Race, RunsAWinnerMoreThanOnce) {
    const Checked checked = unhurried({50, 0.5}).check();
    EXPECT_EQ(checked.chosen(), 1U);
    EXPECT_GE(checked.trials_of(1), 2);
}

TEST(Race, IsLostByARivalThatFails) {
    Server server = unhurried({20, 0.1});
    server.plans[1].fails = true;
    const Checked checked = server.check();
    EXPECT_EQ(checked.outcome(), MARGIN_MEASURED);
    EXPECT_EQ(checked.chosen(), 0U);
    EXPECT_EQ(checked.trials_of(1), 1);
}

TEST(Race, IsGivenUpWhenTheDefaultFails) {
    Server server = tied({0.2, 5});
    server.plans[0].fails = true;
    EXPECT_EQ(server.call().plan, 0U);
    EXPECT_EQ(server.variant().finding.outcome, MARGIN_UNDECIDED);
    EXPECT_EQ(server.variant().finding.obstacle, MARGIN_DEFAULT_FAILED);
    EXPECT_EQ(server.call(20).trials, 0);
}

TEST(Race, ConvergesOnASmallBudgetBecauseEvidenceCarriesOver) {
    Server server = tied({100, 90, 95, 120, 80, 110, 10});
    server.check_only_when_slow();
    server.settings.trial_budget_ms = 40;
    const Tally tally = server.call(20);
    EXPECT_EQ(tally.plan, 6U);
    EXPECT_GT(tally.trial_ms, 40);
    EXPECT_LE(tally.most_trial_ms, 40 + 1e-6);
}

TEST(Race, ChargesACustomPlanForItsPlanningAgainstAGenericOne) {
    Server server = unhurried({3, 1});
    server.generic = true;
    EXPECT_EQ(server.check().chosen(), 1U);
    server.planning_ms = 5;
    EXPECT_EQ(server.check().chosen(), 0U);
}

TEST(Economy, AFirstRaceCostsAStatedMultipleOfTheStatementsTime) {
    Random random(15);
    for (unsigned round = 0; round < 200; round++) {
        const std::vector<double> times = random_times(random, 10, 500);
        Server server = tied(times, round);
        server.settings.trial_budget_ms = 1e6;
        if (round % 2 == 0)
            server.check_only_when_slow();
        // A race that has begun may overdraw to confirm its winner, and the first call earns too.
        ASSERT_LE(server.call(2).trial_ms, (kCreditRuns + 5) * times[0]) << "round " << round;
    }
}

TEST(Race, ReachesADearRivalSoonWhenTheDefaultsCostHasProvedFalse) {
    Server server(
        {{800, 700}, {801, 700}, {802, 700}, {803, 700}, {804, 700}, {805, 700}, {47000, 30}});
    server.settings.learn_bound = true;
    server.check_only_when_slow();
    const Tally tally = server.call(2);
    EXPECT_EQ(tally.plan, 6U);
    EXPECT_LT(tally.trial_ms, 1500);
}

TEST(Economy, SlowsOnlyAFewExecutionsOfALongStatementOnCredit) {
    Server server = tied({1000, 2000, 2000, 2000, 2000, 2000, 2000});
    server.settings.trial_budget_ms = 2000;
    const double trial_ms = server.call(8).trial_ms;
    EXPECT_GT(trial_ms, 4000);
    EXPECT_LT(trial_ms, 8000);
}

TEST(Economy, AClassThatNeverGainsSpendsLittleOnEverNewConstants) {
    Server server = tied({10, 10, 12, 50, 11});
    server.check_only_when_slow();
    double trial_ms = 0;
    double run_ms = 0;
    for (server.constants = 1; server.constants <= 3000; server.constants++) {
        const Tally tally = server.call(2);
        trial_ms += tally.trial_ms;
        run_ms += tally.run_ms;
    }
    EXPECT_GT(trial_ms, 0);
    EXPECT_LT(trial_ms, run_ms / 10);
}

TEST(Economy, CallsAndEarlierGainsEarnTrials) {
    MarginMemory rare{};
    rare.class_.races = 1000;
    rare.class_.race_ms = 1e6;
    rare.class_.gap_sum = 10;
    rare.variant.calls = 1;
    MarginMemory frequent = rare;
    frequent.variant.calls = 1000;
    MarginMemory gainful = rare;
    gainful.class_.gap_sum = 900;

    const auto earned_ms = [](MarginMemory memory) {
        const double with_calls_ms = credit_ms(plain_settings(), memory, 10);
        memory.variant.calls = 0;
        return with_calls_ms - credit_ms(plain_settings(), memory, 10);
    };
    EXPECT_LT(earned_ms(rare), 10);
    EXPECT_GT(earned_ms(frequent), 10 * earned_ms(rare));
    EXPECT_GT(earned_ms(gainful), 10 * earned_ms(rare));
}

TEST(Economy, ARaceWaitsForTheServersShare) {
    Server server = tied({50, 1});
    server.allowance_ms = 0;
    const Tally waiting = server.call(10);
    EXPECT_EQ(waiting.trials, 0);
    EXPECT_EQ(waiting.checks, 1);
    EXPECT_EQ(server.variant().finding.obstacle, MARGIN_SHARE_SPENT);

    server.allowance_ms = 1e6;
    EXPECT_EQ(server.call(2).plan, 1U);
}

constexpr int64_t kSecond = 1'000'000;

TEST(Allowance, RefillsAtItsShareUpToTheBurst) {
    MarginAllowance allowance{};
    EXPECT_EQ(margin_allowance_left(&allowance, 0.05, 1000, 0), 1000);
    margin_allowance_spend(&allowance, 0.05, 1000, 0);
    EXPECT_EQ(margin_allowance_left(&allowance, 0.05, 1000, 0), 0);
    EXPECT_DOUBLE_EQ(margin_allowance_left(&allowance, 0.05, 1000, 2 * kSecond), 100);
    EXPECT_EQ(margin_allowance_left(&allowance, 0.05, 1000, 3600 * kSecond), 1000);
}

TEST(Allowance, IsNothingAtAShareOfZero) {
    const MarginAllowance allowance{};
    EXPECT_EQ(margin_allowance_left(&allowance, 0, 1000, kSecond), 0);
}

TEST(Allowance, RepaysAnOverdraftAndTakesBackNoMoreThanWasSpent) {
    MarginAllowance allowance{};
    margin_allowance_spend(&allowance, 0.05, 1500, 0);
    EXPECT_EQ(margin_allowance_left(&allowance, 0.05, 1000, 9 * kSecond), 0);
    margin_allowance_spend(&allowance, 0.05, -5000, 0);
    EXPECT_EQ(margin_allowance_left(&allowance, 0.05, 1000, 0), 1000);
}

TEST(Allowance, HoldsAGreedySpenderToTheBurstAndTheShare) {
    Random random(16);
    MarginAllowance allowance{};
    double spent_ms = 0;
    for (int64_t now = 0; now < 600 * kSecond; now += static_cast<int64_t>(random.below(kSecond))) {
        const double ms = margin_allowance_left(&allowance, 0.05, 1000, now) * random.between(0, 1);
        margin_allowance_spend(&allowance, 0.05, ms, now);
        spent_ms += ms;
        ASSERT_LE(spent_ms, 1000 + 0.05 * static_cast<double>(now) / 1000 + 1e-6);
    }
    EXPECT_GT(spent_ms, 0.05 * 500'000);
}

} // namespace
} // namespace margin::test
