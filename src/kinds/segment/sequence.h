// An ordinary sequence as a tag's counter, for segment_nextval().
//
// It differs from a counter of our own in who else uses it. Anybody may take values with nextval(),
// and a setval() is obeyed in either direction. The page cannot tell us which of the two has moved
// it, so any move gives up the ring, and ranges stay small beside the run of IDs since then.
#pragma once

#include "kinds/segment/tag.h"

namespace idgen {

struct SequenceTag final : Tag {
    std::int64_t increment = 1;
    std::int64_t max_step = 1;

    void load(const Definition& definition) override;
    void move_past(Id past, bool force) override;

    // Sees what others have done to the sequence, also within a transaction.
    void look_again();
};

// What a sequence's options come to as a tag's.
Definition describe_sequence(const GeneratorKind& kind, Oid sequence);

}  // namespace idgen
