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
    Residue residue;  // a hub uses its own
};

// IDs that the source gives to nobody else.
struct Grant {
    Range range{0, 0, 1};
    bool is_block = false;  // every number in the range, of which the tag takes its residue

    // The IDs that fit an order, which may be a later one than was sent.
    [[nodiscard]] std::optional<Range> usable_for(const SourceOrder& order) const;
};

struct Answer {
    enum Verdict { kGranted, kBehind, kExhausted, kMalformed };

    Verdict verdict;
    Grant grant{};
    std::int64_t position = 0;  // if it is behind, where the source stands
};

// A Redis key holds the last number given out. Its script can compare but not add, so this spells
// out every case: a key below `lowest`, or at or above `limit`, stays; one below `last_whole` rises
// by `width`; any other rises to `limit`.
struct KeyMove {
    Id lowest;
    std::int64_t width;
    Id last_whole;
    Id limit;
};

KeyMove plan_key_move(const SourceOrder& order);

// `reply` is the key's value before and after, with a space between.
Answer judge_key_move(const SourceOrder& order, std::string_view reply);

// The columns of segment_reserve().
Answer judge_hub_range(const SourceOrder& order, std::string_view first, std::string_view last,
                       std::string_view delta);

// The pause after so many failures in a row. It stays short beside `patience`, so that a caller who
// begins to wait when the source is back gets an answer.
Micros retry_pause(int failures, Micros patience);

}  // namespace idgen
