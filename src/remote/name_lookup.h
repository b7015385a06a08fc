// Looking up a host name without blocking. Client libraries would call getaddrinfo() themselves,
// and one name server that does not answer would then stop a worker for all its connections.
#pragma once

#include "server/wait.h"

namespace idgen {

// The addresses of a host, or of the names in a list of hosts with commas between them.
struct HostAddresses {
    static constexpr int kMost = 48;
    static constexpr int kMostOfOneName = 7;

    int error = 0;  // for gai_strerror(), if no name has an address
    int count = 0;
    // Those of one name are sorted, with IPv4 first, so that a name server which shuffles them
    // cannot lead every attempt to the same one.
    std::array<std::array<char, 64>, kMost> numeric{};
    std::array<int, kMost> host{};  // whose each one is, as a position in the list
};

// The items of a list with commas between them. An empty text has one item, which is empty.
std::span<const char*> split_hosts(const char* list);

// One place to connect to.
struct Target {
    int host;             // a position in the list of hosts
    const char* address;  // empty if that host needs no look-up
};

// Every place that `hosts` stands for, beginning with number `first` modulo their number. It is
// empty if they are all names, and none has an address.
std::span<Target> list_targets(const char* hosts, const HostAddresses& addresses, unsigned first);

// It has no destructor: call cancel(). No call raises an error.
class NameLookup {
  public:
    // Is any of these hosts a name, and not a numeric address or a socket's path?
    static bool is_needed(const char* hosts);

    // False if the process is short of threads, files or memory.
    [[nodiscard]] bool start(const char* hosts);

    [[nodiscard]] bool is_running() const { return pipe_ != PGINVALID_SOCKET; }
    // When it is readable, call finish().
    [[nodiscard]] pgsocket socket() const { return pipe_; }
    HostAddresses finish();
    void cancel();

  private:
    pgsocket pipe_ = PGINVALID_SOCKET;
};

// For a worker with one connection, whose attempts may be shorter than a look-up. One that is late
// goes on for the next attempt, and its last answer serves meanwhile.
class WaitingLookup {
  public:
    // Waits until `deadline` at most, obeys SIGTERM, and may reset the latch.
    const HostAddresses& resolve(const char* hosts, WaitFor reason, Micros deadline);

  private:
    NameLookup lookup_;
    std::optional<std::uint64_t> hosts_hash_;
    HostAddresses last_;
};

// For a look-up that failed.
const char* describe_failure(const char* host, const HostAddresses& addresses);

}  // namespace idgen
