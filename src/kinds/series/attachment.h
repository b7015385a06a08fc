// A column that a series fills, and what the other columns of a row say about its number.
#pragma once

#include "kinds/series/columns.h"
#include "kinds/series/scope.h"
#include "kinds/series/series.h"
#include "kinds/series/triggers.h"

namespace idgen {

// A value that a row holds. What cannot be told is empty, and so is a number without its period.
struct HeldNumber {
    std::optional<std::string_view> scope;
    std::optional<Day> period;
    std::optional<std::int64_t> number;
};

class Attachment {
  public:
    // From the trigger that draws.
    Attachment(Relation table, const Trigger& drawing);

    [[nodiscard]] std::string_view series_name() const { return trigger_->tgargs[0]; }
    [[nodiscard]] const Trigger& trigger() const { return *trigger_; }
    [[nodiscard]] const AttachedColumn& number() const { return number_; }
    [[nodiscard]] Expr* condition() const { return condition_; }

    // Is this the column of the number, a scope or the time?
    [[nodiscard]] bool counts_by(AttrNumber position) const;

    // Refuses a format that shows what these columns do not give.
    void require_fit(const SeriesRules& rules) const;

    // The values for a row that is to get a number, which is 0 here. Refuses a NULL.
    [[nodiscard]] FormatValues place_of(TupleTableSlot* row, const SeriesRules& rules) const;

    // For a row whose number is not NULL.
    [[nodiscard]] HeldNumber held_by(TupleTableSlot* row, const SeriesRules& rules) const;

    // Raises the count of that number. Returns false if it cannot tell which that is.
    bool count_held_number(TupleTableSlot* row, const Series& series) const;

    // Refuses unless the table's owner or the current user may draw. Anybody can make the triggers.
    void require_right(Relation table, const Series& series) const;

  private:
    void add(Relation table, Role role, AttrNumber position);
    [[nodiscard]] std::span<const AttachedColumn> scopes() const {
        return std::span(scopes_).first(scope_count_);
    }
    // Returns the column that is NULL, if one is.
    AttachedColumn read_scope(TupleTableSlot* row, FormatValues& values) const;

    const Trigger* trigger_;
    AttachedColumn number_;
    std::array<AttachedColumn, kMaxScopeParts> scopes_{};
    std::size_t scope_count_ = 0;
    AttachedColumn time_;
    AttachedColumn label_;
    Expr* condition_ = nullptr;
};

// Tells the rows that must have a number. Making one may run the functions in the condition.
class RowCondition {
  public:
    explicit RowCondition(const Attachment& attachment);
    [[nodiscard]] bool holds_for(TupleTableSlot* row) const;

  private:
    ExprState* state_ = nullptr;
    ExprContext* context_ = nullptr;
};

}  // namespace idgen
