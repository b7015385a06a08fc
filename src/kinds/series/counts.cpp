#include "kinds/series/counts.h"

#include "kinds/series/scan.h"
#include "server/text.h"

namespace idgen {
namespace {

struct State {
    bool is_held = false;
    std::int64_t stored = 0;  // in the row
    std::int64_t last = 0;
    std::optional<std::int64_t> raise{};  // that is still to be made, if the row is not held
    SubTransactionId changed_in = TopSubTransactionId;
};

struct Count {
    std::string_view packed_key;
    CountKey key;
    State state;
    std::uint64_t listed_in = 0;
};

// What a count was before a subtransaction first changed it. Subtransactions are numbered as they
// begin, so when one rolls back, the records to apply are those with its number or a higher one,
// and they are the newest. A subtransaction that commits needs no work.
struct Undo {
    Undo* older;
    SubTransactionId subtransaction;
    Count* count;
    State before;
};

// All in the transaction's memory.
struct {
    HTAB* counts = nullptr;
    Undo* undo = nullptr;
    bool is_closed = false;
} held;

class PackedKey {
  public:
    static constexpr std::size_t kHeader = sizeof(Oid) + sizeof(Day);

    explicit PackedKey(const CountKey& key) : size_(kHeader + key.scope.size()) {
        require_short_scope(key.scope);
        memcpy(bytes_.data(), &key.table, sizeof(Oid));
        memcpy(bytes_.data() + sizeof(Oid), &key.period, sizeof(Day));
        std::copy(key.scope.begin(), key.scope.end(), bytes_.begin() + kHeader);
    }

    [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

  private:
    std::array<char, kHeader + kMaxScopeBytes> bytes_;
    std::size_t size_;
};

Count* find_count(const PackedKey& key) {
    const std::string_view packed = key.view();
    return held.counts != nullptr
               ? static_cast<Count*>(hash_search(held.counts, &packed, HASH_FIND, nullptr))
               : nullptr;
}

template <typename Visit>
void each_in_memory(Visit visit) {
    if (held.counts == nullptr) {
        return;
    }
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, held.counts);
    while (auto* count = static_cast<Count*>(hash_seq_search(&scan))) {
        visit(*count);
    }
}

void write_back(const Count& count) {
    const State& state = count.state;
    if (state.raise) {
        // Our lock on the table keeps out a reset, so a count that is high enough stays so.
        if (stored_count(count.key) < state.raise) {
            write_count(count.key, 0, *state.raise);
        }
    } else if (write_count(count.key, state.last - state.stored, state.last) != state.last) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("table idgen.%s was updated by a transaction that had drawn from it",
                       get_rel_name(count.key.table)),
                errhint("Update it in a transaction of its own, or use series_advance()."));
    }
}

// Deferred triggers have run by now.
void write_all_back() {
    held.is_closed = true;
    List* changed = NIL;
    each_in_memory([&](Count& count) {
        if ((count.state.raise || count.state.last != count.state.stored) &&
            SearchSysCacheExists1(RELOID, ObjectIdGetDatum(count.key.table))) {
            changed = lappend(changed, &count);
        }
    });
    if (changed == NIL) {
        return;
    }
    list_sort(changed, [](const ListCell* a, const ListCell* b) {
        return static_cast<Count*>(lfirst(a))->packed_key.compare(
            static_cast<Count*>(lfirst(b))->packed_key);
    });
    // The numbers were drawn before any SET TRANSACTION READ ONLY.
    const bool was_read_only = std::exchange(XactReadOnly, false);
    PushActiveSnapshot(GetTransactionSnapshot());
    MemoryContext memory =
        AllocSetContextCreate(TopTransactionContext, "pg_idgen count", ALLOCSET_SMALL_SIZES);
    for (int i = 0; i < list_length(changed); ++i) {
        CHECK_FOR_INTERRUPTS();
        MemoryContext caller = MemoryContextSwitchTo(memory);
        write_back(*static_cast<Count*>(list_nth(changed, i)));
        MemoryContextSwitchTo(caller);
        MemoryContextReset(memory);
    }
    PopActiveSnapshot();
    XactReadOnly = was_read_only;
}

void on_transaction(XactEvent event, void* /*argument*/) {
    if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) {
        held = {};
    } else if (held.counts != nullptr) {
        write_all_back();
    }
}

void on_subtransaction(SubXactEvent event, SubTransactionId ended, SubTransactionId /*parent*/,
                       void* /*argument*/) {
    while (event == SUBXACT_EVENT_ABORT_SUB && held.undo != nullptr &&
           held.undo->subtransaction >= ended) {
        Undo* undo = std::exchange(held.undo, held.undo->older);
        undo->count->state = undo->before;
        pfree(undo);
    }
}

Count& add_count(const CountKey& key, const PackedKey& packed) {
    static bool is_watching = false;
    if (!is_watching) {
        RegisterXactCallback(on_transaction, nullptr);
        RegisterSubXactCallback(on_subtransaction, nullptr);
        is_watching = true;
    }
    if (held.counts == nullptr) {
        held.counts = new_table_by_name("pg_idgen counts", sizeof(Count), TopTransactionContext);
    }
    const std::size_t size = packed.view().size();
    const std::string_view copy(
        static_cast<char*>(
            memcpy(MemoryContextAlloc(TopTransactionContext, size), packed.view().data(), size)),
        size);
    return *new (hash_search(held.counts, &copy, HASH_ENTER, nullptr))
        Count{copy, {key.table, key.period, copy.substr(PackedKey::kHeader)}, {}};
}

State& state_to_change(const CountKey& key) {
    if (held.is_closed) {
        ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
                errmsg("cannot use a series once the transaction has written its counts"));
    }
    const PackedKey packed(key);
    Count* found = find_count(packed);
    Count& count = found != nullptr ? *found : add_count(key, packed);
    const SubTransactionId present = GetCurrentSubTransactionId();
    if (count.state.changed_in < present) {
        held.undo = new (MemoryContextAlloc(TopTransactionContext, sizeof(Undo)))
            Undo{held.undo, present, &count, count.state};
        count.state.changed_in = present;
    }
    return count.state;
}

std::int64_t checked_sum(std::int64_t count, std::int64_t change) {
    int64 sum = 0;
    if (pg_add_s64_overflow(count, change, &sum)) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range"));
    }
    return sum;
}

// As write_count(), but in memory once the row is ours.
std::int64_t change_count(const CountKey& key, std::int64_t change, std::int64_t least) {
    State& state = state_to_change(key);
    if (!state.is_held) {
        least = state.raise ? std::max(least, checked_sum(*state.raise, change)) : least;
        state.last = state.stored = write_count(key, change, least);
        state.is_held = true;
        state.raise.reset();
    } else {
        state.last = std::max(least, checked_sum(state.last, change));
    }
    return state.last;
}

}  // namespace

std::int64_t draw_number(const CountKey& key, std::int64_t start) {
    return change_count(key, 1, start);
}

bool give_back_number(const CountKey& key, std::int64_t number) {
    if (held_count(key) != number) {
        return false;
    }
    --state_to_change(key).last;
    return true;
}

void raise_count(const CountKey& key, std::int64_t past) {
    // No number is negative, and a count of -1 says the same as any lower one.
    change_count(key, 0, std::max<std::int64_t>(past, -1));
}

void raise_count_later(const CountKey& key, std::int64_t past) {
    State& state = state_to_change(key);
    if (state.is_held) {
        state.last = std::max(state.last, past);
    } else {
        state.raise = std::max(state.raise.value_or(past), past);
    }
}

void forget_count(const CountKey& key) {
    State& state = state_to_change(key);
    delete_count(key);
    state = {.changed_in = state.changed_in};
}

std::optional<std::int64_t> held_count(const CountKey& key) {
    const Count* count = find_count(PackedKey(key));
    return count != nullptr && count->state.is_held ? std::optional(count->state.last)
                                                    : std::nullopt;
}

void each_count(Oid table, Snapshot snapshot, void (*visit)(const CountRow&, void*),
                void* context) {
    static std::uint64_t listings = 0;
    const std::uint64_t listing = ++listings;
    Relation rows = table_open(table, NoLock);
    require_count_table(rows);
    each_row(rows, snapshot, [&](TupleTableSlot* slot) {
        CountRow row = read_count_row(rows, slot);
        if (Count* count = find_count(PackedKey(row.key))) {
            const State& state = count->state;
            row.last_number =
                state.is_held ? state.last : std::max(row.last_number, state.raise.value_or(-1));
            count->listed_in = listing;
        }
        visit(row, context);
    });
    table_close(rows, NoLock);
    each_in_memory([&](const Count& count) {
        if (count.key.table == table && count.listed_in != listing && count.state.raise) {
            visit({count.key, *count.state.raise}, context);
        }
    });
}

bool has_counts(Oid table) {
    bool is_found = false;
    each_count(
        table, GetLatestSnapshot(),
        [](const CountRow&, void* found) { *static_cast<bool*>(found) = true; }, &is_found);
    return is_found;
}

}  // namespace idgen
