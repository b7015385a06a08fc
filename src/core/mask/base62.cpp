#include "core/mask/base62.h"

namespace idgen::mask {

std::string_view base62_encode(std::uint64_t value, Base62Buffer& buffer) {
    std::size_t start = buffer.size();
    do {
        buffer[--start] = kBase62[value % kBase62.size()];
        value /= kBase62.size();
    } while (value != 0);
    return {buffer.data() + start, buffer.size() - start};
}

Base62Result base62_decode(std::string_view code) {
    using Status = Base62Result::Status;
    if (code.empty()) {
        return {Status::kEmpty};
    }
    std::int64_t id = 0;
    for (std::size_t offset = 0; offset < code.size(); ++offset) {
        const std::uint8_t digit = kBase62Digits[code[offset]];
        if (digit == kNoDigit) {
            return {Status::kForeignCharacter, 0, offset};
        }
        if (__builtin_mul_overflow(id, kBase62.size(), &id) ||
            __builtin_add_overflow(id, digit, &id)) {
            return {Status::kTooLarge};
        }
    }
    return {Status::kOk, id};
}

}  // namespace idgen::mask
