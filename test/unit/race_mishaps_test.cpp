// Races in which a rival returns other rows, a lock is met, or a trial cannot be stopped.
#include "server.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>

namespace margin::test {
namespace {

struct Runner {
    double ms;
    uint64_t answer = 1;
    bool is_fickle = false;
    bool is_stubborn = false; // it cannot be cut off
    bool is_blocked = false;
};

// One variant whose plans tie in cost, checked as often as a test likes.
class Track {
public:
    explicit Track(std::vector<Runner> all) : runners(std::move(all)) {
        memory.has_class = memory.has_variant = true;
        ran_for_real(runners[0].ms);
    }

    void ran_for_real(double ms) {
        const auto time = static_cast<float>(ms);
        memory.variant.runs = {ms > 0 ? 1 : 0, ms, time, time, 10, 1, 0, 0, 0};
    }

    static uint32_t shape(size_t plan) { return numbered_plan(plan).plan().shape(); }

    // Returns the plan chosen.
    size_t check() {
        MarginCheckInput input{};
        input.settings = settings;
        input.occasion.allowance_ms = 1e9;
        input.occasion.may_steer = true;
        input.occasion.offline = offline;
        input.occasion.now = 1;
        input.memory = &memory;
        input.sight = {shape(0), 1, 1, 0, 100, 0};
        input.aliases = kAliases.data();
        input.alias_count = static_cast<int>(kAliases.size());
        input.answer_is_defined = runners[0].answer != 0;
        const std::unique_ptr<MarginCheck, decltype(&margin_check_end)> core(
            margin_check_begin(&input), margin_check_end);
        std::vector<size_t> plans;
        trials.assign(runners.size(), 0);
        finishes.assign(runners.size(), 0);
        for (MarginStep step{}; (step = margin_check_next(core.get())).action != MARGIN_DONE;) {
            if (step.action == MARGIN_RUN_TRIAL) {
                const MarginTrial trial = run(plans.at(step.candidate), step.allowance_ms);
                margin_check_tried(core.get(), &trial);
            } else if (step.action == MARGIN_PLAN_RIVAL && search_is_blocked) {
                margin_check_planning_blocked(core.get(), 0.02);
            } else {
                plan(core.get(), step.recipe, plans);
            }
        }
        result = *margin_check_result(core.get());
        stands = margin_commit_check(&memory.class_, &memory.variant, 1, &result, 1);
        return plans.at(result.chosen);
    }

    [[nodiscard]] uint32_t obstacle() const { return result.variant.finding.obstacle; }

    std::vector<Runner> runners;
    MarginSettings settings = plain_settings();
    MarginMemory memory{};
    bool offline = false;
    bool search_is_blocked = false;
    std::function<void(size_t)> before_trial = [](size_t) {};

    // Of the last check.
    MarginCheckResult result{};
    bool stands = false;
    std::vector<int> trials;
    std::vector<int> finishes;

private:
    void plan(MarginCheck *core, const MarginRecipe &recipe, std::vector<size_t> &plans) const {
        for (size_t i = 0; i < runners.size(); i++) {
            const Tree tree = numbered_plan(i);
            const auto own = tree.plan().decisions();
            if ((tree.plan().families() & recipe.families) != 0 ||
                std::find_first_of(own.begin(), own.end(), recipe.rules,
                                   recipe.rules + recipe.rule_count, same_rule) != own.end())
                continue;
            const MarginPlan view = tree.view(100 + 0.1 * static_cast<double>(i));
            if (margin_check_planned(core, &view, 0.02) >= 0)
                plans.push_back(i);
            return;
        }
        margin_check_planned(core, nullptr, 0.02);
    }

    MarginTrial run(size_t plan, double allowance_ms) {
        before_trial(plan);
        Runner &runner = runners[plan];
        trials[plan]++;
        if (runner.is_blocked)
            return {MARGIN_BLOCKED, 0.1, 0.1, 0, 0, 0};
        const double ms = runner.is_stubborn ? runner.ms : std::min(runner.ms, allowance_ms);
        if (margin_trial_overran(allowance_ms, ms))
            margin_record_overrun(&memory.class_, shape(plan));
        if (runner.ms > allowance_ms)
            return {MARGIN_CUT_OFF, ms, ms, 10, 0, 0};
        finishes[plan]++;
        runner.answer += runner.is_fickle ? 100 : 0;
        return {MARGIN_FINISHED, ms, ms, 10, 0, runner.answer};
    }
};

Runner stubborn(double ms) {
    return {ms, 1, false, true};
}

TEST(Answers, ANewWinnerCostsOneWholeRunOfTheDefaultPlan) {
    Track track({{100}, {10}, {1}});
    EXPECT_EQ(track.check(), 2U);
    EXPECT_EQ(track.finishes[0], 1);
    track.memory.variant.stale = 1;
    track.ran_for_real(100);
    EXPECT_EQ(track.check(), 2U);
    EXPECT_EQ(track.finishes[0], 0) << "a verdict that is renewed needs none";
}

TEST(Answers, AStatementThatDefinesNoneNeedsNoProof) {
    Track track({{100, 0}, {1, 0}});
    EXPECT_EQ(track.check(), 1U);
    EXPECT_EQ(track.finishes[0], 0);
}

TEST(Answers, ARivalThatDiffersLosesAndTheRecordSaysWhy) {
    Track track({{100}, {300}, {1, 2}});
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.result.variant.finding.outcome, MARGIN_MEASURED);
    EXPECT_EQ(track.obstacle(), MARGIN_OTHER_ROWS);
    EXPECT_EQ(margin_variant_slowdown(&track.result.variant), 1);
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.trials[2], 0);
}

TEST(Answers, TheNextFastestWinsInItsPlace) {
    Track track({{100}, {1, 2}, {2, 3}, {10}});
    EXPECT_EQ(track.check(), 3U);
    EXPECT_EQ(track.finishes[0], 1);
}

TEST(Answers, AVerdictThatDiffersIsWithdrawn) {
    Track track({{100}, {10}, {1}});
    track.runners[2].ms = 1000;
    ASSERT_EQ(track.check(), 1U);
    track.runners = {{100}, {10, 2}, {1, 2}};
    track.memory.variant.stale = 1;
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.result.variant.choice.state, MARGIN_WITHDRAWN);
}

TEST(Answers, APlanThatDisagreesWithItselfShowsThatTheyMeanNothing) {
    Track track({{100}, {1, 2, true}});
    EXPECT_EQ(track.check(), 1U);
    EXPECT_EQ(track.finishes[0], 0);
}

TEST(Answers, AProofBeyondTheBudgetIsNotBegun) {
    Track track({{1000}, {1}});
    track.settings.trial_budget_ms = 500;
    EXPECT_EQ(track.check(), 1U);
    EXPECT_LT(track.result.trial_ms, 20);
}

TEST(Answers, ButOnceARivalHasDifferedNoOtherWinsWithoutOne) {
    Track track({{100}, {1, 2}, {35, 2}});
    track.settings.trial_budget_ms = 135;
    ASSERT_EQ(track.check(), 0U);
    track.settings.trial_budget_ms = 110;
    for (int i = 0; i < 3; i++)
        EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.result.variant.finding.outcome, MARGIN_UNDECIDED);
    EXPECT_GT(track.result.variant.needed_ms, 0);
}

TEST(Answers, ADefaultPlanThatHasNeverRunIsProvedOnCredit) {
    Track quick({{100}, {1, 2}});
    quick.ran_for_real(0);
    EXPECT_EQ(quick.check(), 0U);

    Track endless({{1e6}, {1}});
    endless.ran_for_real(0);
    EXPECT_EQ(endless.check(), 1U);
    EXPECT_LT(endless.result.trial_ms, 1000);
}

TEST(Locks, ABlockedTrialEndsTheRaceAndLeavesItOpen) {
    Track track({{100}, {1}, {50}});
    track.runners[1].is_blocked = true;
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.trials, (std::vector{0, 1, 0}));
    EXPECT_TRUE(track.result.met_lock);
    EXPECT_EQ(track.obstacle(), MARGIN_MET_LOCK);
    EXPECT_GT(track.result.variant.needed_ms, 0);
    track.runners[1].is_blocked = false;
    EXPECT_EQ(track.check(), 1U);
}

TEST(Locks, AWinnerWaitsForAProofThatWasBlocked) {
    Track track({{100}, {1, 2}});
    track.before_trial = [&](size_t) { track.runners[0].is_blocked = track.trials[0] > 0; };
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.obstacle(), MARGIN_MET_LOCK);
    track.before_trial = [&](size_t) { track.runners[0].is_blocked = false; };
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.obstacle(), MARGIN_OTHER_ROWS);
}

TEST(Locks, ABlockedSearchCostsNoVerdict) {
    Track track({{100}, {1}});
    ASSERT_EQ(track.check(), 1U);
    track.search_is_blocked = true;
    track.check();
    EXPECT_FALSE(track.stands);
    EXPECT_EQ(track.memory.variant.choice.state, MARGIN_PROBATION);
}

TEST(Overruns, OnlyATrialFarPastItsAllowanceIsOne) {
    EXPECT_FALSE(margin_trial_overran(10, 120));
    EXPECT_TRUE(margin_trial_overran(10, 121));
}

TEST(Overruns, TheRaceStopsAndTheRivalIsNeverTriedAgain) {
    Track track({{100}, stubborn(500), {1}});
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.trials, (std::vector{0, 1, 0}));
    EXPECT_EQ(track.obstacle(), MARGIN_OVERRAN);
    EXPECT_GT(track.result.variant.needed_ms, 0);

    track.memory.variant = {}; // other constants
    track.ran_for_real(100);
    track.offline = true;
    EXPECT_EQ(track.check(), 2U);
    EXPECT_EQ(track.trials[1], 0);
}

TEST(Overruns, TheWorkerGoesOnWithTheOthers) {
    Track track({{100}, stubborn(500), {1}});
    track.offline = true;
    EXPECT_EQ(track.check(), 2U);
    EXPECT_EQ(track.trials[1], 1);
}

TEST(Overruns, TheDefaultPlanIsLeftToTheWorker) {
    Track track({stubborn(500), {1, 2}});
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.trials[0], 1);
    EXPECT_EQ(track.check(), 0U);
    EXPECT_EQ(track.result.trials, 0);
    EXPECT_EQ(track.obstacle(), MARGIN_OVERRAN);
    track.offline = true;
    track.runners[1].answer = 1;
    EXPECT_EQ(track.check(), 1U);
}

TEST(Overruns, AVerdictForOtherConstantsStaysUntried) {
    Track track({{100}, {1}});
    ASSERT_EQ(track.check(), 1U);
    margin_record_overrun(&track.memory.class_, Track::shape(1));
    track.memory.variant.stale = 1;
    EXPECT_EQ(track.check(), 1U);
    EXPECT_EQ(track.trials[1], 0);
}

TEST(Overruns, TheLatestAreKeptOnceEach) {
    MarginClass class_{};
    for (const uint32_t shape : {1, 2, 3, 2, 4, 5})
        margin_record_overrun(&class_, shape);
    EXPECT_EQ(std::vector(std::begin(class_.overran_shapes), std::end(class_.overran_shapes)),
              (std::vector<uint32_t>{5, 4, 3, 2}));
}

} // namespace
} // namespace margin::test
