// Hashids. There is no specification, so its JavaScript library is the reference.
#pragma once

#include "core/number_list/letters.h"

namespace idgen {

class Hashids {
  public:
    static constexpr std::string_view kDefaultAlphabet =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890";
    static constexpr std::size_t kMinLetters = 16;
    // A shuffle reads no more of a salt than it has letters.
    static constexpr std::size_t kUsedSalt = Letters::kMax;

    // Libraries differ outside ASCII: JavaScript's salt is code points, and C's is signed bytes.
    using Salt = std::span<const std::int32_t>;

    Hashids(const Letters& alphabet, Salt salt);

    // Returns a part of `buffer`, which has room_for_id().
    std::string_view encode(Numbers numbers, std::size_t min_length, char* buffer) const;

    // Returns a part of `buffer`, which has room for a number for each character. It is empty if a
    // character is foreign. Text that encode() never writes may still give numbers.
    Numbers read(std::string_view id, std::size_t min_length, std::uint64_t* buffer) const;

  private:
    void shuffle_for_number(Letters& digits, char lottery) const;
    void pad(std::span<char> id, std::size_t length, std::size_t checksum, Letters digits) const;

    Letters digits_;
    Letters separators_;
    Letters guards_;
    std::array<std::int32_t, kUsedSalt> salt_{};
    std::size_t salt_size_;
};

}  // namespace idgen
