#include "server/setting.h"

namespace idgen {

void GuardedSetting::define(void (*define)(const char* name)) {
    const config_generic* placeholder = find_setting(name_);
    const GucSource source = placeholder != nullptr ? placeholder->source : PGC_S_DEFAULT;
    const GucSource reset = placeholder != nullptr ? placeholder->reset_source : PGC_S_DEFAULT;

    define(name_);

    setting_ = find_setting(name_);
    if (setting_->reset_source < reset) {
        dropped_ = reset;
    } else if (setting_->source < source) {
        dropped_ = source;
    }
}

void GuardedSetting::require_intact() const {
    if (!is_intact()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("setting \"%s\" has an invalid or forbidden value", name_),
                errdetail("The value came from this source: %s.", GucSource_Names[dropped_]),
                errhint("Correct it there, and connect again."));
    }
}

}  // namespace idgen
