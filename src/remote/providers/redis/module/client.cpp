// The module pg_idgen_redis. It uses only what hiredis 0.14 and 1.x have in common.
#include <hiredis/hiredis.h>

#include "remote/providers/redis/client.h"
#include "server/pg.h"

namespace idgen {
namespace {

const char* last_text = "";

redisContext* context_of(RedisConnection* connection) {
    return reinterpret_cast<redisContext*>(connection);
}

RedisReply make_reply(RedisReply::Type type, const char* text) {
    RedisReply reply{type};
    strlcpy(reply.text.data(), text, reply.text.size());
    return reply;
}

RedisConnection* open_connection(const char* host, int port, RedisReply& reason) {
    redisContext* context =
        host[0] == '/' ? redisConnectUnixNonBlock(host) : redisConnectNonBlock(host, port);
    if (context == nullptr || context->err != 0) {
        reason = make_reply(RedisReply::kDisconnected,
                            context != nullptr ? context->errstr : "out of memory");
        redisFree(context);
        return nullptr;
    }
    return reinterpret_cast<RedisConnection*>(context);
}

int socket_of(const RedisConnection* connection) {
    return reinterpret_cast<const redisContext*>(connection)->fd;
}

bool send_command(RedisConnection* connection, std::span<const char* const> words) {
    return redisAppendCommandArgv(context_of(connection), static_cast<int>(words.size()),
                                  const_cast<const char**>(words.data()), nullptr) == REDIS_OK;
}

const char* join_pairs(const redisReply& array) {
    StringInfoData lines;
    initStringInfo(&lines);
    for (std::size_t i = 0; i < array.elements; ++i) {
        const char* text = array.element[i]->str;
        appendStringInfo(&lines, "%s%s", text != nullptr ? text : "", i % 2 == 0 ? ":" : "\r\n");
    }
    return lines.data;
}

RedisReply convert(const redisReply& reply) {
    switch (reply.type) {
        case REDIS_REPLY_STRING:
        case REDIS_REPLY_STATUS:
            last_text = pstrdup(reply.str);
            return make_reply(RedisReply::kText, last_text);
        case REDIS_REPLY_ARRAY:
            last_text = join_pairs(reply);
            return make_reply(RedisReply::kText, last_text);
        case REDIS_REPLY_ERROR:
            return make_reply(RedisReply::kError, reply.str);
        case REDIS_REPLY_NIL:
            return {RedisReply::kNil};
        default:
            return make_reply(RedisReply::kDisconnected, "unexpected type of reply");
    }
}

RedisReply poll_connection(RedisConnection* connection) {
    redisContext* context = context_of(connection);
    int is_sent = 0;
    void* raw = nullptr;
    if (redisBufferWrite(context, &is_sent) != REDIS_OK ||
        (is_sent != 0 && (redisBufferRead(context) != REDIS_OK ||
                          redisGetReplyFromReader(context, &raw) != REDIS_OK))) {
        return make_reply(RedisReply::kDisconnected, context->errstr);
    }
    if (raw == nullptr) {
        return {is_sent != 0 ? RedisReply::kAwaited : RedisReply::kUnsent};
    }
    const RedisReply reply = convert(*static_cast<redisReply*>(raw));
    freeReplyObject(raw);
    return reply;
}

void close_connection(RedisConnection* connection) {
    redisFree(context_of(connection));
}

constexpr RedisClient kClient{open_connection, socket_of,        send_command,
                              poll_connection, close_connection, [] { return last_text; }};

}  // namespace
}  // namespace idgen

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT const idgen::RedisClient* pg_idgen_redis() {
    return &idgen::kClient;
}
}
