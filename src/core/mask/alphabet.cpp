#include "core/mask/alphabet.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/digits.h"

namespace idgen::mask {
namespace {

using Status = Alphabet::Outcome::Status;

// Base 62 without the vowels, Y, and the digits that pass for vowels.
constexpr std::string_view kNoVowels = "256789BCDFGHJKLMNPQRSTVWXZbcdfghjklmnpqrstvwxz";

unsigned char first_byte(std::string_view text) {
    return static_cast<unsigned char>(text.front());
}

bool begins_with_ascii(std::string_view text) {
    return first_byte(text) < 0x80;
}

}  // namespace

std::string_view first_character(std::string_view text, CharacterBytes character_bytes) {
    const std::size_t bytes = begins_with_ascii(text) ? 1 : character_bytes(first_byte(text));
    return {text.data(), std::min(bytes, text.size())};
}

std::size_t Alphabet::storage_for(std::string_view text) {
    return 2 * std::min<std::size_t>(text.size(), kMaxRadix);
}

Alphabet::Outcome Alphabet::assign(std::string_view text, CharacterBytes character_bytes,
                                   std::span<Letter> storage) {
    const std::span<Letter> others = storage.subspan(storage.size() / 2);
    std::size_t count = 0;
    std::size_t other_count = 0;
    digit_of_ascii_.fill(-1);
    skips_punctuation_ = false;
    for (; !text.empty(); ++count) {
        if (count == kMaxRadix) {
            return {Status::kTooMany};
        }
        const std::string_view character = first_character(text, character_bytes);
        text.remove_prefix(character.size());
        Letter& letter = storage[count];
        letter = {{}, static_cast<Digit>(count), static_cast<std::uint8_t>(character.size())};
        std::copy(character.begin(), character.end(), letter.bytes.begin());
        if (!begins_with_ascii(character)) {
            others[other_count++] = letter;
        } else if (std::exchange(digit_of_ascii_[first_byte(character)], letter.digit) >= 0) {
            return {Status::kRepeated, 0, character};
        }
    }
    by_digit_ = storage.first(count);
    sorted_ = others.first(other_count);
    character_bytes_ = character_bytes;

    std::sort(sorted_.begin(), sorted_.end(),
              [](const Letter& a, const Letter& b) { return a.character() < b.character(); });
    const auto repeated = std::adjacent_find(
        sorted_.begin(), sorted_.end(),
        [](const Letter& a, const Letter& b) { return a.character() == b.character(); });
    if (repeated != sorted_.end()) {
        return {Status::kRepeated, 0, repeated->character()};
    }
    return {count < kMinRadix ? Status::kTooFew : Status::kOk, count};
}

bool Alphabet::assign_named(std::string_view name, CharacterBytes character_bytes,
                            std::span<Letter> storage) {
    if (equals_in_any_case(trim(name), "no-vowels")) {
        return assign(kNoVowels, character_bytes, storage).status == Status::kOk;
    }
    if (!equals_in_any_case(trim(name), "crockford")) {
        return false;
    }
    (void)assign(kCrockfordDigits.alphabet(), character_bytes, storage);
    for (std::size_t c = 0; c < digit_of_ascii_.size(); ++c) {
        const std::uint8_t digit = kCrockfordDigits[static_cast<char>(c)];
        digit_of_ascii_[c] = digit == kNoDigit ? -1 : digit;
    }
    skips_punctuation_ = true;
    return true;
}

std::optional<Digit> Alphabet::digit_of(std::string_view character) const {
    if (begins_with_ascii(character)) {
        const std::int32_t digit = digit_of_ascii_[first_byte(character)];
        return digit < 0 ? std::nullopt : std::optional(static_cast<Digit>(digit));
    }
    const auto found =
        std::partition_point(sorted_.begin(), sorted_.end(),
                             [&](const Letter& letter) { return letter.character() < character; });
    if (found == sorted_.end() || found->character() != character) {
        return std::nullopt;
    }
    return found->digit;
}

Alphabet::Outcome Alphabet::read(std::string_view code, std::span<Digit> digits) const {
    std::size_t count = 0;
    if (skips_punctuation_) {
        code = trim(code);
    }
    while (!code.empty()) {
        if (skips_punctuation_ && code.front() == '-') {
            code.remove_prefix(1);
            continue;
        }
        if (count == digits.size()) {
            return {Status::kTooMany};
        }
        const std::string_view character = first_character(code, character_bytes_);
        const std::optional<Digit> digit = digit_of(character);
        if (!digit.has_value()) {
            return {Status::kForeignCharacter, 0, character};
        }
        digits[count++] = *digit;
        code.remove_prefix(character.size());
    }
    return {Status::kOk, count};
}

std::string_view Alphabet::write(std::span<const Digit> digits, std::span<char> buffer) const {
    std::size_t size = 0;
    for (const Digit digit : digits) {
        // A copy of a fixed size is one instruction; the next letter overwrites the excess.
        const Letter& letter = by_digit_[digit];
        std::memcpy(&buffer[size], letter.bytes.data(), kMaxCharacterBytes);
        size += letter.size;
    }
    return {buffer.data(), size};
}

}  // namespace idgen::mask
