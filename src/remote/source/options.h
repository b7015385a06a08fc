// Checking the options of a source's foreign server and user mapping.
#pragma once

#include "core/micros.h"
#include "server/pg.h"

namespace idgen {

// Options that mean the same for every provider that takes them.
inline constexpr std::string_view kTimeoutOption = "timeout";
inline constexpr std::string_view kPasswordRequiredOption = "password_required";
inline constexpr std::string_view kKeyPrefixOption = "key_prefix";

// Where an option may be set. Everybody can read a server's options, so secrets are allowed only in
// a user mapping.
enum class OptionPlace { kNowhere, kServer, kMapping, kEither };

struct SourceOption {
    std::string_view name;
    const char* value;
    DefElem* element;
};

// One provider's options.
struct OptionRules {
    OptionPlace (*place_of)(std::string_view name);
    void (*check)(const SourceOption& option);  // raises an error for a bad value
    const char* hint;                           // for an unknown or misplaced option
};

// The body of a wrapper's validator function.
void validate_options(const OptionRules& rules, FunctionCallInfo fcinfo);

// Refuses anything but an interval from a millisecond to a day.
Micros parse_timeout(const char* value);

// For writing OptionRules.
bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names);
[[noreturn]] void report_invalid_option(std::string_view name, const char* value,
                                        const char* detail);
void require_integer(const SourceOption& option, int min, int max);
// For an option that would use this server's own files or operating-system user.
void require_superuser(const char* what);

}  // namespace idgen
