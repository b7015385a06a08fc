// What this server has learned about each source of each tag, and what idgen.health says of it.
//
// The notes are in shared memory, under an LWLock that is taken before those of the generators'
// states. A copy in the data directory carries them over a restart. No ID depends on them, so that
// copy is never flushed.
#pragma once

#include "generator/binding/shared_state.h"
#include "server/shared_table.h"

namespace idgen {

// A row of idgen.health. The problem goes on from "its source", as in "can forget a write".
struct SourceWarning {
    std::array<char, 240> problem{};
    std::array<char, 160> hint{};

    [[nodiscard]] bool exists() const { return problem[0] != '\0'; }
};

// What a channel learned in a tag's earlier requests.
struct SourceMemory {
    Id last_given = kNoId;                    // the end of the last range
    std::array<std::uint64_t, 2> identity{};  // the provider's own; zero at first

    // A hub's identity is the delta and remainder of its last range.
    void set_residue(const Range& range) {
        identity = {static_cast<std::uint64_t>(range.delta),
                    static_cast<std::uint64_t>(range.first % range.delta)};
    }
    [[nodiscard]] std::optional<Residue> residue() const {
        const Residue known{static_cast<std::int64_t>(identity[0]),
                            static_cast<std::int64_t>(identity[1])};
        return known.delta > 0 ? std::optional(known) : std::nullopt;
    }
};

// What a channel has learned by the end of a request.
struct SourceReport {
    SourceMemory memory;
    // Why the source could repeat IDs in future. Nothing if the channel has not looked.
    std::optional<SourceWarning> risk;
    // Why it may have repeated some already. This is shown until it is acknowledged.
    SourceWarning loss;
};

struct NoteKey {
    StateKey tag;
    std::uint64_t source;  // a hash of the foreign server's name

    bool operator==(const NoteKey&) const = default;
    [[nodiscard]] uint32 hash() const { return tag.hash(); }
};

class SourceNotes {
  public:
    struct Note {
        NoteKey key{};
        SourceMemory memory;
        SourceWarning risk;
        SourceWarning loss;
        std::uint64_t endpoint = 0;  // a hash; tags with the same one have the same risk
        Micros used_at = 0;          // on the wall clock
        bool is_in_use = false;
    };

    SourceNotes() { initialize_lock(&lock_); }

    // A blank one if there is none.
    Note find(NoteKey key);
    void record(NoteKey key, std::uint64_t endpoint, const SourceReport& report);
    // Clears the losses of these counters of this database.
    void acknowledge(std::span<Oid> counters);

    // Drops old notes of tags that are gone, and saves the rest. Returns whether any tag that has
    // asked a source since the server started still has one.
    bool sweep();
    void save();

  private:
    void lock();
    void load();
    void write_file();

    LWLock lock_{};
    bool is_loaded_ = false;
    bool is_dirty_ = false;
    SharedTable<Note, 1024> notes_;
};

SourceNotes& source_notes();

}  // namespace idgen
