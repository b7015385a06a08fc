// Where time, counter and random bits go in a UUID (RFC 9562) and in a ULID.
#pragma once

#include <cstdint>
#include <optional>

#include "core/uuid/id128.h"
#include "core/uuid/ordinal.h"

namespace idgen {

// Overwrites the four bits of the version and the two of the variant.
constexpr Id128 with_version(Id128 bits, unsigned version) {
    return {(bits.high & ~std::uint64_t{0xF000}) | std::uint64_t{version} << 12U,
            (bits.low & UINT64_MAX >> 2U) | std::uint64_t{1} << 63U};
}

// Empty for the variants that have no version, among them the nil and the max UUID.
constexpr std::optional<unsigned> version_of(Id128 uuid) {
    if (uuid.low >> 62U != 2) {
        return std::nullopt;
    }
    return static_cast<unsigned>(uuid.high >> 12U & 0xFU);
}

// Versions 6 and 7 are both
//     ordinal (48 bits) | version (4) | ordinal (12) | variant (2) | ordinal (4) | tail (58)
constexpr Id128 ordered_uuid(Ordinal ordinal, std::uint64_t tail, unsigned version) {
    return with_version({(ordinal & ~std::uint64_t{0xFFFF}) | (ordinal >> 4U & 0xFFFU),
                         (ordinal & 0xFU) << 58U | (tail & UINT64_MAX >> 6U)},
                        version);
}

constexpr Ordinal ordinal_of(Id128 uuid) {
    return (uuid.high & ~std::uint64_t{0xFFFF}) | (uuid.high & 0xFFFU) << 4U |
           (uuid.low >> 58U & 0xFU);
}

// These two take the low 58 bits of `random`.
constexpr Id128 make_v7(Ordinal ordinal, std::uint64_t random) {
    return ordered_uuid(ordinal, random, 7);
}

constexpr Id128 make_v6(Ordinal ordinal, std::uint64_t random) {
    // No network card has an address with this bit, so the node cannot equal a real one.
    constexpr std::uint64_t kMulticast = std::uint64_t{1} << 40U;
    return ordered_uuid(ordinal, random | kMulticast, 6);
}

// Version 1 has the same fields as 6, but the time is cut in three and starts with its low end:
//     low (32 bits) | middle (16) | version (4) | high (12)
constexpr Id128 v6_to_v1(Id128 uuid) {
    const std::uint64_t ticks = ordinal_of(uuid) >> GregorianTime::kCounterBits;
    return with_version({ticks << 32U | (ticks >> 32U & 0xFFFFU) << 16U | ticks >> 48U, uuid.low},
                        1);
}

constexpr Id128 v1_to_v6(Id128 uuid) {
    const std::uint64_t ticks =
        (uuid.high & 0xFFFU) << 48U | (uuid.high >> 16U & 0xFFFFU) << 32U | uuid.high >> 32U;
    return with_version({ticks >> 12U << 16U | (ticks & 0xFFFU), uuid.low}, 6);
}

// Empty for a version that holds no time.
constexpr std::optional<Micros> uuid_instant(Id128 uuid) {
    switch (version_of(uuid).value_or(0)) {
        case 1:
            return GregorianTime::instant(ordinal_of(v1_to_v6(uuid)));
        case 6:
            return GregorianTime::instant(ordinal_of(uuid));
        case 7:
            return UnixTime::instant(ordinal_of(uuid));
        default:
            return std::nullopt;
    }
}

constexpr Id128 make_ulid(Ordinal ordinal, std::uint64_t random) {
    return {ordinal, random};
}

// The millisecond of `instant`, which is within UnixTime::kRange, and the low 80 bits of `fill`.
// With a version on top, this is a UUID of version 7.
constexpr Id128 in_millisecond(Micros instant, Id128 fill) {
    constexpr Ordinal kMask = UnixTime::kCounterMask;
    return {(UnixTime::ordinal(instant) & ~kMask) | (fill.high & kMask), fill.low};
}

constexpr Micros ulid_instant(Id128 ulid) {
    return UnixTime::instant(ulid.high);
}

}  // namespace idgen
