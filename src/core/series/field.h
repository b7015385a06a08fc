// The parts of a format.
#pragma once

#include <string_view>

#include "core/pure.h"

namespace idgen {

inline constexpr std::size_t kMaxNumberWidth = 32;

struct Field {
    enum Kind {
        kText,
        kNumber,
        kYear,
        kFiscalYear,
        kFiscalYearEnd,
        kMonth,
        kDay,
        kScope,
        kLabel,
        kLuhn,
        kInvalid,
    };

    Kind kind;
    std::size_t width = 0;    // in digits; for kNumber the least, or 0 if none was given
    std::size_t part = 0;     // of kScope, from 1; 0 for the whole
    std::string_view text{};  // of kText; for kInvalid, a terminated sentence
};

// Takes the first field off a format that is not empty.
Field take_field(std::string_view& format);

}  // namespace idgen
