// How far a generator skips: by its gap, and for the time that a server was away.
#pragma once

#include "core/segment/double_buffer.h"
#include "core/snowflake/rules.h"

namespace idgen {

class Gap {
  public:
    // A time before every layout's epoch.
    static constexpr Micros kNoClock = INT64_MIN;

    // For a generator that loses nothing with the WAL, since a source keeps its reservations.
    Gap() = default;

    // So many IDs, or with nothing a number that grows with the tag.
    static Gap of_ids(const SegmentRules& rules, std::optional<std::int64_t> ids);
    static Gap of_time(const SnowflakeRules& rules, Micros duration);

    [[nodiscard]] bool is_needed() const { return unit_ != Unit::kNone; }
    [[nodiscard]] bool is_off() const { return size_ == 0; }
    [[nodiscard]] bool is_time() const { return unit_ == Unit::kTime; }
    [[nodiscard]] bool is_default() const { return !size_; }

    // The highest ID that fits every column which the generator fills.
    void set_ceiling(Id ceiling) { ceiling_ = ceiling; }

    // What use is counted in: an ID of a tag, and any one number for Snowflake.
    [[nodiscard]] std::int64_t stride() const { return rules_.residue.delta; }

    // In IDs or in microseconds, for a generator with this counter.
    [[nodiscard]] std::int64_t size(Id counter) const;

    // Is that less than the default would be, in order to leave room?
    [[nodiscard]] bool is_cut(Id counter) const;

    // Where one skip takes a counter. It never passes the end of the range or of the layout.
    [[nodiscard]] Id past(Id counter, Micros now = kNoClock) const;

    // A Snowflake generator also skips past the clock. This is `limit`, or that if it is higher.
    [[nodiscard]] Id with_clock(Id limit, Micros now) const;

    // How many strides the skip for the time away may add to `from`, where a gap has taken the
    // counter, or which is the counter itself.
    [[nodiscard]] std::int64_t room(Id counter, Id from, Micros now) const;

    // At least so many strides further, which are within the room.
    [[nodiscard]] Id further(Id from, std::int64_t strides, Micros now) const;

  private:
    enum class Unit { kNone, kIds, kTime };

    [[nodiscard]] std::int64_t usual_size(Id counter) const;
    [[nodiscard]] std::int64_t share_of_rest(Id counter) const;

    Unit unit_ = Unit::kNone;
    std::optional<std::int64_t> size_;
    SegmentRules rules_;
    Id ceiling_ = kMaxId;
    Layout layout_;
    Tick max_drift_ = 0;
};

}  // namespace idgen
