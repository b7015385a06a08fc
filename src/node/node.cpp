#include "node/node.h"

#include "citus/cluster.h"
#include "generator/counter/advance.h"
#include "generator/history/origin.h"
#include "remote/registry/lease.h"
#include "remote/registry/settings.h"
#include "server/setting.h"

namespace idgen {
namespace {

int node_id = 0;
GuardedSetting node_id_setting("idgen.node_id");

// For a server of group 0, which such a worker believes itself to be. A distributed database's
// coordinator always has metadata.
bool is_worker_without_metadata() {
    return citus::lacks_metadata() && (citus::is_internal_connection() || citus::is_distributed() ||
                                       read_origin().was_citus_worker);
}

// The number while idgen.node_id is unset. It is read once in a transaction.
std::int64_t default_node_id() {
    static std::uint64_t epoch = 0;
    static std::int64_t number = 0;
    if (epoch != binding_epoch) {
        const std::uint64_t before = binding_epoch;
        const std::optional<std::int32_t> group = citus::local_group();
        if (group == 0 && is_worker_without_metadata()) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("this Citus worker has no node number"),
                    errdetail("Without metadata, it would take the coordinator's."),
                    errhint("Call start_metadata_sync_to_node(), or set idgen.node_id on it. If it "
                            "is now a coordinator, call citus_set_coordinator_host()."));
        }
        number = group.value_or(0);
        epoch = before;
    }
    return number;
}

// Is 0 the number only because nothing gives one?
bool lacks_number() {
    return !registry::is_configured() && !node_id_setting.is_set() && default_node_id() == 0;
}

}  // namespace

void define_node_settings() {
    node_id_setting.define([](const char* name) {
        DefineCustomIntVariable(
            name, "Sets the node number in Snowflake IDs.",
            "It is also the remainder of segment tags that were created with remainder -1.",
            &node_id, 0, 0, INT_MAX, PGC_SUSET, 0, nullptr,
            [](int, void*) { unbind_all_generators(); }, nullptr);
    });
    registry::define_settings();
}

std::optional<std::int64_t> configured_node_id() {
    node_id_setting.require_intact();
    return peek_configured_node_id();
}

std::optional<std::int64_t> peek_configured_node_id() {
    return node_id_setting.is_intact() && node_id_setting.is_set() ? std::optional(node_id)
                                                                   : std::nullopt;
}

NodeLease node_lease() {
    if (registry::is_configured()) {
        return registry::await_lease();
    }
    const std::optional<std::int64_t> configured = configured_node_id();
    return NodeLease{configured ? *configured : default_node_id()};
}

// `checked` remembers the last answer for all connections, so that few draws read the origin.
void check_node_number(std::atomic<std::int64_t>& checked, std::int64_t number) {
    const bool is_lacking = number == 0 && lacks_number();
    if (!is_lacking && !registry::is_configured() && !node_id_setting.is_for_everybody()) {
        return;
    }
    const std::int64_t answer = is_lacking ? -1 : number + 1;
    if (checked.load(std::memory_order_relaxed) == answer) {
        return;
    }
    if (!is_lacking) {
        record_node(number);
    } else if (const std::int64_t recorded = read_origin().node; recorded != 0) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("this database had node number %s, and now has none", decimal(recorded)),
                errdetail("As node 0 it could make the same Snowflake IDs as another server."),
                errhint("Set idgen.node_id, or run idgen.acknowledge() to accept 0."));
    }
    checked.store(answer, std::memory_order_relaxed);
}

// A number from idgen.node_id never expires, so only a registry's lease needs this.
void extend_node_lease(Micros time) {
    (void)registry::await_lease(time);
}

bool note_node_time(std::int64_t number, Micros time) {
    return !registry::is_configured() || registry::use_time(number, time);
}

std::optional<std::int64_t> peek_node_id() {
    if (registry::is_configured()) {
        return registry::peek_number();
    }
    if (!node_id_setting.is_intact()) {
        return std::nullopt;
    }
    return node_id_setting.is_set() ? node_id : citus::local_group().value_or(0);
}

// The recorded number, if draws fail for lack of it. The argument accepts 0 in its place.
IDGEN_FUNCTION(idgen_lost_node_id) {
    unbind_all_generators();
    const std::int64_t recorded = read_origin().node;
    if (recorded == 0 || !node_id_setting.is_intact() || !lacks_number()) {
        PG_RETURN_NULL();
    }
    if (PG_GETARG_BOOL(0)) {
        PreventCommandIfReadOnly("idgen.acknowledge()");
        if (!may_advance(find_origin())) {
            ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("must be owner of the database to accept node number 0"));
        }
        record_node(0);
    }
    PG_RETURN_INT64(recorded);
}

IDGEN_FUNCTION(idgen_note_citus_worker) {
    const std::optional<std::int32_t> group = citus::local_group();
    if (group && superuser() && (group != 0 || is_worker_without_metadata())) {
        PreventCommandIfReadOnly("idgen_internal.note_citus_worker()");
        record_citus_worker();
    }
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_node_id) {
    // Transactions are counted only from a connection's first draw.
    unbind_all_generators();
    PG_RETURN_INT32(static_cast<int32>(node_lease().number));
}

}  // namespace idgen
