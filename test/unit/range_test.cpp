#include "core/supply/range.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace idgen {
namespace {

using Wide = __int128;

// Mostly values near either end, where overflow lives.
std::int64_t edgy(std::int64_t min, std::int64_t max) {
    const auto span = static_cast<std::uint64_t>(max) - static_cast<std::uint64_t>(min) + 1;
    const auto bits = *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>());
    const auto offset = (bits >> *rc::gen::resize(100, rc::gen::inRange(0, 64))) % span;
    return static_cast<std::int64_t>(*rc::gen::arbitrary<bool>() ? Wide{min} + offset
                                                                 : Wide{max} - offset);
}

TEST(Range, KnownResidues) {
    EXPECT_EQ(cut_range(3000, 2, {3, 0}, kMaxId), (Range{3003, 3006, 3}));
    EXPECT_EQ(cut_range(3000, 2, {3, 1}, kMaxId), (Range{3001, 3004, 3}));
    EXPECT_EQ(cut_range(3000, 2, {3, 2}, kMaxId), (Range{3002, 3005, 3}));
}

TEST(Range, ReachesBothEndsOfBigint) {
    EXPECT_EQ(cut_range(kNoId, kMaxId, {}, kMaxId), (Range{0, kMaxId - 1, 1}));
    EXPECT_EQ(cut_range(kMaxId - 1, kMaxId, {}, kMaxId), (Range{kMaxId, kMaxId, 1}));
    EXPECT_EQ(cut_range(kNoId, 5, {kMaxId, 0}, kMaxId), (Range{0, kMaxId, kMaxId}));
    EXPECT_EQ(cut_range(kMaxId, 1, {}, kMaxId), std::nullopt);
    EXPECT_EQ(cut_range(kMaxId - 1, 1, {2, 0}, kMaxId), std::nullopt);
}

RC_GTEST_PROP(Range, CutAgreesWithWideArithmetic, ()) {
    const Id above = edgy(kNoId, kMaxId);
    const std::int64_t count = edgy(1, kMaxId);
    const std::int64_t delta = edgy(1, kMaxId);
    const std::int64_t remainder = edgy(0, delta - 1);
    const Id max_value = edgy(0, kMaxId);

    const Wide first = Wide{above} + 1 + ((Wide{remainder} - above - 1) % delta + delta) % delta;
    std::optional<Range> expected;
    if (first <= max_value) {
        const Wide fitting = std::min<Wide>(count, (max_value - first) / delta + 1);
        expected = {static_cast<Id>(first), static_cast<Id>(first + (fitting - 1) * delta), delta};
    }
    RC_ASSERT(cut_range(above, count, {delta, remainder}, max_value) == expected);
}

RC_GTEST_PROP(Range, AboveStartsAtTheNextMember, ()) {
    const std::int64_t delta = edgy(1, kMaxId / 4);
    const Range range =
        cut_range(edgy(kNoId, kMaxId / 2), edgy(2, kMaxId), {delta, edgy(0, delta - 1)}, kMaxId)
            .value_or(Range{});
    const Id id = edgy(kNoId, range.last - 1);
    const Range rest = range.above(id);
    RC_ASSERT(rest.first > id);
    RC_ASSERT(rest.first <= range.last);
    RC_ASSERT((rest.first - range.first) % delta == 0);
    RC_ASSERT((rest.first == range.first || rest.first - delta <= id));
}

}  // namespace
}  // namespace idgen
