// Whose time learning takes under trial_runner = auto, and how much of it.
#include "traffic.h"

#include "border/worker.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

Server resolving(std::vector<Script> scripts) {
    Server server(std::move(scripts));
    server.use_default_settings();
    return server;
}

// The default keeps to its estimate.
Server tied() {
    return resolving({{10'000, 50}, {10'100, 500}, {10'200, 5}});
}

TEST(Auto, SendsARaceThatNoRunHasCalledForToTheWorker) {
    Server server = resolving({{3'000, 15}, {3'010, 500}, {3'020, 5}});
    const Tally tally = server.call(2);
    EXPECT_EQ(tally.learning_ms, 0);
    EXPECT_EQ(tally.plan, 2U);
}

TEST(Auto, RacesInTheSessionWhatTheWorkerCannotRepeat) {
    Server server = tied();
    server.queued = MARGIN_TEMPORARY_TABLE;
    int offers = 0;
    for (int i = 0; i < 30; i++) {
        const Tally tally = server.call();
        offers +=
            static_cast<int>(std::count(tally.moves.begin(), tally.moves.end(), MARGIN_QUEUE));
    }
    EXPECT_EQ(server.call().plan, 2U);
    EXPECT_LT(offers, 10);
}

TEST(Auto, RacesInTheSessionForACallerWhoWaitsForTheOutcome) {
    Server unlimited = tied();
    Server told = tied();
    unlimited.settings.learning_share = -1;
    told.settings.tells_client = true;
    for (Server *server : {&unlimited, &told}) {
        const Tally tally = server->call(2);
        EXPECT_EQ(tally.jobs, 0);
        EXPECT_EQ(tally.plan, 2U);
    }
}

TEST(Auto, GivesTheCallersTimeToARunThatWentWrongAndCouldNotBePaused) {
    Server server = resolving({{100, 3000}, {110, 5}});
    server.can_pause = false;
    server.has_worker = false; // it is giving way
    EXPECT_EQ(server.call(2).plan, 1U);
}

TEST(Auto, SpendsNoRaceOnTheQuickCallsOfASlowClass) {
    Server server = resolving({{1e4, 50}, {1.1e4, 100}});
    ASSERT_EQ(server.call().jobs, 1);
    server.plans[0].cost = 200;
    server.plans[0].ms = 1;
    int jobs = 0;
    for (int i = 0; i < 10; i++) {
        server.constants++;
        jobs += server.call().jobs;
    }
    EXPECT_LE(jobs, 1);
}

TEST(Auto, SearchesAgainSoonAfterASearchInVainThatTookLittle) {
    Server server = resolving({{100, 500}, {110, 5}});
    server.has_worker = server.plans[1].exists = false;
    server.call();
    server.plans[0].ms = 100;
    server.plans[1].exists = true;
    int rescues = 0;
    for (int i = 0; i < 5; i++, server.constants++)
        rescues += server.call().rescues;
    EXPECT_GT(rescues, 0);
}

// An application's statement: skewed tenants, an estimate that is often far out, no better plan.
TEST(Auto, CostsAClassThatIsSearchedInVainAlmostNothing) {
    for (unsigned seed = 0; seed < 30; seed++) {
        Traffic traffic(seed, static_cast<Constants>(seed % 3), 20);
        traffic.slow_rivals();
        double stock_ms = 0;
        double elapsed_ms = 0;
        while (traffic.calls < 400) {
            elapsed_ms += traffic.call().elapsed_ms;
            stock_ms +=
                traffic.stock_ms() * (1 + traffic.server.noise / 2) + traffic.server.planning_ms;
        }
        EXPECT_LT(elapsed_ms, 1.03 * stock_ms) << "seed " << seed << ", " << traffic;
    }
}

TEST(Herd, TakesTheWinnerOfTheConnectionThatSearches) {
    Server searcher = resolving({{100, 1000}, {110, 2000}, {120, 2000}, {130, 5}});
    Server other = searcher;
    ASSERT_EQ(searcher.call().rescuer, 3U);

    int pauses = 0;
    other.others_search = true;
    other.at_pause = [&] {
        if (++pauses == 10)
            other.class_.known = searcher.class_.known;
    };
    const Tally tally = other.call();
    EXPECT_EQ(tally.rescuer, 3U);
    EXPECT_EQ(tally.rescue.trials.size(), 1U) << tally;
    EXPECT_FALSE(tally.rescue.result.searched);
}

TEST(InnerStatements, ShareWhatTheirTopLevelStatementMayLose) {
    Server server = resolving({{100, 100}, {110, 200}, {120, 200}});
    Server inner = server;
    EXPECT_GT(server.call().learning_ms, 10);
    inner.around.elapsed_ms = 400;
    inner.around.tried_ms = 300;
    EXPECT_EQ(inner.call().learning_ms, 0);
}

TEST(Worker, ExpectsMoreOfAClassThatTakesLongOrMissesItsEstimateAndLessAfterRacesInVain) {
    MarginClass usual{};
    usual.total_ms = 100;
    MarginClass heavy = usual;
    MarginClass misestimated = usual;
    MarginClass raced = usual;
    MarginClass toiled_at = usual;
    MarginClass seldom_called = usual;
    toiled_at.worker_ms = 500;
    seldom_called.usual_ms = 100;
    heavy.total_ms = 200;
    misestimated.error = 10;
    raced.races = 3;
    EXPECT_GT(margin_promise_of(&heavy), margin_promise_of(&usual));
    EXPECT_GT(margin_promise_of(&misestimated), margin_promise_of(&usual));
    for (const MarginClass &lesser : {raced, toiled_at, seldom_called})
        EXPECT_LT(margin_promise_of(&lesser), margin_promise_of(&usual));
}

bool is_busy(const MarginLoad &load, double balance_ms, bool is_resting = false) {
    return margin_cpus_are_busy(&load, balance_ms, is_resting);
}

double loss(const MarginLoad &load) {
    return margin_contention(&load);
}

TEST(Worker, GetsAsMuchWorkDoneHoweverLongItWaitsForACpu) {
    const auto work_ms = [](int callers) {
        const MarginLoad load{2, false, callers, 0, 1};
        MarginAllowance share{};
        int elapsed_ms = 1;
        while (!margin_job_gives_way(&share, &load, 1, 0))
            elapsed_ms++;
        return 2.0 * elapsed_ms / (callers + 1);
    };
    EXPECT_NEAR(work_ms(19), work_ms(2), 1);
}

TEST(Worker, TakesUnderAHundredthOfCpusThatAreAllBusy) {
    for (const int cpus : {1, 2, 64}) {
        EXPECT_FALSE(is_busy({cpus, true, cpus / 2, 0, 1}, 1));
        EXPECT_TRUE(is_busy({cpus, false, cpus, 0, 1}, 1e9));
        const MarginLoad load{cpus, false, cpus, 0, 1};
        MarginAllowance share{};
        int64_t busy_ms = 1;
        while (!margin_job_gives_way(&share, &load, 1, 1000 * busy_ms))
            busy_ms++;
        const double rest_ms = margin_rest_ms(&share, &load);
        EXPECT_LT(busy_ms * cpus / (cpus + 1), 0.01 * cpus * rest_ms);
        EXPECT_FALSE(margin_job_gives_way(&share, &load, 200,
                                          1000 * (busy_ms + static_cast<int64_t>(rest_ms))))
            << "the rest gives it back";
    }
}

TEST(Worker, SlowsAFewCallersOnlyWhileItsRoleCanPay) {
    for (const MarginLoad load :
         {MarginLoad{2, true, 1, 0, 1}, {2, false, 1, 0, 1}, {2, true, 1, 2, 1}}) {
        EXPECT_FALSE(is_busy(load, 10));
        EXPECT_TRUE(is_busy(load, 0));
        EXPECT_TRUE(is_busy(load, 10, true)) << "a rest ends once a job can be paid for";
        EXPECT_FALSE(is_busy(load, 1000, true));
    }
    EXPECT_FALSE(is_busy({2, true, 0, 0, 0}, -1000, true));
    EXPECT_FALSE(is_busy({64, true, 8, 0, 0}, -1000, true));
    EXPECT_TRUE(is_busy({2, true, 1, 0, 0}, -1000, true)) << "it is about to work";
}

TEST(Worker, WaitsOnlyWhileNoCpuIsFree) {
    const MarginLoad full{4, true, 1, 3, 1};
    const MarginLoad one_free{4, true, 1, 2, 1};
    EXPECT_TRUE(margin_cpus_are_full(&full));
    EXPECT_FALSE(margin_cpus_are_full(&one_free));
}

TEST(Worker, KeepsCallersFromSearchingAgainWhileItHasTheJob) {
    const auto searches_after_first = [](bool is_queued) {
        Server server = resolving({{20'000, 100}, {21'000, 200}, {22'000, 200}});
        server.has_worker = false;
        EXPECT_TRUE(server.call().rescue.result.searched);
        int searches = 0;
        for (int call = 0; call < 100; call++) {
            server.constants++;
            server.class_.queued_at = is_queued ? server.facts().now : 0;
            searches += server.call().rescue.result.searched ? 1 : 0;
        }
        return searches;
    };
    EXPECT_EQ(searches_after_first(true), 0);
    EXPECT_GT(searches_after_first(false), 0);
}

TEST(Worker, IsChargedWhatCallersLose) {
    EXPECT_NEAR(loss({2, true, 1, 0, 1}), 1.0 / 3, 0.01) << "on the other thread of its core";
    EXPECT_NEAR(loss({2, false, 1, 0, 1}), 0.05, 0.01) << "on a core of its own";
    EXPECT_NEAR(loss({2, false, 1, 2, 1}), 0.25, 0.01) << "among parallel workers";
    EXPECT_NEAR(loss({2, false, 1, 0, 3}), 0.5, 0.01) << "with parallel workers";
    EXPECT_EQ(loss({2, false, 1, 0, 0}), 0) << "while it waits";
    EXPECT_EQ(loss({2, true, 0, 0, 3}), 0);
}

} // namespace
} // namespace margin::test
