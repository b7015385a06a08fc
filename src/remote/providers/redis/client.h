// What the module pg_idgen_redis offers: hiredis, without blocking. It raises no error but
// for want of memory.
#pragma once

#include <array>
#include <span>

namespace idgen {

struct RedisConnection;

struct RedisReply {
    enum Type { kUnsent, kAwaited, kText, kNil, kError, kDisconnected };

    Type type;
    std::array<char, 256> text{};  // cut short if it is longer
};

// A running server of an earlier release may load this module, so this only grows at its end.
struct RedisClient {
    // Begins to connect, to a socket if `host` is a path. On failure, gives nullptr and the reason.
    RedisConnection* (*open)(const char* host, int port, RedisReply& reason);
    int (*socket)(const RedisConnection* connection);
    // Queues a command. False if memory ran out.
    bool (*send)(RedisConnection* connection, std::span<const char* const> words);
    // Writes and reads what it can.
    RedisReply (*poll)(RedisConnection* connection);
    void (*close)(RedisConnection* connection);
    // All of the kText that poll() has just returned, in the current memory context. An array of
    // names and values is given as INFO would, in lines of "name:value".
    const char* (*whole_text)();
};

}  // namespace idgen
