#include "remote/source/route.h"

namespace idgen {
namespace {

void append_terminated(StringInfo route, const char* string) {
    appendBinaryStringInfo(route, string, static_cast<int>(strlen(string)) + 1);
}

}  // namespace

void Endpoint::begin(StringInfo route, const char* wrapper, bool needs_password,
                     Micros attempt_timeout, const char* name) {
    appendStringInfoChar(route, static_cast<char>(needs_password));
    appendBinaryStringInfo(route, reinterpret_cast<const char*>(&attempt_timeout),
                           sizeof(attempt_timeout));
    append_terminated(route, wrapper);
    append_terminated(route, name);
}

void Endpoint::add_option(StringInfo route, const char* keyword, const char* value) {
    append_terminated(route, keyword);
    append_terminated(route, value);
}

void Endpoint::end(StringInfo route) {
    append_terminated(route, "");
}

Endpoint::Endpoint(const char* start) : bytes_(start, kHeaderSize) {
    bytes_ = {start, after(each_option([](const char*, const char*) {}))};
}

Micros Endpoint::attempt_timeout() const {
    Micros attempt_timeout = 0;
    memcpy(&attempt_timeout, bytes_.data() + kHeaderSize - sizeof(attempt_timeout),
           sizeof(attempt_timeout));
    return attempt_timeout;
}

const char* Endpoint::option(std::string_view keyword, const char* otherwise) const {
    each_option([&](const char* candidate, const char* value) {
        if (keyword == candidate) {
            otherwise = value;
        }
    });
    return otherwise;
}

const char* copy_bytes(std::string_view bytes) {
    return static_cast<char*>(memcpy(palloc(bytes.size()), bytes.data(), bytes.size()));
}

}  // namespace idgen
