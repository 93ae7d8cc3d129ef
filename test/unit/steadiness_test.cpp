#include "border/rescue.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

int quick_calls_until_steady(MarginSteadiness &steadiness) {
    int calls = 0;
    for (; !margin_is_steady(&steadiness); calls++)
        margin_note_steadiness(&steadiness, 0.05, false);
    return calls;
}

TEST(Steadiness, ComesWithQuickCallsAlone) {
    MarginSteadiness steadiness{};
    for (int call = 0; call < 5000; call++)
        margin_note_steadiness(&steadiness, 1, false);
    EXPECT_EQ(quick_calls_until_steady(steadiness), 1000);
}

TEST(Steadiness, EndsWithNewStatisticsAndForLongAfterALongRun) {
    MarginSteadiness steadiness{};
    quick_calls_until_steady(steadiness);
    margin_note_steadiness(&steadiness, 0.05, true);
    EXPECT_EQ(quick_calls_until_steady(steadiness), 1000);
    margin_note_steadiness(&steadiness, 200, false);
    margin_note_steadiness(&steadiness, 0.05, true);
    EXPECT_EQ(quick_calls_until_steady(steadiness), 100'000);
}

} // namespace
} // namespace margin::test
