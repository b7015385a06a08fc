// The settled ID of a plain sequence, whose writers give us no help.
//
// Whoever draws from a sequence holds a lock on it until the transaction ends. So if we read the
// sequence and then list the holders, every value up to what we read belongs to a transaction that
// has ended or is in that list. We keep that *observation* in shared memory. Once a later call
// finds none of its holders left, the value is *confirmed*, and the call makes a new observation.
// Writers that always overlap are no obstacle, since each observation waits only for its own
// holders.
//
// A confirmed value holds for a snapshot that sees all the transactions that had ended by then.
#pragma once

#include "core/settled/finished_writers.h"
#include "server/pg.h"

namespace idgen {

struct Observations {
    struct Confirmed {
        Id value;
        Xid xmax;  // all that had ended were below this
    };

    std::uint64_t changes = 0;
    std::optional<Id> observed;
    dsa_pointer holders = InvalidDsaPointer;  // a sorted array
    std::size_t holder_count = 0;

    std::array<Confirmed, 8> confirmed{};  // the latest first; older snapshots need the older ones
    std::size_t confirmed_count = 0;

    bool has_logged = false;  // a reader has written a record of this file
};

void free_observations(Observations& observations);

// The caller holds a lock on the sequence.
Id find_sequence_bound(Oid sequence, Snapshot snapshot);

}  // namespace idgen
