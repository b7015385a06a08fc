// The transactions that have drawn from a generator and committed, for the sake of snapshots that
// are older than those commits.
//
// A snapshot can be of any age and this takes a fixed space, so older transactions are merged into
// ever larger groups. A group counts as unseen if any of it may be, which only lowers a bound.
// Since groups grow with their age, a snapshot that is n commits old is held back by some multiple
// of n.
#pragma once

#include <array>
#include <span>

#include "core/supply/range.h"

namespace idgen {

// A transaction ID with its epoch.
using Xid = std::uint64_t;

class FinishedWriters {
  public:
    struct Group {
        Xid lowest;
        Xid highest;
        Id floor;  // all their IDs are above this
        double count;
    };

    void add(Xid xid, Id floor);

    // From the oldest to the latest.
    [[nodiscard]] std::span<const Group> groups() const { return {groups_.data(), size_}; }

  private:
    void merge_two();

    std::array<Group, 8> groups_{};
    std::size_t size_ = 0;
};

}  // namespace idgen
