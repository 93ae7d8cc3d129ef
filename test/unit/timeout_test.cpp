// No timeout is of our making: a call that stock finishes in 95% of its timeout finishes.
#include "traffic.h"

#include "border/rescue.h"
#include "core/memory/runs.h"
#include <gtest/gtest.h>

namespace margin::test {
namespace {

constexpr double kTimeoutMs = 1000;

Server under_timeout(std::vector<Script> scripts) {
    Server server(std::move(scripts));
    server.use_default_settings();
    server.timeout_ms = kTimeoutMs;
    return server;
}

TEST(Timeout, IsNeverOfOurMakingWhateverTheSettings) {
    for (unsigned seed = 0; seed < 150; seed++) {
        Traffic traffic(seed, static_cast<Constants>(seed % 3), 1 + seed % 4);
        Server &server = traffic.server;
        double slowest_ms = 0;
        for (const Times &times : traffic.tenants)
            slowest_ms = std::max(slowest_ms, times[0]);
        server.timeout_ms = (slowest_ms * (1 + server.noise) + 2 * server.planning_ms) / 0.95;
        server.settings.runner = static_cast<MarginRunner>(traffic.random.below(3));
        server.settings.learning_share = seed % 5 == 0 ? -1 : 0.25;
        server.settings.min_cost = seed % 7 == 0 ? 0 : 100'000;
        server.settings.mode = seed % 11 == 0 ? MARGIN_OBSERVE : MARGIN_RESOLVE;
        while (traffic.calls < 100) {
            const Tally tally = traffic.call();
            // A verdict that needs more than can be spared is trusted for its own constants.
            const bool was_trusted = tally.origin == MARGIN_OWN_CHOICE && !tally.rescuer &&
                                     server.state() == MARGIN_WITHDRAWN;
            ASSERT_TRUE(tally.timeouts == 0 || was_trusted)
                << "seed " << seed << ", timeout " << server.timeout_ms << ", " << traffic << "\n"
                << tally;
        }
    }
}

TEST(Timeout, OfHeavyConstantsPutsNoLightOnesAtRisk) {
    Server server = under_timeout({{100, 5 * kTimeoutMs}, {110, 5 * kTimeoutMs}});
    ASSERT_EQ(server.call(4).timeouts, 4);
    server.plans[0].ms = 0.9 * kTimeoutMs;
    for (int i = 0; i < 20; i++) {
        server.constants++;
        ASSERT_EQ(server.call().timeouts, 0) << "call " << i;
    }
}

TEST(Timeout, OfATenantThatASettingNamesPutsNoOtherAtRisk) {
    Server server = under_timeout({{100, 0}, {110, 5 * kTimeoutMs}});
    server.queued = MARGIN_NO_WORKER;
    for (server.session = 1; server.session < 20; server.session++) {
        const bool is_heavy = server.session % 2 == 1;
        server.plans[0].ms = (is_heavy ? 5 : 0.9) * kTimeoutMs;
        ASSERT_EQ(server.call().timeouts, is_heavy ? 1 : 0) << "tenant " << server.session;
    }
}

TEST(Timeout, ThatAWrongForecastCausedIsNotHeldAgainstTheConstants) {
    for (const double share : {0.05, 0.15}) {
        MarginExecution execution{};
        execution.ending = MARGIN_CUT_OFF;
        execution.timeout_ms = kTimeoutMs;
        execution.turns_ms = share * kTimeoutMs;
        execution.ms = kTimeoutMs - execution.turns_ms;
        MarginRuns runs{};
        add_run(runs, execution);
        EXPECT_EQ(runs.timed_out_ms, share > 0.05 ? 0 : kTimeoutMs);
    }
}

TEST(Timeout, GivesTheNextCallWithTheSameConstantsToTheRivals) {
    Server server = under_timeout({{100, 5 * kTimeoutMs}, {110, kTimeoutMs / 5}});
    server.queued = MARGIN_NO_WORKER;
    EXPECT_EQ(server.call().timeouts, 1) << "the plan might yet have finished";
    EXPECT_EQ(server.call(50).timeouts, 0);
}

TEST(Timeout, ThatCameOnceIsNotKeptUpByTheSearchForARival) {
    Server server = under_timeout({{100, 5 * kTimeoutMs}, {110, 5 * kTimeoutMs}});
    server.queued = MARGIN_NO_WORKER;
    ASSERT_EQ(server.call().timeouts, 1);
    server.plans[0].ms = 0.9 * kTimeoutMs;
    EXPECT_LE(server.call(20).timeouts, 1);
}

TEST(Timeout, MakesAPlanThatCrawlsGiveWayInTime) {
    for (const bool is_lent : {false, true}) {
        Server server = under_timeout({{100, 0.9 * kTimeoutMs}, {110, 2}});
        for (int i = 0; i < 20; i++, server.constants += is_lent ? 1 : 0)
            server.call();
        server.plans[1].ms = 5 * kTimeoutMs;
        const Tally tally = server.call();
        EXPECT_EQ(tally.origin, is_lent ? MARGIN_LENT_CHOICE : MARGIN_OWN_CHOICE);
        EXPECT_EQ(tally.rescuer, 0U);
        EXPECT_EQ(tally.timeouts, 0) << tally;
    }
}

TEST(Timeout, LeavesTimeForThePlanThatThePlannerHasJustLeft) {
    for (const double share : {0.01, 0.06, 0.1}) {
        Server server = under_timeout({{100, 0}, {110, 10 * kTimeoutMs}});
        for (int i = 0; i < 50; i++, server.constants++) {
            server.plans[0].cost = i < 20 ? 100 : 1000;
            server.plans[0].ms = (share + (i == 40 ? 0.05 : 0)) * kTimeoutMs; // one call is held up
            const Tally tally = server.call();

            ASSERT_EQ(tally.timeouts, 0) << "call " << i << ", share " << share << ": " << tally;
        }
    }
}

TEST(Timeout, LeavesThatTimeAfterARaceHasSpentTheCallsShare) {
    Server server = under_timeout({{100, 0.005 * kTimeoutMs}, {110, 10 * kTimeoutMs}});
    server.call(20);
    MarginMemory memory{};
    memory.class_ = server.class_;
    MarginCall call{};
    call.timeout_ms = call.time_left_ms = kTimeoutMs;
    call.tried_ms = 0.045 * kTimeoutMs;
    const MarginRunning moved{MARGIN_PLANNER, 12345, 0, 110, 0, {}};
    EXPECT_GT(margin_rescue_budget(&server.settings, &call, &memory, &moved).spare_ms,
              3 * 0.005 * kTimeoutMs);
}

TEST(Timeout, WithdrawsAVerdict) {
    Server server = under_timeout({{100, 0.9 * kTimeoutMs}, {110, kTimeoutMs / 5}});
    ASSERT_EQ(server.call(10).plan, 1U);
    server.plans[1].ms = 5 * kTimeoutMs;
    EXPECT_EQ(server.call(10).timeouts, 1);
    EXPECT_EQ(server.state(), MARGIN_WITHDRAWN);
}

TEST(Timeout, GivesTheCallToTheRivalsWhenItsPlanShowsThatItCannotFinish) {
    Server server = under_timeout({{100, 10 * kTimeoutMs}, {110, kTimeoutMs / 10}});
    server.plans[0].loop_at_ms = 10;
    EXPECT_EQ(server.call().timeouts, 0);
}

int timeouts_by_wrong_forecast(double share, bool belies_plan) {
    const double ms = share * kTimeoutMs;
    Server server = under_timeout({{100, ms}, {110, 4 * ms}, {120, 4 * ms}, {130, 4 * ms}});
    server.plans[0].loop_at_ms = 1;
    server.plans[0].exaggeration = 100;
    server.plans[0].belies_plan = belies_plan;
    int timeouts = 0;
    for (int call = 0; call < 20; call++, server.constants++)
        timeouts += server.call().timeouts;
    return timeouts;
}

TEST(Timeout, SurvivesAForecastThatIsWrong) {
    EXPECT_EQ(timeouts_by_wrong_forecast(0.94, false), 0);
    EXPECT_EQ(timeouts_by_wrong_forecast(0.24, true), 0);
    EXPECT_LE(timeouts_by_wrong_forecast(0.94, true), 1);
}

} // namespace
} // namespace margin::test
