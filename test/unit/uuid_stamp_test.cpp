#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "core/uuid/stamp.h"

namespace idgen {
namespace {

constexpr Micros kNow = 1767225600 * kSecond;

template <typename Time>
class Stamps : public testing::Test {
  protected:
    StampClock<Time> clock;
};

using Times = testing::Types<UnixTime, GregorianTime>;
TYPED_TEST_SUITE(Stamps, Times);

TYPED_TEST(Stamps, FollowAClockThatMovesOn) {
    for (Micros now = kNow; now < kNow + 3 * kMillisecond; ++now) {
        ASSERT_EQ(this->clock.next(now), TypeParam::stamp(now));
    }
}

TYPED_TEST(Stamps, CarryIntoTheTimeWhileTheClockStandsStill) {
    const Stamp first = TypeParam::stamp(kNow);
    for (Stamp stamp = first; stamp <= TypeParam::stamp(kNow + 2 * kMillisecond); ++stamp) {
        ASSERT_EQ(this->clock.next(kNow), stamp);
    }
    EXPECT_EQ(this->clock.next(kNow + kSecond), TypeParam::stamp(kNow + kSecond));
}

TYPED_TEST(Stamps, SpreadStaysWithinTheCounter) {
    EXPECT_EQ(this->clock.next(kNow, UINT64_MAX), TypeParam::stamp(kNow) + TypeParam::kCounterMask);
}

TYPED_TEST(Stamps, AClockBeforeTheEpochNeedsAStampToGoOnFrom) {
    EXPECT_EQ(this->clock.next(TypeParam::kRange.first - 1), kNoStamp);
    EXPECT_EQ(this->clock.next(TypeParam::kRange.first), 1U);
    EXPECT_EQ(this->clock.next(INT64_MIN), 2U);
}

TYPED_TEST(Stamps, AClockThatIsTooLateDoesNoLastingHarm) {
    EXPECT_EQ(this->clock.next(kNow), TypeParam::stamp(kNow));
    EXPECT_EQ(this->clock.next(TypeParam::kRange.last + 1), kNoStamp);
    EXPECT_EQ(this->clock.next(INT64_MAX), kNoStamp);
    EXPECT_EQ(this->clock.next(kNow), TypeParam::stamp(kNow) + 1);
}

TYPED_TEST(Stamps, RunOutRatherThanWrapAround) {
    const Micros end = TypeParam::kRange.last;
    for (Stamp stamp = TypeParam::stamp(end); stamp != 0; ++stamp) {
        ASSERT_EQ(this->clock.next(end), stamp);
    }
    EXPECT_EQ(this->clock.next(end), kNoStamp);
    EXPECT_EQ(this->clock.next(kNow), kNoStamp);
}

TYPED_TEST(Stamps, ThreadsWithUnequalClocksNeverShareOne) {
    constexpr int kThreads = 4;
    constexpr int kDraws = 200000;
    std::vector<std::vector<Stamp>> drawn(kThreads);
    {
        std::vector<std::jthread> threads;
        threads.reserve(kThreads);
        for (int thread = 0; thread < kThreads; ++thread) {
            threads.emplace_back([this, thread, &drawn] {
                for (int draw = 0; draw < kDraws; ++draw) {
                    drawn[thread].push_back(this->clock.next(kNow + draw / 8 - thread));
                }
            });
        }
    }
    std::vector<Stamp> all;
    for (const std::vector<Stamp>& stamps : drawn) {
        EXPECT_TRUE(std::is_sorted(stamps.begin(), stamps.end()));
        all.insert(all.end(), stamps.begin(), stamps.end());
    }
    std::sort(all.begin(), all.end());
    EXPECT_EQ(std::adjacent_find(all.begin(), all.end()), all.end());
}

template <typename Time>
void check_steps(const std::vector<std::int16_t>& steps) {
    StampClock<Time> clock;
    Micros now = kNow;
    Stamp last = 0;
    for (const std::int16_t step : steps) {
        now += step;
        const Stamp stamp = clock.next(now, *rc::gen::arbitrary<Stamp>());
        RC_ASSERT(stamp > last);
        RC_ASSERT(stamp >= Time::stamp(now));
        RC_ASSERT(stamp == last + 1 || Time::instant(stamp) == Time::instant(Time::stamp(now)));
        last = stamp;
    }
}

RC_GTEST_PROP(AnyClock, StampsRiseAndLeadItNoMoreThanTheyMust,
              (const std::vector<std::int16_t>& steps)) {
    check_steps<UnixTime>(steps);
    check_steps<GregorianTime>(steps);
}

}  // namespace
}  // namespace idgen
