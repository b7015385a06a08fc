// The interface of the module pg_idgen_zookeeper: one session, with calls that wait for an answer.
#pragma once

#include "core/registry/record.h"
#include "server/pg.h"

namespace idgen::registry {

// A running server of an earlier release may load this module, so this only grows at its end.
struct ZooKeeperClient {
    // After kFailed the session is closed, and error() says why.
    enum class Result { kOk, kNoNode, kConflict, kFailed };

    // Sleeps until `socket` is readable, or less long. False once the deadline has passed. It may
    // end the process, but must not raise an error: the client's threads write to the caller's
    // memory until the call returns.
    using Sleep = bool (*)(pgsocket socket, Micros deadline);

    struct Znode {
        const char* path;
        // The rest is filled in.
        bool exists;
        bool is_ours;  // an ephemeral one of this session
        std::int32_t version;
        Micros modified_at;
        std::size_t length;
        RecordText data;
    };

    struct Change {
        enum Kind { kCreate, kCreateEphemeral, kSet, kDelete };
        Kind kind;
        const char* path;
        std::string_view data{};
        std::int32_t version = -1;  // that kSet or kDelete expects, or any
    };
    static constexpr std::size_t kMaxChanges = 3;

    // Tries `hosts` in their order. Give it addresses: it would look up names again and again.
    Result (*open)(const char* hosts, Micros session_timeout, Sleep sleep, Micros deadline);
    void (*close)();
    bool (*is_open)();
    const char* (*error)();

    Result (*get)(std::span<Znode> znodes, Micros deadline);
    // A list of C strings in the current memory context.
    Result (*list)(const char* path, List** children, Micros deadline);
    // All or none. `set_at` gets ZooKeeper's time of a kSet.
    Result (*change)(std::span<const Change> changes, Micros* set_at, Micros deadline);

    // What the ensemble has granted to the open session.
    Micros (*session_timeout)();
};

}  // namespace idgen::registry
