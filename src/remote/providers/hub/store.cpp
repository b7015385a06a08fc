// A registry on a hub, whose side of it is in sql/objects/45-registry.sql. Calls give the exact
// types, which no overload that a user of the hub has created can match better.
#include "remote/registry/store.h"
#include "core/ascii.h"
#include "remote/libpq.h"
#include "remote/providers/hub/connection.h"
#include "remote/registry/provider.h"
#include "server/clock.h"
#include "server/random.h"
#include "server/text.h"

namespace idgen::registry {
namespace {

class HubStore final : public Store {
  public:
    bool open(const char* address, Micros deadline) override {
        session_ = static_cast<std::int64_t>(random_u64() >> 33U);
        has_bad_answer_ = false;
        if (!hub_.connect(address, WaitFor::kRegistry, deadline)) {
            return false;
        }
        // The connection must see warnings, to know that a commit has reached the standby.
        const bool is_attached =
            query(
                "SELECT pg_catalog.set_config('client_encoding', 'UTF8', false), "
                "pg_catalog.set_config('client_min_messages', 'warning', false)",
                {}, deadline) &&
            query("SELECT idgen.registry_attach($1::int, $2::int)",
                  {decimal(session_), decimal(kSessionTimeout / kMillisecond)}, deadline);
        if (!is_attached && hub_.sqlstate() != 0) {
            hub_.pass_address();  // this one may be a standby
        }
        return is_attached;
    }

    void close() override { hub_.close(); }
    [[nodiscard]] bool is_open() const override { return hub_.is_open(); }
    [[nodiscard]] const char* error() const override {
        return has_bad_answer_ ? "the hub gave an unexpected answer" : hub_.error();
    }

    std::optional<Listing> read(std::optional<std::int64_t> own, Micros deadline) override {
        Listing listing;
        listing.asked_at = monotonic_clock();
        if (!query("SELECT clock, number, version, written_at, is_live, name, assignment, holder, "
                   "place, last_report, steady_since, horizon FROM idgen.registry_read($1::int)",
                   {own ? decimal(*own) : nullptr}, deadline)) {
            return std::nullopt;
        }
        listing.answered_at = monotonic_clock();
        listing.registry_now = time(0, 0);
        listing.entries = allocate_array<Entry>(hub_.value(0, 1) != nullptr ? hub_.rows() : 0);
        int row = 0;
        for (Entry& entry : listing.entries) {
            entry = {integer(row, 1, 0, kMaxNumber), record(row), integer(row, 2), time(row, 3),
                     text(row, 4) == "t"};
            ++row;
        }
        return has_bad_answer_ ? std::nullopt : std::optional(listing);
    }

    WriteResult write(std::int64_t number, const Entry* seen, const NodeRecord& record,
                      Presence presence, Micros deadline) override {
        if (!query(
                "SELECT idgen.registry_write($1::int, $2::bigint, $3::int, $4::pg_catalog.text, "
                "$5::pg_catalog.text, $6::bigint, $7::bigint, $8::bigint, $9::bigint, $10::bigint)",
                {decimal(number), seen != nullptr ? decimal(seen->version) : nullptr,
                 presence == Presence::kLive ? decimal(session_) : nullptr, record.name.c_str(),
                 assignment_name(record.assignment), decimal(record.holder), decimal(record.place),
                 decimal(record.last_report), decimal(record.steady_since),
                 decimal(record.horizon)},
                deadline)) {
            return WriteResult::kFailed;
        }
        return text(0, 0) == "t" ? WriteResult::kWritten : WriteResult::kConflict;
    }

  private:
    bool query(const char* sql, std::initializer_list<const char*> parameters, Micros deadline) {
        return hub_.query(sql, parameters, WaitFor::kRegistry, deadline);
    }

    [[nodiscard]] std::string_view text(int row, int column) const {
        const char* value = hub_.value(row, column);
        return value != nullptr ? value : "";
    }

    std::int64_t integer(int row, int column, std::int64_t least = INT64_MIN,
                         std::int64_t most = INT64_MAX) {
        const std::optional<std::int64_t> value = parse_integer(text(row, column), least, most);
        has_bad_answer_ |= !value;
        return value.value_or(0);
    }

    Micros time(int row, int column) { return integer(row, column, 0, kLatestTime); }

    NodeRecord record(int row) {
        const std::optional<NodeName> name = NodeName::from(text(row, 5));
        if (!name) {
            return {};
        }
        return {*name,           parse_assignment(text(row, 6)),
                integer(row, 7), integer(row, 8),
                time(row, 9),    time(row, 10),
                time(row, 11)};
    }

    HubConnection hub_;
    std::int64_t session_ = 0;
    bool has_bad_answer_ = false;
};

Store& store() {
    static HubStore instance;
    return instance;
}

const char* check_address(const char* address, bool is_secret) {
    const std::span<const PQconninfoOption> options = parse_conninfo(address);
    if (options.empty()) {
        return "It is not a valid connection URI.";
    }
    const bool has_password = std::any_of(options.begin(), options.end(), [](const auto& option) {
        return option.val != nullptr && option.dispchar[0] == '*';
    });
    if (has_password && !is_secret) {
        return "It has a password, which any role can read unless pg_idgen is in "
               "shared_preload_libraries. Put the password in a file, and name that with passfile.";
    }
    return nullptr;
}

constexpr Provider kProvider{
    .scheme = "postgresql://",
    .other_scheme = "postgres://",
    .check_address = check_address,
    .store = store,
};

const Providers::Row provider_row(kProvider);

}  // namespace
}  // namespace idgen::registry
