// How far a standby would skip a generator if it were promoted now.
//
// Every record that sets a counter also holds a limit: the counter plus its gap. A standby whose
// last such record is that one goes on above the limit. So the primary may hand out any ID up to
// the limit of the last record that the standby has confirmed. If we trust the clocks, it may go
// further, since the standby also skips for the time that has passed since that record.
#pragma once

#include "core/history/decision.h"

namespace idgen {

// What rule 1 adds to a record's limit as time passes.
struct Reach {
    Id from = kNoId;
    Id most = kNoId;
    Micros since = 0;
    double per_day = 0;

    static Reach of(const Gap& gap, Id counter, const Record& record) {
        const std::int64_t room =
            record.limit < 0 ? 0 : gap.room(counter, record.limit, record.written_at);
        return {
            record.limit, record.limit + room * gap.stride(), record.written_at,
            kUseFactor * static_cast<double>(record.daily_use) * static_cast<double>(gap.stride())};
    }

    [[nodiscard]] Id at(Micros now) const {
        const double grown = per_day * static_cast<double>(std::max<Micros>(now - since, 0)) / kDay;
        return grown >= static_cast<double>(most - from) ? most : from + static_cast<Id>(grown);
    }
};

// The limits of a generator's latest records. The caller holds the state's lock.
class RecordedLimits {
  public:
    struct Entry {
        Lsn lsn = 0;
        Id limit = kNoId;
        Reach reach;
    };

    // Adds a record, unless it is known. The standbys have confirmed the log up to `confirmed`.
    // Forgetting a record only makes the answers below those of an earlier one, which are lower.
    void add(Lsn lsn, const Reach& reach, Lsn confirmed) {
        if (size_ > 0 && lsn <= entries_[size_ - 1].lsn) {
            return;
        }
        // The standby may get this record at any moment, and would then skip no further.
        for (Entry& entry : entries_) {
            entry.limit = std::min(entry.limit, reach.from);
            entry.reach = {std::min(entry.reach.at(reach.since), reach.from),
                           std::min(entry.reach.most, reach.most),
                           std::max(entry.reach.since, reach.since),
                           std::min(entry.reach.per_day, reach.per_day)};
        }
        while (size_ > 1 && entries_[1].lsn <= confirmed) {
            std::copy(entries_.begin() + 1, entries_.end(), entries_.begin());
            --size_;
        }
        size_ = std::min(size_ + 1, entries_.size());
        entries_[size_ - 1] = {lsn, reach.from, reach};
    }

    // For a standby that has confirmed the log up to there. Its limit is kNoId if that standby may
    // lack all the records.
    [[nodiscard]] Entry at(Lsn confirmed) const {
        Entry found;
        for (std::size_t i = 0; i < size_ && entries_[i].lsn <= confirmed; ++i) {
            found = entries_[i];
        }
        return found;
    }

    [[nodiscard]] Entry oldest() const { return entries_[0]; }

  private:
    std::array<Entry, 4> entries_{};
    std::size_t size_ = 0;
};

}  // namespace idgen
