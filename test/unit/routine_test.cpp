#include "server.h"

#include <gtest/gtest.h>

#include <random>

namespace margin::test {
namespace {

// Checked once, and under both thresholds from then on.
Server resting_tie() {
    Server server({{100, 0.01}, {101, 0.01}});
    server.settings.mode = MARGIN_OBSERVE;
    server.call(3);
    server.settings.min_cost = 1000;
    server.settings.min_duration_ms = 0.5;
    return server;
}

bool is_at_rest(const Server &server) {
    const MarginMemory memory = server.memory();
    const MarginOccasion occasion{MARGIN_OBSERVING, 0, false, false, 0};
    return margin_is_at_rest(&server.settings, &memory, &occasion);
}

TEST(Routine, TheFilterHoldsEveryKeyAndFewOthers) {
    std::mt19937_64 keys(1); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    MarginKeyFilter filter{};
    for (int i = 0; i < 64; i++) {
        const uint64_t key = keys() | 1U;
        margin_filter_add(&filter, key);
        EXPECT_TRUE(margin_filter_may_hold(&filter, key));
    }
    int strangers = 0;
    for (int i = 0; i < 10000; i++)
        strangers += margin_filter_may_hold(&filter, keys() | 1U) ? 1 : 0;
    EXPECT_LT(strangers, 300);
}

TEST(Routine, ConstantsAreNotableWhileTheirLastRunWasLong) {
    Server server({{100, 10}});
    server.check_only_when_slow();
    const auto is_notable = [&] {
        MarginKeyFilter filter{};
        margin_filter_add_recent(&filter, &server.settings, &server.class_);
        return margin_filter_may_hold(&filter, server.constants);
    };
    server.execute(0, MARGIN_PLANNER);
    EXPECT_TRUE(is_notable());
    server.plans[0].ms = 0.01;
    server.execute(0, MARGIN_PLANNER);
    EXPECT_FALSE(is_notable());
}

TEST(Routine, IsAShortFinishedRunOfThePlannersPlanUnderBothThresholds) {
    const auto is_routine = [](const auto &change) {
        MarginSettings settings = resting_tie().settings;
        MarginExecution execution{};
        execution.cost = 100;
        execution.ms = 0.1;
        change(settings, execution);
        return margin_is_routine(&settings, &execution);
    };
    EXPECT_TRUE(is_routine([](auto &, auto &) {}));
    EXPECT_TRUE(is_routine([](auto &settings, auto &) { settings.min_cost = -1; }));
    EXPECT_FALSE(is_routine([](auto &settings, auto &) { settings.min_cost = 100; }));
    EXPECT_FALSE(is_routine([](auto &settings, auto &) { settings.min_duration_ms = 0.1; }));
    EXPECT_FALSE(is_routine([](auto &, auto &run) { run.ms = 0.4; }));
    EXPECT_FALSE(is_routine([](auto &, auto &run) { run.origin = MARGIN_LENT_CHOICE; }));
    EXPECT_FALSE(is_routine([](auto &, auto &run) { run.ending = MARGIN_CUT_OFF; }));
}

TEST(Routine, AVariantRestsOnlyWhileNothingIsChosenOrDue) {
    const auto rests_after = [](const auto &change) {
        Server server = resting_tie();
        change(server);
        return is_at_rest(server);
    };
    EXPECT_TRUE(rests_after([](Server &) {}));
    EXPECT_FALSE(rests_after([](Server &server) { server.variant().choice.state = MARGIN_HELD; }));
    EXPECT_FALSE(rests_after([](Server &server) { server.class_.pinned_variant = 7; }));
    EXPECT_FALSE(rests_after([](Server &server) { server.variant().runs.last_ms = 1; }));
    EXPECT_FALSE(rests_after([](Server &server) { server.variant().wants_sizes = 1; }));
    EXPECT_FALSE(rests_after([](Server &server) { server.settings.error_bound /= 2; }));
}

TEST(Routine, OtherConstantsRestUntilSomeRunLong) {
    Server server = resting_tie();
    server.constants = 2;
    EXPECT_TRUE(is_at_rest(server));
    server.plans[0].ms = 1;
    server.execute(0, MARGIN_PLANNER);
    server.constants = 3;
    EXPECT_FALSE(is_at_rest(server));
}

TEST(Routine, OnlyALongRunAfterAShortOneEndsTheRest) {
    Server server = resting_tie();
    server.plans[0].ms = 0.4;
    EXPECT_FALSE(server.execute(0, MARGIN_PLANNER).ends_rest);
    server.plans[0].ms = server.plans[1].ms = 1;
    EXPECT_FALSE(server.execute(1, MARGIN_OWN_CHOICE).ends_rest);
    EXPECT_TRUE(server.execute(0, MARGIN_PLANNER).ends_rest);
    EXPECT_FALSE(server.execute(0, MARGIN_PLANNER).ends_rest);
}

TEST(Routine, CountedCallsAddUpAsRecordedOnesDo) {
    Server recorded = resting_tie();
    Server counted = resting_tie();
    for (int i = 0; i < 50; i++)
        recorded.execute(0, MARGIN_PLANNER);
    margin_record_routine(&counted.class_, &counted.variant(), 50, 50 * 0.01);

    EXPECT_EQ(counted.class_.calls, recorded.class_.calls);
    EXPECT_EQ(counted.variant().calls, recorded.variant().calls);
    EXPECT_EQ(counted.variant().runs.calls, recorded.variant().runs.calls);
    EXPECT_NEAR(counted.class_.total_ms, recorded.class_.total_ms, 1e-6);
    EXPECT_NEAR(counted.variant().ms_since_check, recorded.variant().ms_since_check, 1e-6);
    EXPECT_GT(recorded.class_.stake_ms, 0);
    EXPECT_NEAR(counted.class_.stake_ms, recorded.class_.stake_ms, 1e-6);
}

} // namespace
} // namespace margin::test
