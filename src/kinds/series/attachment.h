// A column that a series fills, and the columns that give a row's scope and time.
//
// An attachment is three triggers, which the server dumps, renames and copies to partitions:
//
//   NAME         BEFORE INSERT. It draws the number.
//   NAME_stored  AFTER INSERT. Its condition tells us that the row went in.
//   NAME_kept    AFTER UPDATE OF the columns, the filled one first. We keep them in that list.
//                Its condition keeps ON CONFLICT from storing a number that will go back.
#pragma once

#include "kinds/series/series.h"

namespace idgen {

struct AttachedColumn {
    AttrNumber position = InvalidAttrNumber;
    Oid base_type = InvalidOid;

    explicit operator bool() const { return position != InvalidAttrNumber; }
};

class Attachment {
  public:
    // From the first of the three triggers. Refuses an attachment that is not whole.
    Attachment(Relation table, const Trigger& trigger);

    [[nodiscard]] std::string_view series_name() const { return series_name_; }
    [[nodiscard]] const AttachedColumn& number() const { return number_; }
    [[nodiscard]] bool has_time() const { return static_cast<bool>(time_); }
    [[nodiscard]] bool holds_text() const;

    // Each gives nothing if the row has NULL in that column.
    [[nodiscard]] std::optional<std::string_view> scope_of(TupleTableSlot* row) const;
    [[nodiscard]] std::optional<Date> date_of(TupleTableSlot* row, pg_tz* zone) const;

    // The same, but a NULL is refused. The number is 0.
    [[nodiscard]] FormatValues place_of(TupleTableSlot* row, pg_tz* zone) const;

  private:
    std::string_view series_name_;
    AttachedColumn number_;
    AttachedColumn scope_;
    AttachedColumn time_;
};

// What a cast to text would give. It depends on no setting for the types that can be attached.
std::string_view text_of(Datum value, Oid base_type);

}  // namespace idgen
