// Looking up a host name without blocking. Client libraries would call getaddrinfo() themselves,
// and one name server that does not answer would then stop a worker for all its connections.
#pragma once

#include "server/pg.h"

namespace idgen {

struct HostAddresses {
    int error = 0;  // for gai_strerror()
    int count = 0;
    std::array<std::array<char, 64>, 7> numeric{};  // IPv4 first
};

// It has no destructor: call cancel(). No call raises an error.
class NameLookup {
  public:
    // False for a numeric address, a socket's path and a list of hosts.
    static bool is_needed(const char* host);

    // False if the process is short of threads, files or memory.
    [[nodiscard]] bool start(const char* host);

    [[nodiscard]] bool is_running() const { return pipe_ != PGINVALID_SOCKET; }
    // When it is readable, call finish().
    [[nodiscard]] pgsocket socket() const { return pipe_; }
    HostAddresses finish();
    void cancel();

  private:
    pgsocket pipe_ = PGINVALID_SOCKET;
};

// For a look-up that failed.
const char* describe_failure(const char* host, const HostAddresses& addresses);

}  // namespace idgen
