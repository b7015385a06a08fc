// A worker's connection to another PostgreSQL server. Nothing here blocks, but for libpq's look-up
// of a host name, and nothing raises an error: a failure is text, which never holds a password.
#pragma once

#include "server/wait.h"

struct pg_conn;
struct pg_result;

namespace idgen {

// It has no destructor: call close().
class HubConnection {
  public:
    enum class Progress { kDone, kPending, kFailed };

    // For a worker with one connection. These wait until `deadline` on the monotonic clock, obey
    // SIGTERM, and may reset the latch. `conninfo` is a URI or a list of keywords and values.
    bool connect(const char* conninfo, WaitFor reason, Micros deadline);
    bool query(const char* sql, std::span<const char* const> parameters, WaitFor reason,
               Micros deadline);

    // For a worker with many. While the answer is kPending, wait until socket() is ready for
    // events(), and call resume(). The socket can change from one call to the next.
    Progress start_connect(const char* const* keywords, const char* const* values);
    Progress start_query(const char* sql, std::span<const char* const> parameters);
    Progress resume();
    [[nodiscard]] pgsocket socket() const;
    [[nodiscard]] int events() const { return events_; }

    // A query is one statement with parameters in text, of which nullptr is NULL. It has succeeded
    // only once the hub is ready for the next, so outside BEGIN its commit has succeeded too. Its
    // rows last until the next query; a value that is NULL or out of bounds is nullptr.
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
    void set_error(const char* message);
    Progress fail(const char* message);

    pg_conn* connection_ = nullptr;
    pg_result* result_ = nullptr;
    bool is_connecting_ = false;
    int events_ = 0;
    int sqlstate_ = 0;
    std::array<char, 400> error_{};
};

}  // namespace idgen
