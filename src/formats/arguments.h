// What the functions that mask, encode and decode have in common.
#pragma once

#include "server/datum.h"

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

// The value for which a call site last prepared something, and the memory of what it prepared.
class LastArgument {
  public:
    explicit LastArgument(MemoryContext context) : context_(context) {}

    [[nodiscard]] bool equals(std::string_view value) const {
        return is_accepted_ && value == value_;
    }

    // Copies the value, and returns memory that lasts until the next call. Nothing equals the value
    // before accept(), so an error in between leaves nothing half prepared in use.
    template <typename T>
    std::span<T> start_over(std::size_t count, std::string_view value) {
        is_accepted_ = false;
        if (memory_ != nullptr) {
            pfree(std::exchange(memory_, nullptr));
        }
        memory_ = MemoryContextAlloc(context_, count * sizeof(T) + value.size());
        char* copy = static_cast<char*>(memory_) + count * sizeof(T);
        value_ = {copy, std::copy(value.begin(), value.end(), copy)};
        return {static_cast<T*>(memory_), count};
    }

    void accept() { is_accepted_ = true; }

    // For what needs no memory, and is prepared already.
    void remember(std::string_view value) {
        start_over<char>(0, value);
        accept();
    }

    void forget() { is_accepted_ = false; }

  private:
    MemoryContext context_;
    void* memory_ = nullptr;
    std::string_view value_;
    bool is_accepted_ = false;
};

inline std::string_view bytes_or(NullableDatum argument, std::string_view if_null) {
    return argument.isnull ? if_null : bytes_of(argument.value);
}

// Other programs hash text as UTF-8, whatever this database's encoding is.
inline std::string_view in_utf8(std::string_view text) {
    const char* converted = pg_server_to_any(text.data(), static_cast<int>(text.size()), PG_UTF8);
    return converted == text.data() ? text : converted;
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

inline std::size_t size_between(const char* name, std::int64_t value, std::size_t least,
                                std::size_t most) {
    if (std::cmp_less(value, least) || std::cmp_greater(value, most)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must be between %zu and %zu, not %lld", name, least, most,
                       static_cast<long long>(value)));
    }
    return static_cast<std::size_t>(value);
}

}  // namespace idgen
