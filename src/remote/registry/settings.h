// The settings of the node registry. They are the same for the whole server, and change by reload.
#pragma once

#include "core/registry/choice.h"
#include "remote/registry/provider.h"

namespace idgen::registry {

struct Settings {
    const char* address = "";  // valid until the next reload; may hold a password
    const Provider* provider = nullptr;
    NodeName name{};
    Assignment assignment = Assignment::kSticky;
    NumberRange range{};
    Micros max_clock_skew = 0;

    // Equal in two processes if they have the same settings.
    std::int64_t fingerprint = 0;
};

void define_settings();

// True if idgen.node_registry is set. Also true if the server dropped a bad value of any registry
// setting, since falling back to idgen.node_id could then repeat IDs.
bool is_configured();

// While is_configured(): the settings, or an error if one is bad or was dropped.
const Settings& settings();

// That error's message, or nullptr.
const char* settings_problem();

// How long a caller waits for the registry.
Micros caller_timeout();

// A hash that is the same in every release, for what is compared across processes or restarts.
std::int64_t digest(std::string_view text);

}  // namespace idgen::registry
