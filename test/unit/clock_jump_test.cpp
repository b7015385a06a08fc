#include "core/clock_jump.h"

#include <gtest/gtest.h>

namespace idgen {
namespace {

constexpr Micros kBase = 20000 * kDay;

TEST(JumpGuard, FollowsAStepUpToTheLimit) {
    JumpGuard guard(kBase);
    EXPECT_EQ(guard.jump_of(kBase + kDay + 1, kDay), kDay + 1);
    EXPECT_EQ(guard.jump_of(kBase + kDay, kDay), 0);
    EXPECT_EQ(guard.jump_of(kBase + 2 * kDay, kDay), 0);
}

TEST(JumpGuard, AJumpLastsUntilItIsUndoneOrAccepted) {
    JumpGuard guard(kBase);
    EXPECT_EQ(guard.jump_of(kBase + 400 * kDay, kDay), 400 * kDay);
    EXPECT_EQ(guard.jump_of(kBase + 399 * kDay, kDay), 399 * kDay);
    EXPECT_EQ(guard.jump_of(kBase, kDay), 0);
    guard.accept(kBase + 400 * kDay);
    EXPECT_EQ(guard.jump_of(kBase + 400 * kDay, kDay), 0);
}

TEST(JumpGuard, UndoingAStepBackIsNoJump) {
    JumpGuard guard(kBase);
    EXPECT_EQ(guard.jump_of(kBase - 400 * kDay, kDay), 0);
    EXPECT_EQ(guard.jump_of(kBase, kDay), 0);
}

TEST(JumpGuard, GoesOnFromTheLastReading) {
    JumpGuard guard(kBase);
    EXPECT_EQ(guard.jump_of(kBase - kMinute, kDay), 0);
    EXPECT_EQ(guard.jump_of(kBase + 2 * kDay, kDay), 2 * kDay + kMinute);
}

TEST(JumpGuard, WithNoLimitEveryStepIsAccepted) {
    JumpGuard guard(kBase);
    EXPECT_EQ(guard.jump_of(kBase + 400 * kDay, 0), 0);
    EXPECT_EQ(guard.jump_of(kBase + 400 * kDay, kDay), 0);
}

}  // namespace
}  // namespace idgen
