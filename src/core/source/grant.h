// What a remote source is asked, and which IDs its answer gives. An answer comes from outside, so
// nothing in it is taken on trust.
#pragma once

#include <string_view>

#include "core/micros.h"
#include "core/supply/range.h"

namespace idgen {

// Up to `count` IDs, all above `above` and none above `max_value`.
struct SourceOrder {
    std::int64_t count = 1;
    Id above = kNoId;
    Id max_value = kMaxId;
    Residue residue;  // ignored by a source that has a delta and remainder of its own
};

// IDs that the source gives to nobody else.
struct Grant {
    Range range{0, 0, 1};
    bool is_block = false;  // every number in the range, of which the tag takes its residue

    // The IDs that fit an order, which may be a later one than was sent.
    [[nodiscard]] std::optional<Range> usable_for(const SourceOrder& order) const;
};

struct Answer {
    enum Status { kGranted, kBehind, kExhausted, kMalformed };

    Status status;
    Grant grant{};
    std::int64_t position = 0;  // if it is behind, where the source stands
};

// How to move a key that holds the last number given out. A Redis script cannot add 64-bit numbers
// exactly, so this spells out every case: a key below `lowest`, or at or above `limit`, stays; one
// below `last_whole` rises by `width`; any other rises to `limit`.
struct KeyMove {
    Id lowest;
    std::int64_t width;
    Id last_whole;
    Id limit;

    [[nodiscard]] Id applied_to(Id key) const {
        return key < lowest || key >= limit ? key : key < last_whole ? key + width : limit;
    }
};

KeyMove plan_key_move(const SourceOrder& order);

// What a key that moved from `before` to `after` gives.
Answer read_key_move(const SourceOrder& order, Id before, Id after);

// `reply` is the key's value before and after, with a space between.
Answer parse_key_move(const SourceOrder& order, std::string_view reply);

// The columns of segment_reserve().
Answer parse_hub_range(const SourceOrder& order, std::string_view first, std::string_view last,
                       std::string_view delta);

// The pause before a retry, after `failures` failures in a row. It stays well below
// `attempt_timeout`, so that a caller who begins to wait once the source is back gets an answer.
Micros retry_pause(int failures, Micros attempt_timeout);

}  // namespace idgen
