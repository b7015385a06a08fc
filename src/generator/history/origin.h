// The database's record of its own origin, for what a counter's stamp cannot tell.
//
// A dump carries no stamp, and a user's sequence that was restored looks like one that fixtures
// have set. So the sequence idgen.origin is dumped as data, and has a stamp like a counter's. It
// has news when that stamp is missing or another server's, or when a restore has called setval() on
// it. Whoever notices that begins a new *era*, and a counter is due to skip until its own stamp
// names that era.
//
// Its value holds what has to come along in a dump. Nothing here is undone by a rollback.
#pragma once

#include "generator/counter/counter.h"

namespace idgen {

struct Origin {
    // The era of a database whose news nobody has recorded yet.
    static constexpr std::uint64_t kUnrecorded = 2;

    std::uint64_t era = 0;
    // Sequences with higher OIDs were created in this era.
    Oid last_sequence = InvalidOid;
    std::uint32_t takeovers = 0;  // that began it
    // How many eras so far began with no new timeline or base backup: with a dump, pg_upgrade, or a
    // copy of the files. It may wrap around.
    std::uint16_t copies = 0;
    bool is_from_dump = false;
    bool is_swept = true;  // every protected sequence has skipped in this era

    bool protects_sequences = false;
    bool was_citus_worker = false;
    std::int64_t node = 0;  // the number that this server or database had for Snowflake IDs

    CounterWatch seen;

    [[nodiscard]] bool needs_sweep() const { return protects_sequences && !is_swept; }

    // Was the sequence there before this era, and has it not skipped in it?
    [[nodiscard]] bool is_due(Oid sequence, const std::optional<Stamp>& stamp) const;

    // For a counter that is due. Each of those servers may have made its own skip, and drawn.
    [[nodiscard]] std::uint32_t takeovers_of(const Counter& found) const;
};

// The sequence, or InvalidOid before the extension is updated.
Oid find_origin();

// It writes nothing.
Origin read_origin();

// The same, but it records a new era. Not for a standby or a read-only transaction.
Origin notice_origin();

void record_node(std::int64_t node);
void record_citus_worker();
void record_protection(bool is_on);

// Unless another era has begun since this one.
void record_sweep(std::uint64_t era);

}  // namespace idgen
