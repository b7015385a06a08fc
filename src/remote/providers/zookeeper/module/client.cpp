// The module pg_idgen_zookeeper, over ZooKeeper's multi-threaded C client.
//
// The client's threads block every signal and never call the server. They run the completions
// below, which store an answer and write a byte to a pipe that the worker sleeps on.
#include <fcntl.h>
#include <unistd.h>
#include <zookeeper/zookeeper.h>

#include <csignal>

#include "remote/providers/zookeeper/client.h"

namespace idgen::registry {
namespace {

using Result = ZooKeeperClient::Result;
using Change = ZooKeeperClient::Change;
using Znode = ZooKeeperClient::Znode;

zhandle_t* handle = nullptr;
std::int64_t session_id = 0;
ZooKeeperClient::Sleep sleep_on = nullptr;
std::array<int, 2> wake_pipe = {-1, -1};
const char* last_error = "";

// A completion stores its answer before it decrements `pending`. These are sequentially consistent,
// so a worker that sees the new count sees the answer.
std::atomic<int> session_state{0};
std::atomic<std::size_t> pending{0};
std::atomic<int> outcome{ZOK};

void wake_worker() {
    // If the pipe is full, the worker is awake already.
    [[maybe_unused]] const ssize_t written = write(wake_pipe[1], "", 1);
}

void complete(int code) {
    if (code != ZOK) {
        outcome.store(code);
    }
    if (pending.fetch_sub(1) == 1) {
        wake_worker();
    }
}

// Joins the threads, so no completion runs afterwards.
void close_session() {
    if (handle != nullptr) {
        zookeeper_close(handle);
        handle = nullptr;
    }
}

Result fail(const char* message) {
    last_error = message;
    close_session();
    return Result::kFailed;
}

template <typename Condition>
bool await(Condition is_met, Micros deadline) {
    while (!is_met()) {
        if (!sleep_on(wake_pipe[0], deadline)) {
            return is_met();
        }
        std::array<char, 64> bytes;
        [[maybe_unused]] const ssize_t drained = read(wake_pipe[0], bytes.data(), bytes.size());
    }
    return true;
}

// Sends `count` requests without waiting in between, and then waits for all.
template <typename Send>
Result call(std::size_t count, Send send, Micros deadline) {
    Assert(handle != nullptr);
    outcome.store(ZOK);
    pending.store(count);
    for (std::size_t i = 0; i < count; ++i) {
        if (const int code = send(i); code != ZOK) {
            return fail(zerror(code));
        }
    }
    if (!await([] { return pending.load() == 0; }, deadline)) {
        return fail("no answer in time");
    }
    switch (const int code = outcome.load()) {
        case ZOK:
            return Result::kOk;
        case ZNONODE:
            return Result::kNoNode;
        case ZNODEEXISTS:
        case ZBADVERSION:
            return Result::kConflict;
        default:
            return fail(zerror(code));
    }
}

void on_event(zhandle_t* /*handle*/, int type, int state, const char* /*path*/, void* /*context*/) {
    if (type == ZOO_SESSION_EVENT) {
        session_state.store(state);
        wake_worker();
    }
}

bool open_pipe() {
    if (pipe(wake_pipe.data()) != 0) {
        return false;
    }
    for (const int end : wake_pipe) {
        ReserveExternalFD();
        (void)fcntl(end, F_SETFL, O_NONBLOCK);
    }
    return true;
}

Result open_session(const char* hosts, Micros session_timeout, ZooKeeperClient::Sleep sleep,
                    Micros deadline) {
    if (wake_pipe[0] < 0 && !open_pipe()) {
        return fail("could not create a pipe");
    }
    sleep_on = sleep;
    session_state.store(0);
    // The client would write its own log into the server's.
    zoo_set_debug_level(ZooLogLevel{});
    zoo_deterministic_conn_order(1);

    // The threads inherit this mask.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    handle = zookeeper_init(hosts, on_event, static_cast<int>(session_timeout / kMillisecond),
                            nullptr, nullptr, 0);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);

    if (handle == nullptr) {
        return fail("could not resolve the hosts of ZooKeeper");
    }
    if (!await([] { return session_state.load() == ZOO_CONNECTED_STATE; }, deadline)) {
        return fail("could not connect to ZooKeeper");
    }
    session_id = zoo_client_id(handle)->client_id;
    return Result::kOk;
}

void on_data(int code, const char* data, int length, const Stat* stat, const void* context) {
    Znode& znode = *static_cast<Znode*>(const_cast<void*>(context));
    znode.exists = code == ZOK;
    if (znode.exists) {
        znode.is_ours = stat->ephemeralOwner == session_id;
        znode.version = stat->version;
        znode.modified_at = stat->mtime * kMillisecond;
        znode.length = std::min<std::size_t>(std::max(length, 0), znode.data.size());
        std::copy_n(data, znode.length, znode.data.begin());
    }
    complete(code == ZNONODE ? ZOK : code);
}

Result get(std::span<Znode> znodes, Micros deadline) {
    return call(
        znodes.size(),
        [&](std::size_t i) { return zoo_aget(handle, znodes[i].path, 0, on_data, &znodes[i]); },
        deadline);
}

// Takes the names over from the client, which would free them.
void on_children(int code, const String_vector* names, const void* context) {
    if (code == ZOK) {
        std::swap(*static_cast<String_vector*>(const_cast<void*>(context)),
                  *const_cast<String_vector*>(names));
    }
    complete(code);
}

Result list(const char* path, List** children, Micros deadline) {
    String_vector names{};
    const Result result = call(
        1, [&](std::size_t) { return zoo_aget_children(handle, path, 0, on_children, &names); },
        deadline);
    for (const char* name : std::span(names.data, names.count)) {
        *children = lappend(*children, pstrdup(name));
    }
    deallocate_String_vector(&names);
    return result;
}

void prepare(zoo_op_t* operation, const Change& change, Stat* stat) {
    const char* data = change.data.empty() ? "" : change.data.data();
    const int length = static_cast<int>(change.data.size());
    switch (change.kind) {
        case Change::kCreate:
        case Change::kCreateEphemeral:
            zoo_create_op_init(operation, change.path, data, length, &ZOO_OPEN_ACL_UNSAFE,
                               change.kind == Change::kCreate ? ZOO_PERSISTENT : ZOO_EPHEMERAL,
                               nullptr, 0);
            break;
        case Change::kSet:
            zoo_set_op_init(operation, change.path, data, length, change.version, stat);
            break;
        case Change::kDelete:
            zoo_delete_op_init(operation, change.path, change.version);
            break;
    }
}

Result change(std::span<const Change> changes, Micros* set_at, Micros deadline) {
    Assert(changes.size() <= ZooKeeperClient::kMaxChanges);
    std::array<zoo_op_t, ZooKeeperClient::kMaxChanges> operations{};
    std::array<zoo_op_result_t, ZooKeeperClient::kMaxChanges> results{};
    Stat stat{};
    for (std::size_t i = 0; i < changes.size(); ++i) {
        prepare(&operations[i], changes[i], &stat);
    }
    const auto send = [&](std::size_t) {
        return zoo_amulti(
            handle, static_cast<int>(changes.size()), operations.data(), results.data(),
            [](int code, const void*) { complete(code); }, nullptr);
    };
    const Result result = call(1, send, deadline);
    if (set_at != nullptr) {
        *set_at = stat.mtime * kMillisecond;
    }
    return result;
}

constexpr ZooKeeperClient kClient{
    .open = open_session,
    .close = close_session,
    .is_open = [] { return handle != nullptr; },
    .error = [] { return last_error; },
    .get = get,
    .list = list,
    .change = change,
    .session_timeout = [] { return zoo_recv_timeout(handle) * kMillisecond; },
};

}  // namespace
}  // namespace idgen::registry

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT const idgen::registry::ZooKeeperClient* pg_idgen_zookeeper() {
    return &idgen::registry::kClient;
}
}
