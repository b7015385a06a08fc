// The one rule for lost history.
//
// A server that starts cannot know what happened while it was away, so it assumes that another copy
// went on drawing:
//
//  1. At every start, a generator skips four times its daily use, for the time from its last record
//     to that start. This needs no sign of anything, so it covers snapshots that leave none.
//  2. Where the server is another one than that of the record, it also skips its gap.
//  3. Those two leave room, but for a gap that the user has set and the limit in the record.
#pragma once

#include "core/history/gap.h"
#include "core/history/server.h"

namespace idgen {

inline constexpr int kUseFactor = 4;

// What a counter's last record says.
struct Record {
    Server server;
    Micros server_start = 0;
    Micros written_at = 0;
    std::int64_t daily_use = 0;
    Id limit = kNoId;  // its server may have handed out IDs up to this; see limits.h
};

struct Evidence {
    Id value = kNoId;  // of the counter
    std::optional<Record> record;
    // Takeovers that are known without a record, as from the database's origin.
    std::uint32_t takeovers = 0;

    Server server;
    Micros server_start = 0;  // when it began to take writes
    Micros now = 0;           // by the clock that the generator's IDs follow
    bool is_skipping_on = true;
};

struct Decision {
    Id value = kNoId;
    std::uint32_t takeovers = 0;
    bool is_owed = false;       // skipping is off, so their gaps were not skipped
    bool is_shortened = false;  // by rule 3

    bool operator==(const Decision&) const = default;
};

Decision decide(const Evidence& evidence, const Gap& gap);

}  // namespace idgen
