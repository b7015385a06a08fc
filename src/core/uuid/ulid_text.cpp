#include "core/uuid/ulid_text.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace idgen {
namespace {

using Status = ParsedUlid::Status;

constexpr std::string_view kAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
constexpr std::uint8_t kNoDigit = 0xFF;

// The value of each byte as a digit. Unlike <cctype>, a table does not depend on the locale.
class Digits {
  public:
    // `aliases` is pairs of a letter and the digit that it stands for.
    constexpr Digits(std::string_view alphabet, std::string_view aliases) {
        values_.fill(kNoDigit);
        for (std::size_t value = 0; value < alphabet.size(); ++value) {
            define(alphabet[value], static_cast<std::uint8_t>(value));
        }
        for (std::size_t pair = 0; pair < aliases.size(); pair += 2) {
            define(aliases[pair], (*this)[aliases[pair + 1]]);
        }
    }

    constexpr std::uint8_t operator[](char c) const {
        return values_[static_cast<unsigned char>(c)];
    }

    [[nodiscard]] std::size_t count_leading(std::string_view text) const {
        return std::ranges::find(text, kNoDigit, [this](char c) { return (*this)[c]; }) -
               text.begin();
    }

  private:
    constexpr void define(char capital, std::uint8_t value) {
        values_[static_cast<unsigned char>(capital)] = value;
        if (capital >= 'A') {
            values_[capital - 'A' + 'a'] = value;
        }
    }

    std::array<std::uint8_t, 256> values_{};
};

constexpr Digits kBase32(kAlphabet, "I1L1O0");
constexpr Digits kHex("0123456789ABCDEF", "");

// ASCII's space, and in UTF-8 what comes unseen with text from a web page or a spreadsheet: the
// no-break space, the zero-width space and the byte order mark.
constexpr std::array<std::string_view, 9> kSpaces = {
    " ", "\t", "\n", "\r", "\v", "\f", "\xC2\xA0", "\xE2\x80\x8B", "\xEF\xBB\xBF"};

std::string_view trim_any_space(std::string_view text) {
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view space : kSpaces) {
            if (text.starts_with(space)) {
                text.remove_prefix(space.size());
            }
            if (text.ends_with(space)) {
                text.remove_suffix(space.size());
            }
        }
    }
    return text;
}

constexpr Id128 append_digit(Id128 id, unsigned bits, std::uint64_t digit) {
    return {id.high << bits | id.low >> (64 - bits), id.low << bits | digit};
}

// The low half of `id` shifted right.
constexpr std::uint64_t bits_from(Id128 id, std::size_t shift) {
    return shift >= 64 ? id.high >> (shift - 64) : id.high << 1U << (63 - shift) | id.low >> shift;
}

std::optional<Id128> read_base32(std::string_view text) {
    // 26 digits are 130 bits, so the first has room for only three.
    if (text.size() != kUlidLength || kBase32[text[0]] > 7) {
        return std::nullopt;
    }
    Id128 id{};
    unsigned seen = 0;
    for (const char c : text) {
        seen |= kBase32[c];
        id = append_digit(id, 5, kBase32[c]);
    }
    return seen == kNoDigit ? std::nullopt : std::optional(id);
}

// 32 digits, perhaps in braces, with a hyphen allowed between any two groups of four.
std::optional<Id128> read_uuid(std::string_view text) {
    if (text.starts_with('{') && text.ends_with('}')) {
        text = text.substr(1, text.size() - 2);
    }
    Id128 id{};
    for (int digits = 0; digits < 32; ++digits) {
        if (digits > 0 && digits % 4 == 0 && text.starts_with('-')) {
            text.remove_prefix(1);
        }
        if (text.empty() || kHex[text[0]] == kNoDigit) {
            return std::nullopt;
        }
        id = append_digit(id, 4, kHex[text[0]]);
        text.remove_prefix(1);
    }
    return text.empty() ? std::optional(id) : std::nullopt;
}

std::optional<Id128> read_either(std::string_view text) {
    return text.size() == kUlidLength ? read_base32(text) : read_uuid(text);
}

ParsedUlid diagnose(std::string_view text) {
    const std::string_view unbraced = text.substr(text.starts_with('{') ? 1 : 0);
    if (kHex.count_leading(unbraced) == 8 && unbraced.substr(8).starts_with('-')) {
        return {Status::kBadUuid, {}, text, 0};
    }
    if (const std::size_t digits = kBase32.count_leading(text); digits < text.size()) {
        return {Status::kBadCharacter, {}, text, digits};
    }
    return {text.size() == kUlidLength ? Status::kTooLarge : Status::kBadLength, {}, text, 0};
}

}  // namespace

void format_ulid(Id128 ulid, std::span<char, kUlidLength> text) {
    // Unrolled, every shift is a constant and no digit waits for the one before.
#pragma GCC unroll 26
    for (std::size_t index = 0; index < kUlidLength; ++index) {
        text[index] = kAlphabet[bits_from(ulid, 5 * (kUlidLength - 1 - index)) & 31U];
    }
}

ParsedUlid parse_ulid(std::string_view text) {
    // Nearly all input has no space around it, and is spared the search.
    std::optional<Id128> id = read_either(text);
    if (!id) {
        text = trim_any_space(text);
        id = read_either(text);
    }
    return id ? ParsedUlid{Status::kOk, *id, text, 0} : diagnose(text);
}

}  // namespace idgen
