#include "generator/history/lineage.h"

#include <sys/stat.h>

#include "generator/history/directory.h"
#include "server/clock.h"
#include "server/shared_memory.h"
#include "server/text.h"

namespace idgen {
namespace {

// The text of a small file in the data directory, or nullptr if there is none.
char* read_file(const char* path) {
    FILE* file = AllocateFile(path, "r");
    if (file == nullptr && errno == ENOENT) {
        return nullptr;
    }
    StringInfoData text;
    initStringInfo(&text);
    std::array<char, BLCKSZ> block;
    while (const std::size_t size = file != nullptr ? fread(block.data(), 1, BLCKSZ, file) : 0) {
        appendBinaryStringInfo(&text, block.data(), static_cast<int>(size));
    }
    if (file == nullptr || ferror(file) != 0) {
        ereport(ERROR, errcode_for_file_access(), errmsg("could not read file \"%s\": %m", path));
    }
    FreeFile(file);
    return text.data;
}

// None of it changes once a server has left recovery.
struct History {
    Server server;
    XLogRecPtr backup_start = InvalidXLogRecPtr;
    // The last timeline that a recovery target ended, or 0.
    TimeLineID ended_at_target = 0;
    List* timelines = NIL;
};

// A start from a base backup renames its label to this. Copies of the server inherit the file, so
// only a change of its text means anything.
void read_backup_label(History& history) {
    if (const char* label = read_file(BACKUP_LABEL_OLD)) {
        history.server.backup = hash_text(label) | 1U;
        unsigned high = 0;
        unsigned low = 0;
        // NOLINTNEXTLINE(cert-err34-c): as the server reads it
        if (sscanf(label, "START WAL LOCATION: %X/%X", &high, &low) == 2) {
            history.backup_start = XLogRecPtr{high} << 32U | low;
        }
    }
}

// Each line of the file is a timeline, where it ended, and why. The server's reader drops the why.
void read_timeline_history(History& history) {
    std::array<char, MAXPGPATH> path;
    TLHistoryFilePath(path.data(), history.server.timeline);
    char* rest = read_file(path.data());
    while (char* line = strsep(&rest, "\n")) {
        const auto timeline = static_cast<TimeLineID>(strtoul(line, nullptr, 10));
        if (timeline > 0 && strstr(line, "no recovery target specified") == nullptr) {
            history.ended_at_target = timeline;
        }
    }
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    history.timelines = readTimeLineHistory(history.server.timeline);
    MemoryContextSwitchTo(caller);
}

const History& history() {
    static std::optional<History> known;
    if (!known) {
        Assert(!RecoveryInProgress());
        History read;
        read.server.system = GetSystemIdentifier();
        read.server.directory = identify_directory();
        read.server.timeline = insertion_timeline();
        read_backup_label(read);
        read_timeline_history(read);
        known = read;
    }
    return *known;
}

bool is_set(const char* setting) {
    return GetConfigOption(setting, false, false)[0] != '\0';
}

// Has the server run before, since it started from its base backup? The label was renamed then.
bool has_restarted_since_backup() {
    struct stat label {};
    if (stat(BACKUP_LABEL_OLD, &label) != 0) {
        return false;
    }
    const timespec& renamed = status_change_time(label);
    return renamed.tv_sec * kSecond + renamed.tv_nsec / 1000 < from_timestamp(PgStartTime);
}

// A standby also starts from a base backup and ends on a new timeline. What sets it apart from a
// restore is that it has reached a primary, or has at least tried to after an earlier run. The
// server forgets both at its next start, and from then on only the settings tell.
bool was_streaming_standby() {
    TimeLineID replayed = 0;
    GetXLogReplayRecPtr(&replayed);
    if (replayed == 0 || replayed == history().server.timeline) {
        return is_set("primary_conninfo") || !is_set("restore_command");
    }
    SpinLockAcquire(&WalRcv->mutex);
    const bool has_tried = WalRcv->flushedUpto != InvalidXLogRecPtr;
    const bool has_connected = WalRcv->sender_port != 0;
    SpinLockRelease(&WalRcv->mutex);
    return has_connected || (has_tried && has_restarted_since_backup());
}

// The postmaster starts the WAL writer at the moment when the server begins to take writes. If it
// is not there yet, that moment is about now. Either way, an error is on the late side, which only
// makes a skip longer.
Micros find_start() {
    for (int i = 1; i <= pgstat_fetch_stat_numbackends(); ++i) {
        if (const PgBackendStatus& process = backend_status(i);
            process.st_backendType == B_WAL_WRITER) {
            return from_timestamp(process.st_proc_start_timestamp);
        }
    }
    return wall_clock();
}

}  // namespace

Server present_server() {
    return history().server;
}

Micros server_start() {
    auto& start = shared_singleton<std::atomic<Micros>>(Singleton::kServerStart);
    if (Micros unknown = 0; start.load() == unknown) {
        start.compare_exchange_strong(unknown, find_start());
    }
    return start.load();
}

std::uint32_t takeovers_since(Lsn position) {
    // With wal_level = minimal, a new relation's pages have no position.
    if (position == InvalidXLogRecPtr) {
        return 0;
    }
    // The position is the end of a record, where the next timeline may begin.
    const TimeLineID timeline = tliOfPointInHistory(position - 1, history().timelines);
    return std::max<std::uint32_t>(history().server.timeline - timeline,
                                   position <= history().backup_start ? 1 : 0);
}

std::uint8_t doubt_about(const Server& recorded) {
    const Server& present = history().server;
    if (count_takeovers(recorded, present) == 0 || is_other(recorded.system, present.system)) {
        return 0;
    }
    const bool is_other_backup = present.backup != 0 && present.backup != recorded.backup;
    if (present.timeline <= recorded.timeline) {
        return is_other_backup ? Stamp::kBaseBackup : Stamp::kCopy;
    }
    if (history().ended_at_target >= recorded.timeline) {
        return Stamp::kPointInTime;
    }
    return is_other_backup && !was_streaming_standby() ? Stamp::kBaseBackup : 0;
}

}  // namespace idgen
