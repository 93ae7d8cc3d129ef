// A run that overruns is paused, and other plans get their turns.
#include "traffic.h"

#include "border/rescue.h"

#include <gtest/gtest.h>

#include "core/memory/known_plans.h"
#include "core/plan/likeness.h"
#include <cmath>
#include <utility>

namespace margin::test {
namespace {

constexpr size_t kDefault = 0;
constexpr size_t kGood = 3;
constexpr double kSlowMs = 1000;
constexpr double kGoodMs = 5;

Server resolving(std::vector<Script> scripts) {
    Server server(std::move(scripts));
    server.use_default_settings();
    return server;
}

// By its estimate the default takes under a millisecond. A search comes to the good plan last.
Server misestimated() {
    return resolving({{100, kSlowMs}, {110, 2 * kSlowMs}, {120, 2 * kSlowMs}, {130, kGoodMs}});
}

Server hopeless() {
    Server server = misestimated();
    server.plans[kGood].ms = 2 * kSlowMs;
    return server;
}

// Its class has been rescued once, and the next call has other constants.
Server knowing() {
    Server server = misestimated();
    EXPECT_EQ(server.call().rescuer, kGood);
    server.constants++;
    return server;
}

// The planner has long chosen the good plan, and new statistics make it choose the slow one.
Server flipped() {
    Server server = misestimated();
    server.settings.learning_share = 0;
    server.plans[kGood].cost = 90;
    EXPECT_EQ(server.call(10).plan, kGood);
    server.plans[kGood].cost = 1000;
    return server;
}

Server with_verdict() {
    Server server = misestimated();
    server.call(20);
    EXPECT_EQ(server.state(), MARGIN_CONFIRMED);
    return server;
}

Tally call_afresh(Server &server) {
    server.constants++;
    return server.call();
}

TEST(Rescue, LeavesAPlanThatUsuallyEndsSoonAfterAKnownOnesTurn) {
    Server server = knowing();
    server.plans[kDefault].ms = kGoodMs;
    call_afresh(server);
    for (const double slowdown : {1.2, 1.4, 1.6}) {
        server.plans[kDefault].ms = slowdown * kGoodMs;
        EXPECT_FALSE(call_afresh(server).rescuer.has_value()) << slowdown;
    }
}

bool comes_to_lend(Server &server) {
    for (int i = 0; i < 20; i++)
        if (call_afresh(server).origin == MARGIN_LENT_CHOICE)
            return true;
    return false;
}

// ---- The first execution ----

TEST(Rescue, AnswersAFirstExecutionWithTheFirstRivalToFinish) {
    Server server = misestimated();
    const Tally tally = server.call();
    EXPECT_EQ(tally.checks, 0);
    EXPECT_EQ(tally.plan, kDefault);
    ASSERT_EQ(tally.rescuer, kGood) << tally;
    EXPECT_EQ(tally.rescue.trials.back().plan, kGood);
    EXPECT_EQ(tally.rescue.trials_of(kDefault), 0);
    EXPECT_LT(tally.elapsed_ms, kSlowMs / 4);
    EXPECT_EQ(server.class_.rescues, 1);
    EXPECT_EQ(tally.saved_ms, 0) << "the default's time was never measured";
}

Server keeping_to_estimate(double cost) {
    Server server = resolving({{cost, 0}, {cost + 1, 1}});
    server.plans[kDefault].ms = cost * margin_role_ms_per_cost(&server.role);
    return server;
}

TEST(Rescue, LeavesAloneAShortRunThatKeepsToItsEstimate) {
    const Tally tally = keeping_to_estimate(3'000).call();
    EXPECT_EQ(tally.learning_ms, 0) << tally;
    EXPECT_FALSE(tally.lesson.overran);
}

TEST(Rescue, SearchesALongRunThoughItKeepsToItsEstimate) {
    Server server = keeping_to_estimate(90'000);
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescues, 1);
    EXPECT_LT(tally.elapsed_ms, server.plans[kDefault].ms / 10) << tally;
}

TEST(Rescue, CostsALongRunThatNoRivalHelpsLittleAndThenNothing) {
    Server server = resolving({{90'000, 2000}, {90'100, 9000}, {90'200, 9000}});
    EXPECT_LT(server.call().elapsed_ms, 1.15 * 2000);
    server.call(3);
    EXPECT_LT(server.call().elapsed_ms, 1.02 * 2000);
}

// Its rivals would each read ten times shared_buffers, in short turns too.
TEST(Rescue, KeepsItsTrialsFromTurningOverTheCache) {
    Server server = hopeless();
    server.settings.shared_pages = 1000;
    for (size_t i = 1; i < server.plans.size(); i++)
        server.plans[i].reads = 100'000;
    const Tally tally = server.call();
    double reads = 0;
    for (const Trial &trial : tally.rescue.trials)
        reads += trial.run.reads;
    EXPECT_GT(reads, 400);
    EXPECT_LE(reads, 501);
}

TEST(Rescue, CountsTheReadsOfATrialsWorkersToo) {
    const Tree parallel =
        over(MARGIN_GATHER, index_scan(kOrders, "by_id")).with(&MarginNode::workers, 3);
    Server server = resolving(
        {{100, 60 * kSlowMs, index_scan(kOrders, "by_date")}, {110, 60 * kSlowMs, parallel}});
    server.settings.shared_pages = 1000;
    server.plans[1].reads = 1e6; // by its leader
    double reads = 0;
    for (const Trial &trial : server.call().rescue.trials)
        reads += trial.run.reads * (trial.allowance_ms < MARGIN_SHORT_TURN_MS ? 1 : 4);
    EXPECT_GT(reads, 5000);
    EXPECT_LE(reads, 60 * 500);
}

TEST(Rescue, LosesNoneOfWhatAColdRivalHasRead) {
    Server server = resolving({{100, 10 * kSlowMs}, {110, 1}});
    server.plans[1].cold_ms = 200;
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, 1U);
    EXPECT_LT(tally.rescue.result.trial_ms, 1.1 * 200) << tally;
}

TEST(Rescue, DoesNotHoldAColdTurnAgainstItsRival) {
    const auto last_turn_ms = [](double warm_ms, double cold_ms) {
        Server server = resolving({{100, kSlowMs}, {110, warm_ms}});
        server.plans[1].cold_ms = cold_ms;
        return server.call().rescue.trials.back().allowance_ms;
    };
    EXPECT_LT(last_turn_ms(5, 20), 0.6 * last_turn_ms(25, 0));
}

TEST(Rescue, WithNoRivalLetsThePlanGoOn) {
    Server server = resolving({{100, kSlowMs}});
    const Tally tally = server.call();
    EXPECT_FALSE(tally.rescue.recipes.empty());
    EXPECT_TRUE(tally.rescue.trials.empty());
    EXPECT_EQ(tally.run_ms, kSlowMs);
    EXPECT_EQ(tally.hindrance, MARGIN_NONE_FINISHED);
    EXPECT_TRUE(tally.lesson.overran);
}

TEST(Rescue, GivesEachRivalGrowingAllowancesWhileThePlanKeepsItsWork) {
    Server server = hopeless();
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescues, 0);
    EXPECT_NEAR(tally.elapsed_ms, server.planning_ms + kSlowMs + tally.learning_ms, 1e-6);
    std::vector<double> last_ms(server.plans.size());
    for (const Trial &trial : tally.rescue.trials) {
        EXPECT_GT(trial.allowance_ms, last_ms[trial.plan]) << tally;
        last_ms[trial.plan] = trial.allowance_ms;
    }
    for (size_t rival = 1; rival < server.plans.size(); rival++)
        EXPECT_GT(tally.rescue.trials_of(rival), 1) << tally;
}

TEST(Rescue, StartsWithRivalsThatDifferWhereTheTimeIsGoing) {
    for (size_t rival = 1; rival <= kGood; rival++) {
        Server server = hopeless();
        server.hot = 1ULL << (rival - 1);
        EXPECT_EQ(server.call().rescue.trials.at(0).plan, rival);
    }
}

TEST(Rescue, GivesRivalsThatKeepThePlansTroubleFarShorterTurns) {
    Server server = hopeless();
    server.hot = 1ULL << (kGood - 1);
    std::vector<double> tried_ms(server.plans.size());
    for (const Trial &trial : server.call().rescue.trials)
        tried_ms[trial.plan] += trial.run.ms;
    EXPECT_GT(tried_ms[kGood], 3 * (tried_ms[1] + tried_ms[2]));
}

TEST(Rescue, GivesNoTurnThatIsTooShortToReadATable) {
    const Tree sorted = sort(seq_scan(kOrders));
    Server server =
        resolving({{100, kSlowMs, index_scan(kOrders, "by_date")}, {200, 2 * kSlowMs, sorted}});
    EXPECT_GE(server.call().rescue.trials.at(0).allowance_ms, 10);
    EXPECT_EQ(rows_read_whole(sort(limit(10, seq_scan(kOrders))).plan()), 0);
    EXPECT_EQ(rows_read_whole(limit(10, seq_scan(kOrders)).plan()), 0);
}

TEST(Likeness, GoesByWhatIsReadAndForWhichRows) {
    const auto alike = [](const Tree &one, const Tree &other, const Table &table) {
        return likeness(access_to(one.plan(), table.relation),
                        access_to(other.plan(), table.relation));
    };
    const Tree walk = index_scan(kOrders, "by_date");
    const Tree other_walk = index_scan(kOrders, "by_id");
    const Tree probe = index_scan(kItems, "by_order");
    const Tree loop = nested_loop(walk, probe);
    EXPECT_EQ(alike(walk, over(MARGIN_GATHER_MERGE, walk.with(&MarginNode::parallel)), kOrders), 2);
    EXPECT_EQ(alike(loop, nested_loop(walk, bitmap_scan(kItems, "by_order", 1)), kItems), 2);
    EXPECT_EQ(alike(loop, nested_loop(other_walk, probe), kItems), 2);
    EXPECT_EQ(alike(limit(10, loop), limit(10, nested_loop(other_walk, probe)), kItems), 0);
    EXPECT_EQ(alike(loop, hash_join(walk, seq_scan(kItems)), kOrders), 1);
    EXPECT_EQ(alike(limit(10, walk), limit(10, sort(walk)), kOrders), 0);
    EXPECT_EQ(alike(walk, walk, kItems), 0);
}

// By its estimate it takes 35 ms, and 5 ms for its first row. The rival needs a tenth of its time.
Server walking() {
    Server server = resolving({{7000, 150}, {24'000, 15}});
    server.plans[kDefault].early_cost = 1000;
    return server;
}

TEST(Rescue, HurriesForAPlanThatIsBehindWithItsRows) {
    Server on_time = walking();
    on_time.plans[kDefault].early_cost = 0;
    EXPECT_LT(walking().call().elapsed_ms, 0.8 * on_time.call().elapsed_ms);
}

TEST(Rescue, HurriesWhileItsLeaderOnlyWaitsForWorkers) {
    Server waiting = walking();
    waiting.waiting_share = 1;
    EXPECT_LT(waiting.call().rescue.trials.back().paused_at_ms,
              0.8 * walking().call().rescue.trials.back().paused_at_ms);
}

// Each call is of another statement.
Tally call_another(Server &server) {
    server.class_ = {};
    return call_afresh(server);
}

TEST(RolesBalance, KeepsStatementsThatNoRivalHelpsNearStockInAll) {
    Server server = resolving({{10'000, 50}, {10'100, 500}, {10'200, 500}});
    double elapsed_ms = 0;
    for (int i = 0; i < 100; i++)
        elapsed_ms += call_another(server).elapsed_ms;
    EXPECT_GT(elapsed_ms, 1.01 * 100 * 50);
    EXPECT_LT(elapsed_ms, 1.05 * 100 * 50);
}

TEST(RolesBalance, KeepsNearStockWhereEveryStatementOverrunsALittle) {
    Server server = resolving({{10'000, 200}, {10'100, 2000}, {10'200, 2000}});
    double elapsed_ms = 0;
    for (int i = 0; i < 25; i++) {
        server.role.log_scale = server.role.samples = 0; // each estimate is as far out
        elapsed_ms += call_another(server).elapsed_ms;
    }
    EXPECT_LT(elapsed_ms, 1.05 * 25 * 200);
}

TEST(RolesBalance, InDebtStillRescuesARunThatHasGoneWrong) {
    Server server = misestimated();
    server.role.balance_ms = -1e6;
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, kGood);
    EXPECT_LE(tally.learning_ms, 0.1 * tally.run_ms);
}

TEST(RolesBalance, IsNotUsedUpByRescuesThatSucceed) {
    Server server = misestimated();
    const double first_ms = server.call().elapsed_ms;
    for (int i = 0; i < 20; i++)
        ASSERT_LT(call_another(server).elapsed_ms, 1.5 * first_ms) << i;
}

TEST(RolesBalance, ForgetsWhatIsFarOutOfTheOrdinary) {
    MarginRole role{};
    margin_role_earn(&role, -3.6e6);
    margin_role_earn(&role, std::nan(""));
    margin_role_earn(&role, 1000);
    EXPECT_GT(role.balance_ms, 0);
    margin_role_earn(&role, 3.6e6);
    EXPECT_LT(role.balance_ms, 10'000);
}

TEST(Rescue, BacksOffFromRunsThatFailOrHaveMoreBandsThanAreKept) {
    for (const bool fails : {true, false}) {
        Server server = resolving({{100, 200}, {110, 2000}});
        double learning_ms = 0;
        for (int i = 0; i < 200; i++) {
            server.role.balance_ms = 1000;
            server.ending = fails ? MARGIN_FAILED : MARGIN_FINISHED;
            server.plans[kDefault].cost = fails ? 100 : 1 << i % (2 * MARGIN_BANDS);
            server.plans[1].cost = 1.1 * server.plans[kDefault].cost;
            const Tally tally = call_afresh(server);
            learning_ms += i >= 100 ? tally.learning_ms : 0;
        }
        EXPECT_LT(learning_ms, 0.04 * 100 * 200) << "fails: " << fails;
    }
}

TEST(RescueUnderATimeout, GivesAFormerDefaultItsLongTurnOnlyOnce) {
    Server server = flipped();
    server.settings.learning_share = 0.25;
    server.plans[kGood].ms = 5 * kSlowMs;
    call_afresh(server);
    server.timeout_ms = kSlowMs / 0.95 + 1;
    for (int i = 0; i < 100; i++)
        ASSERT_EQ(call_afresh(server).timeouts, 0) << "call " << i;
    for (const MarginKnownPlan &plan : server.class_.known.plans)
        EXPECT_TRUE(plan.outline.shape != server.shape(kGood) || plan.was_default == 0);
}

// Large tenants have another cost, and no rival helps them.
TEST(KnownPlans, ServeSmallTenantsAndSoonLeaveLargeOnesAlone) {
    Server server = resolving({{100, 80}, {110, 8}});
    double small_ms = 0;
    double large_ms = 0;
    for (int i = 0; i < 220; i++) {
        const bool is_large = i % 2 == 0;
        server.plans[kDefault].cost = is_large ? 1000 : 100;
        server.plans[1].cost = is_large ? 1100 : 110;
        server.plans[1].ms = is_large ? 200 : 8;
        const double ms = call_afresh(server).elapsed_ms;
        (is_large ? large_ms : small_ms) += i >= 20 ? ms / 100 : 0;
    }
    EXPECT_LT(small_ms, 20);
    EXPECT_LT(large_ms, 1.05 * 80);
}

TEST(Rescue, TriesARivalThatFailsOnlyUntilItDoes) {
    Server server = misestimated();
    server.plans[1].ms = 0.1;
    server.plans[1].fails = true;
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, kGood);
    EXPECT_EQ(tally.rescue.trials_of(1), 1);
}

TEST(Rescue, SaysWhyItLeavesARunAlone) {
    for (const auto &[obstacle, hindrance] : {std::pair{MARGIN_HINTED, MARGIN_PLAN_IS_FIXED},
                                              {MARGIN_REJECTED_BY_USER, MARGIN_PLAN_IS_FIXED},
                                              {MARGIN_SERIALIZABLE, MARGIN_UNSAFE_TO_TRY},
                                              {MARGIN_NO_SNAPSHOT, MARGIN_UNSAFE_TO_TRY}}) {
        Server server = misestimated();
        server.obstacle = obstacle;
        const Tally tally = server.call();
        EXPECT_EQ(tally.hindrance, hindrance) << margin_obstacle_text(obstacle);
        EXPECT_EQ(tally.learning_ms, 0) << margin_obstacle_text(obstacle);
    }
}

TEST(Rescue, KeepsToTheTrialBudgetAndToTheServersShare) {
    Server budgeted = hopeless();
    Server rationed = budgeted;
    budgeted.settings.trial_budget_ms = rationed.allowance_ms = 20;
    budgeted.settings.budget_grows = false;
    for (Server *server : {&budgeted, &rationed}) {
        const double tried_ms = server->call().rescue.result.trial_ms;
        EXPECT_GT(tried_ms, 0);
        EXPECT_LE(tried_ms, 20);
    }
}

// ---- Known plans ----

TEST(KnownPlans, AreTriedBeforeAnySearch) {
    Server server = knowing();
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, kGood);
    EXPECT_EQ(tally.rescue.trials.size(), 1U) << tally;
    EXPECT_FALSE(tally.rescue.result.searched);
    EXPECT_LT(tally.elapsed_ms, 4 * kGoodMs);
}

TEST(KnownPlans, ThatDoNotSuitACallGiveWayToASearch) {
    Server server = knowing();
    std::swap(server.plans[1].ms, server.plans[kGood].ms);
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescue.trials.at(0).plan, kGood);
    EXPECT_EQ(tally.rescuer, 1U) << tally;
}

TEST(KnownPlans, AreFoundWhereTheirRecipeGivesAnotherPlan) {
    Server server = resolving({{100, kSlowMs, index_scan(kOrders, "first")},
                               {110, kGoodMs, index_scan(kOrders, "second")},
                               {120, kSlowMs, index_scan(kOrders, "third")}});
    ASSERT_EQ(server.call().rescuer, 1U);
    server.constants++;
    server.plans[1].cost = 130;
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, 1U);
    EXPECT_EQ(tally.rescue.trials.size(), 1U) << tally;
    EXPECT_EQ(server.call(10).plan, 1U) << "as a verdict";
}

TEST(KnownPlans, KeepOnePlanForEachKindOfTenant) {
    Server server = knowing();
    for (int i = 0; i < 40; i++) {
        std::swap(server.plans[1].ms, server.plans[kGood].ms);
        const Tally tally = call_afresh(server);
        ASSERT_TRUE(i < 4 || tally.elapsed_ms < 8 * kGoodMs) << "call " << i << ": " << tally;
    }
}

TEST(KnownPlans, HoldTheLastGoodPlanAfterAFlip) {
    Server server = flipped();
    server.settings.learning_share = 0.25;
    for (const bool same_constants : {true, false}) {
        Server after = server;
        for (int i = 0; i < 30; i++) {
            const Tally tally = same_constants ? after.call() : call_afresh(after);
            ASSERT_EQ(tally.rescuer.value_or(tally.plan), kGood) << "call " << i << ": " << tally;
            ASSERT_LT(tally.elapsed_ms, kSlowMs / 10) << "call " << i << ": " << tally;
            ASSERT_TRUE(i > 0 || tally.rescue.trials.size() <= 1) << tally;
        }
    }
}

TEST(KnownPlans, AreAllThatIsTriedWhenTrialsRunInTheBackground) {
    Server first = misestimated();
    first.settings.runner = MARGIN_BACKGROUND;
    const Tally unaided = first.call();
    EXPECT_TRUE(unaided.rescue.trials.empty()) << unaided;

    Server server = knowing();
    server.settings.runner = MARGIN_BACKGROUND;
    Server unsuited = server;
    EXPECT_EQ(server.call().rescuer, kGood);

    std::swap(unsuited.plans[1].ms, unsuited.plans[kGood].ms);
    const Tally tally = unsuited.call();
    EXPECT_EQ(tally.rescues, 0);
    EXPECT_GT(tally.rescue.trials_of(kGood), 0);
    EXPECT_EQ(tally.rescue.trials_of(kGood), tally.rescue.result.trials) << tally;
}

// ---- From rescues to verdicts, and back ----

TEST(RescuesInARow, MakeAVerdictForConstantsThatComeBack) {
    Server server = misestimated();
    server.call(3);
    EXPECT_TRUE(margin_is_verdict(server.state()));
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_RESCUED);
    const Tally tally = server.call(50);
    EXPECT_EQ(tally.rescues, 0);
    EXPECT_EQ(tally.origin, MARGIN_OWN_CHOICE);
    EXPECT_EQ(tally.plan, kGood);
    EXPECT_GT(tally.saved_ms, 0);
    EXPECT_LE(server.variant().choice.replaced_ms, kSlowMs / 4)
        << "only as long as it was seen to run";
}

TEST(RescuesInARow, MakeALoanForConstantsThatDoNot) {
    Server server = knowing();
    EXPECT_EQ(server.call().origin, MARGIN_PLANNER) << "one rescue is too few";
    ASSERT_TRUE(comes_to_lend(server));
    for (int i = 0; i < 100; i++) {
        const Tally tally = call_afresh(server);
        ASSERT_EQ(tally.plan, kGood) << "call " << i << ": " << tally;
        ASSERT_EQ(tally.saved_ms, 0);
    }
}

TEST(RescuesInARow, DoNotMakeAChoiceFlapBetweenSkewedTenants) {
    for (const bool same_constants : {true, false}) {
        Random random(31);
        Server server = misestimated();
        std::vector<int> switches(2); // in each half
        size_t last_plan = kDefault;
        for (int i = 0; i < 2000; i++) {
            const bool is_dormant = random.below(2) == 0;
            server.plans[kDefault].ms = is_dormant ? kSlowMs : kGoodMs;
            server.plans[kGood].ms = is_dormant ? kGoodMs / 10 : kSlowMs;
            const Tally tally = same_constants ? server.call() : call_afresh(server);
            switches[i / 1000] += std::exchange(last_plan, tally.plan) != tally.plan ? 1 : 0;
            ASSERT_TRUE(i < 10 || tally.elapsed_ms < kSlowMs / 10) << "call " << i << ": " << tally;
        }
        EXPECT_LT(switches[0], 20) << "same constants: " << same_constants;
        EXPECT_LE(switches[1], 4) << "same constants: " << same_constants;
    }
}

TEST(OverrunningChoice, IsRescuedByTheDefaultAndWithdrawn) {
    Server server = with_verdict();
    std::swap(server.plans[kDefault].ms, server.plans[kGood].ms);
    const Tally tally = server.call();
    EXPECT_EQ(tally.plan, kGood);
    EXPECT_EQ(tally.rescuer, kDefault);
    EXPECT_LT(tally.elapsed_ms, kSlowMs / 10) << tally;
    EXPECT_EQ(tally.saved_ms, 0);
    EXPECT_NEAR(tally.lost_ms, tally.run_ms - kGoodMs, 1e-6);
    EXPECT_EQ(server.state(), MARGIN_WITHDRAWN);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_OVERTAKEN);
    EXPECT_EQ(server.call(100).switches, 0);
    EXPECT_EQ(server.call().plan, kDefault);
}

TEST(OverrunningChoice, ThatWasLentIsLentNoMore) {
    Server server = knowing();
    ASSERT_TRUE(comes_to_lend(server));
    std::swap(server.plans[kDefault].ms, server.plans[kGood].ms);
    const Tally tally = call_afresh(server);
    EXPECT_EQ(tally.rescuer, kDefault);
    EXPECT_NEAR(tally.lost_ms, tally.run_ms - kGoodMs, 1e-6);
    EXPECT_FALSE(comes_to_lend(server));
}

TEST(OverrunningChoice, MeetsADefaultThatIsSlowerThanItsOwnUsualTime) {
    for (int earlier_calls = 0; earlier_calls < 8;
         earlier_calls++) { // some calls begin with a probe
        Server server = with_verdict();
        server.call(earlier_calls);
        server.plans[kDefault].ms = 20 * kGoodMs;
        server.plans[kGood].ms = 100 * kSlowMs;
        const Tally tally = server.call();
        EXPECT_EQ(tally.rescuer, kDefault) << tally;
        EXPECT_LT(tally.elapsed_ms, 8 * server.plans[kDefault].ms) << tally;
    }
}

// ---- Probes ----

Server with_long_verdict() {
    Server server = resolving({{100, 10'000}, {110, 50}});
    server.call(20);
    EXPECT_EQ(server.state(), MARGIN_CONFIRMED);
    return server;
}

TEST(Probes, FindThatTheDefaultHasBecomeFarFaster) {
    Server server = with_long_verdict();
    server.plans[kDefault].ms = 2;
    EXPECT_EQ(server.call(20).rescues, 1);
    EXPECT_EQ(server.state(), MARGIN_WITHDRAWN);
}

TEST(Probes, FindASmallerLeadLater) {
    Server server = with_long_verdict();
    server.plans[kDefault].ms = 25;
    EXPECT_EQ(server.call(300).plan, kDefault);
}

TEST(Probes, EndALoanThatNeverOverruns) {
    Server server = resolving({{100, 10'000}, {110, 50}});
    ASSERT_TRUE(comes_to_lend(server));
    server.plans[kDefault].ms = 2;
    for (int i = 0; i < 20; i++)
        call_afresh(server);
    EXPECT_FALSE(comes_to_lend(server));
}

TEST(Probes, ReachAVerdictThatEndsBeforeTheUsualFirstPause) {
    Server server = resolving({{100, kSlowMs}, {110, 1}});
    ASSERT_EQ(server.call(20).plan, 1U);
    server.plans[kDefault].ms = 0.05;
    EXPECT_EQ(server.call(100).plan, kDefault);
}

TEST(Probes, CostAGoodVerdictLittle) {
    Server server = with_long_verdict();
    const Tally tally = server.call(1000);
    EXPECT_EQ(tally.rescues, 0);
    EXPECT_GT(tally.learning_ms, 0);
    EXPECT_LT(tally.learning_ms, 0.1 * tally.run_ms);
}

// ---- Timeouts ----

TEST(RescueUnderATimeout, LeavesThePlanTimeToFinish) {
    Server server = hopeless();
    server.timeout_ms = 1.2 * kSlowMs;
    for (int i = 0; i < 50; i++) {
        const Tally tally = i < 25 ? server.call() : call_afresh(server);
        ASSERT_EQ(tally.timeouts, 0) << "call " << i << ": " << tally;
        ASSERT_TRUE(i > 0 || !tally.rescue.trials.empty());
    }
}

TEST(RescueUnderATimeout, PreventsTheOutageAfterAFlip) {
    for (const bool in_background : {false, true}) {
        Server server = flipped();
        server.settings.learning_share = 0.25;
        server.settings.runner = in_background ? MARGIN_BACKGROUND : MARGIN_AUTO;
        server.timeout_ms = kSlowMs / 5;
        for (int i = 0; i < 30; i++)
            ASSERT_EQ(call_afresh(server).timeouts, 0) << "call " << i << ", " << in_background;
    }
}

TEST(RescueUnderATimeout, DoesNotDropTheWinnerOfARaceThatTookTheCallsSpareTime) {
    Server server({{100, kSlowMs}, {101, 1}});
    server.commit(server.check());
    ASSERT_EQ(server.state(), MARGIN_PROBATION);
    const MarginRunning winner{MARGIN_OWN_CHOICE, server.shape(1), 0, 110, 0, {}};
    const auto first_pause_ms = [&] {
        MarginCall call = server.facts();
        call.timeout_ms = 200;
        call.time_left_ms = 100;
        call.tried_ms = 9;
        const MarginMemory memory = server.memory();
        return margin_rescue_budget(&server.settings, &call, &memory, &winner).due_ms;
    };
    EXPECT_GT(first_pause_ms(), 2);
    server.variant().choice.decided_at -= 200'000;
    EXPECT_EQ(first_pause_ms(), 0) << "on a later call it would be given up";
}

// ---- Long runs ----

constexpr double kHourMs = 3.6e6;

TEST(LongRun, MaySpendMoreTheLongerItHasRunUnlessItsBudgetIsSet) {
    for (const bool grows : {true, false}) {
        Server server = resolving({{100, kHourMs}, {110, 3000}});
        server.settings.budget_grows = grows;
        EXPECT_EQ(server.call().rescues, grows ? 1 : 0);
    }
}

TEST(LongRun, ThatNoRivalHelpsLosesLittleAndThenNothing) {
    for (const double ms : {1e3, 1e4, 1e6}) {
        for (const double loop_at_ms : {0.0, ms / 100}) {
            Server server = resolving({{100, ms}, {110, 2 * ms}, {120, 2 * ms}, {130, 2 * ms}});
            server.plans[kDefault].loop_at_ms = loop_at_ms;
            EXPECT_LE(call_afresh(server).elapsed_ms, 1.16 * ms) << ms;
            for (int i = 0; i < 3; i++)
                call_afresh(server);
            EXPECT_LE(call_afresh(server).elapsed_ms, 1.02 * ms) << ms;
        }
    }
}

TEST(Rescue, KeepsARescuerThatIsSlowForSomeConstantsInItsTrialToo) {
    Server server = resolving({{100, 10}, {110, 200}});
    server.call(3);
    const auto rescues = [&](double default_ms, double rival_ms) {
        server.plans[0].ms = default_ms;
        server.plans[1].ms = rival_ms;
        server.plans[1].real_ms = 2 * rival_ms; // it sends its rows, too
        server.constants++;
        return server.call().elapsed_ms < default_ms / 2;
    };
    ASSERT_TRUE(rescues(2000, 2));
    ASSERT_TRUE(rescues(5000, 90));
    EXPECT_TRUE(rescues(2000, 2));
}

TEST(Rescue, KeepsTheTurnOfARescuerThatIsTheDefaultOfLightCalls) {
    Server server = resolving({{100, 300}, {110, 15}});
    ASSERT_EQ(server.call().rescues, 1);
    const double rescuer_ms = usual_ms(server.class_.known, server.shape(1));
    server.plans[1].cost = 10;
    server.plans[1].ms = 0.6;
    for (int i = 0; i < 10; i++) {
        server.constants++;
        ASSERT_EQ(server.call().plan, 1U);
    }
    EXPECT_EQ(usual_ms(server.class_.known, server.shape(1)), rescuer_ms);
}

TEST(Rescue, GivesUpARescuerThatIsFastOnlyInItsTrials) {
    Server server = resolving({{100, 200}, {110, 2000}});
    server.call(3);
    server.plans[1].ms = 10;
    server.plans[1].real_ms = 1500;
    int slow_calls = 0;
    for (int i = 0; i < 60; i++, server.constants++)
        slow_calls += server.call().elapsed_ms > 1000 ? 1 : 0;
    EXPECT_GT(slow_calls, 0);
    EXPECT_LE(slow_calls, 3);
}

Tree hashed() {
    const auto scan = [](size_t table) { return seq_scan({1ULL << table, 1000, 10}); };
    Tree joined = scan(0);
    for (size_t table = 1; table < kAliases.size(); table++)
        joined = hash_join(joined, scan(table));
    return joined;
}

TEST(LongRun, ThatShowsItselfHopelessGoesStraightToAPlanWithoutItsLoop) {
    Server server = resolving({{1e6, kHourMs},
                               {1.1e6, kHourMs},
                               {1.2e6, kHourMs},
                               {1.3e6, kHourMs},
                               {2e6, 3000, hashed()}});
    server.plans[kDefault].loop_at_ms = 2500;
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, 4U);
    EXPECT_LT(tally.elapsed_ms, 2 * 3000) << tally;
}

TEST(LongRun, ThatSortsFarMoreRowsThanPlannedTriesAPlanThatStopsEarlyFirst) {
    std::vector<Script> plans;
    for (size_t number = 0; number < 6; number++)
        plans.push_back(
            {1000.0 + static_cast<double>(number), 1000, limit(50, sort(numbered_plan(number)))});
    plans.push_back({10'000, 400, limit(50, sort(hashed()))});
    plans.push_back({100'000, 6, limit(50, numbered_plan(0))});
    Server server = resolving(plans);
    server.plans[kDefault].loop_at_ms = 20;
    server.plans[kDefault].blamed |= bit(MARGIN_NO_SORT);
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, 7U) << tally;
    EXPECT_LT(tally.elapsed_ms, 60) << tally;
}

TEST(LongRun, IsRescuedIfItShowsItselfHopelessAfterItsShareOfTheTimeoutIsSpent) {
    Server server = resolving({{1e4, kHourMs}, {1.1e4, kHourMs}, {2e4, 5000, hashed()}});
    server.timeout_ms = 60'000;
    server.plans[kDefault].loop_at_ms = 30'000;
    const Tally tally = server.call();
    EXPECT_EQ(tally.rescuer, 2U) << tally;
    EXPECT_EQ(tally.timeouts, 0);
}

TEST(LongRun, ThatShowedItselfHopelessIsNotGoneBackToWhenItsVerdictIsALittleSlow) {
    Server server = resolving({{1e4, kHourMs}, {2e4, 1000}});
    server.timeout_ms = 60'000;
    server.plans[kDefault].loop_at_ms = 2000;
    ASSERT_EQ(server.call().rescuer, 1U);
    server.plans[1].ms = 2900;
    const Tally tally = server.call();
    EXPECT_EQ(tally.origin, MARGIN_OWN_CHOICE);
    EXPECT_EQ(tally.timeouts, 0) << tally;
}

TEST(Outlook, GoesByTheRateAtWhichTheLoopReadsItsSource) {
    MarginLoop loop{1, 99, 10'000, 99, 100, false, 99, 10'000, 5000, false};
    EXPECT_DOUBLE_EQ(margin_outlook(&loop, 400).left_ms, 9600);
    EXPECT_EQ(margin_outlook(&loop, 400).blamed, bit(MARGIN_NO_NESTED_LOOP));
    loop.fills_page = true;
    EXPECT_EQ(margin_outlook(&loop, 400).blamed, bit(MARGIN_NO_NESTED_LOOP) | bit(MARGIN_NO_SORT));
    loop.expected_loops = 10'000;
    EXPECT_EQ(margin_outlook(&loop, 400).blamed, 0U);
    loop.is_in_subquery = true;
    EXPECT_EQ(margin_outlook(&loop, 400).blamed, bit(MARGIN_NO_REPEATED_SUBQUERY));

    loop.loops = 1;
    EXPECT_EQ(margin_outlook(&loop, 400).left_ms, 0) << "one round shows no rate";
    loop.loops = 99;
    loop.source_read = -5; // the scan has wrapped around
    EXPECT_EQ(margin_outlook(&loop, 400).left_ms, 0);
}

TEST(Outlook, IsBelievedAsFarAsThePlannerAgreesOrIsShownWrong) {
    MarginLoop loop{1000, 99, 10'000, 99, 100, false, 99, 1000, 200, false};
    EXPECT_DOUBLE_EQ(margin_outlook(&loop, 400).left_ms, 200);
    EXPECT_FALSE(margin_outlook(&loop, 400).belies_plan);
    loop.expected_source_rows = 10;
    EXPECT_DOUBLE_EQ(margin_outlook(&loop, 400).left_ms, 9600);
    EXPECT_TRUE(margin_outlook(&loop, 400).belies_plan);
}

TEST(HeldRows, AreLetGoWhenTheyComeFastOrHaveWaitedLong) {
    EXPECT_TRUE(margin_holds_rows(MARGIN_PLANNER, 1000, 50, 40));
    EXPECT_TRUE(margin_holds_rows(MARGIN_PLANNER, 100, 0, 0));
    EXPECT_FALSE(margin_holds_rows(MARGIN_PLANNER, 1000, 1, 1));
    EXPECT_TRUE(margin_holds_rows(MARGIN_LENT_CHOICE, 1000, 1, 1));
    for (const MarginOrigin origin : {MARGIN_PLANNER, MARGIN_OWN_CHOICE})
        for (const int rows : {10, 1000})
            EXPECT_FALSE(margin_holds_rows(origin, rows, 5000, 2000));
}

} // namespace
} // namespace margin::test
