// A generator's name and the values of its options.
#pragma once

#include "core/micros.h"
#include "generator/definition/kind.h"
#include "server/datum.h"

namespace idgen {

// An option with no value has its default. That goes for a NULL, and for a column or a key that an
// older release's catalog, dump or comment lacks.
class Definition {
  public:
    Definition(const DefinedKind& kind, std::string_view name, Oid sequence = InvalidOid);

    // From a row whose first column is the name. The others are found by their names.
    static Definition from_row(const DefinedKind& kind, TupleDesc type, HeapTuple row);
    static Definition from_record(const DefinedKind& kind, Datum record);
    [[nodiscard]] HeapTuple to_row(TupleDesc type) const;

    [[nodiscard]] const DefinedKind& kind() const { return *kind_; }
    [[nodiscard]] std::string_view name() const { return name_; }
    [[nodiscard]] ObjectName object() const { return {kind_->id, name_, sequence_}; }

    // nullptr if the kind has no such option.
    [[nodiscard]] const Option* find_option(std::string_view name) const;
    [[nodiscard]] const Option& option(const char* name) const;

    [[nodiscard]] Column get(const Option& option) const;
    void set(const Option& option, Column value);
    void set_text(const Option& option, const char* text);

    // Each reader refuses a value that is out of range, so a definition is checked by reading it.
    [[nodiscard]] bool is_null(const char* name) const;
    [[nodiscard]] std::string_view text(const char* name) const;
    [[nodiscard]] bool boolean(const char* name) const;
    [[nodiscard]] std::int64_t whole(const char* name, std::int64_t min,
                                     std::int64_t max = INT64_MAX) const;
    [[nodiscard]] double fraction(const char* name) const;
    [[nodiscard]] Micros duration(const char* name, Micros max) const;

    [[noreturn]] void refuse(const char* name, const char* detail) const;

  private:
    static constexpr std::size_t kMaxOptions = 16;

    [[nodiscard]] Datum value(const char* name, Oid type) const;

    const DefinedKind* kind_;
    std::string_view name_;
    Oid sequence_;
    std::array<Column, kMaxOptions> values_{};
};

}  // namespace idgen
