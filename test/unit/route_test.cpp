#include "server.h"

#include <gmock/gmock.h>

namespace margin::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

Server trap() {
    return Server({{100, 50}, {102, 5}});
}

Server settled_trap() {
    Server server = trap();
    server.call(5);
    return server;
}

TEST(Route, AnUnknownCheapStatementRunsQuietly) {
    Server server = trap();
    server.check_only_when_slow();
    server.is_cheap = true;
    EXPECT_THAT(server.call().moves, ElementsAre(MARGIN_RUN_QUIETLY));
    EXPECT_THAT(server.call().moves,
                ElementsAre(MARGIN_PLAN_STOCK, MARGIN_VET, MARGIN_CHECK, MARGIN_RUN));
}

TEST(Route, ASettledStatementIsPlannedOnce) {
    const Tally tally = settled_trap().call();
    EXPECT_THAT(tally.moves, ElementsAre(MARGIN_PLAN_OWN, MARGIN_RUN));
    EXPECT_EQ(tally.plan, 1);
}

TEST(Route, AVerdictDoesNotMoveAStatementOffAnInexactScan) {
    Server server = settled_trap();
    server.offers_inexact = true;
    EXPECT_EQ(server.call().plan, 1);
    server.stock_skip = MARGIN_SKIP_INEXACT_SCAN;
    const Tally tally = server.call();
    EXPECT_EQ(tally.plan, 0);
    EXPECT_EQ(tally.moves.back(), MARGIN_LEAVE_ALONE);
}

TEST(Route, NothingIsSearchedForARoleThatMayNotRead) {
    Server server = trap();
    server.may_read = false;
    const Tally tally = server.call();
    EXPECT_EQ(tally.checks, 0);
    EXPECT_EQ(tally.skip, MARGIN_SKIP_NO_PERMISSION);
}

TEST(Route, AFailedCheckLeavesTheVerdictInPlace) {
    Server server = settled_trap();
    server.variant().stale = 1;
    server.check_fails = MARGIN_SKIP_SEARCH_FAILED;
    const Tally tally = server.call();
    EXPECT_EQ(tally.plan, 1);
    EXPECT_EQ(tally.skip, MARGIN_SKIP_SEARCH_FAILED);
}

TEST(Route, TheWorkerGetsTheRaceOrElseTheCheckRunsNoTrial) {
    Server server = trap();
    server.settings.runner = MARGIN_BACKGROUND;
    server.settings.review_budget_ms = 1000;
    EXPECT_THAT(server.call().moves,
                ElementsAre(MARGIN_PLAN_STOCK, MARGIN_VET, MARGIN_QUEUE, MARGIN_RUN));
    server.queued = MARGIN_NO_WORKER;
    const Tally tally = server.call();
    EXPECT_EQ(tally.checks, 1);
    EXPECT_EQ(tally.trials, 0);
    EXPECT_EQ(server.variant().finding.obstacle, MARGIN_NO_WORKER);
}

TEST(Route, AClassWhoseTrialOverranRacesInTheWorker) {
    Server server = trap();
    server.settings.review_budget_ms = 1000;
    server.class_.overran_shapes[0] = server.shape(1);
    const Tally tally = server.call(3);
    EXPECT_EQ(tally.trials, 0);
    EXPECT_THAT(tally.moves, Contains(MARGIN_QUEUE));
}

TEST(Route, APinForAnyConstantsIsLentWithNoCheck) {
    Server server = settled_trap();
    server.pin();
    server.class_.pinned_variant = server.constants++;
    const Tally tally = server.call();
    EXPECT_THAT(tally.moves, ElementsAre(MARGIN_PLAN_STOCK, MARGIN_PLAN_OWN, MARGIN_RUN));
    EXPECT_EQ(tally.plan, 1);
    EXPECT_EQ(tally.origin, MARGIN_LENT_CHOICE);
}

TEST(Route, ACheckWaitsForAStatementThatHasHalfOfEachBudgetLeft) {
    for (double MarginCall::*spent : {&MarginCall::searched_ms, &MarginCall::tried_ms}) {
        Server server = trap();
        server.check_only_when_slow();
        server.settings.search_budget_ms = server.settings.trial_budget_ms = 1000;
        server.call();
        server.around.*spent = 501;
        const Tally put_off = server.call(3);
        EXPECT_THAT(put_off.moves, Not(Contains(MARGIN_CHECK)));
        EXPECT_EQ(put_off.skip, MARGIN_SKIP_BUDGET_SPENT);
        server.around.*spent = 499;
        EXPECT_EQ(server.call().plan, 1);
    }
}

TEST(Route, TrialsGetOnlyWhatTheTopLevelStatementHasLeft) {
    Server server({{100, 500}, {102, 400}});
    server.settings.trial_budget_ms = 1000;
    server.around.tried_ms = 400;
    const Tally tally = server.call();
    EXPECT_GT(tally.trial_ms, 100);
    EXPECT_LE(tally.trial_ms, 600);
}

TEST(Route, InnerStatementsShareATwentiethOfTheTimeout) {
    Server server({{100, 500}, {102, 400}});
    server.around.tried_ms = 200;
    server.timeout_ms = 16'000;
    const Tally tally = server.call();
    EXPECT_GT(tally.trial_ms, 100);
    EXPECT_LE(tally.trial_ms, 600);
}

TEST(Teach, ACachedPlanIsMadeAgainOnlyIfItsCheckCanBegin) {
    Server server = trap();
    server.check_only_when_slow();
    EXPECT_EQ(server.execute(0, MARGIN_PLANNER).replan, MARGIN_KEEP_PLANS);
    server.plan_facts.is_cached = true;
    EXPECT_EQ(server.execute(0, MARGIN_PLANNER).replan, MARGIN_REPLAN_HERE);
    server.around.searched_ms = server.settings.search_budget_ms;
    EXPECT_EQ(server.execute(0, MARGIN_PLANNER).replan, MARGIN_KEEP_PLANS);
}

TEST(Teach, TheWorkerNeedNotWaitForASecondExecution) {
    Server server = trap();
    server.check_only_when_slow();
    server.settings.runner = MARGIN_BACKGROUND;
    server.plan_facts.can_queue = true;
    server.plan_facts.is_cached = true;
    const MarginLesson lesson = server.execute(0, MARGIN_PLANNER);
    EXPECT_TRUE(lesson.queue);
    EXPECT_EQ(lesson.replan_once_queued, MARGIN_KEEP_PLANS);
}

TEST(Teach, EveryConnectionHearsOfASuspendedVerdict) {
    Server server = settled_trap();
    server.ending = MARGIN_CUT_OFF;
    EXPECT_EQ(server.call().lesson.replan, MARGIN_REPLAN_EVERYWHERE);
}

} // namespace
} // namespace margin::test
