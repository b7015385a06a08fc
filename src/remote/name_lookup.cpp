// The look-up runs in a thread, which has every signal blocked and touches nothing of the server's.
// It shares only a pipe with the worker, so a look-up that is cancelled can be left to end alone.
#include "remote/name_lookup.h"

#include <netdb.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <climits>
#include <csignal>

namespace idgen {
namespace {

// A pipe transfers this much atomically, so one read() gets the whole result.
static_assert(sizeof(HostAddresses) <= _POSIX_PIPE_BUF);

struct LookupRequest {
    int pipe;
    std::array<char, NI_MAXHOST> host;
};

HostAddresses look_up(const char* host, int flags) {
    addrinfo hints{};
    hints.ai_flags = flags;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    HostAddresses addresses{getaddrinfo(host, nullptr, &hints, &found)};
    if (addresses.error != 0) {
        return addresses;
    }
    for (const int family : {AF_INET, AF_INET6}) {
        for (const addrinfo* one = found;
             one != nullptr && addresses.count < std::ssize(addresses.numeric);
             one = one->ai_next) {
            auto& text = addresses.numeric[addresses.count];
            if (one->ai_family == family &&
                getnameinfo(one->ai_addr, one->ai_addrlen, text.data(), text.size(), nullptr, 0,
                            NI_NUMERICHOST) == 0) {
                ++addresses.count;
            }
        }
    }
    freeaddrinfo(found);
    addresses.error = addresses.count > 0 ? 0 : EAI_NONAME;
    return addresses;
}

void* run_lookup(void* argument) {
    auto* request = static_cast<LookupRequest*>(argument);
    const HostAddresses addresses = look_up(request->host.data(), 0);
    // This fails only if the look-up was cancelled.
    [[maybe_unused]] const ssize_t written = write(request->pipe, &addresses, sizeof(addresses));
    close(request->pipe);
    free(request);
    return nullptr;
}

bool start_thread(const char* host, int pipe) {
    auto* request = static_cast<LookupRequest*>(malloc(sizeof(LookupRequest)));
    if (request == nullptr) {
        return false;
    }
    request->pipe = pipe;
    strlcpy(request->host.data(), host, request->host.size());

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    const bool is_started = pthread_create(&thread, nullptr, run_lookup, request) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (is_started) {
        pthread_detach(thread);
    } else {
        free(request);
    }
    return is_started;
}

}  // namespace

bool NameLookup::is_needed(const char* host) {
    return host[0] != '\0' && host[0] != '/' && host[0] != '@' && strchr(host, ',') == nullptr &&
           look_up(host, AI_NUMERICHOST).error != 0;
}

bool NameLookup::start(const char* host) {
    cancel();
    std::array<int, 2> ends{};
    if (!AcquireExternalFD()) {
        return false;
    }
    if (pipe(ends.data()) != 0) {
        ReleaseExternalFD();
        return false;
    }
    pipe_ = ends[0];
    if (!start_thread(host, ends[1])) {
        close(ends[1]);
        cancel();
    }
    return is_running();
}

HostAddresses NameLookup::finish() {
    Assert(is_running());
    HostAddresses addresses;
    if (read(pipe_, &addresses, sizeof(addresses)) != sizeof(addresses)) {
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

const char* describe_failure(const char* host, const HostAddresses& addresses) {
    return psprintf("could not translate host name \"%.200s\" to address: %s", host,
                    gai_strerror(addresses.error));
}

}  // namespace idgen
