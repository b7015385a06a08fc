#include "generator/history/standby_positions.h"

#include "generator/generator.h"
#include "server/setting.h"

namespace idgen {

std::uint64_t slot_list_changes = 0;

namespace {

char* slot_names = nullptr;
GuardedSetting slot_setting("idgen.wait_for_slots");

bool check_slot_names(char** value, void** /*extra*/, GucSource /*source*/) {
    List* names = NIL;
    char* copy = pstrdup(*value);
    bool is_valid = SplitIdentifierString(copy, ',', &names);
    if (!is_valid) {
        GUC_check_errdetail("List syntax is invalid.");
    }
    for (int i = 0; is_valid && i < list_length(names); ++i) {
        const auto* name = static_cast<const char*>(list_nth(names, i));
        is_valid =
            *name != '\0' && name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0';
        if (!is_valid) {
            GUC_check_errdetail("No replication slot can have the name \"%s\".", name);
            GUC_check_errhint(
                "Slots have only letters, digits and underscores in their names. "
                "Patroni's member pg-2 has the slot pg_2.");
        }
    }
    list_free(names);
    pfree(copy);
    return is_valid;
}

struct Sender {
    Lsn flushed = InvalidXLogRecPtr;
    bool is_standby = false;  // and not a backup tool, which applies nothing
    pid_t pid = 0;
    bool is_streaming = false;
};

Sender read_sender(int index) {
    WalSnd& sender = WalSndCtl->walsnds[index];
    SpinLockAcquire(&sender.mutex);
    const Sender copy{sender.flush, sender.apply != InvalidXLogRecPtr, sender.pid,
                      sender.state == WALSNDSTATE_STREAMING};
    SpinLockRelease(&sender.mutex);
    return copy;
}

// A logical sender is connected to a database.
bool is_physical_standby(const Sender& sender) {
    const PGPROC* process = sender.is_standby ? BackendPidGetProc(sender.pid) : nullptr;
    return process != nullptr && !OidIsValid(process->databaseId);
}

// Calls `visit(name, restart position, process that uses it or 0)` for each physical slot.
template <typename Visit>
void each_physical_slot(Visit visit) {
    LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
    for (int i = 0; i < max_replication_slots; ++i) {
        ReplicationSlot& slot = ReplicationSlotCtl->replication_slots[i];
        if (slot.in_use && SlotIsPhysical(&slot)) {
            SpinLockAcquire(&slot.mutex);
            const Lsn position = slot.data.restart_lsn;
            const pid_t pid = slot.active_pid;
            SpinLockRelease(&slot.mutex);
            visit(NameStr(slot.data.name), position, pid);
        }
    }
    LWLockRelease(ReplicationSlotControlLock);
}

// A slot that is missing or invalidated has confirmed nothing. The restart position of an idle one
// is what its standby last flushed, as for the server's own synchronized_standby_slots. But a new
// slot may begin at the last checkpoint, which no standby need have.
Lsn position_of_slot(const char* wanted) {
    Lsn position = InvalidXLogRecPtr;
    pid_t user = 0;
    each_physical_slot([&](const char* name, Lsn restart, pid_t pid) {
        if (strcmp(name, wanted) == 0) {
            position = restart;
            user = pid;
        }
    });
    if (user == 0) {
        return position == GetRedoRecPtr() ? InvalidXLogRecPtr : position;
    }
    for (int i = 0; i < max_wal_senders; ++i) {
        if (const Sender sender = read_sender(i); sender.pid == user) {
            return sender.flushed;
        }
    }
    return InvalidXLogRecPtr;
}

Lsn position_of_listed_slots() {
    List* names = NIL;
    char* copy = pstrdup(slot_names);
    SplitIdentifierString(copy, ',', &names);
    Lsn slowest = kNoStandby;
    for (int i = 0; i < list_length(names); ++i) {
        slowest = std::min(slowest, position_of_slot(static_cast<char*>(list_nth(names, i))));
    }
    list_free(names);
    pfree(copy);
    return slowest;
}

Lsn position_of_all_standbys() {
    Lsn slowest = kNoStandby;
    const auto note = [&](Lsn position) {
        slowest = position != InvalidXLogRecPtr ? std::min(slowest, position) : slowest;
    };
    // An active slot counts through its sender.
    each_physical_slot([&](const char*, Lsn restart, pid_t pid) { note(pid == 0 ? restart : 0); });
    for (int i = 0; i < max_wal_senders; ++i) {
        if (const Sender sender = read_sender(i); is_physical_standby(sender)) {
            note(sender.flushed);
        }
    }
    return slowest;
}

}  // namespace

void define_slot_setting() {
    slot_setting.define([](const char* name) {
        DefineCustomStringVariable(
            name, "Lists the physical replication slots of the standbys that may be promoted.",
            "A draw waits before it would be more than its generator's gap ahead of one of them.",
            &slot_names, "", PGC_SIGHUP, GUC_LIST_INPUT, check_slot_names,
            [](const char*, void*) {
                ++slot_list_changes;
                unbind_all_generators();
            },
            nullptr);
    });
}

void require_valid_slot_setting() {
    slot_setting.require_intact();
}

bool waits_for_slots() {
    return slot_names[0] != '\0' && slot_names[strspn(slot_names, " \t")] != '\0';
}

Lsn confirmed_position() {
    return waits_for_slots() ? position_of_listed_slots() : position_of_all_standbys();
}

void each_streaming_standby(void (*visit)(const Standby&, void*), void* argument) {
    for (int i = 0; i < max_wal_senders; ++i) {
        if (const Sender sender = read_sender(i);
            sender.is_streaming && is_physical_standby(sender)) {
            visit({i, sender.pid, sender.flushed}, argument);
        }
    }
}

}  // namespace idgen
