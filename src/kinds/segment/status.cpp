// The live columns of idgen.segment_status.
#include "generator/counter/status.h"

#include "node/node.h"
#include "remote/source/mailbox.h"
#include "server/clock.h"

namespace idgen {

IDGEN_FUNCTION(idgen_segment_state) {
    const bool is_sequence = PG_NARGS() > 1 && bytes_of(PG_GETARG_DATUM(1)) == "sequence";
    const ObjectName object{is_sequence ? Kind::kSequence : Kind::kSegment,
                            bytes_of(PG_GETARG_DATUM(0))};
    const auto counter = counter_status(object);
    if (!counter) {
        PG_RETURN_NULL();
    }
    // Before the ring, so that a range on its way from one to the other is not missed.
    const MailboxStatus mail = inspect_mailbox({counter->key});
    Id max_id = counter->value;
    SegmentState state;
    Ring ring;
    Id cursor = counter->value;
    // A user's sequence has no ring, and its own value tells all.
    inspect_state(counter->key, [&](const SharedState& shared) {
        if (is_sequence) {
            return;
        }
        state = shared.segment;
        ring = shared.supply.ring;
        cursor = shared.supply.cursor.load();
        max_id = ring.empty() ? max_id : std::max(max_id, ring.back().range.last);
    });
    ring.drop_through(cursor);

    // A range that has arrived is this server's, though only a draw moves it into the ring.
    if (mail.delivery && !ring.full()) {
        SourceOrder order = mail.delivery->request.order;
        order.above = std::max(max_id, cursor);
        if (const auto range = mail.delivery->grant.usable_for(order)) {
            ring.push({*range, 0});
            max_id = range->last;
        }
    }

    std::int64_t left = 0;
    std::array<Column, 4> bounds;
    std::size_t filled = 0;
    for (const Slot& slot : ring) {
        left += std::min(slot.range.above(cursor).count(), kMaxId - left);
        bounds[filled++] = Int64GetDatum(slot.range.first);
        bounds[filled++] = Int64GetDatum(slot.range.last);
    }
    const std::optional<std::int64_t> node = peek_configured_node_id();
    return form_row(
        result_row_type(fcinfo),
        {Int64GetDatum(max_id), state.step > 0 ? Column(Int64GetDatum(state.step)) : Column(),
         state.refills > 0 ? Column(TimestampTzGetDatum(to_timestamp(state.refilled_at)))
                           : Column(),
         bounds[0], bounds[1], bounds[2], bounds[3], Int64GetDatum(left),
         Int64GetDatum(state.refills), Int64GetDatum(state.stalls), Int64GetDatum(cursor),
         mail.fault.exists() ? Column(text_datum(mail.fault.message())) : Column(),
         node ? Column(Int64GetDatum(*node)) : Column()});
}

}  // namespace idgen
