// How far a standby would skip a generator if it were promoted now.
//
// Every record that sets a counter also holds a limit: the counter plus its gap. A standby whose
// last such record is that one goes on above the limit. So the primary may hand out any ID up to
// the limit of the last record that the standby has confirmed.
#pragma once

#include "core/supply/supply.h"

namespace idgen {

// The limits of a generator's latest records. The caller holds the state's lock.
class RecordedLimits {
  public:
    // Adds a record that is later than all the others. The standbys have confirmed the log up to
    // `confirmed`. Forgetting a record only makes at() give the lower limit of an earlier one.
    void add(Lsn lsn, Id limit, Lsn confirmed) {
        // The standby may get this record at any moment, and would then skip no further.
        for (Record& record : records_) {
            record.limit = std::min(record.limit, limit);
        }
        while (size_ > 1 && records_[1].lsn <= confirmed) {
            std::copy(records_.begin() + 1, records_.end(), records_.begin());
            --size_;
        }
        size_ = std::min(size_ + 1, records_.size());
        records_[size_ - 1] = {lsn, limit};
    }

    // For a standby that has confirmed the log up to there. kNoId if it may lack all the records.
    [[nodiscard]] Id at(Lsn confirmed) const {
        Id limit = kNoId;
        for (std::size_t i = 0; i < size_ && records_[i].lsn <= confirmed; ++i) {
            limit = records_[i].limit;
        }
        return limit;
    }

    // The same, but for a standby that is taken to have at least the oldest record.
    [[nodiscard]] Id at_or_oldest(Lsn confirmed) const {
        return at(std::max(confirmed, records_[0].lsn));
    }

  private:
    struct Record {
        Lsn lsn;
        Id limit;
    };

    std::array<Record, 4> records_{};
    std::size_t size_ = 0;
};

}  // namespace idgen
