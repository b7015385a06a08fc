// How far the standbys have come.
#pragma once

#include "core/supply/supply.h"
#include "server/pg.h"

namespace idgen {

inline constexpr Lsn kNoStandby = UINT64_MAX;

void define_slot_setting();
void require_valid_slot_setting();

// Is idgen.wait_for_slots set?
bool waits_for_slots();

// Counts the changes to that setting.
extern __attribute__((visibility("hidden"))) std::uint64_t slot_list_changes;

// How far the slowest standby has flushed the log: of those listed, or else of all that we know of.
// With none, kNoStandby.
Lsn confirmed_position();

struct Standby {
    int index;  // of its sender, below max_wal_senders
    pid_t pid;
    Lsn flushed;
};

// The physical standbys that have caught up since they connected. A backup tool is none of them.
void each_streaming_standby(void (*visit)(const Standby&, void*), void* argument);

template <typename Visit>
void each_streaming_standby(Visit visit) {
    each_streaming_standby(
        [](const Standby& standby, void* call) { (*static_cast<Visit*>(call))(standby); }, &visit);
}

}  // namespace idgen
