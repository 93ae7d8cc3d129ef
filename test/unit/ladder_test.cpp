// The ladder, and the bounds that it holds margins against.
#include "core/memory/bounds.h"

#include "border/feedback.h"
#include "server.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

Server observing(std::vector<Script> plans) {
    Server server(std::move(plans));
    server.settings.mode = MARGIN_OBSERVE;
    return server;
}

// The numbered plan, reading this many more pages.
Tree heavier(size_t number, double pages) {
    Tree tree = numbered_plan(number);
    tree.nodes.back().index_height += pages;
    return tree;
}

// A role whose statements take 0.01 ms per unit of cost, give or take a factor.
MarginRole role_with_error(double factor) {
    Random random(8);
    MarginRole role{};
    for (int i = 0; i < 5000; i++) {
        const double cost = random.magnitude(1e3, 1e6);
        margin_role_learn(&role, cost, 0.01 * cost * random.magnitude(1 / factor, factor));
    }
    return role;
}

MarginSettings learning() {
    MarginSettings settings = plain_settings();
    settings.learn_bound = true;
    return settings;
}

// Only learned bounds reach the rival, which wins and is then suspended.
bool warns_after_suspending(const Script &rival) {
    Server server({{10, 500}, rival});
    server.settings.learn_bound = true;
    server.check_only_when_slow();
    EXPECT_EQ(server.call(5).plan, 1U);
    server.ending = MARGIN_CUT_OFF;
    server.call();
    return margin_is_refusal(static_cast<MarginOutcome>(server.variant().alarm.outcome));
}

TEST(Margin, IsTheDifferenceOverTheLargerCost) {
    EXPECT_DOUBLE_EQ(margin_between(95, 100), 0.05);
    EXPECT_EQ(margin_between(0, 7), 1);
}

TEST(Margin, CountsAZeroDenominatorAsOne) {
    EXPECT_EQ(margin_between(0, 0), 0);

    const Checked checked = observing({{0, 1}, {0, 1}}).check();
    EXPECT_EQ(checked.outcome(), MARGIN_UNDECIDED);
    EXPECT_EQ(checked.result.variant.finding.margin, 0);
}

TEST(Margin, IsSymmetricFreeOfScaleAndAtMostOne) {
    Random random(9);
    for (int round = 0; round < 1000; round++) {
        const double one = random.magnitude(1e-3, 1e12);
        const double other = random.magnitude(1e-3, 1e12);
        const double margin = margin_between(one, other);
        ASSERT_EQ(margin, margin_between(other, one));
        ASSERT_NEAR(margin, margin_between(37 * one, 37 * other), 1e-12);
        ASSERT_TRUE(margin >= 0 && margin <= 1) << one << " against " << other;
    }
}

TEST(Ladder, OnlyWhenNoOtherPlanExists) {
    const Checked checked = Server({{100, 1}}).check();
    EXPECT_EQ(checked.outcome(), MARGIN_ONLY);
    EXPECT_EQ(checked.result.rival, -1);
    EXPECT_TRUE(checked.trials.empty());
}

TEST(Ladder, ClearWhenEveryRivalIsOverTheBound) {
    const Checked checked = Server({{100, 50}, {400, 1}, {106, 1}}).check();
    EXPECT_EQ(checked.outcome(), MARGIN_CLEAR);
    EXPECT_EQ(checked.rival(), 2U) << "the closest";
    EXPECT_TRUE(checked.trials.empty());
}

TEST(Ladder, AMarginAtTheBoundIsAViolation) {
    EXPECT_EQ(observing({{95, 1}, {100, 1}}).check().outcome(), MARGIN_UNDECIDED);
    EXPECT_EQ(observing({{95, 1}, {100.01, 1}}).check().outcome(), MARGIN_CLEAR);
}

TEST(Ladder, TiebreakWhenEveryRivalInsideReadsClearlyMore) {
    const Checked checked = Server({{100, 50}, {101, 1, heavier(1, 1000)}, {500, 1}}).check();
    const MarginFinding &finding = checked.result.variant.finding;
    EXPECT_EQ(checked.outcome(), MARGIN_TIEBREAK);
    EXPECT_GT(finding.rival_io_bytes, finding.io_bytes);
    EXPECT_TRUE(checked.trials.empty());
}

TEST(Ladder, NoTiebreakInsideTheIoBoundOrAgainstALighterRival) {
    EXPECT_EQ(observing({{100, 1}, {101, 1, heavier(1, 5)}}).check().outcome(), MARGIN_UNDECIDED);
    EXPECT_EQ(observing({{100, 1, heavier(0, 1000)}, {101, 1}}).check().outcome(),
              MARGIN_UNDECIDED);
}

TEST(Ladder, TriesEveryRivalLeftAndNotJustTheRunnerUp) {
    const Checked checked =
        Server({{100, 20}, {100.5, 20}, {101, 1, heavier(2, 1000)}, {104, 2}}).check();
    EXPECT_EQ(checked.outcome(), MARGIN_MEASURED);
    EXPECT_EQ(checked.chosen(), 3U);
    EXPECT_EQ(checked.rival(), 3U);
    EXPECT_EQ(checked.trials_of(2), 0) << "it was dismissed";
}

TEST(Ladder, MeasuredWithNoVerdictWhenTheDefaultWins) {
    const Checked checked = Server({{100, 2}, {101, 20}}).check();
    EXPECT_EQ(checked.outcome(), MARGIN_MEASURED);
    EXPECT_EQ(checked.chosen(), 0U);
    EXPECT_EQ(checked.result.variant.choice.state, MARGIN_NO_CHOICE);
}

TEST(Ladder, IndistinguishableWhenTrialsCannotTellThePlansApart) {
    const Checked checked = Server({{100, 10}, {101, 100}, {102, 9.9}}).check();
    EXPECT_EQ(checked.outcome(), MARGIN_INDISTINGUISHABLE);
    EXPECT_EQ(checked.rival(), 2U);
    EXPECT_EQ(checked.chosen(), 0U);
}

TEST(Ladder, UndecidedWithTheReasonWhenNoTrialIsAllowed) {
    for (const MarginObstacle obstacle :
         {MARGIN_EXPLAINING, MARGIN_NO_BUDGET, MARGIN_SERIALIZABLE, MARGIN_CURSOR, MARGIN_HINTED,
          MARGIN_MODIFIES_DATA, MARGIN_LOCKS_ROWS, MARGIN_VOLATILE, MARGIN_QUEUED}) {
        Server server({{100, 50}, {101, 1}});
        server.obstacle = obstacle;
        const Checked checked = server.check();
        EXPECT_EQ(checked.outcome(), MARGIN_UNDECIDED);
        EXPECT_EQ(checked.obstacle(), obstacle);
        EXPECT_EQ(checked.chosen(), 0U);
        EXPECT_TRUE(checked.trials.empty());
    }
}

TEST(Ladder, FallbackIoGivesOnlyAnUndecidedTieToTheLighterPlan) {
    Server server({{100, 1, heavier(0, 1000)}, {101, 9, heavier(1, 500)}, {102, 9}, {500, 9}});
    server.settings.fall_back_on_io = true;
    EXPECT_EQ(server.check().chosen(), 0U) << "a trial has the last word";

    server.obstacle = MARGIN_MODIFIES_DATA;
    EXPECT_EQ(server.check().chosen(), 2U);
    EXPECT_EQ(server.check().outcome(), MARGIN_UNDECIDED);

    server.settings.mode = MARGIN_OBSERVE;
    EXPECT_EQ(server.check().chosen(), 0U);
}

TEST(Ladder, TheLastFourOutcomesAreViolationsAndTheLastTwoRefusals) {
    std::string violations;
    std::string refusals;
    for (int i = 0; i < MARGIN_OUTCOMES; i++) {
        const auto outcome = static_cast<MarginOutcome>(i);
        const std::string name = margin_outcome_name(outcome);
        violations += margin_is_violation(outcome) ? name + " " : "";
        refusals += margin_is_refusal(outcome) ? name + " " : "";
    }
    EXPECT_EQ(violations, "tiebreak measured indistinguishable undecided ");
    EXPECT_EQ(refusals, "indistinguishable undecided ");
}

TEST(Ladder, IsAViolationExactlyWhenSomeRivalIsInsideTheBound) {
    Random random(10);
    for (int round = 0; round < 200; round++) {
        const double one = random.magnitude(100, 1000);
        const double other = random.magnitude(100, 1000);
        Server server({{100, random.magnitude(1, 50)}, {one, 5, heavier(1, 50)}, {other, 10}});
        server.settings.mode = round % 2 == 0 ? MARGIN_OBSERVE : MARGIN_RESOLVE;
        server.settings.error_bound = random.between(0, 1);
        ASSERT_EQ(margin_is_violation(server.check().outcome()),
                  margin_between(100, std::min(one, other)) <= server.settings.error_bound)
            << "round " << round;
    }
}

TEST(Bounds, StayAsConfiguredWithoutLearnBound) {
    const Bounds bounds = learned_bounds(plain_settings(), role_with_error(10), 1000);
    EXPECT_EQ(bounds.cost, plain_settings().error_bound);
    EXPECT_EQ(bounds.io, plain_settings().io_error_bound);
}

TEST(Bounds, LieBetweenTheirFloorsAndOneAndGrowWithTheError) {
    Random random(11);
    MarginRole role{};
    for (int round = 0; round < 1000; round++) {
        const double cost = random.magnitude(1e-2, 1e12);
        margin_role_learn(&role, cost, random.magnitude(1e-3, 1e7));
        MarginSettings settings = learning();
        settings.error_bound = static_cast<double>(random.below(11)) / 10;
        settings.io_error_bound = static_cast<double>(random.below(11)) / 10;
        const double error = random.magnitude(1, 1e6);
        const Bounds narrow = learned_bounds(settings, role, error);
        const Bounds wide = learned_bounds(settings, role, 2 * error);
        ASSERT_TRUE(settings.error_bound <= narrow.cost && narrow.cost <= wide.cost &&
                    wide.cost <= 1);
        ASSERT_TRUE(settings.io_error_bound <= narrow.io && narrow.io <= wide.io && wide.io <= 1);
    }
}

TEST(Bounds, FollowARolesScatterAndNotTheSpeedOfItsMachine) {
    const MarginSettings settings = learning();
    const MarginRole exact = role_with_error(1);
    const MarginRole scattered = role_with_error(5);
    EXPECT_NEAR(margin_role_ms_per_cost(&exact), 0.01, 0.001);
    EXPECT_LT(margin_role_bound(&settings, &exact), 0.1);
    EXPECT_GT(margin_role_bound(&settings, &scattered), 0.5);
}

TEST(Bounds, OfARoleBarelyMoveForOneWildStatement) {
    const MarginSettings settings = learning();
    MarginRole role = role_with_error(2);
    const double before = margin_role_bound(&settings, &role);
    margin_role_learn(&role, 1, 1e7);
    EXPECT_NEAR(margin_role_bound(&settings, &role), before, 0.05);
}

TEST(Bounds, WidenForTimeBuffersOrRowsThatTheEstimateMissed) {
    const auto error_of = [role = role_with_error(1)](float ms, float buffers, float row_error) {
        return misestimate(role, {1, ms, ms, ms, buffers, row_error, 0, 0, 0}, 1000, 1000 * 8192);
    };
    EXPECT_NEAR(error_of(10, 1000, 1), 1, 0.1);
    EXPECT_GT(error_of(1000, 1000, 1), 50);
    EXPECT_GT(error_of(10, 100'000, 1), 50);
    EXPECT_GT(error_of(10, 1000, 100), 2);
}

TEST(Bounds, ReachTheFixForAStatementEstimatedCheapThatRanLong) {
    Server server({{10, 500}, {5000, 2, heavier(1, 1000)}});
    server.settings.learn_bound = true;
    server.check_only_when_slow();
    EXPECT_EQ(server.call(5).plan, 1U);
    EXPECT_GT(server.variant().finding.bound, 0.99);
}

TEST(Bounds, ThatWereLearnedNeverRaiseTheAlarm) {
    Server server = observing({{10, 500}, {1000, 2}});
    server.settings.learn_bound = true;
    server.call(3);
    EXPECT_EQ(server.variant().finding.outcome, MARGIN_UNDECIDED);
    EXPECT_EQ(server.variant().alarm.outcome, MARGIN_CLEAR);
    EXPECT_EQ(server.variant().alarm.bound, server.settings.error_bound);
}

TEST(Bounds, ThatWereLearnedLeaveNoAlarmOverAClearMargin) {
    EXPECT_FALSE(warns_after_suspending({1000, 2}));
}

TEST(Bounds, ThatWereLearnedLeaveNoAlarmOverADismissedRival) {
    EXPECT_FALSE(warns_after_suspending({10.1, 2, heavier(1, 1000)}));
}

TEST(Bounds, OfARoleAreNotTaughtByPartialRunsOrEndlesslyByOneStatement) {
    Server server = observing({{1000, 5}});
    server.settings.learn_bound = true;
    Server canceled = server;
    canceled.ending = MARGIN_CUT_OFF;
    canceled.call(3);
    EXPECT_EQ(canceled.role.samples, 0);

    server.call(100);
    EXPECT_GT(server.role.samples, 0);
    EXPECT_LT(server.role.samples, 10);
}

TEST(WorkTime, LeavesOutWaitsForLocksAndTheClient) {
    EXPECT_EQ(margin_work_ms(5000, 3, 0, 0, -1, 0), 3);
    EXPECT_EQ(margin_work_ms(5000, 3, 0, 100, 40, 2), 43);
    EXPECT_GT(margin_work_ms(5000, 3, 0, 100, -1, 0), 3) << "reads that were not timed still count";
    EXPECT_EQ(margin_work_ms(5000, 3, 0, 100, -1, 2), 203) << "for as long as a trial's take";
    EXPECT_EQ(margin_work_ms(10, 8, 4, 0, -1, 0), 10);
}

} // namespace
} // namespace margin::test
