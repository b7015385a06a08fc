// libpq, by way of the module pg_idgen_hub. Were the base library linked with it, every connection
// would spend a quarter of its first draw on loading it.
#pragma once

#include <libpq-fe.h>

#include "remote/module.h"

namespace idgen {

// A running server of an earlier release may load the module, so this only grows at its end.
struct Libpq {
    decltype(&::PQclear) PQclear = ::PQclear;
    decltype(&::PQconnectPoll) PQconnectPoll = ::PQconnectPoll;
    decltype(&::PQconnectStartParams) PQconnectStartParams = ::PQconnectStartParams;
    decltype(&::PQconnectionUsedPassword) PQconnectionUsedPassword = ::PQconnectionUsedPassword;
    decltype(&::PQconninfoFree) PQconninfoFree = ::PQconninfoFree;
    decltype(&::PQconninfoParse) PQconninfoParse = ::PQconninfoParse;
    decltype(&::PQconsumeInput) PQconsumeInput = ::PQconsumeInput;
    decltype(&::PQenterPipelineMode) PQenterPipelineMode = ::PQenterPipelineMode;
    decltype(&::PQerrorMessage) PQerrorMessage = ::PQerrorMessage;
    decltype(&::PQfinish) PQfinish = ::PQfinish;
    decltype(&::PQflush) PQflush = ::PQflush;
    decltype(&::PQgetResult) PQgetResult = ::PQgetResult;
    decltype(&::PQgetisnull) PQgetisnull = ::PQgetisnull;
    decltype(&::PQgetvalue) PQgetvalue = ::PQgetvalue;
    decltype(&::PQisBusy) PQisBusy = ::PQisBusy;
    decltype(&::PQntuples) PQntuples = ::PQntuples;
    decltype(&::PQpipelineSync) PQpipelineSync = ::PQpipelineSync;
    decltype(&::PQresultErrorField) PQresultErrorField = ::PQresultErrorField;
    decltype(&::PQresultStatus) PQresultStatus = ::PQresultStatus;
    decltype(&::PQsendQueryParams) PQsendQueryParams = ::PQsendQueryParams;
    decltype(&::PQsetNoticeReceiver) PQsetNoticeReceiver = ::PQsetNoticeReceiver;
    decltype(&::PQsetnonblocking) PQsetnonblocking = ::PQsetnonblocking;
    decltype(&::PQsocket) PQsocket = ::PQsocket;
    decltype(&::PQstatus) PQstatus = ::PQstatus;
};

inline Module libpq_module{"pg_idgen_hub", "libpq"};

inline const Libpq& libpq() {
    return load_module<Libpq>(libpq_module);
}

// Every option that libpq knows, with the value that a URI or a list of keywords gives it, in the
// current memory context. Empty if that text is not valid: libpq's error would quote any password.
std::span<const PQconninfoOption> parse_conninfo(const char* conninfo);

}  // namespace idgen
