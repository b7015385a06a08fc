#include "remote/providers/hub/channel.h"

#include "core/ascii.h"
#include "remote/providers/hub/connection.h"

namespace idgen {
namespace {

using Progress = HubConnection::Progress;

// A hub does not notice that we have disconnected while a statement waits, so without these
// timeouts each retry would leave one more session there. The short lock_timeout keeps a tag that
// is being altered from holding up the others.
constexpr const char* kSetUpQuery = R"(
SELECT pg_catalog.quote_ident(n.nspname),
       pg_catalog.set_config('statement_timeout', $1, false),
       pg_catalog.set_config('lock_timeout', $2, false)
FROM pg_catalog.pg_extension e, pg_catalog.pg_namespace n
WHERE e.extname OPERATOR(pg_catalog.=) 'pg_idgen' AND n.oid OPERATOR(pg_catalog.=) e.extnamespace)";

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
    explicit HubChannel(Endpoint endpoint)
        : Channel(endpoint, endpoint.option("hostaddr", endpoint.option("host", ""))) {}

  private:
    enum Stage { kConnecting, kSettingUp, kReserving };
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
                progress = set_up_session();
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
        count += 5;  // those below, and the end
        auto* keywords = static_cast<const char**>(palloc0(count * sizeof(char*)));
        auto* values = static_cast<const char**>(palloc0(count * sizeof(char*)));
        count = 0;
        const auto add = [&](const char* keyword, const char* value) {
            keywords[count] = keyword;
            values[count++] = value;
        };
        endpoint_.each_option(add);
        if (addresses.count > 0) {
            // libpq tries them in turn, and still checks a certificate against the name.
            const char* names = host_;
            const char* numbers = addresses.numeric[0].data();
            for (int i = 1; i < addresses.count; ++i) {
                names = psprintf("%s,%s", names, host_);
                numbers = psprintf("%s,%s", numbers, addresses.numeric[i].data());
            }
            add("host", names);
            add("hostaddr", numbers);
        }
        add("client_encoding", "UTF8");
        add("fallback_application_name", "pg_idgen");
        stage_ = kConnecting;
        return connection_.start_connect(keywords, values);
    }

    Progress set_up_session() {
        const Micros attempt_timeout = endpoint_.attempt_timeout();
        stage_ = kSettingUp;
        return connection_.start_query(
            kSetUpQuery, std::array{in_milliseconds(attempt_timeout),
                                    in_milliseconds(std::min(attempt_timeout / 4, kSecond))});
    }

    Question first_question() {
        const Id last_given = memory().last_given;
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
        return connection_.start_query(
            psprintf("SELECT first_id, last_id, delta FROM %s.segment_reserve("
                     "$1::pg_catalog.text, $2::pg_catalog.int8, $3::pg_catalog.int8)",
                     schema_.data()),
            std::array{tag_, decimal(question == kNextId ? 1 : request_.order.count),
                       question == kAbove ? decimal(request_.order.above) : nullptr});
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
    // Quoted, and in UTF-8, which can take four bytes for one of the hub's.
    std::array<char, 4 * NAMEDATALEN> schema_{};
};

}  // namespace

Channel* new_hub_channel(Endpoint endpoint) {
    return new (palloc(sizeof(HubChannel))) HubChannel(endpoint);
}

}  // namespace idgen
