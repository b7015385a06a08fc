#include "remote/providers/redis/channel.h"

#include "remote/providers/redis/client.h"
#include "remote/source/options.h"

namespace idgen {
namespace {

// A plain INCRBY would create a missing key. It would also raise a key that has fallen behind with
// each range that we refuse, until its ranges looked valid. So a script checks the key first. It
// keeps numbers as text, since Lua's own are rounded above 2^53.
constexpr const char* kScriptPrelude = R"(
local function below(a, b)
    return b:sub(1, 1) ~= '-' and (a:sub(1, 1) == '-' or #a < #b or (#a == #b and a < b))
end
local old = redis.call('GET', KEYS[1])
if old and old ~= '0' and (not old:match('^%-?[1-9]%d*$') or below('9223372036854775807', old)) then
    return ''
end
)";

// The arguments are those of a KeyMove.
constexpr const char* kFetchScript = R"(
if not old then return false end
if not below(old, ARGV[1]) and below(old, ARGV[4]) then
    if below(old, ARGV[3]) then
        redis.call('INCRBY', KEYS[1], ARGV[2])
    else
        redis.call('SET', KEYS[1], ARGV[4])
    end
end
return old .. ' ' .. redis.call('GET', KEYS[1])
)";

constexpr const char* kInitializeScript = R"(
if not old or below(old, ARGV[1]) then redis.call('SET', KEYS[1], ARGV[1]) end
return 'OK'
)";

const RedisClient& client() {
    return load_module<RedisClient>(redis_module);
}

bool mentions(const char* text, std::initializer_list<const char*> phrases) {
    return std::any_of(phrases.begin(), phrases.end(),
                       [&](const char* phrase) { return strstr(text, phrase) != nullptr; });
}

class RedisChannel final : public Channel {
  public:
    explicit RedisChannel(Endpoint endpoint)
        : Channel(endpoint, endpoint.option("host", "localhost")) {}

  private:
    enum Stage { kConnecting, kAuthenticating, kSelecting, kRunning };

    Outcome continue_request() override {
        if (stage_ == kConnecting) {
            return authenticate();
        }
        const RedisReply reply = client().poll(connection_);
        if (reply.type == RedisReply::kUnsent || reply.type == RedisReply::kAwaited) {
            events_ = reply.type == RedisReply::kUnsent ? WL_SOCKET_WRITEABLE : WL_SOCKET_READABLE;
            return {Outcome::kPending};
        }
        if (reply.type == RedisReply::kDisconnected) {
            return failure(Outcome::kBroken, 0, reply.text.data());
        }
        next_address_ = address_;
        if (reply.type == RedisReply::kError) {
            return read_error(reply.text.data());
        }
        return stage_ == kAuthenticating ? select_database()
               : stage_ == kSelecting    ? send_request()
                                         : read_result(reply);
    }

    [[nodiscard]] pgsocket connection_socket() const override {
        return connection_ != nullptr ? client().socket(connection_) : PGINVALID_SOCKET;
    }

    [[nodiscard]] int connection_events() const override { return events_; }

    void disconnect() override {
        if (connection_ != nullptr) {
            client().close(connection_);
            connection_ = nullptr;
            ReleaseExternalFD();
        }
    }

    Outcome connect(const HostAddresses& addresses) override {
        if (!AcquireExternalFD()) {
            return failure(Outcome::kBroken, 0, "too many open files");
        }
        const char* host = host_;
        if (addresses.count > 0) {
            // One address for each attempt, until one answers.
            address_ = next_address_ % addresses.count;
            next_address_ = address_ + 1;
            host = addresses.numeric[address_].data();
        }
        RedisReply reason{};
        connection_ = client().open(host, pg_strtoint32(endpoint_.option("port", "6379")), reason);
        if (connection_ == nullptr) {
            ReleaseExternalFD();
            return failure(Outcome::kBroken, 0, reason.text.data());
        }
        stage_ = kConnecting;
        events_ = WL_SOCKET_WRITEABLE;
        return {Outcome::kPending};
    }

    Outcome send(Stage stage, std::initializer_list<const char*> words) {
        if (!client().send(connection_, words)) {
            return failure(Outcome::kBroken, 0, "out of memory");
        }
        stage_ = stage;
        events_ = WL_SOCKET_WRITEABLE;
        return {Outcome::kPending};
    }

    Outcome authenticate() {
        const char* password = endpoint_.option("password", "");
        if (const char* user = endpoint_.option("user", nullptr)) {
            return send(kAuthenticating, {"AUTH", user, password});
        }
        return password[0] != '\0' ? send(kAuthenticating, {"AUTH", password}) : select_database();
    }

    Outcome select_database() {
        const int database = pg_strtoint32(endpoint_.option("db", "0"));
        return database != 0 ? send(kSelecting, {"SELECT", decimal(database)}) : send_request();
    }

    [[nodiscard]] const char* key() const {
        return psprintf("%s%s", endpoint_.option(kKeyPrefixOption, "idgen:"), tag_);
    }

    Outcome send_request() override {
        const char* body = request_.task == Request::kFetch ? kFetchScript : kInitializeScript;
        const KeyMove move = plan_key_move(request_.order);
        return send(kRunning, {"EVAL", psprintf("%s%s", kScriptPrelude, body), "1", key(),
                               decimal(move.lowest), decimal(move.width), decimal(move.last_whole),
                               decimal(move.limit)});
    }

    [[nodiscard]] Outcome refuse_key(const char* complaint, Fault::Hint hint) const {
        return failure(Outcome::kDeclined, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                       psprintf("key \"%.200s\" %s", key(), complaint), hint);
    }

    [[nodiscard]] Outcome refuse_contents() const {
        return refuse_key("does not hold a bigint", Fault::kNone);
    }

    [[nodiscard]] Outcome read_error(const char* error) const {
        if (stage_ == kAuthenticating) {
            // Do not pass on Redis's message: if AUTH has been renamed, it quotes the password.
            const bool is_final = mentions(error, {"WRONGPASS", "password", "AUTH"});
            return failure(Outcome::kBroken, is_final ? ERRCODE_INVALID_PASSWORD : 0,
                           is_final ? "authentication failed" : "could not authenticate now");
        }
        // Which word comes first depends on the version of Redis.
        if (mentions(error, {"WRONGTYPE"})) {
            return refuse_contents();
        }
        if (mentions(error, {"NOAUTH"})) {
            return failure(Outcome::kBroken, ERRCODE_INVALID_PASSWORD, error);
        }
        if (mentions(error, {"NOPERM", "ACL failure", "user executing the script"})) {
            return failure(stage_ == kRunning ? Outcome::kDeclined : Outcome::kBroken,
                           ERRCODE_INSUFFICIENT_PRIVILEGE, error);
        }
        const bool is_bad_database = mentions(error, {"DB index"});
        return failure(Outcome::kBroken, is_bad_database ? ERRCODE_INVALID_PARAMETER_VALUE : 0,
                       error);
    }

    [[nodiscard]] Outcome read_result(const RedisReply& reply) const {
        if (reply.type == RedisReply::kNil) {
            return refuse_key("does not exist", Fault::kInitializeKey);
        }
        if (request_.task == Request::kInitialize) {
            return reply.text[0] != '\0' ? Outcome{Outcome::kGranted} : refuse_contents();
        }
        const Answer answer = parse_key_move(request_.order, reply.text.data());
        switch (answer.status) {
            case Answer::kGranted:
                return {Outcome::kGranted, answer.grant};
            case Answer::kBehind:
                return refuse_key(psprintf("is at %s, but this server has come to %s",
                                           decimal(answer.position), decimal(request_.order.above)),
                                  Fault::kInitializeKey);
            case Answer::kExhausted:
                return exhausted(request_.order);
            case Answer::kMalformed:
                break;
        }
        return refuse_contents();
    }

    RedisConnection* connection_ = nullptr;
    Stage stage_ = kConnecting;
    int events_ = 0;
    int address_ = 0;
    int next_address_ = 0;
};

}  // namespace

Channel* new_redis_channel(Endpoint endpoint) {
    return new (palloc(sizeof(RedisChannel))) RedisChannel(endpoint);
}

}  // namespace idgen
