#include "server.h"

#include <array>
#include <gtest/gtest.h>

#include "border/attention.h"

namespace margin::test {
namespace {

// Checked once, and under both thresholds from then on.
Server calm_tie() {
    Server server({{100, 0.01}, {101, 0.01}});
    server.settings.mode = MARGIN_OBSERVE;
    server.call(3);
    server.settings.min_cost = 1000;
    server.settings.min_duration_ms = 0.5;
    return server;
}

Server sleeping_tie() {
    Server server = calm_tie();
    server.call(100);
    return server;
}

TEST(Quiet, RoutineIsAFinishedRunOfACheapDefaultPlanThatIsTooShortToPause) {
    const auto is_routine = [](const auto &change) {
        MarginSettings settings = calm_tie().settings;
        MarginExecution execution{};
        execution.cost = 100;
        execution.ms = 0.1;
        change(settings, execution);
        return margin_is_routine(&settings, &execution);
    };
    EXPECT_TRUE(is_routine([](auto &, auto &) {}));
    EXPECT_TRUE(is_routine([](auto &settings, auto &) { settings.min_cost = -1; }));
    EXPECT_FALSE(is_routine([](auto &settings, auto &) { settings.min_cost = 100; }));
    EXPECT_FALSE(is_routine([](auto &settings, auto &) { settings.min_duration_ms = 0; }));
    EXPECT_TRUE(is_routine([](auto &, auto &run) { run.ms = 1.9; }));
    EXPECT_FALSE(is_routine([](auto &, auto &run) { run.ms = 2; }));
    EXPECT_FALSE(is_routine([](auto &, auto &run) { run.origin = MARGIN_LENT_CHOICE; }));
    EXPECT_FALSE(is_routine([](auto &, auto &run) { run.ending = MARGIN_CUT_OFF; }));
    EXPECT_FALSE(is_routine([](auto &, auto &run) { run.wants_sizes = true; }));
}

TEST(Quiet, AClassFallsAsleepAfterAHundredRoutineCalls) {
    Server server = calm_tie();
    server.call(99);
    EXPECT_FALSE(margin_class_sleeps(&server.class_));
    server.call();
    EXPECT_TRUE(margin_class_sleeps(&server.class_));
}

TEST(Quiet, ALongRunWakesItButAVerdictsRunDoesNot) {
    Server server = sleeping_tie();
    server.plans[0].ms = server.plans[1].ms = 3;
    server.execute(1, MARGIN_OWN_CHOICE);
    EXPECT_TRUE(margin_class_sleeps(&server.class_));
    server.execute(0, MARGIN_PLANNER);
    EXPECT_FALSE(margin_class_sleeps(&server.class_));
}

TEST(Quiet, ALightClassIsAwakeAfterALongRunOnlyUntilItsNextRoutineCall) {
    Server server = sleeping_tie();
    const auto sleeps_after = [&server](double ms) {
        server.plans[0].ms = ms;
        server.constants++;
        server.execute(0, MARGIN_PLANNER);
        return margin_class_sleeps(&server.class_);
    };
    EXPECT_FALSE(sleeps_after(3));
    EXPECT_FALSE(sleeps_after(3));
    EXPECT_TRUE(sleeps_after(0.01));
    EXPECT_FALSE(sleeps_after(1000));
    EXPECT_FALSE(sleeps_after(0.01)) << "it is light no longer";
}

TEST(Quiet, AClassOverMinDurationFallsAsleepOnceItsShortCallsWereCheckedInVain) {
    Server server({{100, 1}, {101, 1}});
    server.use_default_settings();
    for (int call = 0; call < 200; call++) {
        server.constants++;
        server.call();
    }
    EXPECT_GT(server.class_.races, 0U);
    EXPECT_TRUE(margin_class_sleeps(&server.class_));
}

TEST(Quiet, ANewWinnerWakesItsClass) {
    Server server = sleeping_tie();
    server.settings.mode = MARGIN_RESOLVE;
    server.plans[0].ms = 1.8;
    const MarginCheckResult result = server.check().result;
    ASSERT_TRUE(result.new_winner);
    ASSERT_TRUE(
        margin_commit_check(&server.class_, &server.variant(), server.constants, &result, 1));
    EXPECT_FALSE(margin_class_sleeps(&server.class_));
}

TEST(Quiet, ACachedPlanThatIsDueWakesItsClass) {
    Server server = sleeping_tie();
    server.plan_facts.is_cached = server.plan_facts.is_quiet = true;
    EXPECT_EQ(server.execute(0, MARGIN_PLANNER).replan, MARGIN_KEEP_PLANS);
    server.settings.error_bound /= 2;
    EXPECT_EQ(server.execute(0, MARGIN_PLANNER).replan, MARGIN_REPLAN_HERE);
    EXPECT_FALSE(margin_class_sleeps(&server.class_));
}

TEST(Quiet, AVerdictStaysAwakeIfItIsWorthLookingFor) {
    MarginVariant variant{};
    variant.choice.state = MARGIN_PROBATION;
    variant.choice.winner_ms = 0.02F;
    const auto sleeps = [&variant](float replaced_ms, int64_t calls) {
        variant.choice.replaced_ms = replaced_ms;
        variant.choice.runs.calls = calls;
        return margin_variant_sleeps(&variant);
    };
    EXPECT_TRUE(sleeps(0.1F, 1000));
    EXPECT_TRUE(sleeps(1, 0)) << "its constants have not come back";
    EXPECT_FALSE(sleeps(1, 1));
    EXPECT_FALSE(sleeps(5, 0));
    variant.choice.grounds = MARGIN_RESCUED;
    EXPECT_FALSE(sleeps(1, 0)) << "the plan that it replaced was cut off";
}

TEST(Quiet, AChoiceThatHasNoTimesNeverSleeps) {
    Server server = sleeping_tie();
    EXPECT_TRUE(margin_variant_sleeps(&server.variant()));
    server.variant().choice.state = MARGIN_HELD;
    EXPECT_FALSE(margin_variant_sleeps(&server.variant()));
}

TEST(Quiet, ASampleAddsUpAsTheCallsThatItStandsForDo) {
    Server recorded = calm_tie();
    Server sampled = calm_tie();
    for (int i = 0; i < 50; i++)
        recorded.execute(0, MARGIN_PLANNER);
    sampled.plan_facts.unrecorded = 49;
    sampled.execute(0, MARGIN_PLANNER);

    EXPECT_EQ(sampled.class_.calls, recorded.class_.calls);
    EXPECT_EQ(sampled.variant().calls, recorded.variant().calls);
    EXPECT_EQ(sampled.variant().runs.calls, recorded.variant().runs.calls);
    EXPECT_NEAR(sampled.class_.total_ms, recorded.class_.total_ms, 1e-6);
    EXPECT_NEAR(sampled.variant().ms_since_check, recorded.variant().ms_since_check, 1e-6);
    EXPECT_GT(recorded.class_.stake_ms, 0);
    EXPECT_NEAR(sampled.class_.stake_ms, recorded.class_.stake_ms, 1e-6);
}

TEST(Quiet, ASampleForManyCallsGivesTheUsualTime) {
    Server server = sleeping_tie();
    const float usual_ms = server.class_.usual_ms;
    server.class_.usual_ms *= 2;
    server.plan_facts.unrecorded = 511;
    server.execute(0, MARGIN_PLANNER);
    EXPECT_NEAR(server.class_.usual_ms, usual_ms, usual_ms / 10);
}

class Attention : public testing::Test {
protected:
    [[nodiscard]] MarginWatch watch(bool is_awake = false) const {
        return margin_watch(&settings, &attention, is_awake);
    }

    void run(double ms) { margin_attend_to_run(&attention, ms, false); }

    int quick_calls_until_unguarded() {
        int calls = 0;
        for (; watch() == MARGIN_GUARD; calls++)
            run(0.05);
        return calls;
    }

    MarginSettings settings = calm_tie().settings;
    MarginAttention attention{0, 0, 100, 0, false, false};
};

TEST_F(Attention, LetsGoAfterQuickCalls) {
    EXPECT_EQ(quick_calls_until_unguarded(), 200);
}

TEST_F(Attention, ReturnsForLongerTheMoreASlowRunHadToGain) {
    const auto guarded_after = [this](double ms, bool was_rescued) {
        quick_calls_until_unguarded();
        for (int call = 0; call < 1000; call++)
            run(0.05);
        margin_attend_to_run(&attention, ms, was_rescued);
        return quick_calls_until_unguarded();
    };
    EXPECT_EQ(guarded_after(3, false), 40);
    EXPECT_EQ(guarded_after(12, false), 400);
    EXPECT_EQ(guarded_after(3, true), 800);
    EXPECT_EQ(guarded_after(1.9, false), 0);
}

TEST_F(Attention, ReturnsWithNewStatisticsAndForLongAfterALongRun) {
    quick_calls_until_unguarded();
    margin_attend_to_statistics(&attention);
    EXPECT_EQ(quick_calls_until_unguarded(), 200);
    run(200);
    margin_attend_to_statistics(&attention);
    EXPECT_EQ(quick_calls_until_unguarded(), 80'200);
}

TEST_F(Attention, SamplesEachOfSeveralCallsThatAlternate) {
    quick_calls_until_unguarded();
    std::array<uint32_t, 4> counted{};
    for (size_t call = 0; call < 400'000; call++) {
        if (watch() == MARGIN_SAMPLE)
            counted.at(call % counted.size()) += margin_sample_one_in(&attention);
        run(0.05);
    }
    for (const uint32_t calls : counted)
        EXPECT_NEAR(calls, 100'000, 1'000);
}

TEST_F(Attention, TakesFewerSamplesOnceItHasMany) {
    EXPECT_EQ(margin_sample_one_in(&attention), 64);
    attention.calls = 5000;
    EXPECT_EQ(margin_sample_one_in(&attention), 512);
}

class Pool : public Attention {
protected:
    // Returns how many of its quick calls were guarded.
    int connect_for(int calls) {
        attention = margin_first_attention(&settings, &pool, 0);
        attention.most_cost = 100;
        int guarded = 0;
        for (; guarded < calls && watch() == MARGIN_GUARD; guarded++)
            run_together(0.05, false);
        return guarded;
    }

    void run_together(double ms, bool was_rescued) {
        margin_attend_to_run(&attention, ms, was_rescued);
        margin_attend_together(&attention, &pool, ms, was_rescued);
    }

    MarginAttention pool{};
};

TEST_F(Pool, OneConnectionsWordIsNotEnough) {
    EXPECT_EQ(connect_for(1000), 200);
    EXPECT_EQ(connect_for(1000), 100);
    EXPECT_EQ(connect_for(1000), 1);
}

TEST_F(Pool, ShortConnectionsCountTogether) {
    for (int i = 0; i < 60; i++)
        EXPECT_EQ(connect_for(5), 5);
    EXPECT_EQ(connect_for(5), 1);
}

TEST_F(Pool, ShortConnectionsTakeTheirShareOfSamples) {
    connect_for(1000);
    connect_for(1000);
    for (const int later_calls : {1, 2, 10}) {
        int samples = 0;
        for (uint32_t chance = 0; chance <= MARGIN_SAMPLE_ONE_IN; chance++) {
            attention = margin_first_attention(&settings, &pool, chance);
            run_together(0.05, false);
            for (int call = 0; call < later_calls; call++, run(0.05))
                samples += watch() == MARGIN_SAMPLE ? 1 : 0;
        }
        EXPECT_EQ(samples, later_calls);
    }
}

TEST_F(Pool, ANewConnectionKnowsWhetherAStatementIsCheap) {
    const auto seems_cheap = [this] {
        const MarginAttention first = margin_first_attention(&settings, &pool, 0);
        return margin_seems_cheap(&settings, &first);
    };
    connect_for(9);
    EXPECT_FALSE(seems_cheap());
    connect_for(1);
    EXPECT_TRUE(seems_cheap());
    attention.most_cost = static_cast<float>(settings.min_cost);
    run_together(0.05, false);
    EXPECT_FALSE(seems_cheap());
}

TEST_F(Pool, AConnectionThatAsksToBeToldChecksItsFirstCallByItsOwnCost) {
    connect_for(1000);
    settings.tells_each_call = true;
    attention = margin_first_attention(&settings, &pool, 0);
    EXPECT_FALSE(margin_seems_cheap(&settings, &attention));
}

TEST_F(Pool, AnotherConnectionsCostlyPlanIsNotHandedOn) {
    connect_for(1000);
    attention.most_cost = 1e10;
    run_together(0.05, false);
    EXPECT_EQ(margin_first_attention(&settings, &pool, 0).most_cost, 0);
}

TEST_F(Pool, AConnectionThatHasHadARescueTakesNoOthersWord) {
    run_together(5, true);
    pool.quick_calls = 300;
    run_together(0.05, false);
    EXPECT_EQ(watch(), MARGIN_GUARD);
}

TEST_F(Attention, IgnoresNothingThatTheStoreOrTheUserWantsToHearOf) {
    quick_calls_until_unguarded();
    EXPECT_EQ(watch(true), MARGIN_TIME);
    settings.min_cost = 100;
    EXPECT_EQ(watch(), MARGIN_TIME);
    settings.min_cost = -1;
    settings.tells_each_call = true;
    EXPECT_EQ(watch(), MARGIN_TIME);
}

} // namespace
} // namespace margin::test
