// How far ahead of a user's sequence to log. Each record costs a flush, and a crash loses the
// values that were logged and not drawn.
#pragma once

#include "core/supply/range.h"

namespace idgen {

class LogAhead {
  public:
    static constexpr std::int64_t kLeast = 32;  // as nextval() does
    static constexpr std::int64_t kMost = 1000000;

    // The count for a record that is written when the sequence stands at `value`. It doubles while
    // records are used up, and shrinks to twice the use when a checkpoint or a setval() comes
    // first.
    std::int64_t next(Id value, std::int64_t increment, std::int64_t at_most) {
        const std::int64_t used = value > from_ ? (value - from_) / increment : 0;
        count_ = std::clamp(2 * std::min(used, count_), kLeast, kMost);
        from_ = std::max<Id>(value, 0);
        return std::min(count_, at_most);
    }

  private:
    Id from_ = 0;
    std::int64_t count_ = 0;
};

}  // namespace idgen
