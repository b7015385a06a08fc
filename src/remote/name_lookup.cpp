// The look-up runs in a thread, which has every signal blocked and touches nothing of the server's.
// It shares only a pipe with the worker, so a look-up that is cancelled can be left to end alone.
#include "remote/name_lookup.h"

#include <netdb.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "remote/worker.h"
#include "server/clock.h"
#include "server/text.h"

namespace idgen {
namespace {

struct LookupRequest {
    int pipe;
    char* hosts;
};

int get_addresses(const char* host, int flags, addrinfo** found) {
    addrinfo hints{};
    hints.ai_flags = flags;
    hints.ai_socktype = SOCK_STREAM;
    return getaddrinfo(host, nullptr, &hints, found);
}

bool is_name(const char* host) {
    if (host[0] == '\0' || host[0] == '/' || host[0] == '@') {
        return false;
    }
    addrinfo* found = nullptr;
    if (get_addresses(host, AI_NUMERICHOST, &found) != 0) {
        return true;
    }
    freeaddrinfo(found);
    return false;
}

void add_addresses(HostAddresses& addresses, const char* name, int position) {
    addrinfo* found = nullptr;
    if (const int error = get_addresses(name, 0, &found); error != 0) {
        addresses.error = error;
        return;
    }
    const int most =
        std::min(addresses.count + HostAddresses::kMostOfOneName, HostAddresses::kMost);
    for (const int family : {AF_INET, AF_INET6}) {
        const int first = addresses.count;
        for (const addrinfo* one = found; one != nullptr && addresses.count < most;
             one = one->ai_next) {
            auto& text = addresses.numeric[addresses.count];
            if (one->ai_family == family &&
                getnameinfo(one->ai_addr, one->ai_addrlen, text.data(), text.size(), nullptr, 0,
                            NI_NUMERICHOST) == 0) {
                addresses.host[addresses.count++] = position;
            }
        }
        std::sort(addresses.numeric.begin() + first, addresses.numeric.begin() + addresses.count);
    }
    freeaddrinfo(found);
}

HostAddresses look_up(char* hosts) {
    HostAddresses addresses{EAI_NONAME};
    for (int position = 0; hosts != nullptr; ++position) {
        if (const char* host = strsep(&hosts, ","); is_name(host)) {
            add_addresses(addresses, host, position);
        }
    }
    addresses.error = addresses.count > 0 ? 0 : addresses.error;
    return addresses;
}

void free_request(LookupRequest* request) {
    free(request->hosts);
    free(request);
}

void* run_lookup(void* argument) {
    auto* request = static_cast<LookupRequest*>(argument);
    const HostAddresses addresses = look_up(request->hosts);
    // This fails only if the look-up was cancelled.
    [[maybe_unused]] const ssize_t written = write(request->pipe, &addresses, sizeof(addresses));
    close(request->pipe);
    free_request(request);
    return nullptr;
}

bool start_thread(const char* hosts, int pipe) {
    auto* request = static_cast<LookupRequest*>(malloc(sizeof(LookupRequest)));
    if (request == nullptr) {
        return false;
    }
    *request = {pipe, strdup(hosts)};

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    const bool is_started =
        request->hosts != nullptr && pthread_create(&thread, nullptr, run_lookup, request) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (is_started) {
        pthread_detach(thread);
    } else {
        free_request(request);
    }
    return is_started;
}

}  // namespace

std::span<const char*> split_hosts(const char* list) {
    char* rest = pstrdup(list);
    const std::size_t count = std::count(rest, rest + strlen(rest), ',') + 1;
    const std::span items(static_cast<const char**>(palloc(count * sizeof(char*))), count);
    std::generate(items.begin(), items.end(), [&] { return strsep(&rest, ","); });
    return items;
}

std::span<Target> list_targets(const char* hosts, const HostAddresses& addresses, unsigned first) {
    const std::span<const char*> items = split_hosts(hosts);
    auto* targets = static_cast<Target*>(palloc((items.size() + addresses.count) * sizeof(Target)));
    std::size_t count = 0;
    for (int host = 0, next = 0; host < std::ssize(items); ++host) {
        if (!is_name(items[host])) {
            targets[count++] = {host, ""};
        }
        for (; next < addresses.count && addresses.host[next] == host; ++next) {
            targets[count++] = {host, addresses.numeric[next].data()};
        }
    }
    if (count > 0) {
        std::rotate(targets, targets + first % count, targets + count);
    }
    return {targets, count};
}

bool NameLookup::is_needed(const char* hosts) {
    const std::span<const char*> items = split_hosts(hosts);
    return std::any_of(items.begin(), items.end(), is_name);
}

bool NameLookup::start(const char* hosts) {
    cancel();
    std::array<int, 2> ends{};
    if (!AcquireExternalFD()) {
        return false;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
        ReleaseExternalFD();
        return false;
    }
    pipe_ = ends[0];
    if (!start_thread(hosts, ends[1])) {
        close(ends[1]);
        cancel();
    }
    return is_running();
}

HostAddresses NameLookup::finish() {
    Assert(is_running());
    HostAddresses addresses;
    // The thread has begun to write, so the rest is not long in coming.
    if (recv(pipe_, &addresses, sizeof(addresses), MSG_WAITALL) != sizeof(addresses)) {
        addresses = {EAI_AGAIN};
    }
    cancel();
    return addresses;
}

void NameLookup::cancel() {
    if (is_running()) {
        close(pipe_);
        pipe_ = PGINVALID_SOCKET;
        ReleaseExternalFD();
    }
}

const HostAddresses& WaitingLookup::resolve(const char* hosts, WaitFor reason, Micros deadline) {
    if (const std::uint64_t hash = hash_text(hosts); std::exchange(hosts_hash_, hash) != hash) {
        lookup_.cancel();
        last_ = {EAI_AGAIN};
    }
    if (!NameLookup::is_needed(hosts) || !(lookup_.is_running() || lookup_.start(hosts))) {
        return last_;
    }
    // If there is anything to connect to already, leave most of the time for that.
    if (!list_targets(hosts, last_, 0).empty()) {
        deadline -= (deadline - monotonic_clock()) * 2 / 3;
    }
    do {
        if (worker_wait(reason, deadline, lookup_.socket(), WL_SOCKET_READABLE)) {
            const HostAddresses answer = lookup_.finish();
            last_ = answer.error == EAI_AGAIN && last_.count > 0 ? last_ : answer;
        }
    } while (lookup_.is_running() && monotonic_clock() < deadline);
    return last_;
}

const char* describe_failure(const char* host, const HostAddresses& addresses) {
    return psprintf("could not translate host name \"%.200s\" to address: %s", host,
                    gai_strerror(addresses.error));
}

}  // namespace idgen
