// What it takes for a rival to run unnoticed, and what becomes of one that cannot.
#include "server.h"

#include <gtest/gtest.h>

#include <vector>

namespace margin::test {
namespace {

using Terms = std::vector<MarginOrderTerm>;

constexpr MarginOrderTerm kDay{MARGIN_BY_KEY, 1};
constexpr MarginOrderTerm kId{MARGIN_BY_KEY, 2};
constexpr MarginOrderTerm kIndex{MARGIN_BY_INDEX, 3};
constexpr MarginOrderTerm kPlace{MARGIN_BY_PLACE, 4};
constexpr MarginOrderTerm kSorting{MARGIN_BY_SORTING, 0};
constexpr MarginOrderTerm kChance{MARGIN_BY_CHANCE, 0};

bool keeps(const Terms &planners, const Terms &rival) {
    const MarginOrder first{planners.data(), planners.size(), false};
    const MarginOrder second{rival.data(), rival.size(), false};
    return margin_keeps_order(&first, &second);
}

bool has_steady_ties(const Terms &terms) {
    const MarginOrder order{terms.data(), terms.size(), false};
    return margin_has_steady_ties(&order);
}

TEST(Order, IsKeptOnlyByTheSameTerms) {
    EXPECT_TRUE(keeps({kDay, kIndex}, {kDay, kIndex}));
    EXPECT_FALSE(keeps({kDay, kIndex}, {kDay, kSorting, kPlace}));
    EXPECT_FALSE(keeps({kDay}, {kId}));
    EXPECT_FALSE(keeps({kPlace}, {kChance}));
}

TEST(Order, EndsWhereEitherPlanShowsThatNoTieIsLeft) {
    EXPECT_TRUE(keeps({}, {kPlace}));
    EXPECT_TRUE(keeps({kPlace}, {}));
    EXPECT_TRUE(keeps({kId}, {kId, kSorting, kPlace}));
}

TEST(Order, BindsOnlyAsFarAsItIsNotByChance) {
    EXPECT_TRUE(keeps({kChance}, {kPlace}));
    EXPECT_TRUE(keeps({kDay, kChance}, {kDay, kIndex}));
    EXPECT_FALSE(keeps({kDay, kChance}, {kPlace}));
}

TEST(Order, HasSteadyTiesOnlyWithoutASort) {
    EXPECT_TRUE(has_steady_ties({kDay, kIndex}));
    EXPECT_FALSE(has_steady_ties({kDay, kId}));
    EXPECT_FALSE(has_steady_ties({kDay, kSorting, kPlace}));
    EXPECT_FALSE(has_steady_ties({kDay, kChance}));
}

MarginSafeguard safeguard(uint32_t risks) {
    return margin_safeguard(MARGIN_OTHER_PLAN | risks);
}

TEST(Safeguard, GrowsWithTheRisk) {
    EXPECT_EQ(margin_safeguard(0), MARGIN_NO_SAFEGUARD);
    EXPECT_EQ(safeguard(0), MARGIN_GIVES_WAY);
    EXPECT_EQ(safeguard(MARGIN_HAS_EFFECTS | MARGIN_UNSAFE_TO_REHEARSE), MARGIN_GIVES_WAY);
    for (const uint32_t risk : {MARGIN_MAY_FAIL, MARGIN_MAY_EXHAUST, MARGIN_CUTS_TIES}) {
        EXPECT_EQ(safeguard(risk), MARGIN_HOLDS_ROWS);
        EXPECT_EQ(safeguard(risk | MARGIN_HAS_EFFECTS), MARGIN_REHEARSES);
        EXPECT_EQ(safeguard(risk | MARGIN_HAS_EFFECTS | MARGIN_UNSAFE_TO_REHEARSE),
                  MARGIN_NEEDS_PIN);
    }
    EXPECT_EQ(safeguard(MARGIN_REORDERS), MARGIN_NEEDS_PIN);
    EXPECT_EQ(safeguard(MARGIN_FAILS_LATE), MARGIN_NEEDS_PIN);
}

constexpr size_t kDefault = 0;
constexpr size_t kFastest = 1;
constexpr size_t kSecond = 2;
constexpr double kSlowMs = 1000;

// With the shipped defaults, or with a whole race before the run.
class Rivals : public testing::TestWithParam<bool> {
protected:
    static Server with(uint32_t fastest_risks, double second_ms = 2 * kSlowMs) {
        Server server({{100, kSlowMs}, {101, 1}, {102, second_ms}});
        if (GetParam())
            server.use_default_settings();
        server.plans[kFastest].risks = fastest_risks;
        return server;
    }
};

INSTANTIATE_TEST_SUITE_P(Safety, Rivals, testing::Bool());

TEST_P(Rivals, OneThatReordersIsProposedAndNeverRuns) {
    Server server = with(MARGIN_REORDERS);
    for (int call = 0; call < 20; call++) {
        const Tally tally = server.call();
        ASSERT_EQ(tally.plan, kDefault);
        ASSERT_EQ(tally.rescues, 0);
    }
    EXPECT_EQ(server.state(), MARGIN_PROPOSED);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_AWAITS_PIN);
    EXPECT_EQ(server.variant().choice.outline.shape, server.shape(kFastest));
    EXPECT_EQ(server.variant().finding.obstacle, MARGIN_ORDER_MATTERS);
}

TEST_P(Rivals, AProposalCostsLittleOnceItIsMade) {
    Server server = with(MARGIN_REORDERS);
    server.call(20);
    EXPECT_LT(server.call(100).elapsed_ms, 1.02 * 100 * kSlowMs);
}

TEST_P(Rivals, ASlowerOneThatKeepsTheOrderWins) {
    Server server = with(MARGIN_REORDERS, 10);
    EXPECT_EQ(server.call(5).plan, kSecond);
}

TEST_P(Rivals, AVerdictIsNotRunOnceItsPlanReorders) {
    Server server = with(0);
    ASSERT_EQ(server.call(5).plan, kFastest);
    server.plans[kFastest].risks = MARGIN_REORDERS;
    EXPECT_EQ(server.call().plan, kDefault);
    server.constants++;
    EXPECT_EQ(server.call().plan, kDefault);
}

TEST_P(Rivals, OneThatMayFailHoldsItsRowsAndHasTheDefaultPlanBesideIt) {
    Server server = with(MARGIN_MAY_FAIL);
    server.call(10);
    const Tally settled = server.call();
    EXPECT_EQ(settled.plan, kFastest);
    EXPECT_EQ(settled.safeguard, MARGIN_HOLDS_ROWS);
    EXPECT_EQ(settled.plannings, 2);
}

TEST_P(Rivals, OneThatCutsATieDoesNotWin) {
    Server server = with(MARGIN_CUTS_TIES);
    server.plans[kFastest].cuts_tie = true;
    const Tally tally = server.call(5);
    EXPECT_EQ(tally.plan, kDefault);
    EXPECT_EQ(tally.rescues, 0);
    EXPECT_EQ(server.variant().finding.obstacle, MARGIN_TIED_PAGE);
}

TEST_P(Rivals, AVerdictEndsWhenTheDefaultPlanHasToAnswer) {
    Server server = with(MARGIN_CUTS_TIES);
    ASSERT_EQ(server.call(5).plan, kFastest);
    server.ending = MARGIN_GAVE_WAY;
    server.execute(kFastest, MARGIN_OWN_CHOICE);
    EXPECT_EQ(server.state(), MARGIN_WITHDRAWN);
    EXPECT_EQ(server.variant().choice.grounds, MARGIN_DEFAULT_ANSWERED);
}

} // namespace
} // namespace margin::test
