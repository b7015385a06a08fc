#include "remote/providers/hub/channel.h"

#include "core/ascii.h"
#include "remote/providers/hub/connection.h"

namespace idgen {
namespace {

using Progress = HubConnection::Progress;

constexpr const char* kSchemaQuery = R"(
SELECT pg_catalog.quote_ident(n.nspname) FROM pg_catalog.pg_extension e, pg_catalog.pg_namespace n
WHERE e.extname OPERATOR(pg_catalog.=) 'pg_idgen' AND n.oid OPERATOR(pg_catalog.=) e.extnamespace)";

// A hub does not notice that we have disconnected while a statement waits, so without these
// timeouts each retry would leave one more session there. The short lock_timeout keeps a tag that
// is being altered from holding up the others. A range must outlive a failover to a synchronous
// standby, and the connection must see the warning if the wait for that is cancelled.
//
// All are set for the transaction alone, since a pooler may then give the session to another.
constexpr const char* kSettingsQuery = R"(
SELECT pg_catalog.set_config('statement_timeout', $1, true),
       pg_catalog.set_config('lock_timeout', $2, true),
       pg_catalog.set_config('client_min_messages', 'warning', true),
       CASE WHEN pg_catalog.current_setting('synchronous_commit')
                 OPERATOR(pg_catalog.=) ANY ('{off,local}'::pg_catalog.text[])
            THEN pg_catalog.set_config('synchronous_commit', 'on', true) END)";

HubHosts hosts_of(Endpoint endpoint) {
    return {endpoint.option("host", ""), endpoint.option("hostaddr", ""),
            endpoint.option("port", "")};
}

const char* in_milliseconds(Micros duration) {
    return decimal(std::max<Micros>(duration / kMillisecond, 1));
}

// Is this error about the tag, so that a retry would get it again?
bool is_refusal(int sqlstate) {
    switch (ERRCODE_TO_CATEGORY(sqlstate)) {
        case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
            // The extension may have moved to another schema, which the next connection will find.
            return sqlstate != ERRCODE_UNDEFINED_FUNCTION;
        case ERRCODE_DATA_EXCEPTION:
        case ERRCODE_FEATURE_NOT_SUPPORTED:
            return true;
        default:
            return sqlstate == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
    }
}

class HubChannel final : public Channel {
  public:
    explicit HubChannel(Endpoint endpoint) : Channel(endpoint, hosts_of(endpoint).to_look_up()) {}

  private:
    enum Stage { kConnecting, kFindingSchema, kReserving };
    // A request for IDs above ours would silently move a hub that has fallen behind. So a hub that
    // has given us a range is first asked with no such bound: for a whole range if that should be
    // above our IDs anyway, and otherwise for one ID, which only shows where it stands.
    enum Question { kNextRange, kNextId, kAbove };

    Outcome connect(const HostAddresses& addresses) override {
        // With no password given, libpq would look for one in the server's own files.
        if (endpoint_.needs_password() && endpoint_.option("password", "")[0] == '\0') {
            return password_failure("the user mapping has none");
        }
        return advance(start_connect(addresses));
    }

    Outcome send_request() override { return advance(reserve(first_question())); }
    Outcome continue_request() override { return advance(connection_.resume()); }

    [[nodiscard]] pgsocket connection_socket() const override { return connection_.socket(); }
    [[nodiscard]] int connection_events() const override { return connection_.events(); }
    [[nodiscard]] bool has_other_addresses() const override {
        return stage_ == kConnecting && target_count_ > 1;
    }
    void disconnect() override { connection_.close(); }

    static Outcome password_failure(const char* reason) {
        return failure(
            Outcome::kBroken, ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED,
            psprintf("a tag whose owner is no superuser needs a password, and %s", reason),
            Fault::kGivePassword);
    }

    Outcome advance(Progress progress) {
        while (progress == Progress::kDone) {
            if (stage_ == kReserving) {
                if (!must_ask_again()) {
                    return read_range();
                }
                progress = reserve(kAbove);
            } else if (stage_ == kConnecting) {
                if (endpoint_.needs_password() && !connection_.used_password()) {
                    return password_failure("the hub asked for none");
                }
                stage_ = kFindingSchema;
                progress = connection_.start_query({{kSchemaQuery, {}}});
            } else if (const char* schema = connection_.value(0, 0)) {
                strlcpy(schema_.data(), schema, schema_.size());
                progress = reserve(first_question());
            } else {
                return failure(Outcome::kBroken, ERRCODE_UNDEFINED_OBJECT,
                               "extension \"pg_idgen\" is not installed in the hub's database");
            }
        }
        return progress == Progress::kPending ? Outcome{Outcome::kPending} : read_error();
    }

    Progress start_connect(const HostAddresses& addresses) {
        std::size_t count = 0;
        endpoint_.each_option([&](const char*, const char*) { ++count; });
        count += 6;  // those below, and the end
        auto* keywords = static_cast<const char**>(palloc0(count * sizeof(char*)));
        auto* values = static_cast<const char**>(palloc0(count * sizeof(char*)));
        count = 0;
        const auto add = [&](const char* keyword, const char* value) {
            keywords[count] = keyword;
            values[count++] = value;
        };
        endpoint_.each_option(add);
        const std::span<Target> targets = list_targets(host_, addresses, first_address());
        const HubHosts hosts = hosts_of(endpoint_).for_targets(targets);
        target_count_ = targets.size();
        add("host", hosts.host);
        add("hostaddr", hosts.hostaddr);
        add("port", hosts.port);
        add("client_encoding", "UTF8");
        add("fallback_application_name", "pg_idgen");
        stage_ = kConnecting;
        return connection_.start_connect(keywords, values);
    }

    Question first_question() {
        const Id last_given = request_.task == Request::kProbe ? kNoId : memory().last_given;
        return last_given == kNoId                  ? kAbove
               : last_given >= request_.order.above ? kNextRange
                                                    : kNextId;
    }

    bool must_ask_again() {
        const char* first_id = connection_.value(0, 0);
        const auto first = parse_integer(first_id != nullptr ? first_id : "", 0);
        if (question_ == kAbove || !first) {
            return false;
        }
        check_position(*first - 1);
        return question_ == kNextId || *first <= request_.order.above;
    }

    Progress reserve(Question question) {
        question_ = question;
        stage_ = kReserving;
        const Micros timeout = endpoint_.attempt_timeout();
        const std::array timeouts{in_milliseconds(timeout),
                                  in_milliseconds(std::min(timeout / 4, kSecond))};
        const char* sql = psprintf(
            "SELECT first_id, last_id, delta FROM %s.segment_reserve("
            "$1::pg_catalog.text, $2::pg_catalog.int8, $3::pg_catalog.int8)",
            schema_.data());
        const std::array arguments{tag_, decimal(question == kNextId ? 1 : request_.order.count),
                                   question == kAbove ? decimal(request_.order.above) : nullptr};
        return connection_.start_query({{kSettingsQuery, timeouts}, {sql, arguments}});
    }

    [[nodiscard]] Outcome read_error() const {
        const int sqlstate = connection_.sqlstate();
        if (stage_ == kReserving &&
            (is_refusal(sqlstate) || sqlstate == ERRCODE_LOCK_NOT_AVAILABLE)) {
            return failure(Outcome::kDeclined, is_refusal(sqlstate) ? sqlstate : 0,
                           connection_.error());
        }
        return failure(Outcome::kBroken, 0, connection_.error());
    }

    [[nodiscard]] Outcome read_range() const {
        const auto column = [&](int number) {
            const char* value = connection_.value(0, number);
            return value != nullptr ? value : "";
        };
        const Answer answer = parse_hub_range(request_.order, column(0), column(1), column(2));
        if (answer.status == Answer::kGranted) {
            return {Outcome::kGranted, answer.grant};
        }
        if (answer.status == Answer::kExhausted) {
            return exhausted(request_.order);
        }
        return failure(
            Outcome::kDeclined, ERRCODE_FDW_ERROR,
            psprintf("the hub's answer is no range above %s", decimal(request_.order.above)));
    }

    HubConnection connection_;
    Stage stage_ = kConnecting;
    Question question_ = kAbove;
    std::size_t target_count_ = 0;
    // Quoted, and in UTF-8, which can take four bytes for one of the hub's.
    std::array<char, 4 * NAMEDATALEN> schema_{};
};

}  // namespace

Channel* new_hub_channel(Endpoint endpoint) {
    return new (palloc(sizeof(HubChannel))) HubChannel(endpoint);
}

}  // namespace idgen
