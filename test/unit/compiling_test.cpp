// A plan's own run shows when it would be better off without JIT.
#include "server.h"

#include "core/policy/compiling.h"

#include <gtest/gtest.h>

namespace margin::test {
namespace {

constexpr MarginSight kSight{7, 1, 3, 1, 1e6, 0};

class Compiling : public testing::Test {
protected:
    void run(double ms, double compile_ms, uint32_t shape = kSight.shape) {
        MarginExecution execution{};
        execution.shape = shape;
        execution.band = kSight.band;
        execution.ms = ms;
        execution.compile_ms = compile_ms;
        margin_note_compiling(&memory.class_, &execution);
    }

    bool is_in_vain(const MarginSight &sight = kSight) {
        return compiled_in_vain(plain_settings(), memory, sight) != nullptr;
    }

    MarginMoveKind move_after_planning(bool keeps_jit) {
        MarginSituation situation{};
        situation.settings = plain_settings();
        situation.settings.learning_share = 0;
        situation.call.keeps_jit = keeps_jit;
        situation.memory = &memory;
        situation.stock.sight = kSight;
        situation.done = 1U << MARGIN_PLAN_STOCK | 1U << MARGIN_VET;
        situation.may_read = true;
        return margin_route(&situation).kind;
    }

    MarginMemory memory{};
};

TEST_F(Compiling, IsInVainOnlyIfItIsMostOfTheRun) {
    run(100, 49);
    EXPECT_FALSE(is_in_vain());
    run(100, 51);
    EXPECT_TRUE(is_in_vain());
}

TEST_F(Compiling, SaysNothingOfAnotherPlanOrEstimate) {
    run(100, 99);
    EXPECT_FALSE(is_in_vain({8, 1, kSight.band, 1, 1e6, 0}));
    EXPECT_FALSE(is_in_vain({kSight.shape, 1, 4, 1, 1e9, 0}));
    EXPECT_FALSE(is_in_vain({kSight.shape, 1, kSight.band, 0, 1e6, 0}));
}

TEST_F(Compiling, GetsAnotherChanceWhenARunWithoutItIsSlower) {
    run(100, 99);
    run(90, 0, without_jit(kSight.shape));
    EXPECT_TRUE(is_in_vain());
    run(110, 0, without_jit(kSight.shape));
    EXPECT_FALSE(is_in_vain());
}

TEST_F(Compiling, InVainBringsACheckThatNeedNotBeEarned) {
    EXPECT_EQ(move_after_planning(false), MARGIN_RUN);
    run(100, 99);
    EXPECT_EQ(move_after_planning(false), MARGIN_CHECK);
    EXPECT_EQ(move_after_planning(true), MARGIN_RUN) << "the user has set jit";
}

} // namespace
} // namespace margin::test
