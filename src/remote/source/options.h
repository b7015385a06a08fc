// The options of a source's foreign server and user mapping.
#pragma once

#include "core/micros.h"
#include "server/pg.h"

namespace idgen {

inline constexpr std::string_view kTimeoutOption = "timeout";
inline constexpr std::string_view kPasswordRequiredOption = "password_required";

// Refuses anything but an interval from a millisecond to a day.
Micros parse_timeout(const char* value);

}  // namespace idgen
