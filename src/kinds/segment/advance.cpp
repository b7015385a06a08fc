// Moving a tag forward by more than one ID: segment_advance and segment_reserve.
#include "generator/counter/advance.h"

#include "generator/binding/call_site.h"
#include "generator/history/standbys.h"
#include "kinds/segment/draw.h"
#include "kinds/segment/refill.h"

namespace idgen {

IDGEN_FUNCTION(segment_advance) {
    Generator& tag = named_generator(Kind::kSegment, fcinfo);
    advance(tag, DatumGetInt64(required_argument(fcinfo, 1, "past")), false);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_reserve) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    auto& tag = static_cast<Tag&>(named_generator(Kind::kSegment, fcinfo));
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
    begin_reservation(tag);
    const std::optional<Range> range =
        with_buffer(tag, [&](DoubleBuffer& buffer) { return buffer.take_range(count, above); });
    if (!range) {
        report_exhausted(tag);
    }
    tag.cover(range->last);
    end_reservation_durably(tag);
    await_standbys(tag, range->last);
    return form_row(
        result_row_type(fcinfo),
        {Int64GetDatum(range->first), Int64GetDatum(range->last), Int64GetDatum(range->delta)});
}

}  // namespace idgen
