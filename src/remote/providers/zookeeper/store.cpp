// A registry in ZooKeeper:
//
//   PATH/nodes/NUMBER  the record
//   PATH/live/NUMBER   ephemeral: it shows that the holder is alive
//   PATH/clock         written to learn ZooKeeper's time, which it has no call for
#include "remote/registry/store.h"
#include "core/ascii.h"
#include "core/registry/address.h"
#include "remote/module.h"
#include "remote/name_lookup.h"
#include "remote/providers/zookeeper/client.h"
#include "remote/registry/provider.h"
#include "remote/worker.h"
#include "server/clock.h"
#include "server/text.h"

namespace idgen::registry {
namespace {

using Result = ZooKeeperClient::Result;
using Change = ZooKeeperClient::Change;
using Znode = ZooKeeperClient::Znode;

constexpr const char* kScheme = "zookeeper://";

Module zookeeper_module{"pg_idgen_zookeeper", "libzookeeper_mt"};

bool sleep_on(pgsocket socket, Micros deadline) {
    return worker_wait(WaitFor::kRegistry, deadline, socket, WL_SOCKET_READABLE) ||
           monotonic_clock() < deadline;
}

class ZooKeeperStore final : public Store {
  public:
    bool open(const char* address, Micros deadline) override {
        error_ = nullptr;
        client_ = &load_module<ZooKeeperClient>(zookeeper_module);
        const auto parts = parse_cluster_address(kScheme, address).value_or(ClusterAddress{});
        if (root_ != nullptr) {
            pfree(root_);
        }
        root_ = MemoryContextStrdup(TopMemoryContext, c_string(parts.path));
        const char* members = find_members(parts.hosts, deadline);
        return members != nullptr &&
               client_->open(members, kSessionTimeout, sleep_on, deadline) == Result::kOk;
    }

    void close() override {
        if (client_ != nullptr) {
            client_->close();
        }
    }

    [[nodiscard]] bool is_open() const override { return client_ != nullptr && client_->is_open(); }
    [[nodiscard]] const char* error() const override {
        return error_ != nullptr ? error_ : client_->error();
    }

    [[nodiscard]] Micros session_timeout() const override { return client_->session_timeout(); }

    std::optional<Listing> read(std::optional<std::int64_t> own, Micros deadline) override {
        // The write also brings our member of the ensemble up to date before we read from it.
        Listing listing;
        Result result = read_time(listing, deadline);
        if (result == Result::kNoNode && create_layout(deadline)) {
            result = read_time(listing, deadline);
        }
        if (!succeeded(result)) {
            return std::nullopt;
        }
        const auto numbers = list_numbers(own ? "live" : "nodes", own, deadline);
        if (!numbers) {
            return std::nullopt;
        }
        const std::span<Znode> znodes = allocate_array<Znode>(numbers->size());
        for (std::size_t i = 0; i < znodes.size(); ++i) {
            znodes[i].path = path("nodes", (*numbers)[i]);
        }
        if (!succeeded(client_->get(znodes, deadline))) {
            return std::nullopt;
        }
        // Read this after the records. A server that becomes live later also changes its record's
        // version, so a write that relies on this listing would fail.
        const auto live = list_numbers("live", std::nullopt, deadline);
        if (!live) {
            return std::nullopt;
        }

        const std::span<Entry> entries = allocate_array<Entry>(znodes.size());
        std::size_t count = 0;
        for (std::size_t i = 0; i < znodes.size(); ++i) {
            const Znode& znode = znodes[i];
            const std::int64_t number = (*numbers)[i];
            if (znode.exists) {
                entries[count++] = {number, parse_record({znode.data.data(), znode.length}),
                                    znode.version, znode.modified_at,
                                    std::binary_search(live->begin(), live->end(), number)};
            }
        }
        listing.entries = entries.first(count);
        return listing;
    }

    WriteResult write(std::int64_t number, const Entry* seen, const NodeRecord& record,
                      Presence presence, Micros deadline) override {
        Znode live{};
        live.path = path("live", number);
        if (!succeeded(client_->get({&live, 1}, deadline))) {
            return WriteResult::kFailed;
        }
        RecordText text;
        std::array<Change, ZooKeeperClient::kMaxChanges> changes{};
        std::size_t count = 0;
        changes[count++] = {seen != nullptr ? Change::kSet : Change::kCreate, path("nodes", number),
                            format_record(record, text),
                            seen != nullptr ? static_cast<std::int32_t>(seen->version) : -1};
        const bool stays = live.exists && live.is_ours && presence == Presence::kLive;
        if (live.exists && !stays) {
            changes[count++] = {Change::kDelete, live.path};
        }
        if (presence == Presence::kLive && !stays) {
            changes[count++] = {Change::kCreateEphemeral, live.path};
        }
        const Result result = client_->change({changes.data(), count}, nullptr, deadline);
        if (result == Result::kFailed) {
            return WriteResult::kFailed;
        }
        return result == Result::kOk ? WriteResult::kWritten : WriteResult::kConflict;
    }

  private:
    // Gives "address:port,...". We give up on a frozen member before the client would try the next,
    // so each session begins with another.
    const char* find_members(std::string_view hosts_and_ports, Micros deadline) {
        const std::span<const char*> members = split_hosts(c_string(hosts_and_ports));
        StringInfoData list;
        initStringInfo(&list);
        for (const char* member : members) {
            appendStringInfo(&list, ",%s", c_string(split_host_and_port(member).host));
        }
        const char* hosts = pstrdup(list.data + 1);
        const HostAddresses& addresses = lookup_.resolve(hosts, WaitFor::kRegistry, deadline);
        resetStringInfo(&list);
        for (const Target& target : list_targets(hosts, addresses, sessions_++)) {
            const HostAndPort member = split_host_and_port(members[target.host]);
            appendStringInfo(&list, ",%s:%d",
                             target.address[0] != '\0' ? target.address : c_string(member.host),
                             member.port);
        }
        if (list.len == 0) {
            strlcpy(lookup_error_.data(), describe_failure(hosts, addresses), lookup_error_.size());
            error_ = lookup_error_.data();
            return nullptr;
        }
        return list.data + 1;
    }

    [[nodiscard]] char* path(const char* child) const { return psprintf("%s/%s", root_, child); }
    [[nodiscard]] char* path(const char* child, std::int64_t number) const {
        return psprintf("%s/%s/%lld", root_, child, static_cast<long long>(number));
    }

    bool succeeded(Result result) {
        if (result == Result::kNoNode || result == Result::kConflict) {
            error_ = "a znode of the registry is missing";
        }
        return result == Result::kOk;
    }

    Result read_time(Listing& listing, Micros deadline) {
        const Change touch{Change::kSet, path("clock")};
        listing.asked_at = monotonic_clock();
        const Result result = client_->change({&touch, 1}, &listing.registry_now, deadline);
        listing.answered_at = monotonic_clock();
        return result;
    }

    Result create(std::string_view path, Micros deadline) {
        const Change create{Change::kCreate, c_string(path)};
        return client_->change({&create, 1}, nullptr, deadline);
    }

    // We may have no rights to the ancestors of our path, so this touches only those that are
    // missing: it goes up until it can create one, and then down again.
    bool ensure(std::string_view path, Micros deadline) {
        List* children = NIL;
        Result result = client_->list(c_string(path), &children, deadline);
        std::size_t end = path.size();
        while (result == Result::kNoNode && end > 0) {
            result = create(path.substr(0, end), deadline);
            end = result == Result::kNoNode ? path.rfind('/', end - 1) : end;
        }
        while (result != Result::kFailed && end < path.size()) {
            end = path.find('/', end + 1);
            result = create(path.substr(0, end), deadline);
        }
        return result != Result::kFailed;
    }

    // The clock znode is created last, so if it exists, the others do too.
    bool create_layout(Micros deadline) {
        return ensure(path("nodes"), deadline) && ensure(path("live"), deadline) &&
               ensure(path("clock"), deadline);
    }

    // In order, with `extra` among them.
    std::optional<std::span<std::int64_t>> list_numbers(const char* child,
                                                        std::optional<std::int64_t> extra,
                                                        Micros deadline) {
        List* names = NIL;
        if (!succeeded(client_->list(path(child), &names, deadline))) {
            return std::nullopt;
        }
        const auto numbers = allocate_array<std::int64_t>(list_length(names) + 1);
        auto end = numbers.begin();
        for (int i = 0; i < list_length(names); ++i) {
            const auto* name = static_cast<const char*>(list_nth(names, i));
            if (const auto number = parse_integer(name, 0, kMaxNumber)) {
                *end++ = *number;
            }
        }
        if (extra) {
            *end++ = *extra;
        }
        std::sort(numbers.begin(), end);
        return std::span(numbers.begin(), std::unique(numbers.begin(), end));
    }

    const ZooKeeperClient* client_ = nullptr;
    char* root_ = nullptr;
    const char* error_ = nullptr;
    WaitingLookup lookup_;
    std::array<char, 320> lookup_error_{};
    unsigned sessions_ = 0;
};

Store& store() {
    static ZooKeeperStore instance;
    return instance;
}

const char* check_address(const char* address, bool /*is_secret*/) {
    return parse_cluster_address(kScheme, address)
               ? nullptr
               : "The form for ZooKeeper is zookeeper://host:port,host:port/path.";
}

constexpr Provider kProvider{.scheme = kScheme, .check_address = check_address, .store = store};

const Providers::Row row(kProvider);

}  // namespace
}  // namespace idgen::registry
