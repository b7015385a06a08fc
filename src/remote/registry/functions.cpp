// idgen.nodes, idgen.node_release() and idgen.registry_status().
#include "remote/registry/lease.h"
#include "remote/registry/problem.h"
#include "remote/registry/settings.h"
#include "remote/registry/store.h"
#include "server/clock.h"
#include "server/datum.h"
#include "server/shared_memory.h"

namespace idgen::registry {
namespace {

void ask_worker(RequestCounter& counter) {
    WorkerWait wait;
    const auto pause = [&] {
        if (!wait.pause()) {
            raise_error(explain(Problem::kNone));
        }
    };
    // A worker that has yet to reload would ask another registry.
    while (shared().applied.load() != settings().fingerprint && ConfigReloadPending == 0) {
        pause();
    }
    const std::uint64_t ticket = ++counter.asked;
    while (counter.answered.load() < ticket) {
        pause();
    }
}

std::span<Entry> fetch_entries() {
    (void)settings();
    Shared& state = shared();
    ask_worker(state.listing);
    Assert(!holds_lwlock());
    LWLockAcquire(&state.listing_lock, LW_SHARED);
    const bool is_read = DsaPointerIsValid(state.entries);
    const std::span<Entry> entries = allocate_array<Entry>(state.entry_count);
    if (is_read) {
        memcpy(entries.data(), dsa_get_address(shared_area(), state.entries), entries.size_bytes());
    }
    LWLockRelease(&state.listing_lock);
    if (!is_read) {
        raise_error(explain(Problem::kUnreachable));
    }
    return entries;
}

Datum entry_row(TupleDesc type, const Entry& entry) {
    const NodeRecord& record = entry.record;
    Column name;
    Column last_report;
    Column horizon;
    if (record.assignment != Assignment::kUnknown) {
        const char* utf8 = record.name.c_str();
        name = text_datum(pg_any_to_server(utf8, static_cast<int>(strlen(utf8)), PG_UTF8));
        last_report = TimestampTzGetDatum(to_timestamp(record.last_report));
        horizon = TimestampTzGetDatum(to_timestamp(record.horizon));
    }
    return form_row(type, {Int32GetDatum(static_cast<int32>(entry.number)), name,
                           text_datum(assignment_name(record.assignment)),
                           BoolGetDatum(entry.is_live), last_report, horizon});
}

ReleaseAnswer ask_release(const NodeName& name) {
    // No object has OID 0, so nothing else takes this lock. An error releases it.
    LockSharedObject(ExtensionRelationId, InvalidOid, 0, ExclusiveLock);
    Shared& state = shared();
    state.release_name.store(name);
    ask_worker(state.release);
    const ReleaseAnswer answer = state.release_answer.load();
    UnlockSharedObject(ExtensionRelationId, InvalidOid, 0, ExclusiveLock);
    return answer;
}

// A holder that has just died appears live until its session expires, so wait for that. If its
// record changes meanwhile, it is really alive.
Release release_when_dead(const NodeName& name) {
    const ReleaseAnswer first = ask_release(name);
    // ZooKeeper ends sessions at its ticks, which can add half of the timeout.
    const Micros give_up_at = monotonic_clock() + first.session_timeout * 3 / 2 + kReportInterval;
    ReleaseAnswer answer = first;
    while (answer.outcome == Release::kLive && answer.version == first.version &&
           monotonic_clock() < give_up_at) {
        nap(WaitFor::kRegistry, kSecond / 4);
        answer = ask_release(name);
    }
    return answer.outcome;
}

struct Status {
    const char* state;
    const char* problem = nullptr;
};

Status status_of(const LeaseStatus& lease_status) {
    if (RecoveryInProgress()) {
        return {"standby"};
    }
    if (!lease_status.made_at || lease_status.settings != settings().fingerprint) {
        return {shared().worker.is_running() ? "joining" : "idle"};
    }
    if (!lease_status.is_fresh(monotonic_clock())) {
        return {"stalled", summarize(explain(Problem::kNone))};
    }
    if (lease_status.problem == Problem::kNone) {
        return {lease_status.lease ? "active" : "joining"};
    }
    const char* problem = summarize(explain(lease_status));
    if (lease_status.problem == Problem::kUnreachable) {
        return {"offline", problem};
    }
    return {lease_status.lease ? "active" : "refused", problem};
}

}  // namespace

IDGEN_FUNCTION(idgen_registry_nodes) {
    if (SRF_IS_FIRSTCALL()) {
        FuncCallContext* first = SRF_FIRSTCALL_INIT();
        MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);
        const std::span<Entry> entries = is_configured() ? fetch_entries() : std::span<Entry>();
        first->tuple_desc = result_row_type(fcinfo);
        first->user_fctx = entries.data();
        first->max_calls = entries.size();
        MemoryContextSwitchTo(caller);
    }
    FuncCallContext* call = SRF_PERCALL_SETUP();
    if (call->call_cntr == call->max_calls) {
        SRF_RETURN_DONE(call);
    }
    const Datum row =
        entry_row(call->tuple_desc, static_cast<const Entry*>(call->user_fctx)[call->call_cntr]);
    SRF_RETURN_NEXT(call, row);
}

IDGEN_FUNCTION(idgen_node_release) {
    const std::string_view text = bytes_of(required_argument(fcinfo, 0, "name"));
    PreventCommandIfReadOnly("idgen.node_release()");
    if (!is_configured()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("this server has no node registry"),
                errhint("Call this on a server where idgen.node_registry is set."));
    }
    (void)settings();
    const std::optional<NodeName> name =
        NodeName::from(pg_server_to_any(c_string(text), static_cast<int>(text.size()), PG_UTF8));
    switch (name ? release_when_dead(*name) : Release::kUnknownName) {
        case Release::kDone:
            break;
        case Release::kUnknownName:
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                    errmsg("node \"%s\" does not exist", printable(text)),
                    errhint("The view idgen.nodes lists the names."));
        case Release::kLive:
            ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                    errmsg("node \"%s\" is live", printable(text)),
                    errhint("Stop that server first."));
        case Release::kUnreachable:
            raise_error(explain(Problem::kUnreachable));
    }
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_registry_status) {
    TupleDesc type = result_row_type(fcinfo);
    if (!is_configured()) {
        return form_row(type, {{}, {}, {}, {}});
    }
    if (const char* problem = settings_problem()) {
        return form_row(type, {text_datum("misconfigured"), text_datum(problem), {}, {}});
    }
    const LeaseStatus lease_status = shared().lease_status.load();
    const Status status = status_of(lease_status);
    Column problem;
    Column skew;
    Column last_report;
    if (status.problem != nullptr) {
        problem = text_datum(status.problem);
    }
    if (lease_status.clock_result.expected) {
        skew = interval_datum(lease_status.checked_at.wall - *lease_status.clock_result.expected);
    }
    if (lease_status.last_report) {
        last_report = TimestampTzGetDatum(to_timestamp(*lease_status.last_report));
    }
    return form_row(type, {text_datum(status.state), problem, skew, last_report});
}

}  // namespace idgen::registry
