#include "core/number_list/hashids.h"

#include <cstring>

namespace idgen {
namespace {

constexpr std::string_view kSeparators = "cfhistuCFHISTU";

template <typename Key>
void shuffle(Letters& letters, const Key& key) {
    if (key.size() == 0 || letters.size() == 0) {
        return;
    }
    std::uint64_t sum = 0;
    for (std::size_t last = letters.size() - 1, at = 0; last > 0; --last) {
        const auto value = static_cast<std::uint64_t>(std::int64_t{key[at]});
        sum += value;
        std::swap(letters[last], letters[(value + at + sum) % last]);
        at = at + 1 == key.size() ? 0 : at + 1;
    }
}

}  // namespace

Hashids::Hashids(const Letters& alphabet, Salt salt)
    : salt_size_(std::min(salt.size(), kUsedSalt)) {
    IDGEN_ASSERT(alphabet.size() >= kMinLetters);
    std::copy_n(salt.begin(), salt_size_, salt_.begin());
    for (const char c : kSeparators) {
        if (alphabet.contains(c)) {
            separators_.append(c);
        }
    }
    for (const char c : alphabet.view()) {
        if (!separators_.contains(c)) {
            digits_.append(c);
        }
    }
    shuffle(separators_, salt);
    // At least two separators for every seven digits, and one guard for every twelve.
    const std::size_t separators = (2 * digits_.size() + 6) / 7;
    if (separators > separators_.size()) {
        digits_.move_first(separators - separators_.size(), separators_);
    }
    shuffle(digits_, salt);
    (digits_.size() < 3 ? separators_ : digits_).move_first((digits_.size() + 11) / 12, guards_);
}

// The key is the lottery letter, the salt and the digits, for as far as a shuffle reads.
void Hashids::shuffle_for_number(Letters& digits, char lottery) const {
    std::array<std::int32_t, 1 + kUsedSalt + Letters::kMax> key;
    key[0] = static_cast<unsigned char>(lottery);
    std::copy_n(digits.view().begin(), digits.size(),
                std::copy_n(salt_.begin(), salt_size_, key.begin() + 1));
    shuffle(digits, Salt(key.data(), digits.size()));
}

// Fills `id`, of which `length` letters are written: a guard on each side, and then the two halves
// of one shuffled alphabet after another around them.
void Hashids::pad(std::span<char> id, std::size_t length, std::size_t checksum,
                  Letters digits) const {
    const std::size_t size = digits.size();
    const std::size_t left_half = size - size / 2;
    const std::size_t filling = id.size() - std::min(id.size(), length + 2);
    const std::size_t rest = filling % size;
    std::size_t left = filling / size * left_half + (rest == 0 ? 0 : left_half - (size - rest) / 2);
    std::size_t right = left + 1 + length;

    std::memmove(&id[left + 1], id.data(), length);
    id[left] = guards_[(checksum + id[left + 1]) % guards_.size()];
    if (right < id.size()) {
        id[right++] = guards_[(checksum + id[left + 2]) % guards_.size()];
    }
    while (left > 0) {
        shuffle(digits, Letters(digits));
        const std::size_t before = std::min(left, left_half);
        left -= before;
        digits.view().copy(&id[left], before, size - before);
        right += digits.view().copy(id.data() + right, std::min(id.size() - right, size / 2));
    }
}

std::string_view Hashids::encode(Numbers numbers, std::size_t min_length, char* buffer) const {
    if (numbers.empty()) {
        return "";
    }
    std::size_t checksum = 0;
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        checksum += numbers[index] % (index + 100);
    }
    Letters digits = digits_;
    const char lottery = digits[checksum % digits.size()];
    char* end = buffer;
    *end++ = lottery;
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        shuffle_for_number(digits, lottery);
        const char* first = end;
        end = write_number(numbers[index], digits.view(), end);
        if (index + 1 < numbers.size()) {
            *end++ = separators_[numbers[index] % (*first + index) % separators_.size()];
        }
    }
    const auto length = static_cast<std::size_t>(end - buffer);
    if (length < min_length) {
        pad({buffer, min_length}, length, checksum, digits);
    }
    return {buffer, std::max(length, min_length)};
}

Numbers Hashids::read(std::string_view id, std::size_t min_length, std::uint64_t* buffer) const {
    if (min_length > 0) {
        id.remove_prefix(id.find_first_of(guards_.view()) + 1);  // nothing, if there is no guard
    }
    if (id.empty() || !(digits_.contains(id[0]) || separators_.contains(id[0]))) {
        return {};
    }
    Letters digits = digits_;
    shuffle_for_number(digits, id[0]);
    std::size_t last = 0;
    buffer[0] = 0;
    for (const char c : id.substr(1)) {
        if (const std::size_t digit = digits.view().find(c); digit != std::string_view::npos) {
            buffer[last] = buffer[last] * digits.size() + digit;
        } else if (separators_.contains(c)) {
            shuffle_for_number(digits, id[0]);
            buffer[++last] = 0;
        } else if (guards_.contains(c)) {
            break;
        } else {
            return {};
        }
    }
    return {buffer, last + 1};
}

}  // namespace idgen
