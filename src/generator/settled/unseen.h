// What a snapshot cannot see.
#pragma once

#include "generator/settled/writers.h"

namespace idgen {

// A snapshot's transactions, with their epochs.
class Unseen {
  public:
    explicit Unseen(Snapshot snapshot)
        : running_(snapshot->xip, snapshot->xcnt),
          next_(ReadNextFullTransactionId()),
          xmax_(with_epoch(snapshot->xmax, next_)) {}

    [[nodiscard]] bool has(Xid xid) const {
        return xid >= xmax_ ||
               std::any_of(running_.begin(), running_.end(),
                           [&](TransactionId one) { return with_epoch(one, next_) == xid; });
    }

    // Does it see every transaction below `xmax` that has ended?
    [[nodiscard]] bool has_none_below(Xid xmax) const {
        return xmax_ >= xmax && !has_ended_between(0, xmax - 1);
    }

    [[nodiscard]] bool has_any_of(const FinishedWriters::Group& group) const {
        return group.highest >= xmax_ || has_ended_between(group.lowest, group.highest);
    }

    // One that still runs is no finished writer, so a long transaction elsewhere holds nothing
    // back.
    [[nodiscard]] bool has_ended_between(Xid lowest, Xid highest) const {
        return std::any_of(running_.begin(), running_.end(), [&](TransactionId one) {
            const Xid xid = with_epoch(one, next_);
            return lowest <= xid && xid <= highest && !TransactionIdIsInProgress(one);
        });
    }

  private:
    std::span<const TransactionId> running_;
    FullTransactionId next_;
    Xid xmax_;
};

}  // namespace idgen
