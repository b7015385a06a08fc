#include "core/uuid/typeid_sort_keys.h"

namespace idgen {

std::uint64_t TypeIdSortKeys::key(std::string_view prefix, Id128 uuid) {
    IDGEN_ASSERT(prefix.size() <= kMaxTypeIdPrefix);
    std::uint64_t gap_start = 0;
    std::uint8_t* link = &root_;
    for (unsigned depth = 0;; ++depth) {
        if (*link == kNone) {
            if (count_ == kMaxPrefixes) {
                // The tree can no longer change, so all that falls in this gap shares a key.
                return gap_start;
            }
            std::ranges::copy(prefix, nodes_[count_].prefix.begin());
            nodes_[count_].length = static_cast<std::uint8_t>(prefix.size());
            *link = count_++;
        }
        Node& node = nodes_[*link];
        const std::uint64_t quarter = std::uint64_t{1} << (62 - 2 * depth);
        const int order = prefix.compare({node.prefix.data(), node.length});
        if (order == 0) {
            return gap_start + quarter + (uuid.high >> (2 * depth + 1));
        }
        gap_start += order < 0 ? 0 : 3 * quarter;
        link = order < 0 ? &node.lower : &node.higher;
    }
}

}  // namespace idgen
