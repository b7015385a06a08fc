// What the registry's algorithm needs of a provider. Only the worker uses a store.
#pragma once

#include "core/registry/record.h"
#include "server/pg.h"

namespace idgen::registry {

// Its entries are in the current memory context, in order of number.
struct Listing {
    std::span<Entry> entries;
    Micros registry_now = 0;
    // The registry read its clock between these two readings of the monotonic one.
    Micros asked_at = 0;
    Micros answered_at = 0;
};

enum class WriteResult { kWritten, kConflict, kFailed };

// Whether a write also makes the number live for as long as this session lasts.
enum class Presence { kLive, kAbsent };

// Every call obeys SIGTERM and ends by `deadline`, on the monotonic clock. After a failure, error()
// says why and the store must be closed.
class Store {
  public:
    virtual bool open(const char* address, Micros deadline) = 0;
    virtual void close() = 0;
    [[nodiscard]] virtual bool is_open() const = 0;
    [[nodiscard]] virtual const char* error() const = 0;

    // For how long a dead server may stay live, if the registry has overruled our wish.
    [[nodiscard]] virtual Micros session_timeout() const { return kSessionTimeout; }

    // Reads all records or, if `own` is given, only the live ones and that one. The result includes
    // every write that finished before the call.
    virtual std::optional<Listing> read(std::optional<std::int64_t> own, Micros deadline) = 0;

    // Durably replaces `seen`, unless it has changed; or, if that is null, adds a record unless the
    // number has one. A write that fails may yet take effect.
    virtual WriteResult write(std::int64_t number, const Entry* seen, const NodeRecord& record,
                              Presence presence, Micros deadline) = 0;

  protected:
    ~Store() = default;
};

template <typename T>
std::span<T> allocate_array(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {static_cast<T*>(palloc_extended(count * sizeof(T), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO)),
            count};
}

}  // namespace idgen::registry
