#include "border/mirror.h"

#include <gtest/gtest.h>

namespace {

constexpr int64_t kMs = 1000;
constexpr int64_t kStart = 1000000 * kMs;
constexpr int64_t kHour = 3600000 * kMs;

// Visits whenever that is due for an hour, and returns how often it was.
int visits_in_an_hour(MarginVisitEnding ending, int64_t work, bool always_stirred) {
    MarginRound round{};
    round.is_stirred = true;
    int visits = 0;
    for (int64_t now = kStart; now < kStart + kHour; now += 100 * kMs) {
        round.is_stirred |= always_stirred;
        if (!margin_round_is_due(&round, now))
            continue;
        margin_round_begin(&round, false, now);
        now += work;
        margin_round_end(&round, ending, now);
        visits++;
    }
    return visits;
}

TEST(Mirror, TheStoreFollowsOnlyWhatChangedInTheMirror) {
    EXPECT_EQ(margin_mirror_news(0, 7, 0), MARGIN_ROW_WRITTEN);
    EXPECT_EQ(margin_mirror_news(7, 8, 7), MARGIN_ROW_WRITTEN);
    EXPECT_EQ(margin_mirror_news(7, 0, 7), MARGIN_ROW_REMOVED);
    EXPECT_EQ(margin_mirror_news(7, 0, 0), MARGIN_NO_NEWS) << "a pin of this server's own";
    EXPECT_EQ(margin_mirror_news(0, 7, 7), MARGIN_NO_NEWS) << "a release of its own";
    EXPECT_EQ(margin_mirror_news(7, 7, 0), MARGIN_NO_NEWS) << "a pin from the base backup";
    EXPECT_EQ(margin_mirror_news(0, 0, 7), MARGIN_NO_NEWS) << "released on both";
}

TEST(Mirror, TheSameOrderWrittenAgainOverridesNothing) {
    const uint64_t order = 0x1'00000007;
    const uint64_t again = margin_digest_of_same_order(0x2'00000009, order);
    EXPECT_EQ(margin_mirror_news(order, again, order), MARGIN_ROW_WRITTEN);
    EXPECT_EQ(margin_mirror_news(0, again, order), MARGIN_NO_NEWS) << "a release of its own";
    EXPECT_EQ(margin_mirror_news(0x3'00000005, again, order), MARGIN_NO_NEWS) << "its own pin";
    EXPECT_EQ(margin_mirror_news(0x2'00000009, again, 0), MARGIN_NO_NEWS) << "it has that";
    EXPECT_EQ(margin_mirror_news(0, 0x2'00000009, order), MARGIN_ROW_WRITTEN) << "a new order";
}

TEST(Mirror, AQuietDatabaseIsVisitedOnce) {
    EXPECT_EQ(visits_in_an_hour(MARGIN_VISIT_COMPLETE, 10 * kMs, false), 1);
}

TEST(Mirror, RowsThatWaitAndFailedVisitsAreTriedEachMinute) {
    EXPECT_EQ(visits_in_an_hour(MARGIN_VISIT_LEFT_ROWS, 0, false), 60);
    EXPECT_NEAR(visits_in_an_hour(MARGIN_VISIT_FAILED, 0, true), 65, 1);
}

TEST(Mirror, ConstantDdlLeavesMostOfTheCpuFree) {
    const int64_t work = 2000 * kMs;
    EXPECT_LE(visits_in_an_hour(MARGIN_VISIT_LEFT_ROWS, work, true) * work, kHour / 5);
}

TEST(Mirror, AVisitThatWasAskedForLeavesTheRowsTheirTurn) {
    MarginRound round{};
    round.is_stirred = true;
    margin_round_begin(&round, true, kStart);
    margin_round_end(&round, MARGIN_VISIT_LEFT_ROWS, kStart);
    EXPECT_TRUE(margin_round_is_due(&round, kStart + 1000 * kMs));
    EXPECT_TRUE(margin_round_is_due(&round, kStart - kHour)) << "after the clock was set back";
}

} // namespace
