#include "core/settled/finished_writers.h"

namespace idgen {

void FinishedWriters::add(Xid xid, Id floor) {
    if (size_ == groups_.size()) {
        merge_two();
    }
    groups_[size_++] = {xid, xid, floor, 1};
}

// The two neighbours that are smallest beside all that came after them.
void FinishedWriters::merge_two() {
    std::size_t best = 0;
    double best_size = 1;
    double best_later = 0;
    double later = 1;
    for (std::size_t i = size_ - 1; i > 0; --i) {
        const double size = groups_[i - 1].count + groups_[i].count;
        if (size * best_later <= best_size * later) {
            best = i - 1;
            best_size = size;
            best_later = later;
        }
        later += groups_[i].count;
    }
    Group& kept = groups_[best];
    const Group& next = groups_[best + 1];
    kept = {std::min(kept.lowest, next.lowest), std::max(kept.highest, next.highest),
            std::min(kept.floor, next.floor), kept.count + next.count};
    std::copy(groups_.begin() + best + 2, groups_.end(), groups_.begin() + best + 1);
    --size_;
}

}  // namespace idgen
