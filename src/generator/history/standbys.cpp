#include "generator/history/standbys.h"

#include "generator/counter/reservation.h"
#include "generator/history/assessment.h"
#include "server/shared_memory.h"
#include "server/wait.h"

namespace idgen {
namespace {

int max_standby_wait = 0;  // in milliseconds

// How long draws have waited for one standby. All connections share it, so a statement that is
// cancelled and sent again does not begin a new wait.
struct Patience {
    pid_t sender = 0;
    Lsn awaited = 0;   // the record that the standby lacks, or 0
    Lsn flushed = 0;   // by the standby, when the wait began
    Micros since = 0;  // on the monotonic clock
    bool is_exhausted = false;
};

// Followed by one Patience for each WAL sender.
struct alignas(Patience) PatienceTable {
    LWLock lock;

    Patience& of(int index) { return reinterpret_cast<Patience*>(this + 1)[index]; }
};

PatienceTable& patience_table() {
    return *static_cast<PatienceTable*>(attach_singleton(
        Singleton::kPatience, sizeof(PatienceTable) + max_wal_senders * sizeof(Patience),
        [](void* at) { initialize_lock(&static_cast<PatienceTable*>(at)->lock); }));
}

// `needed` is the record that this caller would have to wait for, or 0 if it need not wait.
bool is_worth_waiting(const Standby& standby, Lsn needed, bool has_waited) {
    PatienceTable& table = patience_table();
    const Micros now = monotonic_clock();
    LWLockAcquire(&table.lock, LW_EXCLUSIVE);
    Patience& patience = table.of(standby.index);
    // Time alone also ends a wait, since the skip grows with it. That says nothing of the standby.
    const bool has_paid_off =
        needed == 0 && has_waited && !patience.is_exhausted && standby.flushed > patience.flushed;
    if (patience.sender != standby.pid || standby.flushed >= patience.awaited || has_paid_off) {
        patience = {standby.pid, needed, standby.flushed, now};
    }
    if (needed != 0 && now - patience.since >= max_standby_wait * kMillisecond) {
        patience.is_exhausted = true;
    }
    if (patience.is_exhausted) {
        // It has caught up only when it has all the records that we did not wait for.
        patience.awaited = std::max(patience.awaited, needed);
    }
    const bool waits = needed != 0 && !patience.is_exhausted;
    LWLockRelease(&table.lock);
    return waits;
}

void nap_and_reload(Backoff& backoff, SharedState& state, WaitFor reason) {
    // A standby gets only what is flushed, and a later record may have replaced ours in the list.
    XLogFlush(with_lock(state, [&] { return state.supply.reserved_lsn; }));
    backoff.nap(reason);
    // A change of the settings has to free those who wait.
    if (ConfigReloadPending != 0) {
        ConfigReloadPending = 0;
        ProcessConfigFile(PGC_SIGHUP);
    }
}

void warn_if_beyond(Generator& generator, Id id, Micros time) {
    SharedState& state = *generator.state;
    const Lsn confirmed = confirmed_position();
    if (confirmed == kNoStandby) {
        return;
    }
    const Micros now = monotonic_clock();
    const bool is_due = with_lock(state, [&] {
        if (now < state.next_warning ||
            id <= reach_of_standby(state, generator.gap,
                                   std::max(confirmed, state.limits.oldest().lsn), wall_clock(),
                                   time)) {
            return false;
        }
        state.next_warning = now + kMinute;
        return true;
    });
    if (is_due) {
        ereport(LOG,
                errmsg("%s has drawn further than a promotion of its slowest standby would skip",
                       describe(generator.object)),
                errdetail("If that standby were promoted now, IDs could repeat."),
                errhint("Raise failover_gap, or set idgen.wait_for_slots."), errhidestmt(true));
    }
}

// The result ends with the present record, so that a standby which connects is noticed at the next.
pg_noinline Id await_streaming(Generator& generator, Id id) {
    SharedState& state = *generator.state;
    Backoff backoff;
    for (bool has_waited = false;; has_waited = true) {
        const Micros time = generator_kind(generator.object.kind).time_of_day();
        Id safe = kMaxId;
        Lsn last_record = 0;
        with_lock(state, [&] {
            last_record = state.supply.reserved_lsn;
            safe = std::max(id, state.supply.reserved > id ? state.supply.reserved
                                                           : state.limits.at(kNoStandby).limit);
        });
        bool waits = false;
        each_streaming_standby([&](const Standby& standby) {
            const Id reach = with_lock(state, [&] {
                return reach_of_standby(state, generator.gap, standby.flushed, wall_clock(), time);
            });
            const bool is_safe = id <= reach || standby.flushed >= last_record;
            safe = id <= reach ? std::min(safe, reach) : safe;
            waits |= is_worth_waiting(standby, is_safe ? 0 : last_record, has_waited && !waits);
        });
        if (!waits) {
            warn_if_beyond(generator, id, time);
            return safe;
        }
        nap_and_reload(backoff, state, WaitFor::kStandby);
    }
}

Id await_slots(Generator& generator, Id id) {
    // What this process last saw the listed slots confirm. Most draws need no newer news.
    static Lsn seen_confirmed = 0;
    static std::uint64_t seen_changes = 0;

    SharedState& state = *generator.state;
    for (Backoff backoff; waits_for_slots();) {
        if (std::exchange(seen_changes, slot_list_changes) != slot_list_changes) {
            seen_confirmed = 0;
        }
        const Id limit = with_lock(state, [&] { return state.limits.at(seen_confirmed).limit; });
        if (id <= limit) {
            return limit;
        }
        // No later record is coming. A setval() back has left this value above the limit.
        if (seen_confirmed >= with_lock(state, [&] { return state.supply.reserved_lsn; })) {
            break;
        }
        if (const Lsn confirmed = confirmed_position(); confirmed > seen_confirmed) {
            seen_confirmed = confirmed;
        } else {
            nap_and_reload(backoff, state, WaitFor::kSlots);
        }
    }
    return id;
}

}  // namespace

void define_standby_settings() {
    constexpr int kDefaultWait = 5000;
    define_slot_setting();
    DefineCustomIntVariable("idgen.max_standby_wait",
                            "Sets how long draws wait for a streaming standby whose promotion "
                            "would not skip past them.",
                            "After that, nobody waits for that standby until it has caught up.",
                            &max_standby_wait, kDefaultWait, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS,
                            nullptr, nullptr, nullptr);
}

Id reach_of_standby(const SharedState& state, const Gap& gap, Lsn confirmed, Micros now,
                    Micros generator_time) {
    return gap.with_clock(state.limits.at(confirmed).reach.at(now), generator_time);
}

Id limit_of_slots(Generator& generator) {
    if (!waits_for_slots()) {
        return kMaxId;
    }
    const Lsn confirmed = confirmed_position();
    return with_lock(*generator.state, [&] { return generator.state->limits.at(confirmed).limit; });
}

Id await_standbys(Generator& generator, Id id) {
    Assert(!is_reserving());
    require_valid_slot_setting();
    if (!generator.gap.is_needed()) {
        return kMaxId;
    }
    if (waits_for_slots()) {
        return await_slots(generator, id);
    }
    if (id > generator.unwaited) {
        // A standby that lacks the commit of a generator's creation has no such generator.
        const bool matters = skips_by_itself(generator.gap) && !generator.is_uncommitted;
        generator.unwaited = matters ? await_streaming(generator, id) : kMaxId;
    }
    return generator.unwaited;
}

}  // namespace idgen
