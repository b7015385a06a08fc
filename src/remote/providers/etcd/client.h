// Calls to etcd's v3 JSON gateway, for the source and the registry. No call waits.
//
// A request goes to the member that last answered. If that one fails or is slow, it goes to the
// next, although the first may yet carry it out. So every request must be safe to repeat.
#pragma once

#include "core/micros.h"
#include "remote/module.h"
#include "remote/name_lookup.h"
#include "remote/providers/etcd/cluster.h"
#include "remote/providers/etcd/json.h"

namespace idgen::etcd {

inline Module curl_module{"pg_idgen_etcd", "libcurl"};

// How long to wait for one member. By default, etcd replaces a silent leader in about this time.
inline constexpr Micros kMemberTimeout = 2 * kSecond;

// What it points to is in the current memory context.
struct Reply {
    enum Status { kPending, kAnswered, kFailed };

    Status status = kPending;
    Json body{};
    std::optional<Micros> date{};  // the member's clock, rounded down to a second
    int sqlstate = 0;              // set for a failure that a retry would not change
    const char* error = nullptr;
};

// It has no destructor: call close().
class Client {
  public:
    // `cluster` must outlast it.
    Client(const Cluster& cluster, Micros member_timeout)
        : cluster_(cluster), member_timeout_(member_timeout) {}

    // `method` is a constant such as "kv/range". While the reply is pending, wait until socket()
    // is ready for events() or until resume_at(), and call resume().
    Reply call(const char* method, const char* request);
    Reply resume();

    // Between calls, the idle connection or PGINVALID_SOCKET.
    [[nodiscard]] pgsocket socket() const;
    [[nodiscard]] int events() const;
    [[nodiscard]] Micros resume_at() const { return resume_at_; }
    [[nodiscard]] bool is_busy() const { return request_ != nullptr; }

    // If a call is pending, the next one begins at another member.
    void close();

  private:
    // What to do next, within a call.
    enum class Step { kSend, kPoll, kWait, kEnd };

    Reply run(Step step);
    Step send();
    Step start_lookup();
    Step finish_lookup();
    [[nodiscard]] const char* host() const;
    Step poll();
    Step read_answer(const HttpProgress& answer);
    Step read_error(std::string_view message);
    Step accept_token(std::string_view token);
    Step refuse(int sqlstate, const char* error);
    Step leave_member(const char* reason, bool is_lasting = false);
    [[nodiscard]] bool needs_login() const { return cluster_.user != nullptr && !is_logged_in_; }
    bool connect();
    void disconnect();
    bool move_on();

    const Cluster& cluster_;
    Micros member_timeout_;

    int member_ = 0;
    int address_ = 0;  // among those of the member's name
    HostAddresses addresses_;
    NameLookup lookup_;
    HttpConnection* connection_ = nullptr;
    pgsocket socket_ = PGINVALID_SOCKET;
    int events_ = 0;
    Micros give_up_at_ = 0;  // on this member
    Micros resume_at_ = INT64_MAX;

    // Any member accepts the token, until it expires. It is empty if etcd checks no passwords.
    // We give it up with a call that gets no answer: after a restore, etcd does not refuse a token
    // from the lost history, but waits until its log has reached the index in that token.
    bool is_logged_in_ = false;
    std::array<char, 4096> token_{};

    // The call in progress.
    const char* method_ = nullptr;
    char* request_ = nullptr;  // in TopMemoryContext
    bool has_new_token_ = false;
    int failed_members_ = 0;
    bool may_pass_ = false;  // one of the failures is temporary
    std::array<char, 512> failures_{};
    Reply reply_;
};

}  // namespace idgen::etcd
