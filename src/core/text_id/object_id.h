// MongoDB's ObjectId, as 24 hexadecimal digits:
//     seconds (32 bits) | a random value of the process (40) | counter (24)
#pragma once

#include <optional>

#include "core/text_id/fixed_width.h"
#include "core/uuid/ordinal.h"

namespace idgen {

inline constexpr std::size_t kObjectIdLength = 24;
inline constexpr TimeRange kObjectIdRange{0, (kSecond << 32U) - 1};

// Gives the 64 bits after the time.
class ObjectIdCounter {
  public:
    // `random()` returns 64 random bits.
    template <typename Random>
    std::uint64_t next(Random random) {
        // The specification keeps one random value for good. But the counter can come round within
        // a second, or after the clock steps back, so each round gets a new one.
        if (left_ == 0) {
            last_ = random();
            left_ = kMask + 1;
        }
        --left_;
        last_ = (last_ & ~kMask) | ((last_ + 1) & kMask);
        return last_;
    }

  private:
    static constexpr std::uint64_t kMask = 0xFFFFFF;

    std::uint64_t last_ = 0;
    std::uint64_t left_ = 0;
};

// The instant is within kObjectIdRange.
inline std::array<char, kObjectIdLength> format_object_id(Micros instant, std::uint64_t tail) {
    std::array<char, kObjectIdLength> text;
    write_digits(static_cast<std::uint64_t>(instant / kSecond), kHexDigits,
                 std::span(text).first(8));
    write_digits(tail, kHexDigits, std::span(text).last(16));
    return text;
}

inline std::optional<Micros> object_id_instant(std::string_view text) {
    if (!kHexDigits.spells(text, kObjectIdLength)) {
        return std::nullopt;
    }
    return static_cast<Micros>(read_digits(text.substr(0, 8), kHexDigits)) * kSecond;
}

}  // namespace idgen
