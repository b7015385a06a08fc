// Sweeping a protected database before anybody draws from its sequences.
#pragma once

namespace idgen {

// When the library is preloaded.
void install_protection_hooks();

}  // namespace idgen
