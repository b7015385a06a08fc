#include "core/uuid/ulid_text.h"

#include <array>
#include <cstdint>
#include <optional>

#include "core/uuid/base32.h"

namespace idgen {
namespace {

using Status = ParsedUlid::Status;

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

constexpr std::string_view kUrn = "urn:uuid:";

bool is_urn(std::string_view text) {
    return equals_in_any_case(text.substr(0, kUrn.size()), kUrn);
}

// 32 digits, perhaps in braces or as a URN, with a hyphen allowed between any two groups of four.
std::optional<Id128> read_uuid(std::string_view text) {
    if (text.starts_with('{') && text.ends_with('}')) {
        text = text.substr(1, text.size() - 2);
    } else if (is_urn(text)) {
        text.remove_prefix(kUrn.size());
    }
    Id128 id{};
    for (int digits = 0; digits < 32; ++digits) {
        if (digits > 0 && digits % 4 == 0 && text.starts_with('-')) {
            text.remove_prefix(1);
        }
        if (text.empty() || kHexDigits[text[0]] == kNoDigit) {
            return std::nullopt;
        }
        id = append_digit(id, 4, kHexDigits[text[0]]);
        text.remove_prefix(1);
    }
    return text.empty() ? std::optional(id) : std::nullopt;
}

std::optional<Id128> read_either(std::string_view text) {
    return text.size() == kUlidLength ? read_base32(text, kCrockfordDigits) : read_uuid(text);
}

ParsedUlid diagnose(std::string_view text) {
    const std::string_view unbraced = text.substr(text.starts_with('{') ? 1 : 0);
    if (is_urn(text) ||
        (kHexDigits.count_leading(unbraced) == 8 && unbraced.substr(8).starts_with('-'))) {
        return {Status::kBadUuid, {}, text, 0};
    }
    if (const std::size_t digits = kCrockfordDigits.count_leading(text); digits < text.size()) {
        return {Status::kBadCharacter, {}, text, digits};
    }
    return {text.size() == kUlidLength ? Status::kTooLarge : Status::kBadLength, {}, text, 0};
}

}  // namespace

void format_ulid(Id128 ulid, std::span<char, kUlidLength> text) {
    write_base32(ulid, kCrockfordDigits, text);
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
