// What the module pg_idgen_etcd offers: HTTP through libcurl, without blocking. No call raises an
// error.
#pragma once

#include <cstdint>
#include <string_view>

namespace idgen::etcd {

struct HttpConnection;

// Paths of files in PEM format, or nullptr.
struct TlsFiles {
    const char* root_certificate = nullptr;  // by default, the system's authorities
    const char* certificate = nullptr;
    const char* key = nullptr;

    [[nodiscard]] bool has_any() const {
        return root_certificate != nullptr || certificate != nullptr || key != nullptr;
    }
};

struct HttpProgress {
    enum State {
        kPending,
        kAnswered,
        kFailed,
        kBadCertificate,  // ours or theirs, so another attempt would fail too
    };

    State state = kPending;

    // After an answer, this is the idle connection, unless the server has closed it.
    int socket = -1;
    int events = 0;             // WL_SOCKET_*
    std::int64_t wait_ms = -1;  // unless negative, poll again after this long at the latest

    int status = 0;
    std::int64_t date = -1;   // the Date header, in seconds since 1970
    std::string_view text{};  // the body, or why it failed; it lasts until the next call
};

struct HttpClient {
    // All requests go to `address`, if that is not nullptr, whatever host they name. It is numeric,
    // with brackets for IPv6. Gives nullptr if memory ran out.
    HttpConnection* (*open)(const char* address, const TlsFiles& files);
    // Copies its arguments, and sends nothing until poll(). False if memory ran out.
    bool (*post)(HttpConnection* connection, const char* url, const char* const* headers,
                 const char* body);
    HttpProgress (*poll)(HttpConnection* connection);
    void (*close)(HttpConnection* connection);
};

}  // namespace idgen::etcd
