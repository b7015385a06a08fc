// A generator's counter: the ordinary sequence that holds its high-water mark, and a stamp.
//
// The stamp has to change in the same WAL record as the value, outlive a rollback and anybody's
// setval() or nextval(), and reach the standbys. So it lies in the sequence's one tuple, after the
// columns. The server logs, replays and copies that tuple by its length, and never looks there.
// Dumps and pg_upgrade copy only the value.
#pragma once

#include "generator/history/stamp.h"

namespace idgen {

struct Counter {
    // As in the sequence.
    Id last_value;
    bool is_called;
    std::int64_t log_count;  // how many more values nextval() may give before it logs again

    std::optional<Stamp> stamp;
    Lsn lsn;  // of the last record that changed any of it
    // Where it was in shared buffers, if changes to it are logged.
    Buffer buffer = InvalidBuffer;
    xl_seq_rec file{};
    // For storing a log_count: the last of those values, which the WAL record then holds in place
    // of last_value, as nextval()'s own records do.
    // Without this, a log_count of 0 is stored.
    std::optional<Id> logged_to = std::nullopt;
    // For a sequence on which nobody calls nextval(): log_count is stored and logged as it is.
    bool keeps_log_count = false;

    [[nodiscard]] bool is_logged() const { return buffer != InvalidBuffer; }

    // Anything up to this may have been handed out.
    [[nodiscard]] Id value() const {
        return last_value < 0 ? kNoId : is_called ? last_value : last_value - 1;
    }
};

// A way to see, with no pin or lock, that nobody has logged a change to a counter since we read it.
class CounterWatch {
  public:
    CounterWatch() = default;
    explicit CounterWatch(const Counter& counter);

    // It looks at the buffer in which the page was; that memory is always mapped. If the buffer
    // holds our page both before and after we read its LSN, the LSN is our page's. Any doubt, such
    // as a page that was evicted, counts as a change. Counters that are not logged always differ.
    [[nodiscard]] bool is_unchanged() const {
        if (place_ == nullptr || !holds_first_page(buffer_, file_)) {
            return false;
        }
        std::atomic_thread_fence(std::memory_order_acquire);
        return __atomic_load_n(place_, __ATOMIC_ACQUIRE) == bytes_ &&
               holds_first_page(buffer_, file_);
    }

    // Of the last record that had changed it.
    [[nodiscard]] Lsn lsn() const { return lsn_; }

  private:
    const std::uint64_t* place_ = nullptr;
    std::uint64_t bytes_ = 0;
    Lsn lsn_ = 0;
    Buffer buffer_ = InvalidBuffer;
    xl_seq_rec file_{};
};

// Is it a user's own sequence, and not the counter of a tag or a Snowflake generator?
bool is_users_sequence(Oid counter);

// A standby cannot read an unlogged sequence.
bool is_readable(Oid counter);

// The caller holds a lock on the relation.
Counter read_counter(Oid counter);

FormData_pg_sequence sequence_options(Oid counter);

// Was it created or rewritten in this transaction?
bool is_uncommitted(Oid counter);

// Calls `change` under the lock of the sequence's
// buffer, so it must not fail or wait. If it returns true, the counter that it leaves is stored
// outside the transaction. Returns the counter as it then is.
Counter update_counter(Oid counter, bool (*change)(Counter&, void*), void* argument);

template <typename Change>
Counter update_counter(Oid counter, Change change) {
    return update_counter(
        counter, [](Counter& found, void* call) { return (*static_cast<Change*>(call))(found); },
        &change);
}

}  // namespace idgen
