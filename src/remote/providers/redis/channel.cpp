#include "remote/providers/redis/channel.h"

#include "remote/providers/redis/client.h"
#include "remote/providers/redis/inspection.h"
#include "remote/source/options.h"
#include "server/clock.h"

namespace idgen {
namespace {

// A plain INCRBY would create a missing key. It would also raise a key that has fallen behind with
// each range that we refuse, until its ranges looked valid. So a script checks the key first. It
// keeps numbers as text, since Lua's own are rounded above 2^53.
constexpr const char* kScriptPrelude = R"(
local function below(a, b)
    return b:sub(1, 1) ~= '-' and (a:sub(1, 1) == '-' or #a < #b or (#a == #b and a < b))
end
local old = redis.pcall('GET', KEYS[1])
if type(old) == 'table' then return old end
if old and old ~= '0' and (not old:match('^%-?[1-9]%d*$') or below('9223372036854775807', old)) then
    return ''
end
)";

// The first four arguments are those of a KeyMove. The others are Redis's run, its promotion or 0,
// and whether it is durable; they are empty if it would not tell. A second key holds those three as
// they were when the first was last used. So every server sees a restart or a failover, whether or
// not it has talked to this Redis before.
constexpr const char* kFetchScript = R"(
if not old then return false end
if ARGV[5] ~= '' then
    local known = redis.call('GET', KEYS[2])
    local run, promotion, durable = string.match(known or '', '^(%S+) (%S+) (%S+)$')
    if run and ((ARGV[6] ~= '0' and ARGV[6] ~= promotion) or
                (ARGV[5] ~= run and (durable ~= 'durable' or ARGV[7] ~= 'durable'))) then
        return 'replaced'
    end
    local present = table.concat(ARGV, ' ', 5)
    if known ~= present then redis.call('SET', KEYS[2], present) end
end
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
if ARGV[5] ~= '' then redis.call('SET', KEYS[2], table.concat(ARGV, ' ', 5)) end
return 'OK'
)";

const RedisClient& client() {
    return load_module<RedisClient>(redis_module);
}

// A connection that stays busy is inspected again this often.
constexpr Micros kInspectionInterval = 10 * kSecond;

// An error that a retry would get again. Any other, such as READONLY, LOADING or MASTERDOWN, may
// pass, or may not hold for the host's next address.
struct Refusal {
    const char* prefix;
    int sqlstate;
    const char* text = nullptr;  // in place of Redis's
};

constexpr const char* kBadPassword = "authentication failed";
constexpr const char* kNoCluster = "Redis Cluster is not supported";

constexpr std::array kRefusals{
    Refusal{"DENIED", ERRCODE_SQLSERVER_REJECTED_ESTABLISHMENT_OF_SQLCONNECTION,
            "Redis is in protected mode, and admits only local clients until its default user has "
            "a password"},
    Refusal{"WRONGPASS", ERRCODE_INVALID_PASSWORD, kBadPassword},
    Refusal{"NOAUTH", ERRCODE_INVALID_PASSWORD},
    Refusal{"NOPERM", ERRCODE_INSUFFICIENT_PRIVILEGE},
    Refusal{"MOVED", ERRCODE_FEATURE_NOT_SUPPORTED, kNoCluster},
    Refusal{"CROSSSLOT", ERRCODE_FEATURE_NOT_SUPPORTED, kNoCluster},
    Refusal{"ERR SELECT is not allowed", ERRCODE_FEATURE_NOT_SUPPORTED, kNoCluster},
    Refusal{"ERR DB index", ERRCODE_INVALID_PARAMETER_VALUE},
    Refusal{"ERR unknown command", ERRCODE_FEATURE_NOT_SUPPORTED,
            "Redis has disabled EVAL or SELECT"},
    Refusal{"ERR Unknown Redis command", ERRCODE_FEATURE_NOT_SUPPORTED,
            "Redis has disabled GET, SET or INCRBY"},
};

// Is the command itself at fault, and not the state of Redis?
bool is_about_command(std::string_view error) {
    return error.starts_with("NOPERM") ||
           (error.starts_with("ERR") && !error.starts_with("ERR max number of clients"));
}

// This error has no prefix of its own, and its words depend on the version of Redis.
bool is_denied_in_script(const char* error) {
    return strstr(error, "ACL failure") != nullptr ||
           strstr(error, "user executing the script") != nullptr;
}

class RedisChannel final : public Channel {
  public:
    explicit RedisChannel(Endpoint endpoint)
        : Channel(endpoint, endpoint.option("host", "localhost")) {}

  private:
    enum Stage {
        kConnecting,
        kAuthenticating,
        kSelecting,
        kReadingInfo,
        kReadingSettings,
        kRunning
    };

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
        const bool is_error = reply.type == RedisReply::kError;
        const bool is_inspecting = stage_ == kReadingInfo || stage_ == kReadingSettings;
        if (is_inspecting && (!is_error || is_about_command(reply.text.data()))) {
            return inspect(reply.type == RedisReply::kText ? client().whole_text() : nullptr);
        }
        if (is_error) {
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

    [[nodiscard]] bool has_other_addresses() const override {
        return address_count_ > 1 && inspect_at_ == 0;
    }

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
        // One address for each attempt, until one answers.
        const char* host = addresses.count > 0
                               ? addresses.numeric[first_address() % addresses.count].data()
                               : host_;
        RedisReply reason{};
        connection_ = client().open(host, pg_strtoint32(endpoint_.option("port", "6379")), reason);
        if (connection_ == nullptr) {
            ReleaseExternalFD();
            return failure(Outcome::kBroken, 0, reason.text.data());
        }
        stage_ = kConnecting;
        address_count_ = addresses.count;
        inspect_at_ = 0;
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
        if (monotonic_clock() < inspect_at_) {
            return run_script();
        }
        inspection_ = {};
        return send(kReadingInfo, {"INFO"});
    }

    Outcome inspect(const char* reply) {
        if (stage_ == kReadingInfo) {
            inspection_.read_info(reply);
            // While it reads its append-only file, Redis says that it has none.
            if (inspection_.is_loading) {
                return failure(Outcome::kBroken, 0, "Redis is loading its data");
            }
            // One that takes writes would lose them when it next copies its master.
            return inspection_.is_replica
                       ? failure(Outcome::kBroken, 0, "Redis is a replica")
                       : send(kReadingSettings, {"CONFIG", "GET", "*appendfsync*"});
        }
        inspection_.read_settings(reply);
        inspect_at_ = monotonic_clock() + kInspectionInterval;
        if (inspection_.risks[0] != '\0') {
            report_risk(
                psprintf("can forget a write, and then repeat IDs: %s", inspection_.risks.data()),
                "Use a Redis outside any Cluster, with appendonly yes, appendfsync always, "
                "no-appendfsync-on-rewrite no and maxmemory-policy noeviction.");
        } else if (inspection_.has_refused) {
            report_risk("does not let us see whether it can forget a write, or has been replaced",
                        "Allow the Redis user INFO and CONFIG GET.");
        } else {
            report_no_risk();
        }
        return run_script();
    }

    // A restart counts, since we cannot see which files Redis has started from.
    void check_identity() {
        if (inspection_.run == 0) {
            return;
        }
        const auto [run, promotion] =
            std::exchange(memory().identity, {inspection_.run, inspection_.promotion});
        constexpr const char* kHint =
            "Unless it lost nothing, call idgen.source_init() past the IDs of all servers, and "
            "look for duplicates. Then call idgen.acknowledge('source').";
        if (run != 0 && run != inspection_.run) {
            report_loss("has restarted or been replaced, and may have lost writes", kHint);
        } else if (inspection_.promotion != 0 && inspection_.promotion != promotion) {
            report_loss("was once a replica, and may have lost writes", kHint);
        }
    }

    Outcome run_script() {
        check_identity();
        const char* body = request_.task == Request::kFetch ? kFetchScript : kInitializeScript;
        const KeyMove move = plan_key_move(request_.order);
        const auto word = [](std::uint64_t hash) {
            return decimal(static_cast<std::int64_t>(hash));
        };
        const bool is_durable = inspection_.risks[0] == '\0' && !inspection_.has_refused;
        // No tag's name has the byte 0xFF, which is not UTF-8.
        return send(kRunning, {"EVAL", psprintf("%s%s", kScriptPrelude, body), "2", key(),
                               psprintf("%s\xFFrun", key()), decimal(move.lowest),
                               decimal(move.width), decimal(move.last_whole), decimal(move.limit),
                               inspection_.run != 0 ? word(inspection_.run) : "",
                               word(inspection_.promotion), is_durable ? "durable" : "forgetful"});
    }

    [[nodiscard]] Outcome refuse_key(const char* complaint, Fault::Hint hint) const {
        return failure(Outcome::kDeclined, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                       psprintf("key \"%.200s\" %s", key(), complaint), hint);
    }

    [[nodiscard]] Outcome refuse_contents() const {
        return refuse_key("does not hold a bigint", Fault::kNone);
    }

    [[nodiscard]] Outcome read_error(const char* error) const {
        const std::string_view view = error;
        if (stage_ == kAuthenticating && is_about_command(view)) {
            return failure(Outcome::kBroken, ERRCODE_INVALID_PASSWORD, kBadPassword);
        }
        if (view.starts_with("WRONGTYPE")) {
            return refuse_contents();
        }
        // In the script, a refusal may be for this key alone.
        const Outcome::Status status = stage_ == kRunning && !view.starts_with("NOAUTH")
                                           ? Outcome::kDeclined
                                           : Outcome::kBroken;
        for (const Refusal& refusal : kRefusals) {
            if (view.starts_with(refusal.prefix)) {
                return failure(status, refusal.sqlstate,
                               refusal.text != nullptr ? refusal.text : error);
            }
        }
        if (stage_ == kAuthenticating) {
            // Redis's message could quote the password.
            return failure(Outcome::kBroken, 0, "could not authenticate now");
        }
        return is_denied_in_script(error) ? failure(status, ERRCODE_INSUFFICIENT_PRIVILEGE, error)
                                          : failure(Outcome::kBroken, 0, error);
    }

    Outcome read_result(const RedisReply& reply) {
        if (reply.type == RedisReply::kNil) {
            check_position(0);
            return refuse_key("does not exist", Fault::kInitializeKey);
        }
        if (request_.task == Request::kInitialize) {
            return reply.text[0] != '\0' ? Outcome{Outcome::kGranted} : refuse_contents();
        }
        if (std::string_view(reply.text.data()) == "replaced") {
            return refuse_key("may have lost writes, since Redis has restarted or failed over",
                              Fault::kInitializeKey);
        }
        const Answer answer = parse_key_move(request_.order, reply.text.data());
        switch (answer.status) {
            case Answer::kGranted:
                return {Outcome::kGranted, answer.grant};
            case Answer::kBehind:
                check_position(answer.position);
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
    RedisInspection inspection_;
    Micros inspect_at_ = 0;  // 0 until this connection has been inspected
    int address_count_ = 0;
};

}  // namespace

Channel* new_redis_channel(Endpoint endpoint) {
    return new (palloc(sizeof(RedisChannel))) RedisChannel(endpoint);
}

}  // namespace idgen
