#include "remote/libpq.h"

namespace idgen {

std::span<const PQconninfoOption> parse_conninfo(const char* conninfo) {
    PQconninfoOption* parsed = libpq().PQconninfoParse(conninfo, nullptr);
    if (parsed == nullptr) {
        return {};
    }
    std::size_t count = 0;
    while (parsed[count].keyword != nullptr) {
        ++count;
    }
    const std::span options(static_cast<PQconninfoOption*>(palloc(count * sizeof(*parsed))), count);
    // Only the values belong to the result. The other strings are constants of libpq.
    std::transform(parsed, parsed + count, options.begin(), [](PQconninfoOption option) {
        option.val = option.val != nullptr ? pstrdup(option.val) : nullptr;
        return option;
    });
    libpq().PQconninfoFree(parsed);
    return options;
}

}  // namespace idgen
