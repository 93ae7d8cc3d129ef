// Plans that an operator forces or freezes.
#include "server.h"

#include "border/pins.h"

#include "core/plan/outline.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

constexpr size_t kDefault = 0;
constexpr size_t kSlow = 1;
constexpr size_t kOther = 2;

// In observe it has been checked and timed, and has no verdict.
Server pinned_to(size_t plan, MarginGrounds grounds) {
    Server server({{100, 10}, {200, 50}, {300, 10}});
    server.settings.mode = MARGIN_OBSERVE;
    server.call(2);
    server.settings.mode = MARGIN_RESOLVE;
    MarginPinOrder order{};
    order.outline = outline_of(server.plans[plan].tree.plan());
    order.grounds = grounds;
    order.planners = server.variant().sight;
    order.settings = 1;
    server.pin(order);
    return server;
}

TEST(Freeze, CostsNoSecondPlanningUntilThePlannerChangesItsMind) {
    Server server = pinned_to(kDefault, MARGIN_FROZEN);
    EXPECT_EQ(server.call().plannings, 1);
    server.plans[kOther].cost = 1;
    const Tally tally = server.call(10);
    EXPECT_EQ(tally.plan, kDefault);
    EXPECT_EQ(tally.checks + tally.switches, 0);
    EXPECT_EQ(tally.saved_ms + tally.lost_ms, 0);
}

TEST(Force, StaysAndShowsItsHarm) {
    Server server = pinned_to(kSlow, MARGIN_FORCED);
    EXPECT_EQ(server.call(5).plan, kSlow);
    EXPECT_EQ(server.state(), MARGIN_PINNED);
    EXPECT_EQ(server.variant().choice.lost_ms, 5 * (50 - 10));
}

TEST(Force, LeavesNoVerdictWhenReleased) {
    Server server = pinned_to(kSlow, MARGIN_FORCED);
    server.call(2);
    EXPECT_TRUE(server.undo(MARGIN_RELEASE));
    EXPECT_EQ(server.state(), MARGIN_NO_CHOICE);
}

TEST(Force, LapsesForAsLongAsItsPlanCannotBeMade) {
    Server server = pinned_to(kSlow, MARGIN_FORCED);
    server.plans[kSlow].exists = false;
    EXPECT_EQ(server.call().plan, kDefault);
    EXPECT_EQ(server.variant().choice.lapse, MARGIN_NOT_POSSIBLE);
    server.plans[kSlow].exists = true;
    EXPECT_EQ(server.call().plan, kSlow);
    EXPECT_STREQ(margin_choice_reason(&server.variant().choice), "an operator forced it");
}

TEST(Frost, IsForTheClassOnThePlannersMostCalledPlan) {
    const MarginClass class_{};
    MarginFreezing variants[] = {
        {1, 40, 0, false, {}}, {2, 5, 0, false, {}}, {1, 60, 0, false, {}}};
    EXPECT_TRUE(margin_choose_frost(&class_, variants, 3));
    EXPECT_EQ(variants[0].frost, MARGIN_THAWED);
    EXPECT_EQ(variants[1].frost, MARGIN_FOR_CONSTANTS);
    EXPECT_EQ(variants[2].frost, MARGIN_FOR_CLASS);
}

TEST(Frost, LeavesNewConstantsToRescuesUnlessAVerdictIsLent) {
    MarginClass class_{};
    MarginFreezing variant{1, 40, 7, false, {}};
    class_.known.plans[0].outline.shape = 2;
    class_.known.plans[0].score = 2;
    EXPECT_FALSE(margin_choose_frost(&class_, &variant, 1));
    variant.is_steered = true;
    EXPECT_FALSE(margin_choose_frost(&class_, &variant, 1));
    EXPECT_EQ(variant.frost, MARGIN_FOR_CONSTANTS);

    class_.bands[0].key = variant.band;
    class_.bands[0].wins = 2;
    class_.bands[0].fastest_default_ms = class_.bands[0].usual_default_ms = 100;
    EXPECT_TRUE(margin_choose_frost(&class_, &variant, 1));
}

TEST(Hint, IsTheSameHoweverItWasCopied) {
    const char *hint = "/*+ Leading((a b)) HashJoin(a b) */";
    for (const char *copy :
         {"Leading((a b)) HashJoin(a b)", "\t/*+Leading( (a b) )\r\nHashJoin (a  b)*/ ",
          "/*+ Leading((a b)) HashJoin(a b) Set(plan_cache_mode force_custom_plan) */"})
        EXPECT_TRUE(margin_same_hint(hint, copy)) << copy;
    for (const char *other :
         {"", "HashJoin(a b)", "Leading((b a)) HashJoin(a b)", "Leading((ab)) HashJoin(a b)"})
        EXPECT_FALSE(margin_same_hint(hint, other)) << other;
    EXPECT_FALSE(margin_same_hint("", ""));
}

} // namespace
} // namespace margin::test
