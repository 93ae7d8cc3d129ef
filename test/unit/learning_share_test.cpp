// Searches and trials in the caller's time are paid for out of what the class has run and saved.
#include "traffic.h"

#include "core/policy/budget.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace margin::test {
namespace {

constexpr size_t kBest = 3;
constexpr double kDefaultMs = 50;

// The default keeps to its estimate, so no run overruns, and all its rivals tie with it in cost.
Server tied(double best_ms) {
    Server server({{10'000, kDefaultMs}, {10'100, 500}, {10'200, 500}, {10'300, best_ms}});
    server.use_default_settings();
    server.settings.runner = MARGIN_SESSION;
    return server;
}

Tally call_afresh(Server &server, int times) {
    Tally total;
    for (int i = 0; i < times; i++) {
        server.constants++;
        const Tally tally = server.call();
        total.checks += tally.checks;
        total.rescues += tally.rescues;
        total.trials += tally.trials + tally.rescue.result.trials;
        total.learning_ms += tally.learning_ms;
        total.run_ms += tally.run_ms;
    }
    return total;
}

int calls_to_find_best(Server server) {
    int calls = 1;
    while (server.call().plan != kBest && calls < 10'000)
        calls++;
    return calls;
}

TEST(LearningShare, PutsOffACheckThatNothingHasPaidForYet) {
    Server server = tied(5);
    server.settings.rescues = false;
    server.settings.min_cost = 0;
    const Tally tally = server.call();
    EXPECT_EQ(tally.skip, MARGIN_SKIP_LEARNING_SHARE);
    EXPECT_EQ(tally.learning_ms, 0);
}

TEST(LearningShare, BuysNoRaceOnCreditAfterAsManyAsASavedStoreCanHold) {
    for (const uint32_t races : {0U, 400'000'000U, UINT32_MAX}) {
        Server server = tied(5);
        server.class_.races = races;
        server.class_.race_ms = races;
        server.class_.calls = server.class_.last_seen = 1000;
        server.class_.total_ms = 1000 * kDefaultMs;
        EXPECT_EQ(server.call().checks, races == 0 ? 1 : 0) << races;
    }
}

TEST(LearningShare, SetsThePaceOfLearning) {
    Server server = tied(20);
    int slower_calls = 10'000;
    for (const double share : {0.01, 0.05, 0.25, -1.0}) {
        server.settings.learning_share = share;
        const int calls = calls_to_find_best(server);
        EXPECT_LT(calls, slower_calls) << "share " << share;
        slower_calls = calls;
    }
    EXPECT_EQ(slower_calls, 2) << "without a limit, the first check runs the whole race";
}

TEST(LearningShare, OfZeroAllowsNoSearchEvenAfterAnOverrun) {
    Server server = tied(5);
    server.settings.learning_share = 0;
    server.plans[0].ms = 10'000;
    EXPECT_EQ(server.call(100).learning_ms, 0);
    EXPECT_EQ(call_afresh(server, 100).learning_ms, 0);
}

TEST(LearningShare, IsChargedForChecksAndRescuesAlike) {
    for (const double default_ms : {kDefaultMs, 400.0}) { // the second overruns
        Server server = tied(500);
        server.plans[0].ms = default_ms;
        server.planning_ms = 1;
        const Tally tally = server.call(default_ms == kDefaultMs ? 50 : 1);
        EXPECT_GT(tally.learning_ms, 0);
        EXPECT_NEAR(server.class_.learning_ms, tally.learning_ms, 0.1 * tally.learning_ms);
        EXPECT_NEAR(server.class_.total_ms, tally.run_ms, 1e-6);
    }
}

TEST(LearningShare, IsNotChargedForAKnownPlanThatAnswersAtOnce) {
    Server server = tied(5);
    server.plans[0].ms = 10'000;
    ASSERT_EQ(server.call().rescuer, kBest);
    const double learning_ms = server.class_.learning_ms;
    ASSERT_EQ(call_afresh(server, 1).rescues, 1);
    EXPECT_EQ(server.class_.learning_ms, learning_ms);
}

TEST(LearningShare, InDebtLeavesARunThatHasGoneWrongItsOwnShare) {
    Server server = tied(5);
    server.plans[0].ms = 10'000;
    Server stranger = server;
    ASSERT_EQ(server.call().rescuer, kBest);
    for (Server *own : {&server, &stranger})
        margin_record_learning(&own->class_, 1e9);
    stranger.class_.last_seen = 1;
    EXPECT_EQ(call_afresh(server, 1).rescues, 1);
    const Tally tally = stranger.call();
    EXPECT_EQ(tally.rescuer, kBest);
    EXPECT_LE(tally.learning_ms, stranger.settings.learning_share * tally.run_ms);
    EXPECT_EQ(stranger.call(10).learning_ms, 0);
}

TEST(LearningShare, SpendsSavingsOnTheSearchForAStillBetterPlan) {
    Server server = tied(500);
    server.settings.learning_share = 0.01;
    server.plans[1].ms = 10;
    int calls = 0;
    while (server.call().plan != 1)
        ASSERT_LT(++calls, 1000);
    const Tally tally = server.call(10);
    ASSERT_EQ(tally.plan, 1U);
    EXPECT_GT(tally.learning_ms, 10 * server.settings.learning_share * tally.run_ms);
    EXPECT_LT(tally.learning_ms, tally.saved_ms);
}

TEST(LearningShare, DoesNotDelayAnOutcomeThatTheClientIsToldOf) {
    Server server = tied(5);
    server.settings.min_cost = 0;
    server.settings.tells_client = true;
    EXPECT_EQ(server.call().plan, kBest);
}

TEST(LearningShare, DoesNotHoldBackObserveOrTheWorker) {
    Server observing = tied(5);
    observing.settings.min_cost = 0;
    Server background = observing;
    observing.settings.mode = MARGIN_OBSERVE;
    EXPECT_EQ(observing.call().checks, 1);

    background.settings.runner = MARGIN_BACKGROUND;
    const Tally tally = background.call();
    EXPECT_EQ(std::count(tally.moves.begin(), tally.moves.end(), MARGIN_QUEUE), 1);
}

// ---- Constants that come back ----

TEST(PacedRace, SpreadsARaceOverCallsAndAsksNothingTwice) {
    Server server = tied(500);
    std::vector<double> last_ms(server.plans.size());
    int calls_with_trials = 0;
    for (int i = 0; i < 60; i++) {
        const Tally tally = server.call();
        calls_with_trials += tally.trials > 0 ? 1 : 0;
        for (const Trial &trial : tally.checked.trials) {
            ASSERT_GT(trial.allowance_ms, last_ms[trial.plan]) << "call " << i << ": " << tally;
            last_ms[trial.plan] = trial.allowance_ms;
        }
    }
    EXPECT_GT(calls_with_trials, 3);
    EXPECT_EQ(server.variant().needed_ms, 0);
    EXPECT_EQ(server.variant().finding.outcome, MARGIN_MEASURED);
}

TEST(PacedRace, GoesOnFromAWinnerToABetterOne) {
    Server server = tied(2);
    server.plans[1].ms = 0.5 * kDefaultMs;
    server.plans[kBest].exists = false;
    ASSERT_EQ(server.call(30).plan, 1U);
    server.plans[kBest].exists = true;
    server.schema++;
    EXPECT_EQ(server.call(30).plan, kBest);
}

TEST(PacedRace, RunsTheDefaultToItsEndOnceToCompareAnswers) {
    Server server = tied(5);
    server.answer_is_defined = true;
    int proofs = 0;
    for (int i = 0; i < 60; i++)
        for (const Trial &trial : server.call().checked.trials)
            proofs += trial.plan == 0 && trial.run.ending == MARGIN_FINISHED ? 1 : 0;
    EXPECT_EQ(proofs, 1);
    EXPECT_EQ(server.call().plan, kBest);
}

TEST(PacedRace, AdoptsNoRivalThatBeatOnlyAnotherTenantsTime) {
    for (const bool answer_is_defined : {true, false}) {
        Server server({{10'000, kDefaultMs}, {10'100, 500}});
        server.use_default_settings();
        server.answer_is_defined = answer_is_defined;
        server.settings.runner = MARGIN_SESSION;
        server.check_fails = MARGIN_SKIP_BUSY;
        server.call(20);
        server.check_fails = MARGIN_SKIP_NONE;
        server.plans[0].ms = 1;
        server.plans[1].ms = 3;
        const Tally tally = server.call();
        ASSERT_GT(tally.trials, 0);
        EXPECT_EQ(tally.plan, 0U) << tally;
    }
}

// ---- Constants that never do ----

TEST(FreshConstants, GetARaceOnceTheirClassCanPayAndThenItsWinner) {
    for (const MarginRunner runner : {MARGIN_SESSION, MARGIN_AUTO}) {
        Server server = tied(10);
        server.settings.runner = runner;
        call_afresh(server, 100);
        EXPECT_LT(call_afresh(server, 100).run_ms, 100 * kDefaultMs / 4) << runner;
    }
}

TEST(FreshConstants, CostTheirCallersAboutAHundredthWhileNoRivalHelps) {
    for (const MarginRunner runner : {MARGIN_BACKGROUND, MARGIN_AUTO}) {
        Server server = tied(500);
        server.settings.runner = runner;
        const Tally tally = call_afresh(server, 500);
        EXPECT_LE(tally.learning_ms, runner == MARGIN_AUTO ? 0.012 * tally.run_ms : 0) << runner;
        EXPECT_GT(server.class_.races, 0U) << runner;
    }
}

} // namespace
} // namespace margin::test
