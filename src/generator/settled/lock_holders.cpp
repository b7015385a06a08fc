#include "generator/settled/lock_holders.h"

#include "generator/counter/durability.h"
#include "generator/history/lineage.h"
#include "generator/settled/unseen.h"
#include "server/shared_memory.h"

namespace idgen {
namespace {

// A virtual transaction ID. A transaction has one before it has a real one, and keeps it when it is
// prepared.
using Holder = std::uint64_t;

// A commit is visible before its transaction leaves this list. The server's list leaves out our
// own.
std::span<Holder> list_holders(Oid sequence) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, sequence);
    int count = 0;
    const VirtualTransactionId* others = GetLockConflicts(&tag, ShareLock, &count);
    auto* holders = static_cast<Holder*>(palloc((count + 1) * sizeof(Holder)));
    const auto as_holder = [](VirtualTransactionId id) {
        const auto [process, number] = id;
        return Holder{static_cast<std::uint32_t>(process)} << 32U | number;
    };
    std::transform(others, others + count, holders, as_holder);
    if (holds_relation_lock(sequence, RowExclusiveLock)) {
        VirtualTransactionId own;
        GET_VXID_FROM_PGPROC(own, *MyProc);
        holders[count++] = as_holder(own);
    }
    std::sort(holders, holders + count);
    return {holders, static_cast<std::size_t>(count)};
}

std::span<Holder> stored_holders(const Observations& state) {
    return {static_cast<Holder*>(dsa_get_address(shared_area(), state.holders)),
            state.holder_count};
}

void confirm(Observations& state, Id value, Xid xmax) {
    if (state.confirmed_count == 0 || state.confirmed[0].value < value) {
        std::copy_backward(state.confirmed.begin(), state.confirmed.end() - 1,
                           state.confirmed.end());
        state.confirmed[0] = {value, xmax};
        state.confirmed_count = std::min(state.confirmed_count + 1, state.confirmed.size());
    }
}

// With the holders and the xmax that were read after the value, and after the stored observation.
void observe(Observations& state, Id value, std::span<const Holder> holders, Xid xmax) {
    // A setval() back voids what we knew.
    if ((state.observed && value < *state.observed) ||
        (state.confirmed_count > 0 && value < state.confirmed[0].value)) {
        free_observations(state);
        state.confirmed_count = 0;
    }
    if (state.observed) {
        const std::span<Holder> awaited = stored_holders(state);
        if (std::any_of(awaited.begin(), awaited.end(), [&](Holder holder) {
                return std::binary_search(holders.begin(), holders.end(), holder);
            })) {
            return;
        }
        confirm(state, *state.observed, xmax);
        free_observations(state);
    }
    ++state.changes;
    if (holders.empty()) {
        confirm(state, value, xmax);
        return;
    }
    state.holders = try_allocate_shared(holders.size_bytes());
    if (!DsaPointerIsValid(state.holders)) {
        report_shared_memory_full();
    }
    state.holder_count = holders.size();
    state.observed = value;
    std::copy(holders.begin(), holders.end(), stored_holders(state).begin());
}

Id just_below(Id value) {
    return value == INT64_MIN ? value : value - 1;
}

// Reads the sequence, and logs it again if recovery might end below that value. There are two ways:
//
//  - nextval() looks whether a checkpoint has begun since the page's last record, and only then
//    marks the page as dirty. A checkpoint that begins between the two may not write the page, and
//    recovery from it would not replay that record.
//  - ALTER SEQUENCE and CREATE DATABASE can log a copy of the tuple with its log_cnt, after which
//    nextval() gives that many values that no record covers. A copy has a new shared state.
//
// A value that was observed before has been through this, so an idle sequence causes no WAL. A
// record from before a takeover tells that a skip is due, and the first nextval() replaces it.
Counter read_logged(StateKey key, const Observations& known) {
    const Counter found = read_counter(key.counter);
    const bool is_new =
        known.observed != found.last_value &&
        (known.confirmed_count == 0 || known.confirmed[0].value != found.last_value);
    // Our lock does not keep ALTER SEQUENCE out, so what we read may be of a newer file.
    const bool has_logged = known.has_logged && state_key(key.counter) == key;
    if (!is_new || !found.is_called || !found.is_logged() ||
        (has_logged && found.lsn > GetRedoRecPtr()) || takeovers_since(found.lsn) > 0) {
        return found;
    }
    const Counter logged = update_counter(key.counter, [](Counter&) { return true; });
    inspect_state(key, [](SharedState& state) { state.observations.has_logged = true; });
    return logged;
}

}  // namespace

void free_observations(Observations& observations) {
    if (DsaPointerIsValid(observations.holders)) {
        dsa_free(shared_area(), std::exchange(observations.holders, InvalidDsaPointer));
    }
    observations.observed.reset();
}

Id find_sequence_bound(Oid sequence, Snapshot snapshot) {
    const StateKey key = state_key(sequence);
    ensure_state(key);
    Observations known;
    inspect_state(key, [&](const SharedState& state) { known = state.observations; });

    const Counter found = read_logged(key, known);
    const Id value = found.is_called ? found.last_value : just_below(found.last_value);
    const std::span<Holder> holders = list_holders(sequence);
    const Xid xmax = first_unended_xid();

    inspect_state(key, [&](SharedState& state) {
        // Another reader's later observation may have holders that began after our list was made.
        if (state.observations.changes == known.changes) {
            observe(state.observations, value, holders, xmax);
        }
        known = state.observations;
    });

    const Unseen unseen(snapshot);
    for (const Observations::Confirmed& one :
         std::span(known.confirmed).first(known.confirmed_count)) {
        if (one.value <= value && unseen.has_none_below(one.xmax)) {
            // nextval() does not flush its record, so a crash could give these values out again.
            if (found.is_logged()) {
                await_durable(found.lsn);
            }
            return one.value;
        }
    }
    // The minimum may have been raised past rows that this snapshot does not see.
    return std::min<Id>(just_below(sequence_options(sequence).seqmin), 0);
}

}  // namespace idgen
