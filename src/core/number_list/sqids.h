// Sqids, as sqids.org specifies them.
#pragma once

#include <optional>

#include "core/number_list/letters.h"

namespace idgen {

// Words that an ID should not show.
class Blocklist {
  public:
    Blocklist() = default;

    // Sorts and keeps `words`, which are in lower case.
    explicit Blocklist(std::span<std::string_view> words);

    [[nodiscard]] bool blocks(std::string_view id) const;

  private:
    std::span<const std::string_view> words_;
};

class Sqids {
  public:
    static constexpr std::string_view kDefaultAlphabet =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    static constexpr std::size_t kMinLetters = 3;
    static constexpr std::size_t kMaxMinLength = 255;

    explicit Sqids(const Letters& alphabet);

    // Returns a part of `buffer`, which has room_for_id(), or nothing if every spelling is blocked.
    std::optional<std::string_view> encode(Numbers numbers, std::size_t min_length,
                                           const Blocklist& blocklist, char* buffer) const;

    // Returns a part of `buffer`, which has room for a number for each character. It is empty if
    // the ID has a foreign character, or a number above INT64_MAX.
    Numbers decode(std::string_view id, std::uint64_t* buffer) const;

  private:
    [[nodiscard]] Letters alphabet_after(std::size_t prefix) const;
    std::string_view spell(Numbers numbers, std::size_t prefix, std::size_t min_length,
                           char* buffer) const;

    Letters alphabet_;
    std::array<bool, 256> is_letter_{};
};

}  // namespace idgen
