// Strings, between the core's views and the server's C strings.
#pragma once

#include "server/pg.h"

namespace idgen {

// A terminated copy in the current memory context.
inline char* c_string(std::string_view string) {
    return pnstrdup(string.data(), string.size());
}

inline const char* decimal(std::int64_t number) {
    return psprintf("%lld", static_cast<long long>(number));
}

// A user's text for a message: terminated, and cut at a character boundary if it is very long.
const char* printable(std::string_view string);

// Another server's text for a message, which may be shown in a database of any encoding: as much as
// fits, terminated, with "?" for all but printable ASCII.
void copy_as_ascii(std::string_view string, std::span<char> target);

std::uint64_t hash_text(std::string_view string, std::uint64_t seed = 0);

// A table of this process whose entries begin with their key, a std::string_view.
HTAB* new_table_by_name(const char* title, Size entry_size, MemoryContext context);

}  // namespace idgen
