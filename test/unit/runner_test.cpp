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
    heavy.total_ms = 200;
    misestimated.error = 10;
    raced.races = 3;
    EXPECT_GT(margin_expected_gain_ms(&heavy), margin_expected_gain_ms(&usual));
    EXPECT_GT(margin_expected_gain_ms(&misestimated), margin_expected_gain_ms(&usual));
    EXPECT_LT(margin_expected_gain_ms(&raced), margin_expected_gain_ms(&usual));
}

TEST(Worker, TakesUnderAHundredthOfCpusThatAreAllBusy) {
    for (const int cpus : {1, 2, 64}) {
        EXPECT_FALSE(margin_cpus_are_busy(margin_contention(cpus / 2, cpus), 1, false));
        EXPECT_TRUE(margin_cpus_are_busy(margin_contention(cpus, cpus), 1e9, false));
        double busy_ms = 0;
        while (!margin_job_gives_way(busy_ms))
            busy_ms++;
        EXPECT_LT(busy_ms, 0.01 * cpus * margin_rest_after_job_ms(busy_ms, cpus));
    }
}

TEST(Worker, SharesACallersCoreOnlyWhileItsRoleCanPay) {
    const double shared = margin_contention(1, 2);
    EXPECT_FALSE(margin_cpus_are_busy(shared, 10, false));
    EXPECT_TRUE(margin_cpus_are_busy(shared, 0, false));
    EXPECT_TRUE(margin_cpus_are_busy(shared, 10, true)) << "a rest ends once a job can be paid for";
    EXPECT_FALSE(margin_cpus_are_busy(shared, 1000, true));
    EXPECT_FALSE(margin_cpus_are_busy(margin_contention(0, 2), -1000, true));
    EXPECT_FALSE(margin_cpus_are_busy(margin_contention(8, 64), -1000, true));
}

} // namespace
} // namespace margin::test
