// What a kind of server must provide to be a source of ranges.
#pragma once

#include "remote/module.h"
#include "remote/provider_table.h"
#include "remote/source/options.h"
#include "remote/source/route.h"

namespace idgen {

class Channel;

struct SourceProvider {
    const char* name;     // for messages
    const char* wrapper;  // its foreign-data wrapper
    OptionRules options;

    // For the worker. The channel is allocated with palloc, and the endpoint's bytes outlast it.
    Channel* (*new_channel)(Endpoint endpoint);

    // The optional module that its channel needs, if any.
    Module* module = nullptr;
    // Is a tag a key there, which idgen.source_init() creates?
    bool has_keys = false;
    // What several of its servers are called. A tag may list several only if this is set.
    const char* plural = nullptr;
    // Set this if a server may admit a client with no password, for where it connects from. The
    // channel must then enforce Endpoint::needs_password(), and this is the hint when it fails.
    const char* password_hint = nullptr;
    // Options that the provider finds for itself, as DefElems, in a backend that is about to ask.
    List* (*implied_options)() = nullptr;
};

using SourceProviders = ProviderTable<SourceProvider>;

// Nullptr for a wrapper that is not ours.
inline const SourceProvider* find_source_provider(std::string_view wrapper) {
    return SourceProviders::find(
        [&](const SourceProvider& provider) { return wrapper == provider.wrapper; });
}

}  // namespace idgen
