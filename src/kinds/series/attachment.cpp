#include "kinds/series/attachment.h"

#include "core/ascii.h"
#include "kinds/series/calendar.h"
#include "kinds/series/counts.h"

namespace idgen {
namespace {

// It takes no lock, so it gives InvalidOid for a table that is gone.
Oid owner_if_any(Oid table) {
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
    if (!HeapTupleIsValid(row)) {
        return InvalidOid;
    }
    const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relowner;
    ReleaseSysCache(row);
    return owner;
}

bool may_draw(Oid role, const Series& series) {
    return OidIsValid(role) &&
           pg_class_aclcheck(series.table, role, kind_info(Kind::kSeries).privilege) == ACLCHECK_OK;
}

}  // namespace

Attachment::Attachment(Relation table, const Trigger& drawing) : trigger_(copy_trigger(drawing)) {
    if (is_of_1_1(trigger())) {
        const Trigger& kept = *copy_trigger(require_companion(table, trigger(), "_kept"));
        add(table, Role::kNumber, kept.tgattr[0]);
        for (const AttrNumber position : std::span(kept.tgattr, kept.tgnattr).subspan(1)) {
            add(table, any_column(table, position).holds_time() ? Role::kTime : Role::kScope,
                position);
        }
        return;
    }
    const List* items = items_of(trigger());
    for (int i = 0; i < list_length(items); ++i) {
        if (const Role role = role_of(trigger(), i); role == Role::kCondition) {
            condition_ = static_cast<Expr*>(list_nth(items, i));
        } else {
            add(table, role, position_of(list_nth(items, i)));
        }
    }
}

void Attachment::add(Relation table, Role role, AttrNumber position) {
    if (role == Role::kNumber) {
        number_ = number_column(table, position);
    } else if (role == Role::kTime) {
        time_ = time_column(table, position);
    } else if (role == Role::kLabel) {
        label_ = label_column(table, position);
    } else if (scope_count_ < scopes_.size()) {
        scopes_[scope_count_++] = scope_column(table, position);
    } else {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a scope has at most %zu parts", scopes_.size()));
    }
}

bool Attachment::counts_by(AttrNumber position) const {
    const auto is_it = [&](const AttachedColumn& column) { return column.position == position; };
    return is_it(number_) || is_it(time_) || std::any_of(scopes().begin(), scopes().end(), is_it);
}

void Attachment::require_fit(const SeriesRules& rules) const {
    if (number_.holds_text()) {
        require_shown_values(rules.facts, scope_count_, static_cast<bool>(label_));
    }
}

AttachedColumn Attachment::read_scope(TupleTableSlot* row, FormatValues& values) const {
    std::array<std::string_view, kMaxScopeParts> parts;
    for (std::size_t i = 0; i < scope_count_; ++i) {
        const std::optional<std::string_view> part = scopes_[i].text_in(row);
        if (!part) {
            return scopes_[i];
        }
        parts[i] = *part;
    }
    set_scope(values, std::span(parts).first(scope_count_));
    return {};
}

FormatValues Attachment::place_of(TupleTableSlot* row, const SeriesRules& rules) const {
    const auto refuse_null = [&](const AttachedColumn& column) {
        ereport(
            ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
            errmsg("column \"%s\" must not be null in a row that %s numbers",
                   NameStr(TupleDescAttr(row->tts_tupleDescriptor, column.position - 1)->attname),
                   describe({Kind::kSeries, series_name()})));
    };
    FormatValues values{};
    values.year_start = rules.year_start;
    if (const AttachedColumn missing = read_scope(row, values)) {
        refuse_null(missing);
    }
    if (!time_) {
        values.date = today(rules.zone);
    } else if (const Column time = time_.value_in(row)) {
        values.date = local_date(*time, time_.base_type, rules.zone);
    } else {
        refuse_null(time_);
    }
    if (label_ && rules.facts.has_label && number_.holds_text()) {
        if (const std::optional<std::string_view> label = label_.text_in(row)) {
            values.label = *label;
        } else {
            refuse_null(label_);
        }
    }
    return values;
}

HeldNumber Attachment::held_by(TupleTableSlot* row, const SeriesRules& rules) const {
    FormatValues known{};
    if (read_scope(row, known) || known.scope.size() > kMaxScopeBytes) {
        return {};
    }
    const Column time = time_ ? time_.value_in(row) : Column();
    const std::optional<Date> date =
        time ? find_local_date(*time, time_.base_type, rules.zone) : std::nullopt;
    HeldNumber held{known.scope, std::nullopt, std::nullopt};
    if (date || rules.period == Period::kNone) {
        held.period = rules.period_of(date.value_or(Date{}));
    }
    const std::string_view text = number_.text_in(row).value_or("");
    if (!number_.holds_text()) {
        held.number = held.period ? parse_integer(text, 0) : std::nullopt;
    } else if (rules.facts.scope_parts <= std::max<std::size_t>(scope_count_, 1)) {
        // A text shows its own period, whatever the time column says by now.
        known.date = date ? *date : today(rules.zone);
        known.year_start = rules.year_start;
        if (const std::optional<FormatValues> read = read_formatted(rules.format, text, known)) {
            held.period = rules.period_of(read->date);
            held.number = read->number;
        }
    }
    return held;
}

bool Attachment::count_held_number(TupleTableSlot* row, const Series& series) const {
    auto [scope, period, number] = held_by(row, series.rules);
    // Nothing shows the period of a bare number without a time, unless its scope has known only
    // one.
    if (scope && !period && !time_ && !number_.holds_text()) {
        const CountKey present = series.count_of(*scope, today(series.rules.zone));
        if (!has_earlier_count(present)) {
            period = present.period;
            number = parse_integer(number_.text_in(row).value_or(""), 0);
        }
    }
    if (!scope || !period || !number) {
        return false;
    }
    raise_count_later({series.table, *period, *scope}, *number);
    return true;
}

void Attachment::require_right(Relation table, const Series& series) const {
    const Oid owner = table->rd_rel->relowner;
    if (may_draw(owner, series) || may_draw(GetUserId(), series)) {
        return;
    }
    // A partition may have been made by another role than the table that was attached.
    const List* parents =
        trigger_->tgisclone ? get_partition_ancestors(RelationGetRelid(table)) : NIL;
    for (int i = 0; i < list_length(parents); ++i) {
        if (may_draw(owner_if_any(list_nth_oid(parents, i)), series)) {
            return;
        }
    }
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied for %s", describe(series.object())),
            errdetail("The owner of table \"%s\" may not draw from it.",
                      RelationGetRelationName(table)),
            errhint("Its owner can call series_grant(%s, %s).",
                    quote_literal_cstr(printable(series.name)),
                    quote_literal_cstr(GetUserNameFromId(owner, false))));
}

RowCondition::RowCondition(const Attachment& attachment) {
    if (attachment.condition() != nullptr) {
        state_ = ExecInitExpr(expression_planner(attachment.condition()), nullptr);
        context_ = CreateStandaloneExprContext();
    }
}

bool RowCondition::holds_for(TupleTableSlot* row) const {
    if (state_ == nullptr) {
        return true;
    }
    context_->ecxt_scantuple = row;
    bool is_null = false;
    const Datum holds = ExecEvalExpr(state_, context_, &is_null);
    return !is_null && DatumGetBool(holds);
}

}  // namespace idgen
