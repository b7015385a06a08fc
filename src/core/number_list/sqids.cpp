#include "core/number_list/sqids.h"

#include "core/ascii.h"

namespace idgen {
namespace {

void shuffle(Letters& letters) {
    const auto size = static_cast<unsigned>(letters.size());
    for (unsigned i = 0, j = size - 1; j > 0; ++i, --j) {
        std::swap(letters[i], letters[(i * j + letters[i] + letters[j]) % size]);
    }
}

// Does it count that `word` stands at this offset of an ID of this length?
bool is_noticeable(std::string_view word, std::size_t offset, std::size_t length) {
    if (word.size() <= 3) {
        return word.size() == 3 && length == 3;
    }
    return offset == 0 || offset + word.size() == length ||
           word.find_first_of("0123456789") == std::string_view::npos;
}

}  // namespace

Blocklist::Blocklist(std::span<std::string_view> words) : words_(words) {
    std::sort(words.begin(), words.end());
}

bool Blocklist::blocks(std::string_view id) const {
    for (std::size_t offset = 0; offset < id.size(); ++offset) {
        // The words that begin as the ID does from here on. One that is complete sorts first.
        std::span<const std::string_view> words = words_;
        for (std::size_t depth = 0; !words.empty() && offset + depth < id.size(); ++depth) {
            const auto letter = [depth](std::string_view word) {
                return depth < word.size() ? static_cast<unsigned char>(word[depth]) : -1;
            };
            const int wanted = static_cast<unsigned char>(to_lower(id[offset + depth]));
            const auto below = [&](std::string_view word) { return letter(word) < wanted; };
            const auto equal = [&](std::string_view word) { return letter(word) == wanted; };
            const auto first = std::partition_point(words.begin(), words.end(), below);
            words = {first, std::partition_point(first, words.end(), equal)};
            if (!words.empty() && words[0].size() == depth + 1 &&
                is_noticeable(words[0], offset, id.size())) {
                return true;
            }
        }
    }
    return false;
}

Sqids::Sqids(const Letters& alphabet) : alphabet_(alphabet) {
    IDGEN_ASSERT(alphabet.size() >= kMinLetters);
    shuffle(alphabet_);
    for (const char c : alphabet.view()) {
        is_letter_[static_cast<unsigned char>(c)] = true;
    }
}

// The alphabet backwards, ending with the ID's first letter. It begins with the separator, and the
// rest are the digits.
Letters Sqids::alphabet_after(std::size_t prefix) const {
    const std::string_view all = alphabet_.view();
    Letters letters = alphabet_;
    std::reverse_copy(all.begin() + prefix, all.end(),
                      std::reverse_copy(all.begin(), all.begin() + prefix, &letters[0]));
    return letters;
}

std::string_view Sqids::spell(Numbers numbers, std::size_t prefix, std::size_t min_length,
                              char* buffer) const {
    Letters letters = alphabet_after(prefix);
    char* end = buffer;
    *end++ = alphabet_[prefix];
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        if (index > 0) {
            *end++ = letters[0];
            shuffle(letters);
        }
        end = write_number(numbers[index], letters.view().substr(1), end);
    }
    // The padding begins with two separators, which a decoder reads as the end.
    const char* least = buffer + min_length;
    if (end < least) {
        *end++ = letters[0];
    }
    while (end < least) {
        shuffle(letters);
        end += letters.view().copy(end, least - end);
    }
    return {buffer, end};
}

std::optional<std::string_view> Sqids::encode(Numbers numbers, std::size_t min_length,
                                              const Blocklist& blocklist, char* buffer) const {
    if (numbers.empty()) {
        return "";
    }
    const std::size_t size = alphabet_.size();
    std::size_t prefix = numbers.size();
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        prefix += alphabet_[numbers[index] % size] + index;
    }
    for (std::size_t attempt = 0; attempt < size; ++attempt) {
        const std::string_view id = spell(numbers, (prefix + attempt) % size, min_length, buffer);
        if (!blocklist.blocks(id)) {
            return id;
        }
    }
    return std::nullopt;
}

Numbers Sqids::decode(std::string_view id, std::uint64_t* buffer) const {
    const auto is_letter = [this](char c) { return is_letter_[static_cast<unsigned char>(c)]; };
    if (id.empty() || !std::all_of(id.begin(), id.end(), is_letter)) {
        return {};
    }
    Letters letters = alphabet_after(alphabet_.view().find(id[0]));
    std::size_t count = 0;
    for (std::size_t at = 1; at < id.size() && id[at] != letters[0]; ++at) {
        const std::string_view digits = letters.view().substr(1);
        std::int64_t number = 0;
        for (; at < id.size() && id[at] != letters[0]; ++at) {
            if (__builtin_mul_overflow(number, digits.size(), &number) ||
                __builtin_add_overflow(number, digits.find(id[at]), &number)) {
                return {};
            }
        }
        buffer[count++] = static_cast<std::uint64_t>(number);
        if (at < id.size()) {
            shuffle(letters);
        }
    }
    return {buffer, count};
}

}  // namespace idgen
