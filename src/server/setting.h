// Settings whose default must never stand in for a value that somebody meant.
//
// Until the library loads, the server keeps any value for one of its settings in a placeholder,
// unchecked. If that value then proves bad or forbidden, the server drops it with a warning, and
// with it the good value that it had displaced.
#pragma once

#include "server/pg.h"

namespace idgen {

class GuardedSetting {
  public:
    explicit constexpr GuardedSetting(const char* name) : name_(name) {}

    // Calls `define` with the name, to define the setting, and notes whether a value was dropped.
    void define(void (*define)(const char* name));

    // Has it a value from anywhere but its default?
    [[nodiscard]] bool is_set() const { return setting_->source != PGC_S_DEFAULT; }

    // Is it set for the server or the database, and not for a role or a connection?
    [[nodiscard]] bool is_for_everybody() const {
        return is_set() && setting_->source <= PGC_S_DATABASE;
    }

    // False while a dropped value has not been replaced.
    [[nodiscard]] bool is_intact() const { return setting_->source >= dropped_; }
    void require_intact() const;

  private:
    const char* name_;
    const config_generic* setting_ = nullptr;
    GucSource dropped_ = PGC_S_DEFAULT;
};

}  // namespace idgen
