// What one connection knows of a generator.
//
// A generator is *bound* once per transaction: its counter is locked, its definition and shared
// state are looked up, and the caller's right to draw is checked. A draw then only has to see that
// nothing has changed since.
#pragma once

#include "generator/binding/shared_state.h"
#include "generator/counter/counter.h"
#include "generator/definition/definition.h"

namespace idgen {

struct Hold;

// Counts transactions and changes of roles and settings.
extern __attribute__((visibility("hidden"))) std::uint64_t binding_epoch;

inline void unbind_all_generators() {
    ++binding_epoch;
}

// What *_settled has told a snapshot.
struct SettledAnswer {
    struct Question {
        std::uint64_t transaction = 0;
        Oid user = InvalidOid;
        Oid counter = InvalidOid;  // a name can be dropped and used again
        TransactionId xmax = InvalidTransactionId;
        uint32 running = 0;

        bool operator==(const Question&) const = default;
    } question;
    Id bound = kNoId;
};

// Lasts as long as the connection, so a call site can keep a pointer to it.
struct Generator {
    // What it was bound under.
    std::uint64_t epoch = 0;
    Oid user = InvalidOid;
    int commit_level = 0;

    SharedState* state = nullptr;  // to be used only while bound
    Id current = kNoId;            // this connection's last ID

    CounterWatch seen;          // when the shared state last followed the counter
    TimestampTz follow_by = 0;  // the end of that day, after which the counter needs a record
    Id unwaited = kNoId;        // IDs up to this need not wait for a streaming standby

    SharedState* held = nullptr;             // in which this transaction has a hold
    Hold* last_hold = nullptr;               // of `state`
    std::array<SettledAnswer, 4> settled{};  // the latest first; open cursors have older snapshots

    ObjectName object{};
    StateKey key{};
    Gap gap;
    bool is_loaded = false;         // the key and the rules are those of the catalog
    bool is_attached = false;       // `state` has followed the counter up to `seen`
    std::uint64_t roles_epoch = 0;  // under which `user` had the right to draw
    bool is_uncommitted = false;    // this transaction has created or rewritten the counter
    // Neither the rules nor the counter have changed since this connection's last claim. So the
    // next transaction may claim from the same window with no lock, though it has to wait as for
    // any ID.
    bool is_last_claim_current = false;

    [[nodiscard]] bool is_bound() const {
        return likely(epoch == binding_epoch) && likely(commit_level == synchronous_commit) &&
               likely(!XactReadOnly) && likely(user == GetUserId());
    }

    // Takes its rules from a definition, and refuses bad ones.
    virtual void load(const Definition& definition) = 0;

    // Makes the next draw take the slow path, which checks durability under the present settings.
    virtual void close_window() = 0;

    // Makes every later ID come above `past`, and the counter cover it. The caller holds the
    // reservation lock. Without `force`, it may refuse an ID that looks like a mistake.
    virtual void move_past(Id past, bool force) = 0;

    // Refuses a counter that could forget a reservation.
    virtual void check_storage(Relation counter) const = 0;

    // Has the counter been written in a way that the shared state has not seen?
    [[nodiscard]] virtual bool is_news(const Counter& found) const = 0;

    // The rest runs under the reservation lock.

    // Brings the shared state in line with such a counter, and makes a skip that is due.
    virtual void catch_up(const Counter& found) = 0;

    // The highest ID that may have been handed out, given the counter.
    [[nodiscard]] virtual Id high_water(const Counter& found) const = 0;

    // Logs the counter again with this stamp. With `past`, it goes on above that.
    virtual void store(const Stamp& stamp, std::optional<Id> past) = 0;

  protected:
    ~Generator() = default;
};

template <typename T>
Generator* allocate_generator() {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (MemoryContextAlloc(TopMemoryContext, sizeof(T))) T();
}

}  // namespace idgen
