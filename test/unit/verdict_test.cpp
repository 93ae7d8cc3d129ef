#include "server.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

constexpr size_t kDefault = 0;
constexpr size_t kWinner = 1;
constexpr int kCallsEnoughToConfirm = 20;

// The default takes 50 ms and has run once. The winner takes 5 ms and has just run once too.
Server on_probation() {
    Server server({{100, 50}, {102, 5}, {103, 60}});
    server.check_only_when_slow();
    EXPECT_EQ(server.call(2).plan, kWinner);
    return server;
}

Server confirmed() {
    Server server = on_probation();
    server.call(kCallsEnoughToConfirm);
    return server;
}

Server proposed() {
    Server server({{100, 50}, {102, 5}});
    server.offline = true;
    server.commit(server.check(MARGIN_PROPOSE));
    server.offline = false;
    return server;
}

// Whether the verdict ends within a few calls.
bool calls_end_verdict(Server &server) {
    for (int i = 0; i < 5 && margin_is_verdict(server.state()); i++)
        server.call();
    return !margin_is_verdict(server.state());
}

void call_ending(Server &server, MarginEnding ending) {
    server.ending = ending;
    server.call();
    server.ending = MARGIN_FINISHED;
}

Tally call_with_new_constants(Server &server, int times = 1) {
    Tally last;
    for (int i = 0; i < times; i++) {
        server.constants++;
        last = server.call();
    }
    return last;
}

// Calls with constants that never repeat, until one is lent the verdict of others.
bool comes_to_lend(Server &server) {
    for (int i = 0; i < 200; i++)
        if (call_with_new_constants(server).origin == MARGIN_LENT_CHOICE)
            return true;
    return false;
}

TEST(Verdict, IsOnProbationUntilRealExecutionsConfirmIt) {
    Server server = on_probation();
    EXPECT_EQ(server.state(), MARGIN_PROBATION);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_WON_TRIAL);

    const Tally tally = server.call(kCallsEnoughToConfirm);
    EXPECT_EQ(server.state(), MARGIN_CONFIRMED);
    EXPECT_NEAR(tally.saved_ms, kCallsEnoughToConfirm * 45, 1);
    EXPECT_NEAR(margin_variant_slowdown(&server.variant()), 10, 0.1);
}

TEST(Verdict, IsNotUsedInObserveNorAgainstAHint) {
    Server observing = confirmed();
    observing.settings.mode = MARGIN_OBSERVE;
    EXPECT_EQ(observing.check().chosen(), kDefault);

    Server hinted = confirmed();
    hinted.obstacle = MARGIN_HINTED;
    EXPECT_EQ(hinted.check().chosen(), kDefault);
}

TEST(Verdict, IsWhatExplainShows) {
    Server server = confirmed();
    EXPECT_EQ(server.check(MARGIN_MEASURE).chosen(), kWinner);
    server.obstacle = MARGIN_EXPLAINING;
    EXPECT_EQ(server.check().chosen(), kWinner);
}

TEST(Verdict, IsWithdrawnWhenItDoesWorseThanThePlanItReplaced) {
    for (Server server : {on_probation(), confirmed()}) {
        server.plans[kWinner].real_ms = 100;
        ASSERT_TRUE(calls_end_verdict(server));
        EXPECT_EQ(server.state(), MARGIN_WITHDRAWN);
        EXPECT_EQ(server.variant().choice.grounds, MARGIN_RAN_SLOWER);
        EXPECT_EQ(server.call().plan, kDefault);
    }
}

TEST(Verdict, OnceConfirmedOutlivesASlowCallNowAndThen) {
    Server server = confirmed();
    for (int i = 0; i < 10; i++) {
        server.cold_ms = 1000;
        ASSERT_EQ(server.call(4).switches, 0);
        ASSERT_EQ(server.state(), MARGIN_CONFIRMED);
    }
}

TEST(Verdict, IsSuspendedByACancelAndCanWinAgain) {
    Server server = confirmed();
    call_ending(server, MARGIN_CUT_OFF);
    EXPECT_EQ(server.state(), MARGIN_SUSPENDED);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_WAS_CANCELED);
    EXPECT_EQ(server.call().plan, kDefault);
    EXPECT_EQ(server.call(50).plan, kWinner);
}

TEST(Verdict, ThatRaisedAnErrorStaysOut) {
    Server server = confirmed();
    call_ending(server, MARGIN_FAILED);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_RAISED_ERROR);
    const Tally after = server.call(5000);
    EXPECT_EQ(after.plan, kDefault);
    EXPECT_EQ(after.switches, 0);
}

TEST(Verdict, DoesNotFlapWhenItWinsTrialsAndLosesForReal) {
    for (unsigned seed = 0; seed < 20; seed++) {
        Server server({{100, 50}, {102, 5}}, seed);
        server.plans[kWinner].real_ms = 80;
        server.noise = 0.05 * seed;
        const Tally tally = server.call(3000);
        const double stock_ms = 3000 * 50 * (1 + server.noise / 2);
        ASSERT_LT(tally.switches, 15) << "seed " << seed;
        ASSERT_LT(tally.run_ms, 1.1 * stock_ms) << "seed " << seed;
    }
}

TEST(Verdict, DoesNotFlapBetweenTwoEqualWinners) {
    Random random(23);
    for (unsigned round = 0; round < 100; round++) {
        const double ms = random.magnitude(0.5, 20);
        Server server({{100, 50}, {102, ms}, {103, ms}}, round);
        server.noise = 0.08;
        const size_t first = server.call(10).plan;
        ASSERT_NE(first, kDefault);
        for (int race = 0; race < 3; race++) {
            server.variant().stale = 1;
            ASSERT_EQ(server.check().chosen(), first) << "round " << round;
        }
    }
}

TEST(Verdict, IsSuspendedWhenTheCallerTurnsOutToReadOnlyPart) {
    Server server({{100, 50}, {102, 5}});
    server.stops_early = true;
    server.call();
    EXPECT_EQ(server.state(), MARGIN_SUSPENDED);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_READ_IN_PART);
    EXPECT_GT(server.class_.rows_wanted, 0U);
}

TEST(Verdict, StandsOnceItHasWonOnThePartThatTheCallerReads) {
    Server server({{100, 50}, {102, 5}});
    server.stops_early = true;
    server.call(2);
    EXPECT_EQ(server.state(), MARGIN_PROBATION);
}

TEST(Verdict, IsWithdrawnWhenItsPlanCanNoLongerBeMade) {
    Server server = confirmed();
    server.plans[kWinner].exists = false;
    server.schema++;
    EXPECT_EQ(server.call().plan, kDefault);
    EXPECT_EQ(server.state(), MARGIN_WITHDRAWN);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_NO_LONGER_PLANNED);
}

TEST(Verdict, EndsWhenThePlannerComesToAgree) {
    Server server = confirmed();
    server.plans[kWinner].cost = 10;
    const Tally tally = server.call();
    EXPECT_EQ(tally.plan, kWinner);
    EXPECT_EQ(tally.origin, MARGIN_PLANNER);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_PLANNER_AGREES);
}

TEST(Verdict, LosesALaterRaceWhenTheDefaultHasBecomeFaster) {
    Server server = confirmed();
    server.plans[kDefault].ms = 0.5;
    EXPECT_EQ(server.call(5000).plan, kDefault);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_LOST_TRIAL);
}

TEST(Verdict, ForgetsTheDefaultsOldTimeWhenTheDataHasChanged) {
    Server server = confirmed();
    for (Script &plan : server.plans) {
        plan.cost /= 10;
        plan.ms /= 10;
    }
    server.call();
    EXPECT_LT(server.variant().runs.least_ms, 50);
}

TEST(Verdict, IsNotJudgedByACachedPlanFromBeforeIt) {
    Server server = confirmed();
    server.ending = MARGIN_CUT_OFF;
    server.execute(kDefault, MARGIN_PLANNER);
    server.execute(2, MARGIN_OWN_CHOICE);
    EXPECT_EQ(server.state(), MARGIN_CONFIRMED);
}

TEST(Verdict, SuspendedDuringAnotherConnectionsRaceStaysSuspended) {
    Server server = confirmed();
    server.variant().stale = 1;
    const Checked racing = server.check();
    ASSERT_FALSE(racing.trials.empty());
    server.ending = MARGIN_FAILED;
    server.execute(kWinner, MARGIN_OWN_CHOICE);
    server.commit(racing);
    EXPECT_EQ(server.state(), MARGIN_SUSPENDED);
}

TEST(Verdict, KeepsTheCallsThatRanDuringACheck) {
    Server server = on_probation();
    const Checked under_way = server.check();
    for (int i = 0; i < kCallsEnoughToConfirm; i++)
        server.execute(kWinner, MARGIN_OWN_CHOICE);
    const double stake_ms = server.class_.stake_ms;
    ASSERT_TRUE(server.commit(under_way));
    const MarginChoice &choice = server.variant().choice;
    EXPECT_EQ(choice.state, MARGIN_CONFIRMED);
    EXPECT_EQ(choice.runs.calls, 1 + kCallsEnoughToConfirm);
    EXPECT_NEAR(choice.saved_ms, (1 + kCallsEnoughToConfirm) * (50 - 5), 1);
    EXPECT_NEAR(server.class_.stake_ms, stake_ms, 1);
}

TEST(Verdict, IsWithdrawnForSlowCallsOnEitherSideOfACheck) {
    Server server = on_probation();
    const Checked under_way = server.check();
    server.plans[kWinner].real_ms = 70;
    server.execute(kWinner, MARGIN_OWN_CHOICE);
    ASSERT_TRUE(server.commit(under_way));
    EXPECT_NEAR(server.variant().choice.lost_ms, 70 - 50, 1);
    server.execute(kWinner, MARGIN_OWN_CHOICE);
    EXPECT_EQ(server.state(), MARGIN_WITHDRAWN);
}

TEST(Verdict, ThatReplacesAnotherKeepsItsTotalsButNotItsCalls) {
    Server server = confirmed();
    server.variant().stale = 1;
    server.plans[2].ms = 1;
    const Checked racing = server.check();
    ASSERT_EQ(racing.chosen(), 2U);
    server.execute(kWinner, MARGIN_OWN_CHOICE);
    server.variant().rescues++;
    const double saved_ms = server.variant().choice.saved_ms;
    ASSERT_TRUE(server.commit(racing));
    EXPECT_EQ(server.state(), MARGIN_PROBATION);
    EXPECT_EQ(server.variant().choice.runs.calls, 0);
    EXPECT_EQ(server.variant().choice.saved_ms, saved_ms);
    EXPECT_EQ(server.variant().rescues, 1);
}

TEST(Verdict, ThatDriftsDuringACheckIsRacedAgain) {
    Server server = confirmed();
    const Checked under_way = server.check();
    server.plans[kWinner].ms = 25;
    for (int i = 0; i < 4; i++)
        server.execute(kWinner, MARGIN_OWN_CHOICE);
    ASSERT_NE(server.variant().stale, 0);
    ASSERT_TRUE(server.commit(under_way));
    EXPECT_GT(server.call().trials, 0);
    EXPECT_EQ(server.variant().stale, 0);
}

TEST(Verdict, ReadInPartDuringAWholeRaceStaysSuspended) {
    Server server = confirmed();
    server.variant().stale = 1;
    const Checked racing = server.check();
    server.stops_early = true;
    server.execute(kWinner, MARGIN_OWN_CHOICE);
    ASSERT_EQ(server.state(), MARGIN_SUSPENDED);
    EXPECT_FALSE(server.commit(racing));
    EXPECT_EQ(server.state(), MARGIN_SUSPENDED);
}

TEST(Verdict, IsNotOverwrittenByAnEarlierCheckWithoutTrials) {
    Server server({{100, 50}, {102, 5}});
    server.obstacle = MARGIN_EXPLAINING;
    const Checked earlier = server.check();
    server.obstacle = MARGIN_NO_OBSTACLE;
    server.call();
    EXPECT_FALSE(server.commit(earlier));
    EXPECT_EQ(server.state(), MARGIN_PROBATION);
}

TEST(Verdict, OnceImportedRunsAtOnceWithoutATrial) {
    Server server = confirmed();
    const MarginChoice exported = server.variant().choice;
    server.settings.trial_budget_ms = 0;
    server.class_ = {};
    server.variant() = {};
    margin_import(&server.variant(), &exported.recipe, &exported.outline, 50, 5, 1);
    EXPECT_EQ(server.call().plan, kWinner);
    EXPECT_EQ(server.state(), MARGIN_PROBATION);
    EXPECT_EQ(server.call(10).plannings, 10);
}

TEST(StableDefault, KeepsTheRunningPlanWhenStatisticsTipATie) {
    Server server({{100, 10}, {102, 10}});
    server.call(5);
    server.plans[1].cost = 98;
    const Tally tally = server.call(5000);
    EXPECT_EQ(tally.plan, 0U);
    EXPECT_EQ(tally.switches, 0);
    EXPECT_EQ(server.state(), MARGIN_HELD);
}

TEST(StableDefault, HoldsWhereNoTrialIsPossible) {
    Server server({{100, 10}, {102, 1}});
    server.obstacle = MARGIN_MODIFIES_DATA;
    server.call(5);
    server.plans[1].cost = 98;
    EXPECT_EQ(server.call().plan, 0U);
}

TEST(StableDefault, FindsTheRunningPlanBehindOthers) {
    Server server({{100, 10, index_scan(kOrders, "first")},
                   {101, 10, index_scan(kOrders, "second")},
                   {102, 10, index_scan(kOrders, "third")}});
    server.call(5);
    server.plans[0].cost = 103;
    EXPECT_EQ(server.call().plan, 0U);
}

TEST(StableDefault, YieldsToATrial) {
    Server server({{100, 10}, {110, 1}});
    server.call(5);
    server.plans[1].cost = 98;
    EXPECT_EQ(server.call(3).plan, 1U);
}

TEST(StableDefault, YieldsToAClearMarginToANewIndexAndInObserve) {
    Server before({{100, 10}, {102, 10}});
    before.call(5);
    before.plans[1].cost = 98;

    Server clear = before;
    clear.plans[1].cost = 40;
    EXPECT_EQ(clear.call().plan, 1U);

    Server indexed = before;
    indexed.schema++;
    EXPECT_EQ(indexed.call().plan, 1U);

    Server observing = before;
    observing.settings.mode = MARGIN_OBSERVE;
    EXPECT_EQ(observing.call().plan, 1U);
}

TEST(Pin, OutlivesSlowCallsCancelsAndNewStatistics) {
    Server server = confirmed();
    ASSERT_TRUE(server.pin());
    server.plans[kWinner].ms = 500;
    call_ending(server, MARGIN_CUT_OFF);
    server.plans[kWinner].cost = 10'000;
    const Tally tally = server.call(1000);
    EXPECT_EQ(tally.plan, kWinner);
    EXPECT_EQ(tally.plannings, 1000);
    EXPECT_EQ(server.state(), MARGIN_PINNED);
}

TEST(Pin, WaitsWithoutSearchingWhileItsPlanCannotBeMade) {
    Server server = confirmed();
    server.pin();
    server.plans[kWinner].exists = false;
    server.schema++;
    const Tally without = server.call(10);
    EXPECT_EQ(without.plan, kDefault);
    EXPECT_EQ(without.checks, 0);

    server.plans[kWinner].exists = true;
    server.schema++;
    EXPECT_EQ(server.call().plan, kWinner);
    EXPECT_EQ(server.state(), MARGIN_PINNED);
}

TEST(Pin, OnceReleasedIsOnProbationAgain) {
    Server server = confirmed();
    server.pin();
    EXPECT_TRUE(server.undo(MARGIN_RELEASE));
    EXPECT_EQ(server.state(), MARGIN_PROBATION);
}

TEST(Pin, ForAnyConstantsCountsNoLossAgainstATimeThatIsNotKnown) {
    MarginClass class_{};
    const MarginRole role{};
    const MarginSettings settings = plain_settings();
    MarginExecution execution{}; // such a plan is in no band
    execution.variant_key = 1;
    execution.origin = MARGIN_LENT_CHOICE;
    execution.ms = 5;
    const MarginCall call{};
    EXPECT_EQ(margin_teach(&settings, &call, &role, &class_, nullptr, &execution).saved_ms, 0);
}

TEST(Controls, ChangeNothingWithoutAChoice) {
    MarginVariant variant{};
    EXPECT_FALSE(margin_can_be_pinned(&variant.choice));
    EXPECT_FALSE(margin_undo(&variant, MARGIN_REJECT));
    EXPECT_FALSE(margin_undo(&variant, MARGIN_RELEASE));
    EXPECT_EQ(variant.choice.state, MARGIN_NO_CHOICE);
}

bool pin_it(Server &server) {
    return server.pin();
}

bool reject_it(Server &server) {
    return server.undo(MARGIN_REJECT);
}

TEST(Controls, StandAgainstARaceThatWasUnderWay) {
    for (const auto control : {pin_it, reject_it}) {
        Server server = confirmed();
        server.variant().stale = 1;
        const Checked racing = server.check();
        ASSERT_TRUE(control(server));
        const MarginState ordered = server.state();
        server.commit(racing);
        EXPECT_EQ(server.state(), ordered);
    }
}

TEST(Controls, ReleasedDuringAReviewStayReleased) {
    for (const auto control : {pin_it, reject_it}) {
        Server server = confirmed();
        ASSERT_TRUE(control(server));
        const Checked review = server.check(MARGIN_PROPOSE);
        ASSERT_FALSE(review.trials.empty());
        ASSERT_TRUE(server.undo(MARGIN_RELEASE));
        const MarginState released = server.state();
        server.commit(review);
        EXPECT_EQ(server.state(), released);
    }
}

TEST(Reject, KeepsAVerdictOutUntilReleased) {
    Server server = confirmed();
    ASSERT_TRUE(margin_undo(&server.variant(), MARGIN_REJECT));
    const Tally rejected = server.call(2000);
    EXPECT_EQ(rejected.plan, kDefault);
    EXPECT_EQ(rejected.switches, 0);

    EXPECT_TRUE(server.undo(MARGIN_RELEASE));
    EXPECT_EQ(server.call(5).plan, kWinner);
}

TEST(Proposal, ChangesNoPlanInObserveAndCanBePinned) {
    Server server = proposed();
    server.settings.mode = MARGIN_OBSERVE;
    EXPECT_EQ(server.call(5).plan, kDefault);
    EXPECT_EQ(server.state(), MARGIN_PROPOSED);

    EXPECT_TRUE(server.pin());
    server.settings.mode = MARGIN_RESOLVE;
    EXPECT_EQ(server.call().plan, kWinner);
}

TEST(Proposal, BecomesAVerdictInResolve) {
    Server server = proposed();
    EXPECT_EQ(server.call().plan, kWinner);
    EXPECT_EQ(server.state(), MARGIN_PROBATION);
}

TEST(Proposal, ThatNoLongerWinsIsNotCheckedOnEveryCall) {
    Server server = proposed();
    server.plans[kWinner].exists = false;
    server.schema++;
    EXPECT_LT(server.call(20).checks, 3);
}

TEST(Lending, NeedsWinsOnSeveralConstants) {
    Server server({{100, 50}, {102, 5}});
    server.call(kCallsEnoughToConfirm);
    Server next = server;
    next.constants++;
    next.check_fails = MARGIN_SKIP_BUSY;
    EXPECT_EQ(next.call().origin, MARGIN_PLANNER);

    ASSERT_TRUE(comes_to_lend(server));
    int checks = 0;
    int wins = 0;
    for (int i = 0; i < 200; i++) {
        const Tally tally = call_with_new_constants(server);
        wins += tally.plan == kWinner ? 1 : 0;
        checks += tally.checks;
    }
    EXPECT_LT(checks, 20);
    EXPECT_GE(wins, 200 - checks) << "constants with a check of their own are lent nothing";
}

TEST(Lending, CountsNoSavingsBecauseTheDefaultWasNotMeasuredOnTheseConstants) {
    Server server({{100, 50}, {102, 5}});
    ASSERT_TRUE(comes_to_lend(server));
    const MarginClass before = server.class_;
    server.constants++;
    EXPECT_EQ(server.execute(kWinner, MARGIN_LENT_CHOICE).saved_ms, 0);
    EXPECT_EQ(server.class_.saved_ms, before.saved_ms);
    EXPECT_GT(server.class_.stake_ms, before.stake_ms) << "yet the class is worth keeping";
}

TEST(Lending, DoesNotReachConstantsWithAnotherEstimate) {
    Server server({{100, 50}, {102, 5}});
    ASSERT_TRUE(comes_to_lend(server));
    server.plans[kDefault].cost = 10;
    EXPECT_NE(call_with_new_constants(server).origin, MARGIN_LENT_CHOICE);
}

TEST(Lending, IsRehearsedWhereTheCallCouldNotBeTakenBack) {
    for (const bool has_effects : {false, true}) {
        Server server({{100, 50}, {102, 5}});
        server.settings.rescues = true;
        server.class_.is_irrevocable = has_effects ? 1 : 0;
        ASSERT_TRUE(comes_to_lend(server));
        server.check_fails = MARGIN_SKIP_BUSY;
        EXPECT_EQ(call_with_new_constants(server).safeguard,
                  has_effects ? MARGIN_REHEARSES : MARGIN_GIVES_WAY);
        server.plans[kWinner].risks = MARGIN_UNSAFE_TO_REHEARSE;
        EXPECT_EQ(call_with_new_constants(server).plan, has_effects ? kDefault : kWinner);
    }
}

TEST(Lending, GoesOnWhenItHasMadeItsClassQuick) {
    Server server({{100, 5}, {102, 0.01}});
    server.check_only_when_slow();
    ASSERT_TRUE(comes_to_lend(server));
    server.is_cheap = true;
    for (int i = 0; i < 500; i++)
        ASSERT_EQ(call_with_new_constants(server).plan, kWinner) << "call " << i;
}

TEST(Lending, StopsWhenALentPlanRunsSlowOrIsCanceled) {
    Server slow({{100, 50}, {102, 5}});
    ASSERT_TRUE(comes_to_lend(slow));
    Server canceled = slow;

    slow.plans[kWinner].ms = 500;
    EXPECT_EQ(call_with_new_constants(slow, 5).plan, kDefault);

    canceled.constants++;
    canceled.ending = MARGIN_CUT_OFF;
    canceled.execute(kWinner, MARGIN_LENT_CHOICE);
    EXPECT_NE(call_with_new_constants(canceled).origin, MARGIN_LENT_CHOICE);
}

TEST(Lending, LeavesEachRepeatedConstantItsOwnPlan) {
    Server server({{100, 50}, {102, 5}});
    server.check_only_when_slow();
    for (int i = 0; i < 40; i++) {
        const bool rare = i % 2 == 0;
        server.constants = rare ? 1 : 2;
        server.plans[kDefault].ms = rare ? 50 : 2;
        server.plans[kWinner].ms = rare ? 5 : 80;
        const size_t plan = server.call().plan;
        ASSERT_TRUE(i < 10 || plan == (rare ? kWinner : kDefault)) << "call " << i;
    }
}

TEST(Lending, EndsNoSlowerThanStockOnSkewedConstantsThatDisagree) {
    for (unsigned seed = 0; seed < 10; seed++) {
        Random random(seed);
        Server server({{100, 1}, {102, 1}}, seed);
        server.check_only_when_slow();
        double stock_ms = 0;
        double total_ms = 0;
        for (int i = 0; i < 5000; i++) {
            server.constants = static_cast<uint64_t>(random.magnitude(1, 1000));
            const bool rival_suits = server.constants % (2 + seed) != 0;
            server.plans[kDefault].ms = rival_suits ? 20 : 2;
            server.plans[kWinner].ms = rival_suits ? 2 : 200;
            const Tally tally = server.call();
            stock_ms += server.plans[kDefault].ms;
            total_ms += tally.run_ms + tally.trial_ms;
        }
        ASSERT_LT(total_ms, stock_ms) << "seed " << seed;
    }
}

} // namespace
} // namespace margin::test
