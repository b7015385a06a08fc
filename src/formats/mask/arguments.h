// What the functions that mask, encode and decode have in common.
#pragma once

#include "server/pg.h"

namespace idgen {

// The state of this call site, made from its memory context on the first call.
template <typename State>
State& call_site(FunctionCallInfo fcinfo) {
    static_assert(std::is_trivially_destructible_v<State> && alignof(State) <= MAXIMUM_ALIGNOF);
    FmgrInfo* site = fcinfo->flinfo;
    if (site->fn_extra == nullptr) {
        site->fn_extra =
            new (MemoryContextAlloc(site->fn_mcxt, sizeof(State))) State(site->fn_mcxt);
    }
    return *static_cast<State*>(site->fn_extra);
}

// The database encoding's mask::CharacterBytes.
inline std::size_t character_bytes(unsigned char first) {
    const std::array<char, 2> text = {static_cast<char>(first), '\0'};
    return static_cast<std::size_t>(pg_encoding_mblen(GetDatabaseEncoding(), text.data()));
}

inline void refuse_negative_id(std::int64_t id) {
    if (id < 0) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("ID %lld is negative", static_cast<long long>(id)));
    }
}

}  // namespace idgen
