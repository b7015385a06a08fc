// A generator's gap: how far it skips when reservations may have been lost.
#pragma once

#include "core/segment/double_buffer.h"
#include "core/snowflake/layout.h"

namespace idgen {

class Gap {
  public:
    // A time before every layout's epoch.
    static constexpr Micros kNoClock = INT64_MIN;

    // For a generator that loses nothing with the WAL, since a source keeps its reservations.
    Gap() = default;

    // So many IDs, or with nothing a number that grows with the tag.
    static Gap of_ids(const SegmentRules& rules, std::optional<std::int64_t> ids);
    static Gap of_time(const Layout& layout, Micros duration);

    [[nodiscard]] bool is_needed() const { return unit_ != Unit::kNone; }
    [[nodiscard]] bool is_off() const { return size_ == 0; }
    [[nodiscard]] bool is_time() const { return unit_ == Unit::kTime; }

    // In IDs or in microseconds, for a generator with this counter.
    [[nodiscard]] std::int64_t size(Id counter) const;

    // Where one skip takes a counter. It never passes the end of the range or of the layout.
    [[nodiscard]] Id past(Id counter, Micros now = kNoClock) const;

    // A Snowflake generator also skips past the clock. This is `limit`, or that if it is higher.
    [[nodiscard]] Id with_clock(Id limit, Micros now) const;

  private:
    enum class Unit { kNone, kIds, kTime };

    Unit unit_ = Unit::kNone;
    std::optional<std::int64_t> size_;
    SegmentRules rules_;
    Layout layout_;
};

}  // namespace idgen
