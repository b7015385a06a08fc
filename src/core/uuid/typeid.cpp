#include "core/uuid/typeid.h"

namespace idgen {
namespace {

constexpr DigitTable kSuffixDigits("0123456789abcdefghjkmnpqrstvwxyz", DigitTable::Case::kExact);

}  // namespace

bool is_typeid_prefix(std::string_view prefix) {
    return prefix.size() <= kMaxTypeIdPrefix && !prefix.starts_with('_') &&
           !prefix.ends_with('_') &&
           std::ranges::all_of(prefix, [](char c) { return (c >= 'a' && c <= 'z') || c == '_'; });
}

std::string_view format_typeid(std::string_view prefix, Id128 uuid, TypeIdBuffer& buffer) {
    IDGEN_ASSERT(is_typeid_prefix(prefix));
    char* suffix = std::copy(prefix.begin(), prefix.end(), buffer.data());
    if (!prefix.empty()) {
        *suffix++ = '_';
    }
    write_base32(uuid, kSuffixDigits, std::span<char, kBase32Length>(suffix, kBase32Length));
    return {buffer.data(), suffix + kBase32Length};
}

TypeId parse_typeid(std::string_view text) {
    std::string_view prefix = text.substr(0, 0);
    if (const std::size_t separator = text.rfind('_'); separator != std::string_view::npos) {
        prefix = text.substr(0, separator);
        text.remove_prefix(separator + 1);
        if (prefix.empty() || !is_typeid_prefix(prefix)) {
            return {TypeId::Status::kBadPrefix};
        }
    }
    const std::optional<Id128> uuid = read_base32(text, kSuffixDigits);
    return uuid ? TypeId{TypeId::Status::kOk, prefix, *uuid} : TypeId{TypeId::Status::kBadSuffix};
}

}  // namespace idgen
