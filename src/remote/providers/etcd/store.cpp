// A registry in etcd:
//
//   PREFIX/nodes/NUMBER  the record
//   PREFIX/live/NUMBER   a copy under the holder's lease. It shows that the holder is alive, and
//                        lets a report read the live records without all the others.
//
// etcd keeps no times. So the registry's clock is the Date header of its replies, and a writer adds
// that clock's time to the record, as a last line.
#include "remote/registry/store.h"

#include "core/ascii.h"
#include "remote/providers/etcd/client.h"
#include "remote/registry/provider.h"
#include "remote/worker.h"
#include "server/clock.h"
#include "server/text.h"

namespace idgen::etcd {
namespace {

using namespace registry;

constexpr std::string_view kTimeLine = "\nwritten_at=";

Entry parse_entry(std::int64_t number, Json pair) {
    const std::string_view text = pair["value"].bytes();
    const std::size_t line = text.rfind(kTimeLine);
    const auto written_at =
        line != std::string_view::npos
            ? parse_integer(trim(text.substr(line + kTimeLine.size())), 0, kLatestTime)
            : std::nullopt;
    return {number, written_at ? parse_record(text) : NodeRecord{}, pair["mod_revision"].integer(),
            written_at.value_or(0)};
}

// The file's first line.
const char* read_password(const char* path) {
    FILE* file = AllocateFile(path, "r");
    if (file == nullptr) {
        ereport(ERROR, errcode_for_file_access(), errmsg("could not open the passfile: %m"));
    }
    std::array<char, 1024> line{};
    const char* text = fgets(line.data(), line.size(), file) != nullptr ? line.data() : "";
    FreeFile(file);
    return pnstrdup(text, strcspn(text, "\r\n"));
}

class EtcdStore final : public Store {
  public:
    // Connects only at the first call.
    bool open(const char* address, Micros /*deadline*/) override {
        require_module(curl_module);
        // The client is kept from session to session, since it knows which member to try next.
        if (uri_ == nullptr || strcmp(uri_, address) != 0) {
            use_address(address);
        }
        if (address_.password_file != nullptr) {
            strlcpy(password_.data(), read_password(address_.password_file), password_.size());
            address_.cluster.password = password_.data();
        }
        is_open_ = true;
        return true;
    }

    void close() override {
        // After a failure, or in the middle of a call, the lease is left to expire.
        if (is_open_ && lease_ != 0 && !client_->is_busy() && PostmasterIsAlive()) {
            call("lease/revoke", lease_request(), monotonic_clock() + kSecond / 2);
        }
        if (client_) {
            client_->close();
        }
        lease_ = 0;
        is_open_ = false;
    }

    [[nodiscard]] bool is_open() const override { return is_open_; }
    [[nodiscard]] const char* error() const override { return error_.data(); }

    std::optional<Listing> read(std::optional<std::int64_t> own, Micros deadline) override {
        if (!renew_lease(deadline)) {
            return std::nullopt;
        }
        const char* nodes =
            own ? psprintf(R"({"key": %s})", json_key("nodes", *own)) : range_of("nodes");
        const Micros asked_at = monotonic_clock();
        const Reply reply =
            call("kv/txn",
                 psprintf(R"({"success": [{"request_range": %s}, {"request_range": %s}]})", nodes,
                          range_of("live")),
                 deadline);
        const Micros answered_at = monotonic_clock();
        if (reply.status != Reply::kAnswered) {
            return std::nullopt;
        }
        const Json responses = reply.body["responses"];
        if (!reply.date || responses.length() != 2) {
            fail("its reply lacks the records or a Date header");
            return std::nullopt;
        }

        // This time may be off by half a second, and so may that in each record.
        const Micros now = *reply.date + kSecond / 2;
        clock_offset_ = now - answered_at;
        return Listing{
            merge(entries_in(responses.at(0), "nodes"), entries_in(responses.at(1), "live"), own),
            now, asked_at - kSecond, answered_at + kSecond};
    }

    WriteResult write(std::int64_t number, const Entry* seen, const NodeRecord& record,
                      Presence presence, Micros deadline) override {
        RecordText text;
        const char* value =
            json_bytes(psprintf("%s%s%s\n", c_string(trim(format_record(record, text))),
                                c_string(kTimeLine), decimal(clock_offset_ + monotonic_clock())));
        if (presence == Presence::kLive && !ensure_lease(deadline)) {
            return WriteResult::kFailed;
        }
        const char* node = json_key("nodes", number);
        const char* live = json_key("live", number);
        const char* change_of_presence =
            presence == Presence::kLive
                ? psprintf(R"({"request_put": {"key": %s, "value": %s, "lease": "%s"}})", live,
                           value, decimal(lease_))
                : psprintf(R"({"request_delete_range": {"key": %s}})", live);
        // A missing key has revision 0.
        const Reply reply =
            call("kv/txn",
                 psprintf(R"({"compare": [{"key": %s, "target": "MOD", "mod_revision": "%s"}],
                         "success": [{"request_put": {"key": %s, "value": %s}}, %s]})",
                          node, decimal(seen != nullptr ? seen->version : 0), node, value,
                          change_of_presence),
                 deadline);
        if (reply.status != Reply::kAnswered) {
            return WriteResult::kFailed;
        }
        return reply.body["succeeded"].is_true() ? WriteResult::kWritten : WriteResult::kConflict;
    }

  private:
    void use_address(const char* uri) {
        if (context_ == nullptr) {
            context_ =
                AllocSetContextCreate(TopMemoryContext, "pg_idgen etcd", ALLOCSET_SMALL_SIZES);
        }
        MemoryContextReset(context_);
        MemoryContext caller = MemoryContextSwitchTo(context_);
        address_ = {};
        uri_ = pstrdup(uri);
        [[maybe_unused]] const char* broken_rule = parse_registry_address(uri_, address_);
        Assert(broken_rule == nullptr);
        MemoryContextSwitchTo(caller);
        client_.emplace(address_.cluster, kMemberTimeout);
    }

    Reply call(const char* method, const char* request, Micros deadline) {
        Reply reply = client_->call(method, request);
        while (reply.status == Reply::kPending && monotonic_clock() < deadline) {
            worker_wait(WaitFor::kRegistry, std::min(deadline, client_->resume_at()),
                        client_->socket(), client_->events());
            reply = client_->resume();
        }
        if (reply.status != Reply::kAnswered) {
            fail(reply.status == Reply::kFailed ? reply.error : "no answer in time");
        }
        return reply;
    }

    void fail(const char* error) {
        copy_as_ascii(error, error_);
        is_open_ = false;
    }

    [[nodiscard]] const char* lease_request() const {
        return psprintf(R"({"ID": "%s"})", decimal(lease_));
    }

    bool renew_lease(Micros deadline) {
        if (lease_ != 0) {
            const Reply reply = call("lease/keepalive", lease_request(), deadline);
            lease_ = reply.body["TTL"].integer() > 0 ? lease_ : 0;
        }
        return is_open_;
    }

    bool ensure_lease(Micros deadline) {
        if (lease_ == 0) {
            const char* request = psprintf(R"({"TTL": "%s"})", decimal(kSessionTimeout / kSecond));
            lease_ = call("lease/grant", request, deadline).body["ID"].integer();
        }
        if (lease_ == 0 && is_open_) {
            fail("it granted no lease");
        }
        return is_open_;
    }

    [[nodiscard]] const char* json_key(const char* folder, std::int64_t number) const {
        return json_bytes(psprintf("%s/%s/%s", address_.prefix, folder, decimal(number)));
    }

    // The keys whose last part begins with a digit. In ASCII, ":" follows "9".
    [[nodiscard]] const char* range_of(const char* folder) const {
        return psprintf(R"({"key": %s, "range_end": %s})", json_key(folder, 0),
                        json_bytes(psprintf("%s/%s/:", address_.prefix, folder)));
    }

    [[nodiscard]] std::span<Entry> entries_in(Json response, const char* folder) const {
        const Json pairs = response["response_range"]["kvs"];
        const std::string_view start = psprintf("%s/%s/", address_.prefix, folder);
        const std::span<Entry> entries = allocate_array<Entry>(pairs.length());
        std::size_t count = 0;
        for (std::size_t i = 0; i < entries.size(); ++i) {
            const Json pair = pairs.at(i);
            const std::string_view key = pair["key"].bytes();
            const std::string_view name = key.starts_with(start) ? key.substr(start.size()) : "";
            const auto number = parse_integer(name, 0, kMaxNumber);
            if (number && name == decimal(*number)) {
                entries[count++] = parse_entry(*number, pair);
            }
        }
        const std::span<Entry> found = entries.first(count);
        std::ranges::sort(found, {}, &Entry::number);
        return found;
    }

    // If only the record of `own` was read, the live copies stand for the other records.
    static std::span<Entry> merge(std::span<Entry> nodes, std::span<const Entry> live,
                                  std::optional<std::int64_t> own) {
        for (Entry& entry : nodes) {
            entry.is_live = std::ranges::binary_search(live, entry.number, {}, &Entry::number);
        }
        if (!own) {
            return nodes;
        }
        const std::span<Entry> all = allocate_array<Entry>(nodes.size() + live.size());
        auto end = std::copy(nodes.begin(), nodes.end(), all.begin());
        for (const Entry& entry : live) {
            if (entry.number != *own) {
                *end = entry;
                (end++)->is_live = true;
            }
        }
        std::ranges::sort(all.begin(), end, {}, &Entry::number);
        return {all.begin(), end};
    }

    MemoryContext context_ = nullptr;  // holds the URI and its parts
    const char* uri_ = nullptr;
    RegistryAddress address_;
    std::array<char, 1024> password_{};
    std::optional<Client> client_;
    bool is_open_ = false;
    std::int64_t lease_ = 0;
    Micros clock_offset_ = 0;  // the registry's clock less the monotonic one, at the last read
    std::array<char, 512> error_{};
};

Store& store() {
    static EtcdStore instance;
    return instance;
}

const char* check_address(const char* uri, bool is_secret) {
    RegistryAddress address;
    if (const char* rule = parse_registry_address(uri, address)) {
        return rule;
    }
    if (address.cluster.password[0] != '\0' && !is_secret) {
        return "It has a password, which any role can read unless pg_idgen is in "
               "shared_preload_libraries. Put the password in a file, and name that with passfile.";
    }
    return nullptr;
}

constexpr Provider kProvider{
    .scheme = kScheme,
    .other_scheme = kTlsScheme,
    .check_address = check_address,
    .store = store,
};

const Providers::Row row(kProvider);

}  // namespace
}  // namespace idgen::etcd
