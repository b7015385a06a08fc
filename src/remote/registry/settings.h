// The settings of the node registry. They are the same for the whole server, and change by reload.
#pragma once

#include "core/registry/choice.h"
#include "server/pg.h"

namespace idgen::registry {

struct Settings {
    const char* address = "";  // valid until the next reload; may hold a password
    NodeName name{};
    Assignment assignment = Assignment::kSticky;
    NumberRange range{};
    Micros max_clock_skew = 0;

    // Tells whether two processes have read the same files.
    std::int64_t fingerprint = 0;
};

void define_settings();

// False only if it is certain that no registry was meant.
bool is_meant();

// While is_meant(): the settings, or an error if one is bad or was dropped.
const Settings& settings();

// That error's message, or nullptr.
const char* settings_problem();

// How long a caller waits for the registry.
Micros caller_timeout();

// A hash that is the same in every release, for what is compared across processes or restarts.
std::int64_t digest(std::string_view text);

}  // namespace idgen::registry
