// The record that a counter carries after its columns (counter/counter.h).
#pragma once

#include "core/history/daily_use.h"
#include "core/history/decision.h"
#include "server/pg.h"

namespace idgen {

// Databases hold this, so a later release may only append to it, within kStampSize.
struct Stamp {
    static constexpr std::uint32_t kMagic = 0x69646731;
    static constexpr Id kNeverUsed = -1;
    static constexpr Id kUnknown = -2;  // stored by 1.1's update from 1.0

    // What idgen.health warns of until it is acknowledged.
    enum Doubt : std::uint8_t {
        kBaseBackup = 1,
        kPointInTime = 2,
        kSetByAnother = 4,
        kTemplate = 8,
        kCopy = 16,
        kShortened = 32,
    };

    std::uint32_t magic = kMagic;
    // Where it was written. A difference from the present shows what has happened since.
    TimeLineID timeline = 0;
    std::uint64_t backup = 0;
    Oid database = InvalidOid;
    Oid file = InvalidOid;

    Id written = kNeverUsed;  // the value that we last stored
    Id limit = kNoId;         // see core/history/limits.h

    Micros skipped_at = 0;
    Id skipped_from = 0;
    Id skipped_to = 0;
    std::uint32_t skips_owed = 0;  // that were due while skipping was turned off
    std::uint8_t doubts = 0;
    std::uint8_t is_only_protected = 0;  // segment_nextval has not drawn from this sequence
    std::uint16_t copies = 0;            // the origin's count, as of `era`
    std::uint64_t was_unstamped = 0;     // not 0 if we found the counter without a stamp

    // 1.1 wrote none of the rest, which then reads as 0.
    std::uint64_t system = 0;
    std::uint64_t directory = 0;
    std::uint64_t era = 0;  // of the database; see origin.h
    Micros server_start = 0;
    Micros written_at = 0;
    Id ceiling = 0;  // of the columns that it fills; 0 until we have looked
    DailyUse use;
    // An earlier record and its limit, for standbys that still lack this one after a restart.
    Lsn earlier_lsn = 0;
    Id earlier_limit = 0;
    // For idgen.origin alone; see origin.h.
    Oid last_sequence = InvalidOid;
    std::uint32_t is_swept = 0;

    [[nodiscard]] Server server() const { return {system, directory, backup, timeline}; }
    [[nodiscard]] Record record() const {
        return {server(), server_start, written_at, is_only_protected != 0 ? 0 : use.median(),
                limit};
    }

    bool operator==(const Stamp&) const = default;
};

}  // namespace idgen
