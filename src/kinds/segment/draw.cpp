#include "kinds/segment/draw.h"

#include "generator/binding/call_site.h"
#include "generator/counter/durability.h"
#include "generator/history/standbys.h"
#include "generator/settled/settled.h"
#include "generator/settled/writers.h"
#include "kinds/segment/refill.h"

namespace idgen {
namespace {

Id take_from_block(Tag& tag) {
    Tag::Block& block = tag.block;
    if (block.left == 0 || block.next <= tag.state->supply.floor.load()) {
        return kNoId;
    }
    const Id id = block.next;
    block.next += --block.left > 0 ? block.delta : 0;
    return id;
}

SegmentClaim claim_ids(Tag& tag) {
    if (const SegmentClaim& last = tag.last_claim; tag.is_last_claim_current) {
        const Id id = last.window.take(tag.state->supply.cursor);
        if (id != kNoId) {
            return {SegmentClaim::kClaimed, {id, id, last.ids.delta}, last.lsn, last.window};
        }
    }
    for (;;) {
        const SegmentClaim claim =
            with_buffer(tag, [](DoubleBuffer& buffer) { return buffer.claim(); });
        if (claim.status == SegmentClaim::kClaimed) {
            tag.last_claim = claim;
            tag.is_last_claim_current = tag.rules.cache == 1 && !claim.wants_next;
            return claim;
        }
        if (claim.status == SegmentClaim::kExhausted) {
            report_exhausted(tag);
        }
        CHECK_FOR_INTERRUPTS();
        refill(tag);
    }
}

// The first draw of a transaction, and the draws that leave the window. IDs are claimed before the
// wait for durability, so every waiter keeps its place; one that is cancelled leaves a gap.
pg_noinline Id draw_slowly(Tag& tag) {
    bind_tag(tag);
    const bool is_ordered = tag.rules.cache == 1;
    Hold* hold = hold_bound(tag, is_ordered);
    if (const Id id = take_from_block(tag); id != kNoId) {
        await_durable(tag.block.lsn);
        await_standbys(tag, id + tag.block.left * tag.block.delta);
        tag.block.is_open = true;
        return id;
    }

    const SegmentClaim claim = claim_ids(tag);
    if (hold != nullptr && is_ordered) {
        hold->tighten(claim.ids.first);
    }
    if (claim.is_first && XLogNeedsFlush(claim.lsn)) {
        with_buffer(tag, [&](DoubleBuffer& buffer) { buffer.note_stall(claim.ids.first); });
    }
    await_durable(claim.lsn);
    const Id safe = await_standbys(tag, claim.ids.last);
    if (claim.wants_next) {
        prefetch(tag);
    }

    const Range& ids = claim.ids;
    if (is_ordered) {
        tag.window = claim.window;
        if (safe < tag.window.limit) {
            tag.window.limit = Range{ids.first, safe, ids.delta}.at_or_below(safe);
        }
    } else {
        tag.block = {ids.count() - 1, ids.head(2).last, ids.delta, claim.lsn, true};
    }
    return ids.first;
}

inline Id draw(Generator& generator) {
    auto& tag = static_cast<Tag&>(generator);
    Id id = kNoId;
    if (likely(tag.is_bound())) {
        id = unlikely(tag.block.is_open) ? take_from_block(tag)
                                         : tag.window.take(tag.state->supply.cursor);
    }
    if (unlikely(id == kNoId)) {
        id = draw_slowly(tag);
    }
    tag.current = id;
    return id;
}

void require_order(const Definition& definition) {
    const bool has_source = !definition.is_null("source");
    if (has_source || definition.whole("cache", 1) > 1) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot tell which IDs of %s are settled", describe(definition.object())),
                has_source ? errdetail("It has a source, from which other servers draw too.")
                           : errdetail("Its cache is above 1, so connections keep IDs for later."));
    }
}

}  // namespace

std::int64_t draw_segment(FunctionCallInfo fcinfo, int tag_argument) {
    return draw(named_generator(Kind::kSegment, fcinfo, tag_argument));
}

void report_exhausted(const Tag& tag) {
    ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
            errmsg("reached maximum value of %s (%lld)", describe(tag.object),
                   static_cast<long long>(tag.rules.max_value)),
            tag.rules.max_value < kMaxId ? errhint("Raise max_value with segment_alter().") : 0);
}

IDGEN_FUNCTION(segment_next) {
    PG_RETURN_INT64(draw(call_generator(Kind::kSegment, fcinfo)));
}

IDGEN_FUNCTION(segment_batch) {
    return draw_batch(Kind::kSegment, fcinfo, 0, 1, draw);
}

IDGEN_FUNCTION(segment_settled) {
    return settled_id(Kind::kSegment, fcinfo, require_order);
}

IDGEN_FUNCTION(segment_currval) {
    return current_value(Kind::kSegment, fcinfo);
}

}  // namespace idgen
