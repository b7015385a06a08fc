#include "generator/history/standbys.h"

#include "generator/counter/reservation.h"
#include "generator/history/assessment.h"
#include "server/setting.h"
#include "server/wait.h"

namespace idgen {
namespace {

char* slot_names = nullptr;
GuardedSetting slot_setting("idgen.wait_for_slots");

// What this process last saw the listed slots confirm. Most draws need no newer news.
Lsn seen_confirmed = 0;

bool check_slot_names(char** value, void** /*extra*/, GucSource /*source*/) {
    List* names = NIL;
    char* copy = pstrdup(*value);
    const bool is_list = SplitIdentifierString(copy, ',', &names);
    list_free(names);
    pfree(copy);
    if (!is_list) {
        GUC_check_errdetail("List syntax is invalid.");
    }
    return is_list;
}

struct Sender {
    Lsn flushed = InvalidXLogRecPtr;
    bool is_standby = false;  // and not a backup tool, which applies nothing
    pid_t pid = 0;
};

Sender read_sender(int index) {
    WalSnd& sender = WalSndCtl->walsnds[index];
    SpinLockAcquire(&sender.mutex);
    const Sender copy{sender.flush, sender.apply != InvalidXLogRecPtr, sender.pid};
    SpinLockRelease(&sender.mutex);
    return copy;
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
        const Sender sender = read_sender(i);
        // A logical sender is connected to a database.
        const PGPROC* process = sender.is_standby ? BackendPidGetProc(sender.pid) : nullptr;
        if (process != nullptr && !OidIsValid(process->databaseId)) {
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
                seen_confirmed = 0;
                unbind_all_generators();
            },
            nullptr);
    });
}

bool waits_for_slots() {
    return slot_names[0] != '\0' && slot_names[strspn(slot_names, " \t")] != '\0';
}

Lsn confirmed_position() {
    return waits_for_slots() ? position_of_listed_slots() : position_of_all_standbys();
}

void note_limit(SharedState& state, const Counter& counter, Lsn confirmed) {
    if (counter.stamp) {
        with_lock(state, [&] { state.limits.add(counter.lsn, counter.stamp->limit, confirmed); });
    }
}

void warn_if_beyond_gap(const Generator& generator, Id value, Lsn confirmed) {
    if (!skips_by_itself(generator.gap) || waits_for_slots() || confirmed == kNoStandby) {
        return;
    }
    SharedState& state = *generator.state;
    const Micros now = monotonic_clock();
    const Micros clock = generator_kind(generator.object.kind).time_of_day();
    const bool is_due = with_lock(state, [&] {
        if (value <= generator.gap.with_clock(state.limits.at_or_oldest(confirmed), clock) ||
            now < state.next_warning) {
            return false;
        }
        state.next_warning = now + kMinute;
        return true;
    });
    if (is_due) {
        ereport(LOG,
                errmsg("%s has reserved more than its gap beyond what a standby has confirmed",
                       describe(generator.object)),
                errdetail("If that standby were promoted now, IDs could repeat."),
                errhint("Raise failover_gap, or set idgen.wait_for_slots."), errhidestmt(true));
    }
}

Id limit_of_slots(Generator& generator) {
    if (!waits_for_slots()) {
        return kMaxId;
    }
    const Lsn confirmed = position_of_listed_slots();
    return with_lock(*generator.state, [&] { return generator.state->limits.at(confirmed); });
}

Id await_slots(Generator& generator, Id id) {
    Assert(!is_reserving());
    slot_setting.require_intact();
    SharedState& state = *generator.state;
    for (Backoff backoff; waits_for_slots() && generator.gap.is_needed();) {
        const Id limit = with_lock(state, [&] { return state.limits.at(seen_confirmed); });
        if (id <= limit) {
            return limit;
        }
        if (const Lsn confirmed = position_of_listed_slots(); confirmed > seen_confirmed) {
            seen_confirmed = confirmed;
            continue;
        }
        // A standby gets only what is flushed, and a later record may have replaced ours in the
        // list.
        XLogFlush(with_lock(state, [&] { return state.supply.reserved_lsn; }));
        backoff.nap(WaitFor::kSlots);
        // Taking a slot off the list has to free those who wait for it.
        if (ConfigReloadPending != 0) {
            ConfigReloadPending = 0;
            ProcessConfigFile(PGC_SIGHUP);
        }
    }
    return kMaxId;
}

}  // namespace idgen
