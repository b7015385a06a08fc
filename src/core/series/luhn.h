// Luhn's check digit, over the ASCII digits of a text.
#pragma once

#include <string_view>
#include <utility>

#include "core/pure.h"

namespace idgen {

// Every other digit is doubled, counting from the end. The end is not known while digits arrive,
// so there is a sum for each case.
class Luhn {
  public:
    void add(char c) {
        if (c >= '0' && c <= '9') {
            const int digit = c - '0';
            std::swap(last_doubled_, last_plain_);
            last_doubled_ = (last_doubled_ + (digit < 5 ? 2 * digit : 2 * digit - 9)) % 10;
            last_plain_ = (last_plain_ + digit) % 10;
            ++digits_;
        }
    }

    [[nodiscard]] char check_digit() const {
        return static_cast<char>('0' + (10 - last_doubled_) % 10);
    }

    // Was the last digit the check digit of at least one before it?
    [[nodiscard]] bool is_valid() const { return digits_ > 1 && last_plain_ == 0; }

  private:
    int last_doubled_ = 0;
    int last_plain_ = 0;
    std::size_t digits_ = 0;
};

inline bool is_luhn_valid(std::string_view text) {
    Luhn luhn;
    for (const char c : text) {
        luhn.add(c);
    }
    return luhn.is_valid();
}

}  // namespace idgen
