#include "remote/providers/hub/connection.h"

#include "core/ascii.h"
#include "remote/libpq.h"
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

const char* option_of(std::span<const PQconninfoOption> options, std::string_view keyword) {
    for (const PQconninfoOption& option : options) {
        if (keyword == option.keyword && option.val != nullptr) {
            return option.val;
        }
    }
    return "";
}

}  // namespace

HubHosts HubHosts::for_targets(std::span<const Target> targets) const {
    const std::size_t count = split_hosts(to_look_up()).size();
    const auto reorder = [&](const char* list, bool takes_addresses) {
        const std::span<const char*> items = split_hosts(list);
        // One port serves for all, and libpq will complain of any other mismatch.
        if (list[0] == '\0' ? !takes_addresses : items.size() != count) {
            return list;
        }
        StringInfoData result;
        initStringInfo(&result);
        for (const Target& target : targets) {
            const char* given = items.size() == count ? items[target.host] : "";
            appendStringInfo(&result, ",%s",
                             takes_addresses && given[0] == '\0' ? target.address : given);
        }
        return static_cast<const char*>(result.data + 1);
    };
    Assert(!targets.empty());
    return {reorder(host, false), reorder(hostaddr, true), reorder(port, false)};
}

bool HubConnection::connect(const char* conninfo, WaitFor reason, Micros deadline) {
    // Parse it first, because libpq's own error would quote the string, password included.
    const std::span<const PQconninfoOption> parsed = parse_conninfo(conninfo);
    if (parsed.empty() || may_be_misread(conninfo)) {
        fail(
            "invalid connection string; in a URI, \"@\", \"/\" and \"%\" in a value must be "
            "percent-encoded");
        return false;
    }
    const HubHosts given{option_of(parsed, "host"), option_of(parsed, "hostaddr"),
                         option_of(parsed, "port")};
    const HostAddresses& addresses = lookup_.resolve(given.to_look_up(), reason, deadline);
    const std::span<Target> targets = list_targets(given.to_look_up(), addresses, first_address_);
    if (targets.empty()) {
        fail(describe_failure(given.to_look_up(), addresses));
        return false;
    }
    const HubHosts hosts = given.for_targets(targets);
    const std::array<const char*, 6> keywords = {"dbname", "host", "hostaddr", "port",
                                                 "fallback_application_name"};
    const std::array<const char*, 6> values = {conninfo, hosts.host, hosts.hostaddr, hosts.port,
                                               "pg_idgen"};
    return finish(start(keywords.data(), values.data(), true), reason, deadline);
}

bool HubConnection::query(const char* sql, std::span<const char* const> parameters, WaitFor reason,
                          Micros deadline) {
    return finish(start_query({{sql, parameters}}), reason, deadline);
}

bool HubConnection::finish(Progress progress, WaitFor reason, Micros deadline) {
    while (progress == Progress::kPending) {
        if (worker_wait(reason, deadline, socket(), events_)) {
            progress = resume();
        } else if (monotonic_clock() >= deadline) {
            pass_address();
            // libpq has begun a line about the address that it is waiting for.
            progress = fail(psprintf("%sno answer in time",
                                     is_connecting_ ? libpq().PQerrorMessage(connection_) : ""));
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
    connection_ = libpq().PQconnectStartParams(keywords, values, expand_dbname ? 1 : 0);
    if (connection_ == nullptr) {
        ReleaseExternalFD();
        return fail("out of memory");
    }
    if (libpq().PQstatus(connection_) == CONNECTION_BAD) {
        return fail(libpq().PQerrorMessage(connection_));
    }
    libpq().PQsetNoticeReceiver(connection_, on_notice, this);
    is_connecting_ = true;
    events_ = WL_SOCKET_WRITEABLE;
    return Progress::kPending;
}

// If a commit's wait for the standby is cancelled, the hub reports success and only warns. The
// warning has no SQLSTATE of its own, and its text is in the hub's language.
void HubConnection::on_notice(void* self, const PGresult* notice) {
    const char* function = libpq().PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
    if (function != nullptr && strcmp(function, "SyncRepWaitForLSN") == 0) {
        static_cast<HubConnection*>(self)->is_unreplicated_ = true;
    }
}

Progress HubConnection::start_query(std::initializer_list<Statement> statements) {
    libpq().PQclear(result_);
    result_ = nullptr;
    sqlstate_ = 0;
    is_unreplicated_ = false;
    if (!is_open()) {
        return fail("not connected");
    }
    const auto send = [&](const Statement& statement) {
        return libpq().PQsendQueryParams(connection_, statement.sql,
                                         static_cast<int>(statement.parameters.size()), nullptr,
                                         statement.parameters.data(), nullptr, nullptr, 0) != 0;
    };
    if (!std::all_of(statements.begin(), statements.end(), send) ||
        libpq().PQpipelineSync(connection_) == 0) {
        return fail(libpq().PQerrorMessage(connection_));
    }
    return resume_query();
}

Progress HubConnection::resume() {
    return is_connecting_ ? resume_connect() : resume_query();
}

Progress HubConnection::resume_connect() {
    switch (libpq().PQconnectPoll(connection_)) {
        case PGRES_POLLING_READING:
            events_ = WL_SOCKET_READABLE;
            return Progress::kPending;
        case PGRES_POLLING_WRITING:
            events_ = WL_SOCKET_WRITEABLE;
            return Progress::kPending;
        case PGRES_POLLING_OK:
            is_connecting_ = false;
            return libpq().PQsetnonblocking(connection_, 1) == 0 &&
                           libpq().PQenterPipelineMode(connection_) != 0
                       ? Progress::kDone
                       : fail(libpq().PQerrorMessage(connection_));
        default:
            return fail(libpq().PQerrorMessage(connection_));
    }
}

Progress HubConnection::resume_query() {
    const int unsent = libpq().PQflush(connection_);
    if (unsent < 0 || libpq().PQconsumeInput(connection_) == 0) {
        return fail(libpq().PQerrorMessage(connection_));
    }
    while (libpq().PQisBusy(connection_) == 0) {
        PGresult* result = libpq().PQgetResult(connection_);
        if (result == nullptr) {  // the end of one statement
            if (libpq().PQstatus(connection_) != CONNECTION_OK) {
                return fail(libpq().PQerrorMessage(connection_));
            }
            continue;
        }
        if (libpq().PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            libpq().PQclear(result);
            if (is_unreplicated_) {
                return fail("the hub's wait for its synchronous standby was cancelled");
            }
            return sqlstate_ == 0 ? Progress::kDone : Progress::kFailed;
        }
        if (!keep(result)) {
            return fail(libpq().PQerrorMessage(connection_));
        }
    }
    events_ = WL_SOCKET_READABLE | (unsent > 0 ? WL_SOCKET_WRITEABLE : 0);
    return Progress::kPending;
}

// Keeps the last result, since a commit that fails sends its error after the rows. Returns false if
// the connection is broken.
bool HubConnection::keep(PGresult* result) {
    libpq().PQclear(result_);
    result_ = nullptr;
    const ExecStatusType status = libpq().PQresultStatus(result);
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK ||
        status == PGRES_PIPELINE_ABORTED) {
        result_ = result;
        return true;
    }
    const char* code = libpq().PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char* message = libpq().PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const bool is_refusal = code != nullptr && strlen(code) == 5 && message != nullptr;
    if (is_refusal) {
        const int state = MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
        sqlstate_ = state != 0 ? state : ERRCODE_PROTOCOL_VIOLATION;
        set_error(message);
    }
    libpq().PQclear(result);
    return is_refusal;
}

pgsocket HubConnection::socket() const {
    return libpq().PQsocket(connection_);
}

int HubConnection::rows() const {
    return libpq().PQntuples(result_);
}

const char* HubConnection::value(int row, int column) const {
    return libpq().PQgetisnull(result_, row, column) != 0
               ? nullptr
               : libpq().PQgetvalue(result_, row, column);
}

bool HubConnection::used_password() const {
    return libpq().PQconnectionUsedPassword(connection_) != 0;
}

void HubConnection::close() {
    libpq().PQclear(result_);
    result_ = nullptr;
    if (is_open()) {
        libpq().PQfinish(connection_);
        connection_ = nullptr;
        ReleaseExternalFD();
    }
}

void HubConnection::set_error(const char* message) {
    // libpq writes a line for each address. If they do not fit, the last ones tell most.
    StringInfoData line;
    initStringInfo(&line);
    for (char* rest = pstrdup(message); rest != nullptr;) {
        const char* part = strsep(&rest, "\n");
        if (const std::string_view text = trim(part); !text.empty()) {
            appendStringInfo(&line, "%s%s",
                             line.len == 0     ? ""
                             : part[0] == '\t' ? ". "
                                               : " / ",
                             c_string(text));
        }
    }
    const int excess = line.len - static_cast<int>(error_.size() - 1);
    copy_as_ascii(line.data + std::max(excess, 0), error_);
}

Progress HubConnection::fail(const char* message) {
    set_error(message);
    sqlstate_ = 0;
    close();
    return Progress::kFailed;
}

}  // namespace idgen
