// What Sqids and Hashids share. Both write a list of numbers in an alphabet that they shuffle.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/pure.h"

namespace idgen {

using Numbers = std::span<const std::uint64_t>;

// In base 2, a number takes 64 letters. One more goes before it.
constexpr std::size_t room_for_id(std::size_t numbers, std::size_t min_length) {
    return std::max(65 * numbers, min_length);
}

// Different characters of visible ASCII, in some order.
class Letters {
  public:
    static constexpr std::size_t kMax = '~' - '!' + 1;

    static constexpr bool allows(char c) { return c >= '!' && c <= '~'; }

    Letters() = default;

    // Takes the first of each character. All are allowed ones.
    explicit Letters(std::string_view text) {
        for (const char c : text) {
            IDGEN_ASSERT(allows(c));
            if (!contains(c)) {
                append(c);
            }
        }
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::string_view view() const { return {letters_.data(), size_}; }
    [[nodiscard]] bool contains(char c) const { return view().find(c) != std::string_view::npos; }
    char operator[](std::size_t index) const { return letters_[index]; }
    char& operator[](std::size_t index) { return letters_[index]; }

    void append(char c) { letters_[size_++] = c; }

    void move_first(std::size_t count, Letters& target) {
        for (const char c : view().substr(0, count)) {
            target.append(c);
        }
        std::shift_left(letters_.data(), letters_.data() + size_, static_cast<int>(count));
        size_ -= count;
    }

  private:
    std::array<char, kMax> letters_{};
    std::size_t size_ = 0;
};

// Writes the number without leading zeros, and returns the end.
inline char* write_number(std::uint64_t number, std::string_view digits, char* out) {
    char* end = out;
    do {
        *end++ = digits[number % digits.size()];
        number /= digits.size();
    } while (number != 0);
    std::reverse(out, end);
    return end;
}

}  // namespace idgen
