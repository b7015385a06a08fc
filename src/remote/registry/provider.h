// What a kind of server must provide to be a node registry.
#pragma once

#include "remote/provider_table.h"

namespace idgen::registry {

class Store;

struct Provider {
    // How its addresses in idgen.node_registry begin, with the "://".
    const char* scheme;
    const char* other_scheme = nullptr;

    // Returns the rule that an address breaks, as a constant sentence, or nullptr. Unless
    // `is_secret`, any role can read the address, so it must not hold a password.
    const char* (*check_address)(const char* address, bool is_secret);

    // For the worker, which has one store of each provider.
    Store& (*store)();
};

using Providers = ProviderTable<Provider>;

// Nullptr for an unknown scheme.
inline const Provider* find_provider(std::string_view address) {
    return Providers::find([&](const Provider& provider) {
        return address.starts_with(provider.scheme) ||
               (provider.other_scheme != nullptr && address.starts_with(provider.other_scheme));
    });
}

}  // namespace idgen::registry
