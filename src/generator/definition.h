// A generator's definition: its row in a catalog table, or the copy in its counter's comment.
#pragma once

#include "catalog/object.h"
#include "core/micros.h"

namespace idgen {

// A row of a catalog table, read by column name. Each reader refuses a value that is NULL or out of
// range, so a definition is checked by reading it.
class Definition {
  public:
    Definition(TupleDesc type, HeapTuple row) : type_(type), row_(row) {}
    static Definition from_datum(Datum record);

    [[nodiscard]] TupleDesc type() const { return type_; }
    [[nodiscard]] HeapTuple row() const { return row_; }

    [[nodiscard]] std::string_view name() const;
    [[nodiscard]] bool is_null(const char* column) const;
    [[nodiscard]] std::string_view text(const char* column) const;
    [[nodiscard]] bool boolean(const char* column) const;
    [[nodiscard]] std::int64_t whole(const char* column, std::int64_t min,
                                     std::int64_t max = INT64_MAX) const;
    [[nodiscard]] double fraction(const char* column) const;
    [[nodiscard]] Micros duration(const char* column, Micros max) const;

    [[noreturn]] void refuse(const char* column, const char* detail) const;

  private:
    [[nodiscard]] int column_number(const char* column) const;
    [[nodiscard]] Datum value(const char* column, Oid type) const;

    TupleDesc type_;
    HeapTuple row_;
};

Oid catalog_of(Kind kind);

// The caller holds a lock on the counter, so this is the present definition under any isolation
// level. Refuses a counter that has none.
Definition read_definition(ObjectName object, Oid counter);

// The copy in the comment alone. Unlike a row, it cannot be left over from an earlier counter.
std::optional<Definition> read_comment(Oid counter, TupleDesc type);

// Removes the object's row, if there is one. The caller holds a lock that keeps out other writers.
void delete_definition(ObjectName object);

// Keeps a copy where a schema-only dump will find it.
void copy_to_comment(const Definition& definition, Oid counter);

}  // namespace idgen
