#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "core/uuid/ordinal.h"

namespace idgen {
namespace {

constexpr Micros kNow = 1767225600 * kSecond;

template <typename Time>
class Ordinals : public testing::Test {
  protected:
    OrdinalClock<Time> clock;
};

using Times = testing::Types<UnixTime, GregorianTime>;
TYPED_TEST_SUITE(Ordinals, Times);

TYPED_TEST(Ordinals, FollowAClockThatMovesOn) {
    for (Micros now = kNow; now < kNow + 3 * kMillisecond; ++now) {
        ASSERT_EQ(this->clock.next(now), TypeParam::ordinal(now));
    }
}

TYPED_TEST(Ordinals, CarryIntoTheTimeWhileTheClockStandsStill) {
    const Ordinal first = TypeParam::ordinal(kNow);
    for (Ordinal ordinal = first; ordinal <= TypeParam::ordinal(kNow + 2 * kMillisecond);
         ++ordinal) {
        ASSERT_EQ(this->clock.next(kNow), ordinal);
    }
    EXPECT_EQ(this->clock.next(kNow + kSecond), TypeParam::ordinal(kNow + kSecond));
}

TYPED_TEST(Ordinals, SpreadStaysWithinTheCounter) {
    EXPECT_EQ(this->clock.next(kNow, UINT64_MAX),
              TypeParam::ordinal(kNow) + TypeParam::kCounterMask);
}

TYPED_TEST(Ordinals, AClockBeforeTheEpochNeedsAnOrdinalToGoOnFrom) {
    EXPECT_EQ(this->clock.next(TypeParam::kRange.first - 1), kNoOrdinal);
    EXPECT_EQ(this->clock.next(TypeParam::kRange.first), 1U);
    EXPECT_EQ(this->clock.next(INT64_MIN), 2U);
}

TYPED_TEST(Ordinals, AClockThatIsTooLateDoesNoLastingHarm) {
    EXPECT_EQ(this->clock.next(kNow), TypeParam::ordinal(kNow));
    EXPECT_EQ(this->clock.next(TypeParam::kRange.last + 1), kNoOrdinal);
    EXPECT_EQ(this->clock.next(INT64_MAX), kNoOrdinal);
    EXPECT_EQ(this->clock.next(kNow), TypeParam::ordinal(kNow) + 1);
}

TYPED_TEST(Ordinals, RunOutRatherThanWrapAround) {
    const Micros end = TypeParam::kRange.last;
    for (Ordinal ordinal = TypeParam::ordinal(end); ordinal != 0; ++ordinal) {
        ASSERT_EQ(this->clock.next(end), ordinal);
    }
    EXPECT_EQ(this->clock.next(end), kNoOrdinal);
    EXPECT_EQ(this->clock.next(kNow), kNoOrdinal);
}

TYPED_TEST(Ordinals, ThreadsWithUnequalClocksNeverShareOne) {
    constexpr int kThreads = 4;
    constexpr int kDraws = 200000;
    std::vector<std::vector<Ordinal>> drawn(kThreads);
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
    std::vector<Ordinal> all;
    for (const std::vector<Ordinal>& ordinals : drawn) {
        EXPECT_TRUE(std::is_sorted(ordinals.begin(), ordinals.end()));
        all.insert(all.end(), ordinals.begin(), ordinals.end());
    }
    std::sort(all.begin(), all.end());
    EXPECT_EQ(std::adjacent_find(all.begin(), all.end()), all.end());
}

template <typename Time>
void check_steps(const std::vector<std::int16_t>& steps) {
    OrdinalClock<Time> clock;
    Micros now = kNow;
    Ordinal last = 0;
    for (const std::int16_t step : steps) {
        now += step;
        const Ordinal ordinal = clock.next(now, *rc::gen::arbitrary<Ordinal>());
        RC_ASSERT(ordinal > last);
        RC_ASSERT(ordinal >= Time::ordinal(now));
        RC_ASSERT(ordinal == last + 1 ||
                  Time::instant(ordinal) == Time::instant(Time::ordinal(now)));
        last = ordinal;
    }
}

RC_GTEST_PROP(AnyClock, OrdinalsRiseAndLeadItNoMoreThanTheyMust,
              (const std::vector<std::int16_t>& steps)) {
    check_steps<UnixTime>(steps);
    check_steps<GregorianTime>(steps);
}

}  // namespace
}  // namespace idgen
