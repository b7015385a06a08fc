#include "node/node.h"

#include "citus/cluster.h"
#include "generator/generator.h"
#include "remote/registry/lease.h"
#include "remote/registry/settings.h"
#include "server/setting.h"

namespace idgen {
namespace {

int node_id = 0;
GuardedSetting node_id_setting("idgen.node_id");

// The number while idgen.node_id is unset. It is read once in a transaction.
std::int64_t default_node_id() {
    static std::uint64_t epoch = 0;
    static std::int64_t number = 0;
    if (epoch != binding_epoch) {
        const std::uint64_t before = binding_epoch;
        const std::optional<std::int32_t> group = citus::local_group();
        if (group == 0 && citus::is_worker_without_metadata()) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("this Citus worker has no node number"),
                    errdetail("Without metadata, it would take the coordinator's."),
                    errhint("Call start_metadata_sync_to_node(), or set idgen.node_id on it."));
        }
        number = group.value_or(0);
        epoch = before;
    }
    return number;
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

IDGEN_FUNCTION(idgen_node_id) {
    // Transactions are counted only from a connection's first draw.
    unbind_all_generators();
    PG_RETURN_INT32(static_cast<int32>(node_lease().number));
}

}  // namespace idgen
