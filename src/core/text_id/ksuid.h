// KSUID: 32 bits of seconds and 128 random ones, as 27 digits of base 62.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/uuid/id128.h"
#include "core/uuid/ordinal.h"

namespace idgen {

struct Ksuid {
    static constexpr std::size_t kLength = 27;
    static constexpr Micros kEpoch = 1'400'000'000 * kSecond;
    static constexpr TimeRange kRange{kEpoch, kEpoch + (kSecond << 32U) - 1};

    std::uint32_t seconds;
    Id128 payload;

    // The instant is within kRange.
    static constexpr Ksuid at(Micros instant, Id128 payload) {
        return {static_cast<std::uint32_t>((instant - kEpoch) / kSecond), payload};
    }

    [[nodiscard]] constexpr Micros instant() const { return kEpoch + seconds * kSecond; }

    friend constexpr std::strong_ordering operator<=>(const Ksuid&, const Ksuid&) = default;
};

std::array<char, Ksuid::kLength> format_ksuid(Ksuid id);

std::optional<Ksuid> parse_ksuid(std::string_view text);

}  // namespace idgen
