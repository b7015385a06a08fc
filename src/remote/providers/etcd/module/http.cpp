// The module pg_idgen_etcd.
#include "remote/providers/etcd/http.h"

#include <curl/curl.h>

#include "server/pg.h"

namespace idgen::etcd {

// A descriptor that libcurl wants to hear about. With no events, the entry is free.
struct Watched {
    curl_socket_t descriptor = CURL_SOCKET_BAD;
    int events = 0;  // WL_SOCKET_*
};

// Allocated with malloc, since an error must not jump out of libcurl's callbacks.
struct HttpConnection {
    CURLM* multi = nullptr;
    CURL* easy = nullptr;
    curl_slist* route = nullptr;
    curl_slist* headers = nullptr;
    // With one numeric address, libcurl has one socket at a time, and our caller waits for that.
    // From 8.20 it also watches a descriptor for waking itself, which only a look-up would signal.
    curl_socket_t socket = CURL_SOCKET_BAD;
    std::array<Watched, 8> watched{};
    HttpProgress progress;
    char* body = nullptr;
    std::size_t length = 0;
    std::size_t capacity = 0;
    std::array<char, CURL_ERROR_SIZE> error{};
};

namespace {

// Enough to list a registry of 100,000 numbers.
constexpr std::size_t kMaxBodyBytes = 64 << 20;

std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t count, void* argument) {
    auto& connection = *static_cast<HttpConnection*>(argument);
    const std::size_t length = connection.length + count;
    if (length >= connection.capacity) {
        void* larger = length <= kMaxBodyBytes ? realloc(connection.body, 2 * length + 1) : nullptr;
        if (larger == nullptr) {
            return 0;
        }
        connection.body = static_cast<char*>(larger);
        connection.capacity = 2 * length + 1;
    }
    memcpy(connection.body + connection.length, bytes, count);
    connection.length = length;
    return count;
}

std::size_t take_header(char* bytes, std::size_t /*one*/, std::size_t count, void* argument) {
    constexpr std::string_view kName = "Date:";
    std::array<char, 64> value{};
    if (count > kName.size() && pg_strncasecmp(bytes, kName.data(), kName.size()) == 0) {
        std::string_view(bytes, count).copy(value.data(), value.size() - 1, kName.size());
        static_cast<HttpConnection*>(argument)->progress.date = curl_getdate(value.data(), nullptr);
    }
    return count;
}

int note_socket(void* argument, curl_socket_t socket, curlsocktype /*purpose*/) {
    static_cast<HttpConnection*>(argument)->socket = socket;
    return CURL_SOCKOPT_OK;
}

int watch(CURL* /*easy*/, curl_socket_t descriptor, int what, void* argument, void* /*unused*/) {
    auto& watched = static_cast<HttpConnection*>(argument)->watched;
    for (Watched& entry : watched) {
        entry = entry.descriptor == descriptor ? Watched{} : entry;
    }
    if (what == CURL_POLL_REMOVE || what == CURL_POLL_NONE) {
        return 0;
    }
    for (Watched& entry : watched) {
        if (entry.events == 0) {
            entry = {descriptor, ((what & CURL_POLL_IN) != 0 ? WL_SOCKET_READABLE : 0) |
                                     ((what & CURL_POLL_OUT) != 0 ? WL_SOCKET_WRITEABLE : 0)};
            return 0;
        }
    }
    return -1;
}

// Lets libcurl do what is due by its timers, and what each of its descriptors is ready for.
CURLMcode act(HttpConnection& connection) {
    int running = 0;
    CURLMcode code = curl_multi_socket_action(connection.multi, CURL_SOCKET_TIMEOUT, 0, &running);
    // A copy, since each action may change the entries.
    for (const Watched& entry : std::array(connection.watched)) {
        if (code == CURLM_OK && entry.events != 0) {
            code = curl_multi_socket_action(connection.multi, entry.descriptor, 0, &running);
        }
    }
    return code;
}

void close_connection(HttpConnection* connection) {
    curl_multi_remove_handle(connection->multi, connection->easy);
    curl_easy_cleanup(connection->easy);
    curl_multi_cleanup(connection->multi);
    curl_slist_free_all(connection->route);
    curl_slist_free_all(connection->headers);
    free(connection->body);
    free(connection);
}

template <typename Value>
bool set(HttpConnection* connection, CURLoption option, Value value) {
    return curl_easy_setopt(connection->easy, option, value) == CURLE_OK;
}

bool set_files(HttpConnection* connection, const TlsFiles& files) {
    if (files.root_certificate != nullptr) {
        // Otherwise the system's authorities would be trusted too.
        set(connection, CURLOPT_CAPATH, nullptr);
    }
    return (files.root_certificate == nullptr ||
            set(connection, CURLOPT_CAINFO, files.root_certificate)) &&
           set(connection, CURLOPT_SSLCERT, files.certificate) &&
           set(connection, CURLOPT_SSLKEY, files.key) &&
           // Otherwise OpenSSL would ask the terminal for the password of an encrypted key.
           set(connection, CURLOPT_KEYPASSWD, "");
}

HttpConnection* open_connection(const char* address, const TlsFiles& files) {
    void* memory = malloc(sizeof(HttpConnection));
    if (memory == nullptr) {
        return nullptr;
    }
    auto* connection = new (memory) HttpConnection;
    connection->easy = curl_easy_init();
    connection->multi = curl_multi_init();
    // Any host and port go to this address, at the same port.
    std::array<char, 128> route{};
    snprintf(route.data(), route.size(), "::%s:", address != nullptr ? address : "");
    connection->route = curl_slist_append(nullptr, route.data());

    const bool is_ready =
        connection->easy != nullptr && connection->route != nullptr &&
        curl_multi_setopt(connection->multi, CURLMOPT_SOCKETFUNCTION, watch) == CURLM_OK &&
        curl_multi_setopt(connection->multi, CURLMOPT_SOCKETDATA, connection) == CURLM_OK &&
        set(connection, CURLOPT_SOCKOPTFUNCTION, note_socket) &&
        set(connection, CURLOPT_SOCKOPTDATA, connection) &&
        set(connection, CURLOPT_CONNECT_TO, connection->route) &&
        set(connection, CURLOPT_PROXY, "") &&  // whatever the server's environment says
        set(connection, CURLOPT_NOSIGNAL, 1L) &&
        set(connection, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1)) &&
        set(connection, CURLOPT_ERRORBUFFER, connection->error.data()) &&
        set(connection, CURLOPT_WRITEFUNCTION, take_body) &&
        set(connection, CURLOPT_WRITEDATA, connection) &&
        set(connection, CURLOPT_HEADERFUNCTION, take_header) &&
        set(connection, CURLOPT_HEADERDATA, connection) && set_files(connection, files);
    if (!is_ready) {
        close_connection(connection);
        return nullptr;
    }
    return connection;
}

bool post(HttpConnection* connection, const char* url, const char* const* headers,
          const char* body) {
    // The last request was left in place, so that libcurl would tell us its socket.
    curl_multi_remove_handle(connection->multi, connection->easy);
    connection->progress = {};
    connection->length = 0;
    curl_slist_free_all(std::exchange(connection->headers, nullptr));
    for (; *headers != nullptr; ++headers) {
        curl_slist* longer = curl_slist_append(connection->headers, *headers);
        if (longer == nullptr) {
            return false;
        }
        connection->headers = longer;
    }
    return set(connection, CURLOPT_URL, url) &&
           set(connection, CURLOPT_HTTPHEADER, connection->headers) &&
           set(connection, CURLOPT_POSTFIELDSIZE, static_cast<long>(strlen(body))) &&
           set(connection, CURLOPT_COPYPOSTFIELDS, body) &&
           curl_multi_add_handle(connection->multi, connection->easy) == CURLM_OK;
}

HttpProgress failure(const HttpConnection& connection, CURLcode code) {
    const bool is_certificate = code == CURLE_PEER_FAILED_VERIFICATION ||
                                code == CURLE_SSL_CERTPROBLEM || code == CURLE_SSL_CACERT_BADFILE;
    long system_error = 0;
    curl_easy_getinfo(connection.easy, CURLINFO_OS_ERRNO, &system_error);
    HttpProgress progress{is_certificate ? HttpProgress::kBadCertificate : HttpProgress::kFailed};
    if (code == CURLE_COULDNT_CONNECT && system_error != 0) {
        progress.text = strerror(static_cast<int>(system_error));
    } else if (code == CURLE_WRITE_ERROR) {
        progress.text = "the reply is too long";
    } else {
        progress.text =
            connection.error[0] != '\0' ? connection.error.data() : curl_easy_strerror(code);
    }
    return progress;
}

HttpProgress poll_connection(HttpConnection* connection) {
    HttpProgress& progress = connection->progress;
    const CURLMcode code = act(*connection);
    if (code != CURLM_OK) {
        return {.state = HttpProgress::kFailed, .text = curl_multi_strerror(code)};
    }
    progress.socket = -1;
    progress.events = 0;
    for (const Watched& entry : connection->watched) {
        if (entry.descriptor == connection->socket) {
            progress.socket = entry.descriptor;
            progress.events = entry.events;
        }
    }
    int count = 0;
    const CURLMsg* end = curl_multi_info_read(connection->multi, &count);
    if (end == nullptr) {
        long wait_ms = -1;
        curl_multi_timeout(connection->multi, &wait_ms);
        progress.wait_ms = wait_ms;
        return progress;
    }
    if (end->data.result != CURLE_OK) {
        return failure(*connection, end->data.result);
    }
    long status = 0;
    curl_easy_getinfo(connection->easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(connection->easy, CURLINFO_ACTIVESOCKET, &progress.socket);
    progress.state = HttpProgress::kAnswered;
    progress.status = static_cast<int>(status);
    progress.text = {connection->length > 0 ? connection->body : "", connection->length};
    return progress;
}

constexpr HttpClient kClient{open_connection, post, poll_connection, close_connection};

}  // namespace
}  // namespace idgen::etcd

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT const idgen::etcd::HttpClient* pg_idgen_etcd() {
    return &idgen::etcd::kClient;
}
}
