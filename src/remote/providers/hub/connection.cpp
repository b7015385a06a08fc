#include "remote/providers/hub/connection.h"

#include <libpq-fe.h>

#include "remote/worker.h"
#include "server/clock.h"
#include "server/text.h"

namespace idgen {
namespace {

using Progress = HubConnection::Progress;

// An unescaped "@" or "/" in a URI's password makes libpq read part of the password as the host,
// the port or the database, which its messages repeat.
bool may_be_misread(std::string_view conninfo) {
    if (!conninfo.starts_with("postgresql://") && !conninfo.starts_with("postgres://")) {
        return false;
    }
    conninfo.remove_prefix(conninfo.find("//") + 2);
    const std::size_t at = conninfo.rfind('@');
    return at != std::string_view::npos && conninfo.find_first_of("@/") < at;
}

}  // namespace

bool HubConnection::connect(const char* conninfo, WaitFor reason, Micros deadline) {
    // Parse it first, because libpq's own error would quote the string, password included.
    PQconninfoOption* parsed = PQconninfoParse(conninfo, nullptr);
    const bool is_valid = parsed != nullptr && !may_be_misread(conninfo);
    PQconninfoFree(parsed);
    if (!is_valid) {
        fail(
            "invalid connection string; in a URI, \"@\", \"/\" and \"%\" in a value must be "
            "percent-encoded");
        return false;
    }
    const std::array<const char*, 3> keywords = {"dbname", "fallback_application_name", nullptr};
    const std::array<const char*, 3> values = {conninfo, "pg_idgen", nullptr};
    return finish(start(keywords.data(), values.data(), true), reason, deadline);
}

bool HubConnection::query(const char* sql, std::span<const char* const> parameters, WaitFor reason,
                          Micros deadline) {
    return finish(start_query(sql, parameters), reason, deadline);
}

bool HubConnection::finish(Progress progress, WaitFor reason, Micros deadline) {
    while (progress == Progress::kPending) {
        if (worker_wait(reason, deadline, socket(), events_)) {
            progress = resume();
        } else if (monotonic_clock() >= deadline) {
            progress = fail("no answer in time");
        }
    }
    return progress == Progress::kDone;
}

Progress HubConnection::start_connect(const char* const* keywords, const char* const* values) {
    return start(keywords, values, false);
}

Progress HubConnection::start(const char* const* keywords, const char* const* values,
                              bool expand_dbname) {
    close();
    if (!AcquireExternalFD()) {
        return fail("too many open files");
    }
    connection_ = PQconnectStartParams(keywords, values, expand_dbname ? 1 : 0);
    if (connection_ == nullptr) {
        ReleaseExternalFD();
        return fail("out of memory");
    }
    if (PQstatus(connection_) == CONNECTION_BAD) {
        return fail(PQerrorMessage(connection_));
    }
    // By default, notices would go straight to this server's log.
    PQsetNoticeProcessor(
        connection_, [](void*, const char*) {}, nullptr);
    is_connecting_ = true;
    events_ = WL_SOCKET_WRITEABLE;
    return Progress::kPending;
}

Progress HubConnection::start_query(const char* sql, std::span<const char* const> parameters) {
    PQclear(result_);
    result_ = nullptr;
    sqlstate_ = 0;
    if (!is_open()) {
        return fail("not connected");
    }
    if (PQsendQueryParams(connection_, sql, static_cast<int>(parameters.size()), nullptr,
                          parameters.data(), nullptr, nullptr, 0) == 0) {
        return fail(PQerrorMessage(connection_));
    }
    return resume_query();
}

Progress HubConnection::resume() {
    return is_connecting_ ? resume_connect() : resume_query();
}

Progress HubConnection::resume_connect() {
    switch (PQconnectPoll(connection_)) {
        case PGRES_POLLING_READING:
            events_ = WL_SOCKET_READABLE;
            return Progress::kPending;
        case PGRES_POLLING_WRITING:
            events_ = WL_SOCKET_WRITEABLE;
            return Progress::kPending;
        case PGRES_POLLING_OK:
            is_connecting_ = false;
            return PQsetnonblocking(connection_, 1) == 0 ? Progress::kDone
                                                         : fail(PQerrorMessage(connection_));
        default:
            return fail(PQerrorMessage(connection_));
    }
}

Progress HubConnection::resume_query() {
    const int unsent = PQflush(connection_);
    if (unsent < 0 || PQconsumeInput(connection_) == 0) {
        return fail(PQerrorMessage(connection_));
    }
    while (PQisBusy(connection_) == 0) {
        PGresult* result = PQgetResult(connection_);
        if (result == nullptr) {
            if (PQstatus(connection_) != CONNECTION_OK) {
                return fail(PQerrorMessage(connection_));
            }
            return sqlstate_ == 0 ? Progress::kDone : Progress::kFailed;
        }
        if (!keep(result)) {
            return fail(PQerrorMessage(connection_));
        }
    }
    events_ = WL_SOCKET_READABLE | (unsent > 0 ? WL_SOCKET_WRITEABLE : 0);
    return Progress::kPending;
}

// Keeps the last result, since a commit that fails sends its error after the rows. Returns false if
// the connection is broken.
bool HubConnection::keep(PGresult* result) {
    PQclear(result_);
    result_ = nullptr;
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) {
        result_ = result;
        return true;
    }
    const char* code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const bool is_refusal = code != nullptr && strlen(code) == 5 && message != nullptr;
    if (is_refusal) {
        const int state = MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
        sqlstate_ = state != 0 ? state : ERRCODE_PROTOCOL_VIOLATION;
        set_error(message);
    }
    PQclear(result);
    return is_refusal;
}

pgsocket HubConnection::socket() const {
    return PQsocket(connection_);
}

int HubConnection::rows() const {
    return PQntuples(result_);
}

const char* HubConnection::value(int row, int column) const {
    return PQgetisnull(result_, row, column) != 0 ? nullptr : PQgetvalue(result_, row, column);
}

bool HubConnection::used_password() const {
    return PQconnectionUsedPassword(connection_) != 0;
}

void HubConnection::close() {
    PQclear(result_);
    result_ = nullptr;
    if (is_open()) {
        PQfinish(connection_);
        connection_ = nullptr;
        ReleaseExternalFD();
    }
}

void HubConnection::set_error(const char* message) {
    copy_as_ascii({message, strcspn(message, "\n")}, error_);
}

Progress HubConnection::fail(const char* message) {
    set_error(message);
    sqlstate_ = 0;
    close();
    return Progress::kFailed;
}

}  // namespace idgen
