#include "server.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

Server observed_tie(double ms = 10) {
    Server server({{100, ms}, {101, ms}});
    server.settings.mode = MARGIN_OBSERVE;
    return server;
}

int checks_with(double min_cost, double min_duration_ms, int calls) {
    Server server = observed_tie();
    server.settings.min_cost = min_cost;
    server.settings.min_duration_ms = min_duration_ms;
    return server.call(calls).checks;
}

TEST(Schedule, ChecksAtOnceFromMinCost) {
    EXPECT_EQ(checks_with(0, -1, 1), 1);
    EXPECT_EQ(checks_with(100, -1, 1), 1);
    EXPECT_EQ(checks_with(100.5, -1, 10), 0);
}

TEST(Schedule, ChecksAtTheNextPlanningFromMinDuration) {
    EXPECT_EQ(checks_with(-1, 10, 1), 0);
    EXPECT_EQ(checks_with(-1, 10, 2), 1);
    EXPECT_EQ(checks_with(-1, 10.5, 10), 0);
    EXPECT_EQ(checks_with(-1, 0, 1), 1);
}

TEST(Schedule, ChecksNothingWithBothThresholdsOff) {
    EXPECT_EQ(checks_with(-1, -1, 10), 0);
}

TEST(Schedule, ChecksAStatementThatOnlyEverTimedOut) {
    Server server({{100, 1000}, {101, 1}});
    server.check_only_when_slow();
    server.ending = MARGIN_CUT_OFF;
    server.call();
    server.ending = MARGIN_FINISHED;
    EXPECT_EQ(server.call().plan, 1U);
}

TEST(Schedule, AFastStatementIsQuietUntilItRunsLong) {
    Server server = observed_tie(0.01);
    server.check_only_when_slow();
    server.call(1000);
    server.is_cheap = true;
    EXPECT_EQ(server.call().moves.back(), MARGIN_RUN_QUIETLY);

    server.plans[0].ms = 5;
    server.call();
    EXPECT_EQ(server.call().checks, 1);
}

TEST(Schedule, PlansAKnownStatementOnceWhateverItsOutcome) {
    const std::vector<Server> servers{Server({{100, 10}}), Server({{100, 10}, {500, 10}}),
                                      Server({{100, 10}, {101, 10}}), Server({{100, 10}, {101, 1}}),
                                      observed_tie()};
    for (Server server : servers) {
        server.call(5);
        const MarginFinding before = server.variant().finding;
        EXPECT_EQ(server.call(20).plannings, 20) << "outcome " << before.outcome;
        EXPECT_EQ(server.variant().finding.outcome, before.outcome);
    }
}

TEST(Schedule, KeepsACachedRefusalARefusal) {
    Server server({{100, 10}, {101, 10}});
    const Tally tally = server.call(20);
    EXPECT_EQ(tally.plan, 0U);
    EXPECT_EQ(tally.switches, 0);
    EXPECT_EQ(server.variant().alarm.outcome, MARGIN_INDISTINGUISHABLE);
}

TEST(Schedule, ChecksAgainEverMoreRarely) {
    Server server = observed_tie();
    server.call();
    const int early = server.call(10'000).checks;
    const int late = server.call(10'000).checks;
    EXPECT_GT(early, 1);
    EXPECT_LT(early, 20);
    EXPECT_LT(late, early / 2);
}

TEST(Schedule, SettlesOnAnyStatementAndThenCostsLittle) {
    Random random(17);
    for (unsigned round = 0; round < 100; round++) {
        std::vector<Script> plans{{100, random.magnitude(1, 500)}};
        while (plans.size() < 6)
            plans.push_back({random.magnitude(100, 5000), random.magnitude(0.1, 5000)});
        Server server(plans, round);
        server.check_only_when_slow();
        server.settings.learn_bound = true;
        server.settings.trial_budget_ms = random.magnitude(5, 5000);
        server.noise = 0.1;
        ASSERT_LT(server.call(500).checks, 50) << "round " << round;
        const Tally settled = server.call(1000);
        ASSERT_LT(settled.checks, 20) << "round " << round;
        ASSERT_LT(settled.trial_ms, 0.1 * 1000 * plans[0].ms) << "round " << round;
        ASSERT_LE(plans[settled.plan].ms, plans[0].ms) << "round " << round;
    }
}

// Sending the rows to the client is no part of a trial, so real runs can take far longer.
TEST(Schedule, DoesNotKeepSearchingForARaceThatItThenCannotAfford) {
    std::vector<Script> plans{{100, 2}};
    while (plans.size() < 7)
        plans.push_back({101, 3});
    plans[0].real_ms = 200;
    Server server(plans);
    server.planning_ms = 0.2;
    server.check_only_when_slow();
    server.class_.races = 100; // no credit is left
    server.class_.race_ms = 1e6;
    EXPECT_LT(server.call(300).checks, 10);
}

TEST(Schedule, DoesNotKeepSearchingForAStatementThatCannotBeTried) {
    Server server({{100, 10}, {101, 1}});
    server.obstacle = MARGIN_VOLATILE;
    server.call();
    server.obstacle = MARGIN_NO_OBSTACLE; // the shim finds the hazard only during a check
    EXPECT_EQ(server.call(20).checks, 0);
}

TEST(Schedule, RacesAnObservedTieOnceTheModeIsResolve) {
    Server server({{100, 10}, {101, 1}});
    server.settings.mode = MARGIN_OBSERVE;
    const Tally observed = server.call(10);
    EXPECT_EQ(observed.trials, 0);
    EXPECT_EQ(observed.plan, 0U);

    server.settings.mode = MARGIN_RESOLVE;
    EXPECT_EQ(server.call().plan, 1U);
}

TEST(Schedule, ChecksAgainUnderAnotherBound) {
    Server server = observed_tie();
    server.call();
    server.settings.error_bound = 0;
    EXPECT_EQ(server.call(5).checks, 1);
    EXPECT_EQ(server.variant().finding.outcome, MARGIN_CLEAR);
}

TEST(Schedule, ChecksAgainWhenTheDefaultPlanMovesButNotForASmallChangeOfCost) {
    Server server = observed_tie();
    server.call();
    server.plans[0].cost = 90;
    EXPECT_EQ(server.call().checks, 0);
    server.plans[0].cost = 10;
    EXPECT_EQ(server.call().checks, 1);
    server.plans[1].cost = 9;
    EXPECT_EQ(server.call().checks, 1);
    server.schema++;
    EXPECT_EQ(server.call().checks, 1);
}

TEST(Schedule, DoesNotSearchEachTimeThatTheDefaultPlanFlips) {
    Server server = observed_tie(0.1);
    int checks = 0;
    for (int i = 0; i < 1000; i++) {
        server.plans[1].cost = i % 2 == 0 ? 101 : 99;
        checks += server.call().checks;
    }
    EXPECT_LT(checks, 50);
}

TEST(Schedule, RacesAgainWhenThePlanHasBecomeMuchSlowerButNotForOneSlowCall) {
    Server server({{100, 2}, {101, 20}});
    server.call(10);
    server.plans[0].ms = 200;
    server.call();
    server.plans[0].ms = 2;
    EXPECT_EQ(server.call(5).checks, 0);

    server.plans[0].ms = 200;
    EXPECT_EQ(server.call(10).plan, 1U);
}

TEST(Schedule, LetsABandStandInForConstantsThatNeverRepeat) {
    Server server = observed_tie();
    int checks = 0;
    for (server.constants = 1; server.constants <= 2000; server.constants++)
        checks += server.call().checks;
    EXPECT_LT(checks, 50);
    EXPECT_EQ(server.class_.calls, 2000);
    EXPECT_GT(server.class_.stake_ms, 0);
}

TEST(Schedule, BandsDifferByPlanSettingsAndCostBeyondTwofold) {
    const MarginSettings settings = plain_settings();
    const uint32_t band = margin_band_of(&settings, 1, 1, 100);
    EXPECT_EQ(margin_band_of(&settings, 1, 1, 101), band);
    EXPECT_NE(margin_band_of(&settings, 1, 1, 201), band);
    EXPECT_NE(margin_band_of(&settings, 1, 2, 100), band);
    EXPECT_NE(margin_band_of(&settings, 2, 1, 100), band);
}

TEST(Schedule, LogsAClassOncePerInterval) {
    MarginClass class_{};
    EXPECT_TRUE(margin_take_log_turn(&class_, 1000, 5'000'000));
    EXPECT_FALSE(margin_take_log_turn(&class_, 1000, 5'999'999));
    EXPECT_TRUE(margin_take_log_turn(&class_, 1000, 6'000'000));
    EXPECT_TRUE(margin_take_log_turn(&class_, 0, 6'000'000));
}

TEST(TimeAtStake, GrowsWithTheTimeRunAndIsNothingWithoutATie) {
    Server brief = observed_tie(1);
    Server lengthy = observed_tie(100);
    Server clear({{100, 100}, {500, 1}});
    for (Server *server : {&brief, &lengthy, &clear})
        server->call(10);
    EXPECT_GT(brief.class_.stake_ms, 0);
    EXPECT_GT(lengthy.class_.stake_ms, 10 * brief.class_.stake_ms);
    EXPECT_EQ(clear.class_.stake_ms, 0);
}

} // namespace
} // namespace margin::test
