// The JSON of etcd's gateway. It has keys and values in base 64, and 64-bit numbers as strings. It
// leaves out whatever is zero, false or empty.
//
// Everything here is allocated in the current memory context.
#pragma once

#include "server/pg.h"

namespace idgen::etcd {

// A part of a reply. One that is absent, or of another type than is asked for, reads as empty.
class Json {
  public:
    Json() = default;
    // Empty unless the text is valid.
    static Json parse(std::string_view text);

    [[nodiscard]] bool is_object() const;
    Json operator[](const char* name) const;
    [[nodiscard]] std::size_t length() const;  // of an array
    [[nodiscard]] Json at(std::size_t index) const;

    [[nodiscard]] bool is_true() const;
    [[nodiscard]] std::string_view text() const;
    [[nodiscard]] std::int64_t integer() const;
    [[nodiscard]] std::string_view bytes() const;

  private:
    explicit Json(const JsonbValue* value) : value_(value != nullptr ? *value : JsonbValue{}) {}

    JsonbValue value_{};
};

// Literals for a request, with their quotes.
const char* json_text(const char* text);
const char* json_bytes(std::string_view bytes);

}  // namespace idgen::etcd
