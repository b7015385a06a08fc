// All that the worker needs to reach a tag's sources, as bytes: it cannot read a catalog.
#pragma once

#include "core/micros.h"
#include "server/pg.h"

namespace idgen {

inline constexpr int kMaxSources = 16;

// One source, with the credentials to use. It points into a route.
class Endpoint {
  public:
    // Begins one in `route`. Its options follow, as keywords and values, and then end().
    static void begin(StringInfo route, const char* wrapper, bool needs_password,
                      Micros attempt_timeout, const char* name);
    static void add_option(StringInfo route, const char* keyword, const char* value);
    static void end(StringInfo route);

    explicit Endpoint(const char* start);

    // Endpoints with the same bytes can share a connection.
    [[nodiscard]] std::string_view bytes() const { return bytes_; }

    // If true, a connection that the source accepts without a password must not be used.
    [[nodiscard]] bool needs_password() const { return bytes_[0] != 0; }
    // How long one attempt at this source may take.
    [[nodiscard]] Micros attempt_timeout() const;
    // The names of its foreign-data wrapper and its foreign server.
    [[nodiscard]] const char* wrapper() const { return bytes_.data() + kHeaderSize; }
    [[nodiscard]] const char* name() const { return after(wrapper()); }

    // The last value given for a keyword.
    [[nodiscard]] const char* option(std::string_view keyword, const char* otherwise) const;

    // Calls `visit(keyword, value)` for each, and returns where they end.
    template <typename Visit>
    const char* each_option(Visit visit) const {
        const char* keyword = after(name());
        for (; *keyword != '\0'; keyword = after(after(keyword))) {
            visit(keyword, after(keyword));
        }
        return keyword;
    }

    static const char* after(const char* string) { return string + strlen(string) + 1; }

  private:
    static constexpr std::size_t kHeaderSize = 1 + sizeof(Micros);

    std::string_view bytes_;
};

// The tag's name in UTF-8, terminated, and then its endpoints in order.
struct Route {
    std::string_view bytes;

    [[nodiscard]] const char* tag() const { return bytes.data(); }

    template <typename Visit>
    void each_endpoint(Visit visit) const {
        for (const char* at = Endpoint::after(tag()); at < bytes.data() + bytes.size();) {
            const Endpoint endpoint(at);
            visit(endpoint);
            at += endpoint.bytes().size();
        }
    }
};

// A copy in the current memory context.
const char* copy_bytes(std::string_view bytes);

}  // namespace idgen
