#include "generator/history/lineage.h"

#include <sys/stat.h>

#include "server/clock.h"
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
    Lineage lineage{};
    XLogRecPtr backup_start = InvalidXLogRecPtr;
    // The last timeline that a recovery target ended, or 0.
    TimeLineID ended_at_target = 0;
    List* timelines = NIL;
};

// A start from a base backup renames its label to this. Copies of the server inherit the file, so
// only a change of its text means anything.
void read_backup_label(History& history) {
    if (const char* label = read_file(BACKUP_LABEL_OLD)) {
        history.lineage.backup = hash_text(label) | 1U;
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
    TLHistoryFilePath(path.data(), history.lineage.timeline);
    char* rest = read_file(path.data());
    while (char* line = strsep(&rest, "\n")) {
        const auto timeline = static_cast<TimeLineID>(strtoul(line, nullptr, 10));
        if (timeline > 0 && strstr(line, "no recovery target specified") == nullptr) {
            history.ended_at_target = timeline;
        }
    }
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    history.timelines = readTimeLineHistory(history.lineage.timeline);
    MemoryContextSwitchTo(caller);
}

const History& history() {
    static std::optional<History> known;
    if (!known) {
        Assert(!RecoveryInProgress());
        History read;
        read.lineage.timeline = insertion_timeline();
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
    return stat(BACKUP_LABEL_OLD, &label) == 0 &&
           label.st_ctim.tv_sec * kSecond + label.st_ctim.tv_nsec / 1000 <
               from_timestamp(PgStartTime);
}

// A standby also starts from a base backup and ends on a new timeline. What sets it apart from a
// restore is that it has reached a primary, or has at least tried to after an earlier run. The
// server forgets both at its next start, and from then on only the settings tell.
bool was_streaming_standby() {
    TimeLineID replayed = 0;
    GetXLogReplayRecPtr(&replayed);
    if (replayed == 0 || replayed == history().lineage.timeline) {
        return is_set("primary_conninfo") || !is_set("restore_command");
    }
    SpinLockAcquire(&WalRcv->mutex);
    const bool has_tried = WalRcv->flushedUpto != InvalidXLogRecPtr;
    const bool has_connected = WalRcv->sender_port != 0;
    SpinLockRelease(&WalRcv->mutex);
    return has_connected || (has_tried && has_restarted_since_backup());
}

LineageChange describe_change(TimeLineID earlier, bool is_other_backup) {
    const TimeLineID present = history().lineage.timeline;
    if (present <= earlier) {
        // Only a tool such as pg_resetwal lowers the number.
        return is_other_backup || present < earlier ? LineageChange{LineageChange::kBaseBackup, 1}
                                                    : LineageChange{};
    }
    if (history().ended_at_target >= earlier) {
        return {LineageChange::kPointInTime, present - earlier};
    }
    return {is_other_backup && !was_streaming_standby() ? LineageChange::kBaseBackup
                                                        : LineageChange::kPromotion,
            present - earlier};
}

}  // namespace

Lineage present_lineage() {
    return history().lineage;
}

LineageChange change_since(Lineage earlier) {
    if (RecoveryInProgress()) {
        return {};
    }
    const std::uint64_t backup = history().lineage.backup;
    return describe_change(earlier.timeline, backup != 0 && backup != earlier.backup);
}

LineageChange change_since(XLogRecPtr position) {
    // With wal_level = minimal, a new relation's pages have no position.
    if (RecoveryInProgress() || position == InvalidXLogRecPtr) {
        return {};
    }
    // The position is the end of a record, where the next timeline may begin.
    return describe_change(tliOfPointInHistory(position - 1, history().timelines),
                           position <= history().backup_start);
}

}  // namespace idgen
