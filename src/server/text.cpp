#include "server/text.h"

namespace idgen {
namespace {

std::string_view key_at(const void* key) {
    return *static_cast<const std::string_view*>(key);
}

}  // namespace

const char* printable(std::string_view string) {
    constexpr int kLimit = 512;
    const int length = static_cast<int>(string.size());
    const int shown = pg_mbcliplen(string.data(), length, kLimit);
    return psprintf("%s%s", pnstrdup(string.data(), shown), shown < length ? "..." : "");
}

void copy_as_ascii(std::string_view string, std::span<char> target) {
    string = string.substr(0, target.size() - 1);
    *std::transform(string.begin(), string.end(), target.begin(),
                    [](char c) { return c >= ' ' && c <= '~' ? c : '?'; }) = '\0';
}

std::uint64_t hash_text(std::string_view string, std::uint64_t seed) {
    return hash_bytes_extended(reinterpret_cast<const unsigned char*>(string.data()),
                               static_cast<int>(string.size()), seed);
}

HTAB* new_table_by_name(const char* title, Size entry_size, MemoryContext context) {
    constexpr long kInitialSize = 16;
    HASHCTL options{};
    options.keysize = sizeof(std::string_view);
    options.entrysize = entry_size;
    options.hcxt = context;
    options.hash = [](const void* key, Size) {
        return static_cast<uint32>(hash_text(key_at(key)));
    };
    options.match = [](const void* a, const void* b, Size) {
        return key_at(a) == key_at(b) ? 0 : 1;
    };
    return hash_create(title, kInitialSize, &options,
                       HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
}

}  // namespace idgen
