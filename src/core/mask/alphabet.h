// The characters that stand for the digits of a code, in any of the server's encodings.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/mask/domain.h"

namespace idgen::mask {

inline constexpr std::size_t kMaxCharacterBytes = 4;

// How many bytes, up to kMaxCharacterBytes, a character has that begins with this non-ASCII byte.
// In every encoding that a database can have, the first byte tells.
using CharacterBytes = std::size_t (*)(unsigned char first);

// The first character of a text that is not empty. It never reaches past the text's end.
std::string_view first_character(std::string_view text, CharacterBytes character_bytes);

class Alphabet {
  public:
    // An alphabet needs storage_for() of these as working memory.
    struct Letter {
        std::array<char, kMaxCharacterBytes> bytes;
        Digit digit;
        std::uint8_t size;

        [[nodiscard]] std::string_view character() const { return {bytes.data(), size}; }
    };

    struct Outcome {
        enum class Status { kOk, kTooFew, kTooMany, kRepeated, kForeignCharacter };

        Status status;
        std::size_t count = 0;         // of characters, if all is well
        std::string_view character{};  // the repeated or foreign one
    };

    static constexpr std::size_t kStorageForName = 128;

    static std::size_t storage_for(std::string_view text);

    // Keeps `storage`. After a failure, the alphabet must not be used.
    [[nodiscard]] Outcome assign(std::string_view text, CharacterBytes character_bytes,
                                 std::span<Letter> storage);

    // As assign(), for "crockford" or "no-vowels" in any case. Returns whether it is such a name.
    [[nodiscard]] bool assign_named(std::string_view name, CharacterBytes character_bytes,
                                    std::span<Letter> storage);

    [[nodiscard]] std::uint32_t radix() const {
        return static_cast<std::uint32_t>(by_digit_.size());
    }

    // Reads a code into the beginning of `digits`. It has kTooMany if they do not hold it.
    [[nodiscard]] Outcome read(std::string_view code, std::span<Digit> digits) const;

    // Returns the code as a part of `buffer`, which has kMaxCharacterBytes for each digit.
    std::string_view write(std::span<const Digit> digits, std::span<char> buffer) const;

  private:
    [[nodiscard]] std::optional<Digit> digit_of(std::string_view character) const;

    std::span<Letter> by_digit_;
    std::span<Letter> sorted_;  // the letters outside ASCII
    CharacterBytes character_bytes_ = nullptr;
    bool skips_punctuation_ = false;  // hyphens, and space around a code
    // -1 for a character that is not in the alphabet.
    std::array<std::int32_t, 128> digit_of_ascii_{};
};

}  // namespace idgen::mask
