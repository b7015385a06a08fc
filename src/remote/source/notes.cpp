#include "remote/source/notes.h"

#include "generator/counter/advance.h"
#include "generator/counter/status.h"
#include "remote/source/servers.h"
#include "server/clock.h"
#include "server/datum.h"
#include "server/wait.h"

namespace idgen {
namespace {

constexpr const char* kFile = "pg_idgen.sources";
constexpr const char* kTemporaryFile = "pg_idgen.sources.tmp";
// The file is this, and then the notes as they are in memory.
constexpr std::uint32_t kFileVersion = 2;
constexpr std::array<std::uint32_t, 2> kFileHeader = {kFileVersion, sizeof(SourceNotes::Note)};

// After a restart we cannot tell a tag that was dropped from one that has not drawn yet.
constexpr Micros kUnusedLifetime = 30 * kDay;

bool has_source(StateKey tag) {
    bool has_one = false;
    inspect_state(tag, [&](const SharedState& state) { has_one = state.segment.source != 0; });
    return has_one;
}

}  // namespace

void SourceNotes::lock() {
    Assert(!holds_lwlock());
    LWLockAcquire(&lock_, LW_EXCLUSIVE);
    if (!std::exchange(is_loaded_, true)) {
        load();
    }
}

SourceNotes::Note SourceNotes::find(NoteKey key) {
    lock();
    const Note* found = notes_.find(key);
    const Note note = found != nullptr ? *found : Note{};
    LWLockRelease(&lock_);
    return note;
}

void SourceNotes::record(NoteKey key, std::uint64_t endpoint, const SourceReport& report) {
    const Micros now = wall_clock();
    lock();
    Note* note = notes_.find(key);
    note = note != nullptr ? note : notes_.add(key);
    if (note != nullptr) {
        if (report.risk && note->endpoint == endpoint &&
            note->risk.problem != report.risk->problem) {
            // Tags that are idle should not go on showing what has been put right.
            notes_.each([&](Note& other) {
                other.risk = other.endpoint == endpoint ? *report.risk : other.risk;
            });
        }
        note->memory = report.memory;
        note->risk = report.risk.value_or(note->risk);
        note->loss = report.loss.exists() ? report.loss : note->loss;
        note->endpoint = endpoint;
        note->used_at = now;
        note->is_in_use = true;
        is_dirty_ = true;
    }
    LWLockRelease(&lock_);
}

void SourceNotes::acknowledge(std::span<Oid> counters) {
    std::sort(counters.begin(), counters.end());
    lock();
    notes_.each([&](Note& note) {
        if (note.key.tag.database == MyDatabaseId &&
            std::binary_search(counters.begin(), counters.end(), note.key.tag.counter)) {
            is_dirty_ |= std::exchange(note.loss, {}).exists();
        }
    });
    LWLockRelease(&lock_);
    save();
}

bool SourceNotes::sweep() {
    const Micros now = wall_clock();
    bool is_any_in_use = false;
    lock();
    notes_.remove_if([&](Note& note) {
        note.is_in_use = note.is_in_use && has_source(note.key.tag);
        is_any_in_use |= note.is_in_use;
        return !note.is_in_use && now - note.used_at > kUnusedLifetime;
    });
    LWLockRelease(&lock_);
    save();
    return is_any_in_use;
}

void SourceNotes::save() {
    lock();
    if (is_dirty_) {
        write_file();
    }
    LWLockRelease(&lock_);
}

void SourceNotes::load() {
    FILE* file = AllocateFile(kFile, PG_BINARY_R);
    if (file == nullptr) {
        return;
    }
    std::array<std::uint32_t, 2> header{};
    if (fread(&header, sizeof(header), 1, file) == 1 && header == kFileHeader) {
        // Each tag's first draw asks its source, which shows the risk as it is now.
        for (Note saved; fread(&saved, sizeof(saved), 1, file) == 1;) {
            saved.loss.problem.back() = saved.loss.hint.back() = '\0';
            if (Note* note = notes_.find(saved.key) == nullptr ? notes_.add(saved.key) : nullptr) {
                *note = {saved.key, saved.memory, {}, saved.loss, 0, saved.used_at};
            }
        }
    }
    FreeFile(file);
}

void SourceNotes::write_file() {
    is_dirty_ = false;
    FILE* file = AllocateFile(kTemporaryFile, PG_BINARY_W);
    bool is_written = file != nullptr && fwrite(&kFileHeader, sizeof(kFileHeader), 1, file) == 1;
    notes_.each([&](const Note& note) {
        is_written = is_written && fwrite(&note, sizeof(note), 1, file) == 1;
    });
    is_written = file != nullptr && FreeFile(file) == 0 && is_written;
    if (!is_written || rename(kTemporaryFile, kFile) != 0) {
        ereport(LOG, errcode_for_file_access(), errmsg("could not write file \"%s\": %m", kFile));
    }
}

IDGEN_FUNCTION(idgen_source_warnings) {
    const ResultSet result(fcinfo);
    const auto counter = counter_status({Kind::kSegment, bytes_of(PG_GETARG_DATUM(0))});
    // A standby has only the notes that came with its base backup.
    if (!counter || RecoveryInProgress()) {
        return 0;
    }
    const SourceNames sources(bytes_of(PG_GETARG_DATUM(1)));
    for (const char* name : sources.all()) {
        const SourceNotes::Note note = source_notes().find({counter->key, hash_text(name)});
        for (const SourceWarning* warning : {&note.risk, &note.loss}) {
            if (warning->exists()) {
                result.add({text_datum(name), BoolGetDatum(warning == &note.loss),
                            text_datum(warning->problem.data()), text_datum(warning->hint.data())});
            }
        }
    }
    return 0;
}

IDGEN_FUNCTION(idgen_clear_source_losses) {
    Datum* tags = nullptr;
    int count = 0;
    deconstruct_array(PG_GETARG_ARRAYTYPE_P(0), TEXTOID, -1, false, TYPALIGN_INT, &tags, nullptr,
                      &count);
    const std::span counters(static_cast<Oid*>(palloc(count * sizeof(Oid))), count);
    for (int i = 0; i < count; ++i) {
        const ObjectName tag{Kind::kSegment, bytes_of(tags[i])};
        counters[i] = find_object(tag, NoLock);
        if (OidIsValid(counters[i]) && !may_advance(counters[i])) {
            report_not_owner(tag);
        }
    }
    source_notes().acknowledge(counters);
    PG_RETURN_VOID();
}

}  // namespace idgen
