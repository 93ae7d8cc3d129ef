// What we say of ourselves, against what the simulated callers saw.
#include "traffic.h"

#include "border/events.h"
#include "border/pins.h"
#include "border/savings.h"
#include "core/memory/savings.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace margin::test {
namespace {

constexpr int kCalls = 120;
constexpr unsigned kSeeds = 40;
constexpr int64_t kSecondUs = 1'000'000;
constexpr int64_t kHourUs = 3600 * kSecondUs;

class AnyConstants : public testing::TestWithParam<Constants> {};

INSTANTIATE_TEST_SUITE_P(Constants, AnyConstants,
                         testing::Values(Constants::kSame, Constants::kRecurring,
                                         Constants::kFresh),
                         testing::PrintToStringParamName());

TEST_P(AnyConstants, NetSavingsAreWhatTheCallersGained) {
    for (unsigned seed = 0; seed < kSeeds; seed++) {
        Traffic traffic(seed, GetParam());
        traffic.server.has_worker = true;
        double stock_ms = 0;
        double gain_ms = 0;
        while (traffic.calls < kCalls) {
            gain_ms -= traffic.call().elapsed_ms;
            // The noise is stock's too.
            stock_ms += traffic.stock_ms() * (1 + traffic.server.noise / 2);
        }
        gain_ms += stock_ms;
        const MarginSavings claimed = margin_savings_of(&traffic.server.class_);
        EXPECT_NEAR(claimed.saved_ms - claimed.lost_ms - claimed.spent_ms, gain_ms,
                    std::max(0.3 * std::abs(gain_ms), 0.04 * stock_ms) +
                        kCalls * traffic.server.planning_ms)
            << traffic;
    }
}

TEST(Savings, HaveFewDefaultPlansTimedOnBusyCpus) {
    MarginClass class_{};
    int paid = 0;
    for (int call = 1; call <= 60; call++) {
        note_untimed_call(class_, 1);
        if (takes_turn_to_time_default(class_) && margin_timing_is_paid_for(&class_)) {
            margin_record_default_time(&class_, 100, true);
            paid++;
        }
        ASSERT_EQ(margin_savings_are_lower_bound(&class_), call < 7) << "call " << call;
    }
    EXPECT_EQ(paid, 1);
}

TEST(Savings, AreNoneFromAVerdictThatIsFasterOnlyInTrials) {
    Server server({{100, 20}, {110, 10}});
    server.use_default_settings();
    server.has_worker = true;
    server.plans[0].real_ms = server.plans[1].real_ms = 12;
    ASSERT_EQ(server.call(100).plan, 1U);
    EXPECT_NEAR(margin_savings_of(&server.class_).saved_ms, 0, 12);
}

TEST_P(AnyConstants, AdviseChangesNothingAndMeasuresWhatIsAtStake) {
    unsigned with_gain = 0;
    for (unsigned seed = 0; seed < kSeeds; seed++) {
        Traffic traffic(seed, GetParam());
        Server &server = traffic.server;
        server.has_worker = true;
        server.settings.mode = MARGIN_ADVISE;
        while (traffic.calls < kCalls) {
            const Tally tally = traffic.call();
            ASSERT_EQ(tally.plan, 0U) << traffic;
            ASSERT_EQ(tally.trials, 0) << traffic;
        }
        double best_ms = server.plans[0].ms;
        for (const Script &plan : server.plans)
            best_ms = std::min(best_ms, plan.ms);
        const double gain_ms = server.class_.total_ms * (1 - best_ms / server.plans[0].ms);
        EXPECT_LE(server.class_.stake_ms, 2 * gain_ms + 0.1 * server.class_.total_ms) << traffic;
        with_gain += server.class_.stake_ms > gain_ms / 2 && gain_ms > 0 ? 1 : 0;
    }
    EXPECT_GT(with_gain, kSeeds / 3);
}

TEST(Advise, QueuesAFarSlowerCallBehindAQuickOne) {
    Server server({{100, 1}, {101, 5}});
    server.use_default_settings();
    server.settings.mode = MARGIN_ADVISE;
    server.class_.queued_at = server.facts().now;
    server.class_.queued_ms = 1;
    EXPECT_FALSE(server.call().lesson.queue);
    server.constants++;
    server.plans[0].ms = 200;
    server.plan_facts.can_queue = true;
    EXPECT_TRUE(server.call().lesson.queue);
}

TEST(Savings, AreALowerBoundUntilTheDefaultPlanHasFinished) {
    MarginClass class_{};
    class_.untimed.calls = 10;
    class_.untimed.ms = 20;
    margin_record_default_time(&class_, 100, false);
    EXPECT_TRUE(margin_savings_are_lower_bound(&class_));
    EXPECT_EQ(margin_savings_of(&class_).estimated_ms, 980);
    margin_record_default_time(&class_, 50, false);
    EXPECT_EQ(margin_savings_of(&class_).saved_ms, 980);
    margin_record_default_time(&class_, 300, true);
    EXPECT_FALSE(margin_savings_are_lower_bound(&class_));
    EXPECT_EQ(margin_savings_of(&class_).saved_ms, 2980);
}

TEST(Savings, TimingsTakeLittleOfWhatAQuickWinnersCallsTake) {
    MarginClass class_{};
    class_.usual_ms = 1;
    int timings = 0;
    for (int call = 0; call < 100'000; call++) {
        note_untimed_call(class_, 1);
        if (takes_turn_to_time_default(class_)) {
            margin_record_default_time(&class_, 2000, true);
            timings++;
        }
    }
    EXPECT_EQ(timings, 7);
}

TEST(Savings, AnHourTakesThePlaceOfTheOneAWeekBefore) {
    std::array<MarginHour, MARGIN_HOURS> hours{};
    const MarginSavings none{};
    const MarginSavings some{5, 1, 2, 3, 4};
    const int64_t start = 1000 * kHourUs;
    for (int64_t at = start; at < start + 200 * kHourUs; at += kHourUs / 2)
        margin_add_to_hour(hours.data(), at, &none, &some);
    for (const MarginHour &hour : hours) {
        EXPECT_EQ(hour.savings.saved_ms, 10);
        EXPECT_TRUE(margin_hour_is_recent(&hour, start + 200 * kHourUs - 1));
        EXPECT_FALSE(margin_hour_is_recent(&hour, start + 400 * kHourUs));
    }
}

TEST(Timeline, KeepsEveryCallUntilItSpansAWeek) {
    MarginTimeline timeline{};
    MarginExecution execution{};
    execution.ms = 2;
    double calls = 0;
    for (execution.now = kHourUs; execution.now < 100 * kHourUs;
         execution.now += 61 * kSecondUs, calls++)
        margin_add_to_timeline(&timeline, &execution);
    for (const MarginTimeStep &step : timeline.steps) {
        EXPECT_EQ(step.ms, 2 * step.calls);
        calls -= step.calls;
    }
    EXPECT_EQ(calls, 0);

    execution.now = 10'000 * kHourUs;
    margin_add_to_timeline(&timeline, &execution);
    EXPECT_GT(timeline.start, execution.now - 15 * 24 * kHourUs);
}

TEST(Pin, DoesHarmOnlyBeyondNoise) {
    EXPECT_TRUE(margin_pin_harms(160, 1.2));
    EXPECT_FALSE(margin_pin_harms(0.9, 0.1));
    EXPECT_FALSE(margin_pin_harms(150, 100));
}

} // namespace
} // namespace margin::test
