// A segment tag as one connection knows it.
#pragma once

#include "generator/counter/ring_generator.h"

namespace idgen {

struct Tag final : RingGenerator {
    SegmentWindow window;
    SegmentClaim last_claim{};

    // With `cache`: IDs that this connection took and has not handed out yet.
    struct Block {
        std::int64_t left = 0;
        Id next = 0;
        std::int64_t delta = 1;
        Lsn lsn = 0;
        bool is_open = false;  // seen to be durable since the tag was bound
    } block;

    SegmentRules rules;
    bool remainder_is_node = false;
    bool may_use_source = false;  // checked since the tag was bound
    char* source = nullptr;

    [[nodiscard]] bool is_remote() const { return source != nullptr; }

    void load(const Definition& definition) override;
    void close_window() override;
    void move_past(Id past, bool force) override;
};

// Binds the tag for a draw, checks that its owner may use its source, and puts the node number in
// place of a remainder of -1.
void bind_tag(Tag& tag);

}  // namespace idgen
