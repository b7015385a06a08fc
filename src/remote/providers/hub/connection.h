// A worker's connection to another PostgreSQL server. Nothing here blocks or raises an error: a
// failure is text, which never holds a password.
#pragma once

#include "remote/name_lookup.h"

struct pg_conn;
struct pg_result;

namespace idgen {

// libpq's lists of where to connect, each of them empty if it is not given.
struct HubHosts {
    const char* host;
    const char* hostaddr;
    const char* port;

    [[nodiscard]] const char* to_look_up() const { return hostaddr[0] != '\0' ? hostaddr : host; }
    // The same places in another order, with the addresses of the names, so that libpq looks up
    // nothing. It still checks a certificate against the name.
    [[nodiscard]] HubHosts for_targets(std::span<const Target> targets) const;
};

// It has no destructor: call close().
class HubConnection {
  public:
    enum class Progress { kDone, kPending, kFailed };

    // Its parameters are in text, and nullptr is NULL.
    struct Statement {
        const char* sql;
        std::span<const char* const> parameters;
    };

    // For a worker with one connection. These wait until `deadline` on the monotonic clock, obey
    // SIGTERM, and may reset the latch. `conninfo` is a URI or a list of keywords and values.
    bool connect(const char* conninfo, WaitFor reason, Micros deadline);
    bool query(const char* sql, std::span<const char* const> parameters, WaitFor reason,
               Micros deadline);
    // Makes the next connect() begin with another address, as a timeout does by itself. libpq would
    // never move past one that is frozen, since it ignores connect_timeout unless it may block.
    void pass_address() { ++first_address_; }

    // For a worker with many. While the answer is kPending, wait until socket() is ready for
    // events(), and call resume(). The socket can change from one call to the next.
    Progress start_connect(const char* const* keywords, const char* const* values);
    Progress start_query(std::initializer_list<Statement> statements);
    Progress resume();
    [[nodiscard]] pgsocket socket() const;
    [[nodiscard]] int events() const { return events_; }

    // A query is one transaction, sent all at once. It has succeeded only once it has committed,
    // and any synchronous standby has it. The rows of its last statement last until the next query;
    // a value that is NULL or out of bounds is nullptr.
    [[nodiscard]] int rows() const;
    [[nodiscard]] const char* value(int row, int column) const;

    // The last failure. With a SQLSTATE, the hub refused a statement and the connection may still
    // be open. With 0, it is closed.
    [[nodiscard]] const char* error() const { return error_.data(); }
    [[nodiscard]] int sqlstate() const { return sqlstate_; }

    [[nodiscard]] bool is_open() const { return connection_ != nullptr; }
    [[nodiscard]] bool used_password() const;
    void close();

  private:
    Progress start(const char* const* keywords, const char* const* values, bool expand_dbname);
    Progress resume_connect();
    Progress resume_query();
    bool keep(pg_result* result);
    bool finish(Progress progress, WaitFor reason, Micros deadline);
    static void on_notice(void* self, const pg_result* notice);
    void set_error(const char* message);
    Progress fail(const char* message);

    pg_conn* connection_ = nullptr;
    pg_result* result_ = nullptr;
    bool is_connecting_ = false;
    bool is_unreplicated_ = false;
    int events_ = 0;
    int sqlstate_ = 0;
    std::array<char, 896> error_{};
    WaitingLookup lookup_;
    unsigned first_address_ = 0;
};

}  // namespace idgen
