// A plan that has begun to write cannot be replaced, but its race serves the next calls.
#include "server.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

constexpr size_t kDefault = 0;
constexpr size_t kGood = 2;
constexpr double kSlowMs = 1000;

Server writing(double first_effect_ms, double good_ms = 5) {
    Server server({{100, kSlowMs}, {110, 2 * kSlowMs}, {120, good_ms}});
    server.use_default_settings();
    server.first_effect_ms = first_effect_ms;
    return server;
}

TEST(Write, IsRescuedBeforeItsFirstRow) {
    EXPECT_EQ(writing(kSlowMs / 2).call().rescuer, kGood);
}

TEST(Write, RunsToItsEndAfterItsFirstRowAndLeavesAVerdict) {
    Server server = writing(1);
    const Tally first = server.call();
    EXPECT_EQ(first.rescues, 0);
    EXPECT_LT(first.elapsed_ms, 1.25 * kSlowMs);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_WON_TRIAL);
    EXPECT_EQ(server.variant().choice.replaced_ms, kSlowMs) << "not the time at its last pause";
    EXPECT_EQ(server.call().plan, kGood);
}

TEST(Write, LendsItsWinnerFromTheThirdCallWithFreshConstants) {
    Server server = writing(1);
    for (const size_t plan : {kDefault, kDefault, kGood, kGood}) {
        server.constants++;
        EXPECT_EQ(server.call().plan, plan);
    }
}

TEST(Write, LearnsFromACallThatTimesOut) {
    Server server = writing(1);
    server.timeout_ms = kSlowMs / 2;
    EXPECT_EQ(server.call(5).timeouts, 1);
}

TEST(Write, PaysForEveryTrialThatCannotHelpItsOwnCall) {
    Server server = writing(1, 0.7 * kSlowMs);
    double elapsed_ms = 0;
    for (int i = 0; i < 50; i++, server.constants++)
        elapsed_ms += server.call().elapsed_ms;
    EXPECT_LT(elapsed_ms, 1.26 * 50 * kSlowMs);
}

TEST(Write, LosesAVerdictThatTheDefaultPlanOutruns) {
    Server server = writing(1);
    server.call(10);
    std::swap(server.plans[kDefault].ms, server.plans[kGood].ms);
    server.call();
    EXPECT_EQ(server.state(), MARGIN_WITHDRAWN);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_OVERTAKEN);
}

TEST(Queue, ThatIsEmptyDoesNotMakeItsCallerOneThatReadsAll) {
    Server server = writing(kSlowMs);
    server.plan_facts.reading = MARGIN_READS_BY_COUNT;
    server.stops_early = true;
    server.call(2);
    MarginExecution empty{};
    empty.reading = MARGIN_READS_BY_COUNT;
    const MarginCall call{};
    margin_teach(&server.settings, &call, &server.role, &server.class_, nullptr, &empty);
    EXPECT_EQ(server.class_.rows_wanted, 1U);
}

} // namespace
} // namespace margin::test
