// Tells a data directory from a copy of it.
#pragma once

#include <cstdint>

namespace idgen {

// 0 if the system cannot tell.
std::uint64_t identify_directory();

}  // namespace idgen
