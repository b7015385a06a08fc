// Abbreviated keys for one sort of TypeIDs: a lower key always means a lower ID.
//
// The first eight bytes of an ID would be a poor key, since most of them are a prefix that the
// whole column shares. So each prefix gets a range of keys when the sort first meets it, and the
// UUID chooses a key in that range. The range is the middle half of the gap between the ranges of
// its neighbours, which leaves a quarter on each side for later prefixes. A column with one prefix
// thus keeps 63 bits of each UUID.
#pragma once

#include "core/uuid/typeid.h"

namespace idgen {

class TypeIdSortKeys {
  public:
    // The same ID always gets the same key.
    std::uint64_t key(std::string_view prefix, Id128 uuid);

  private:
    // In the worst order, this many prefixes leave gaps of one key.
    static constexpr std::size_t kMaxPrefixes = 32;
    static constexpr std::uint8_t kNone = UINT8_MAX;

    // A node of a binary search tree. Its place in the tree decides its range.
    struct Node {
        std::array<char, kMaxTypeIdPrefix> prefix{};
        std::uint8_t length = 0;
        std::uint8_t lower = kNone;
        std::uint8_t higher = kNone;
    };

    std::array<Node, kMaxPrefixes> nodes_{};
    std::uint8_t count_ = 0;
    std::uint8_t root_ = kNone;
};

}  // namespace idgen
