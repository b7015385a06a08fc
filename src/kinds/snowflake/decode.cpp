// Taking IDs apart and putting them together. All of it is immutable, and needs no generator.
#include "kinds/snowflake/layouts.h"
#include "server/clock.h"
#include "server/datum.h"

namespace idgen {
namespace {

// What a call site keeps from row to row.
struct CallSite {
    Layout layout;
    bool is_literal = false;
    std::string_view text{};  // from which `layout` was parsed
    TupleDesc row_type = nullptr;
};

// Parses the layout again only if its text differs from the last row's.
CallSite& call_site(FunctionCallInfo fcinfo, int layout_argument) {
    FmgrInfo* function = fcinfo->flinfo;
    if (function->fn_extra == nullptr) {
        function->fn_extra =
            new (MemoryContextAlloc(function->fn_mcxt, sizeof(CallSite))) CallSite();
    }
    auto& site = *static_cast<CallSite*>(function->fn_extra);
    if (site.is_literal) {
        return site;
    }
    const std::string_view text = bytes_of(PG_GETARG_DATUM(layout_argument));
    if (site.text.empty() || site.text != text) {
        const Layout layout = read_layout(text);
        auto* copy = static_cast<char*>(MemoryContextAlloc(function->fn_mcxt, text.size()));
        std::copy(text.begin(), text.end(), copy);
        if (!site.text.empty()) {
            pfree(const_cast<char*>(site.text.data()));
        }
        site.layout = layout;
        site.text = {copy, text.size()};
        site.is_literal = argument_is_literal(fcinfo, layout_argument);
    }
    return site;
}

Datum created_at(const Layout& layout, Id id) {
    require_fit("ID", id, layout.max_id());
    const Micros instant = layout.start_of(layout.time.get(id));
    if (instant == INT64_MAX) {
        ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                errmsg("the time in ID %lld is out of range", static_cast<long long>(id)));
    }
    return TimestampTzGetDatum(to_timestamp(instant));
}

Tick tick_argument(FunctionCallInfo fcinfo, const Layout& layout) {
    return tick_of(layout, from_timestamp(PG_GETARG_TIMESTAMPTZ(0)));
}

Column field_column(bool exists, std::int64_t value) {
    return exists ? Column(Int32GetDatum(static_cast<int32>(value))) : Column();
}

}  // namespace

IDGEN_FUNCTION(snowflake_timestamp) {
    return created_at(call_site(fcinfo, 1).layout, PG_GETARG_INT64(0));
}

IDGEN_FUNCTION(snowflake_decode) {
    CallSite& site = call_site(fcinfo, 1);
    if (site.row_type == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
        site.row_type = result_row_type(fcinfo);
        MemoryContextSwitchTo(caller);
    }
    const Layout& layout = site.layout;
    const Id id = PG_GETARG_INT64(0);
    const Parts parts = layout.decode(id);
    return form_row(site.row_type,
                    {created_at(layout, id), field_column(layout.node_bits() > 0, parts.node),
                     field_column(layout.datacenter.exists(), layout.datacenter.get(id)),
                     field_column(layout.names_worker, layout.worker.get(id)),
                     field_column(layout.sequence.exists(), parts.sequence),
                     field_column(layout.rollbacks.exists(), parts.rollbacks)});
}

IDGEN_FUNCTION(snowflake_compose) {
    const Layout& layout = call_site(fcinfo, 3).layout;
    const Parts parts{0, tick_argument(fcinfo, layout), PG_GETARG_INT64(1), PG_GETARG_INT64(2)};
    require_fit("node number", parts.node, layout.max_node());
    require_fit("sequence", parts.sequence, layout.sequence.max());
    PG_RETURN_INT64(layout.compose(parts));
}

IDGEN_FUNCTION(snowflake_min) {
    const Layout& layout = call_site(fcinfo, 1).layout;
    PG_RETURN_INT64(layout.compose({0, tick_argument(fcinfo, layout), 0, 0}));
}

IDGEN_FUNCTION(snowflake_max) {
    const Layout& layout = call_site(fcinfo, 1).layout;
    PG_RETURN_INT64(layout.last_of(0, tick_argument(fcinfo, layout)));
}

}  // namespace idgen
