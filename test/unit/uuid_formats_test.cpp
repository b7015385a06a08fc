#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <array>

#include "core/uuid/formats.h"

namespace idgen {
namespace {

// RFC 9562, appendix A.
constexpr Id128 kV1{0xC232AB00941411EC, 0xB3C89F6BDECED846};
constexpr Id128 kV4{0x919108F752D14320, 0x9BACF847DB4148A8};
constexpr Id128 kV6{0x1EC9414C232A6B00, 0xB3C89F6BDECED846};
constexpr Id128 kV7{0x017F22E279B07CC3, 0x98C4DC0C0C07398F};
constexpr Micros kExampleTime = 1645557742 * kSecond;

// At full size, so that the high bits vary from the first case on.
std::uint64_t any_word() {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
}

Micros any_instant(TimeRange range) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(range.first, range.last + 1));
}

TEST(Formats, BuildTheExamplesOfTheRfc) {
    EXPECT_EQ(make_v6(GregorianTime::ordinal(kExampleTime) | 0xCU, kV6.low), kV6);
    EXPECT_EQ(make_v7(UnixTime::ordinal(kExampleTime) | 0xCC36U, kV7.low), kV7);
    EXPECT_EQ(with_version({0x919108F752D13320, 0x5BACF847DB4148A8}, 4), kV4);
    EXPECT_EQ(v6_to_v1(kV6), kV1);
    EXPECT_EQ(v1_to_v6(kV1), kV6);
}

TEST(Formats, ReadTheExamplesOfTheRfc) {
    EXPECT_EQ(uuid_instant(kV1), kExampleTime);
    EXPECT_EQ(uuid_instant(kV6), kExampleTime);
    EXPECT_EQ(uuid_instant(kV7), kExampleTime);
    EXPECT_EQ(uuid_instant(kV4), std::nullopt);
    EXPECT_EQ(version_of(kV4), 4U);
    EXPECT_EQ(version_of(kNoBits), std::nullopt);
    EXPECT_EQ(version_of(kAllBits), std::nullopt);
}

TEST(Formats, RangesEndWhereTheBitsDo) {
    EXPECT_EQ(uuid_instant(with_version(kNoBits, 6)), GregorianTime::kRange.first);
    EXPECT_EQ(uuid_instant(with_version(kAllBits, 6)), GregorianTime::kRange.last);
    EXPECT_EQ(in_millisecond(UnixTime::kRange.first, kNoBits), kNoBits);
    EXPECT_EQ(in_millisecond(UnixTime::kRange.last, kAllBits), kAllBits);
}

RC_GTEST_PROP(Formats, RandomBitsCannotUndoTheOrderOfOrdinals, ()) {
    // Ordinals that agree in a prefix of any length.
    const Ordinal bit = Ordinal{1} << (any_word() % 64);
    const Ordinal prefix = any_word() & ~(bit - 1) & ~bit;
    const Ordinal lower = prefix | (bit - 1);
    const Ordinal higher = prefix | bit;
    for (const auto make : {make_v6, make_v7, make_ulid}) {
        RC_ASSERT(make(lower, UINT64_MAX) < make(higher, 0));
    }
}

RC_GTEST_PROP(Formats, Versions1And6KeepEveryMicrosecond, ()) {
    const Micros instant = any_instant(GregorianTime::kRange);
    const Id128 v6 = make_v6(GregorianTime::ordinal(instant), any_word());
    RC_ASSERT(uuid_instant(v6) == instant);
    RC_ASSERT(uuid_instant(v6_to_v1(v6)) == instant);
}

RC_GTEST_PROP(Formats, ConversionLosesNothing, ()) {
    const Id128 v1 = with_version({any_word(), any_word()}, 1);
    RC_ASSERT(v6_to_v1(v1_to_v6(v1)) == v1);
}

RC_GTEST_PROP(Formats, BoundsHoldEveryIdOfTheMillisecond, ()) {
    const Micros instant = any_instant(UnixTime::kRange);
    const Id128 lowest = in_millisecond(instant, kNoBits);
    const Id128 highest = in_millisecond(instant, kAllBits);
    const Id128 ulid = make_ulid(UnixTime::ordinal(instant), any_word());
    const Id128 v7 = make_v7(UnixTime::ordinal(instant), any_word());
    RC_ASSERT(lowest <= ulid && ulid <= highest);
    RC_ASSERT(with_version(lowest, 7) <= v7 && v7 <= with_version(highest, 7));
    RC_ASSERT(ulid_instant(highest) == instant - instant % kMillisecond);
    RC_ASSERT(uuid_instant(v7) == ulid_instant(lowest));
}

RC_GTEST_PROP(Formats, StoredBytesCompareAsTheIdsDo, ()) {
    const Id128 a{any_word(), any_word()};
    const Id128 b{*rc::gen::element(a.high, any_word()), any_word()};
    std::array<unsigned char, Id128::kBytes> a_bytes{};
    std::array<unsigned char, Id128::kBytes> b_bytes{};
    store_id(a, a_bytes);
    store_id(b, b_bytes);
    RC_ASSERT(load_id(a_bytes) == a);
    RC_ASSERT((a_bytes < b_bytes) == (a < b));
}

}  // namespace
}  // namespace idgen
