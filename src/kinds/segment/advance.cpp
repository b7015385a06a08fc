// Moving a tag forward by more than one ID: segment_advance and segment_reserve.
#include "generator/binding.h"
#include "generator/counter.h"
#include "generator/durability.h"
#include "generator/lookup.h"
#include "kinds/segment/draw.h"
#include "kinds/segment/refill.h"

namespace idgen {
namespace {

Tag& named_tag(FunctionCallInfo fcinfo) {
    return static_cast<Tag&>(
        find_generator(segment_class, bytes_of(required_argument(fcinfo, 0, "tag"))));
}

// Ends a reservation, and returns once the counter is durably at or above `id`. The cursor may be
// ahead of the counter until then: nothing up there is in the ring, so nothing is drawn.
void cover_and_end_reservation(Tag& tag, Id id) {
    Supply& supply = tag.state->supply;
    if (id > with_lock(*tag.state, [&] { return supply.reserved; })) {
        const Lsn lsn = write_counter(tag.key.counter, id);
        with_lock(*tag.state, [&] { supply.note_counter(id, lsn); });
    }
    const Lsn lsn = with_lock(*tag.state, [&] { return supply.reserved_lsn; });
    end_reservation(tag);
    await_durable(lsn);
}

}  // namespace

IDGEN_FUNCTION(segment_advance) {
    Tag& tag = named_tag(fcinfo);
    const Id past = DatumGetInt64(required_argument(fcinfo, 1, "past"));
    bind_to_advance(tag);
    begin_reservation(tag, true);
    with_lock(*tag.state, [&] { skip_past(tag.state->supply, past); });
    cover_and_end_reservation(tag, past);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_reserve) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    Tag& tag = named_tag(fcinfo);
    const int64 count = DatumGetInt64(required_argument(fcinfo, 1, "count"));
    const Id above = PG_ARGISNULL(2) ? kNoId : PG_GETARG_INT64(2);
    if (count < 1) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("count must be at least 1: %lld", static_cast<long long>(count)));
    }
    bind_tag(tag);
    if (tag.is_remote()) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot reserve a range of %s, which has a source", describe(tag.object)),
                errhint("Reserve it on the hub, or draw IDs with segment_batch()."));
    }
    begin_reservation(tag, true);
    const std::optional<Range> range =
        with_buffer(tag, [&](DoubleBuffer& buffer) { return buffer.take_range(count, above); });
    if (!range) {
        report_exhausted(tag);
    }
    cover_and_end_reservation(tag, range->last);
    return form_row(
        result_row_type(fcinfo),
        {Int64GetDatum(range->first), Int64GetDatum(range->last), Int64GetDatum(range->delta)});
}

}  // namespace idgen
