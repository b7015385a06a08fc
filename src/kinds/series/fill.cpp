// The triggers of an attached column. They keep two things true: a row that should have a number
// has one, and no count is below a number that a row holds.
#include "kinds/series/attachment.h"
#include "kinds/series/counts.h"
#include "kinds/series/pending.h"

namespace idgen {

// What a trigger remembers during one statement, in which its table cannot change.
class Filler {
  public:
    Filler(Relation table, const Trigger& drawing)
        : table_(table),
          attachment_(table, drawing),
          condition_(attachment_),
          column_(TupleDescAttr(RelationGetDescr(table), attachment_.number().position - 1)),
          memory_(CurrentMemoryContext) {}

    HeapTuple before_insert(const TriggerData& event);
    HeapTuple before_update(const TriggerData& event);
    void after_storing(const Pending& pending);
    void count_supplied_number(TupleTableSlot* row);
    [[noreturn]] void refuse_renumbering() const;
    [[nodiscard]] bool is_of_1_1() const { return idgen::is_of_1_1(attachment_.trigger()); }

  private:
    [[nodiscard]] Column number_in(TupleTableSlot* row) const {
        return attachment_.number().value_in(row);
    }
    [[nodiscard]] bool is_same(Column a, Column b) const {
        return a && b ? datum_image_eq(*a, *b, column_->attbyval, column_->attlen) : !a && !b;
    }
    [[nodiscard]] const char* described() const {
        return describe({Kind::kSeries, attachment_.series_name()});
    }

    [[nodiscard]] bool is_copy_of(const Filler& other) const;
    void take_over(Pending& source, Pending& pending) const;
    [[nodiscard]] bool changes_count(const TriggerData& update) const;
    void require_no_defaults();
    void require_right(const Series& series);
    HeapTuple pass_or_draw(Pending pending, HeapTuple tuple);
    Datum column_value(const Series& series, const FormatValues& values);

    Relation table_;
    Attachment attachment_;
    RowCondition condition_;
    Form_pg_attribute column_;
    MemoryContext memory_;
    FmgrInfo input_{};
    Oid input_parameter_ = InvalidOid;
    Oid permitted_series_ = InvalidOid;
    bool has_checked_defaults_ = false;
};

namespace {

constexpr const char* kOrderOfTriggers =
    "Triggers fire in the order of their names. Give it a name that comes before zz_series.";

[[noreturn]] void refuse_change(const Draw& draw) {
    ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
            errmsg("a trigger changed the number, scope or period of the row that got %s",
                   describe_draw(draw)),
            errhint("%s", kOrderOfTriggers));
}

// Otherwise storing this row would vouch for another that shares its memory.
void give_up_other_rows(TupleTableSlot* row) {
    each_pending_of_row([row](Pending& pending) {
        if (pending.is_open && !pending.is_moving && pending.row != row) {
            give_up(pending);
        }
    });
}

// 1.1 let rows go without a number, and a parallel restore may make the triggers of a partitioned
// table before it loads the partitions. Only this keeps those rows of its dumps as they were.
bool is_restoring_1_1(const Trigger& trigger) {
    return is_of_1_1(trigger) && std::string_view(application_name) == "pg_restore";
}

Filler& filler_of(FmgrInfo& call, Relation table, const Trigger& drawing) {
    if (call.fn_extra == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(call.fn_mcxt);
        call.fn_extra = new (palloc(sizeof(Filler))) Filler(table, drawing);
        MemoryContextSwitchTo(caller);
    }
    return *static_cast<Filler*>(call.fn_extra);
}

// The trigger that draws, for an event of it or of NAME_kept. nullptr for any other.
const Trigger* drawing_trigger(const TriggerData& event) {
    constexpr std::string_view kKept = "_kept";
    const Trigger& trigger = *event.tg_trigger;
    const std::string_view name = trigger.tgname;
    if (!TRIGGER_FIRED_FOR_ROW(event.tg_event) || TRIGGER_FIRED_BY_DELETE(event.tg_event) ||
        trigger.tgnargs == 0) {
        return nullptr;
    }
    if (TRIGGER_FIRED_BEFORE(event.tg_event)) {
        return &trigger;
    }
    const Trigger* drawing =
        TRIGGER_FIRED_BY_UPDATE(event.tg_event) && name.ends_with(kKept)
            ? find_trigger(event.tg_relation, name.substr(0, name.size() - kKept.size()))
            : nullptr;
    return drawing != nullptr && drawing->tgfoid == trigger.tgfoid && is_of_1_1(*drawing) ? drawing
                                                                                          : nullptr;
}

}  // namespace

// Partitions of one table that was attached have copies of one trigger.
bool Filler::is_copy_of(const Filler& other) const {
    const Trigger& ours = attachment_.trigger();
    const Trigger& theirs = other.attachment_.trigger();
    return ours.tgisclone && theirs.tgisclone && strcmp(ours.tgname, theirs.tgname) == 0 &&
           attachment_.series_name() == other.attachment_.series_name() &&
           strcmp(NameStr(column_->attname), NameStr(other.column_->attname)) == 0;
}

void Filler::take_over(Pending& source, Pending& pending) const {
    const bool is_kept = is_same(source.value, pending.value);
    if (!is_kept && source.draw) {
        refuse_change(*source.draw);
    }
    pending.is_counted = source.is_counted && is_kept;
    pending.draw = std::exchange(source.draw, std::nullopt);
}

HeapTuple Filler::before_insert(const TriggerData& event) {
    Pending pending{this, event.tg_trigslot, false, false, number_in(event.tg_trigslot)};
    bool is_moving = false;
    // Only a move between partitions inserts a row while an update is under way.
    each_pending_of_row([&](Pending& source) {
        if (source.is_open && source.is_update) {
            is_moving = source.is_moving = true;
            if (is_copy_of(*source.filler)) {
                take_over(source, pending);
            }
        }
    });
    if (pending.value && !is_moving) {
        require_no_defaults();
    }
    return pass_or_draw(pending, event.tg_trigtuple);
}

// The server has locked the row, and gives us its latest version. So of two transactions that book
// one draft, the second finds the number of the first.
HeapTuple Filler::before_update(const TriggerData& event) {
    const Column earlier = number_in(event.tg_trigslot);
    Pending pending{this, event.tg_newslot, true, !changes_count(event),
                    number_in(event.tg_newslot)};
    each_pending_of_row([&](const Pending& excluded) {
        if (excluded.filler != this || !excluded.draw || is_same(earlier, pending.value)) {
            return;
        }
        if (earlier) {
            refuse_renumbering();
        }
        // That number has gone back, and may be of another scope than this row.
        if (is_same(excluded.value, pending.value)) {
            pending.value.reset();
        }
    });
    if (earlier && !pending.value) {
        ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                errmsg("cannot set column \"%s\" back to null", NameStr(column_->attname)),
                errdetail("A row keeps the number that it has from %s.", described()),
                errhint("Leave that column out of the SET list."));
    }
    return pass_or_draw(pending, event.tg_newtuple);
}

void Filler::refuse_renumbering() const {
    ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
            errmsg("ON CONFLICT DO UPDATE cannot change a column that %s fills", described()),
            errdetail("Replacing a row's number would leave a hole."),
            errhint("Leave that column out of the SET list."));
}

bool Filler::changes_count(const TriggerData& update) const {
    TupleDesc type = RelationGetDescr(table_);
    const auto last = static_cast<AttrNumber>(type->natts);
    for (AttrNumber position = 1; position <= last; ++position) {
        if (attachment_.counts_by(position)) {
            Form_pg_attribute column = TupleDescAttr(type, position - 1);
            const Column before = AttachedColumn{position}.value_in(update.tg_trigslot);
            const Column after = AttachedColumn{position}.value_in(update.tg_newslot);
            if (before && after ? !datum_image_eq(*before, *after, column->attbyval, column->attlen)
                                : before || after) {
                return true;
            }
        }
    }
    return false;
}

// A row takes its defaults from the table that the statement names.
void Filler::require_no_defaults() {
    if (std::exchange(has_checked_defaults_, true)) {
        return;
    }
    require_no_default(table_, column_->attnum);
    const List* parents =
        table_->rd_rel->relispartition ? get_partition_ancestors(RelationGetRelid(table_)) : NIL;
    for (int i = 0; i < list_length(parents); ++i) {
        const Oid id = list_nth_oid(parents, i);
        // Without its lock, the statement did not come through that table.
        if (holds_relation_lock(id, RowExclusiveLock)) {
            Relation parent = table_open(id, NoLock);
            require_no_default(parent, column_named(parent, NameStr(column_->attname)));
            table_close(parent, NoLock);
        }
    }
}

void Filler::require_right(const Series& series) {
    if (permitted_series_ != series.table) {
        attachment_.require_right(table_, series);
        permitted_series_ = series.table;
    }
}

HeapTuple Filler::pass_or_draw(Pending pending, HeapTuple tuple) {
    give_up_other_rows(pending.row);
    const Trigger& trigger = attachment_.trigger();
    const bool draws = !pending.value && condition_.holds_for(pending.row);
    // A restore may not have made it yet. Then the rows bring their numbers, and the dump its
    // counts.
    if (draws || find_trigger(table_, trigger.tgname, "_stored") != nullptr) {
        require_companion(table_, trigger, "_stored");
    }
    if (draws) {
        const Series& series = open_series_to_draw(attachment_.series_name());
        require_right(series);
        attachment_.require_fit(series.rules);
        FormatValues values = attachment_.place_of(pending.row, series.rules);
        // The row that the scope points into is about to be replaced.
        const CountKey count = series.count_of(c_string(values.scope), values.date);
        values.number = series.draw(count);
        pending.draw = {&series, count, values.number};
        pending.value = column_value(series, values);
    } else if (pending.value) {
        pending.value = datumCopy(*pending.value, column_->attbyval, column_->attlen);
    }
    add_pending(pending);
    if (is_same(pending.value, number_in(pending.row))) {
        return tuple;
    }
    int position = column_->attnum;
    Datum value = pending.value.value_or(0);
    bool is_null = !pending.value;
    return heap_modify_tuple_by_cols(tuple, RelationGetDescr(table_), 1, &position, &value,
                                     &is_null);
}

// The type's input function refuses what is too large or too long, and checks a domain.
Datum Filler::column_value(const Series& series, const FormatValues& values) {
    const Oid type = column_->atttypid;
    if (type == INT8OID) {
        return Int64GetDatum(values.number);
    }
    const Datum shown =
        formatted(attachment_.number().holds_text() ? series.rules.format : "{N}", values);
    if (type == TEXTOID) {
        return shown;
    }
    if (!OidIsValid(input_.fn_oid)) {
        Oid input = InvalidOid;
        getTypeInputInfo(type, &input, &input_parameter_);
        fmgr_info_cxt(input, &input_, memory_);
    }
    return InputFunctionCall(&input_, TextDatumGetCString(shown), input_parameter_,
                             column_->atttypmod);
}

// A later trigger may have changed the row.
void Filler::after_storing(const Pending& pending) {
    const Column value = number_in(pending.row);
    if (pending.draw) {
        const Series& series = *pending.draw->series;
        const FormatValues place = attachment_.place_of(pending.row, series.rules);
        const CountKey count = series.count_of(place.scope, place.date);
        if (!is_same(value, pending.value) || count.scope != pending.draw->count.scope ||
            count.period != pending.draw->count.period) {
            refuse_change(*pending.draw);
        }
    } else if (!value) {
        if (pending.value || condition_.holds_for(pending.row)) {
            ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                    errmsg("a trigger left a row without its number from %s", described()),
                    errhint("%s", kOrderOfTriggers));
        }
    } else if (!pending.is_counted || !is_same(value, pending.value)) {
        count_supplied_number(pending.row);
    }
}

void Filler::count_supplied_number(TupleTableSlot* row) {
    const Series* series =
        number_in(row) ? open_series_if_whole(attachment_.series_name()) : nullptr;
    if (series == nullptr) {
        return;
    }
    require_right(*series);
    attachment_.count_held_number(row, *series);
}

IDGEN_FUNCTION(idgen_series_fill) {
    const auto* event = reinterpret_cast<TriggerData*>(fcinfo->context);
    const Trigger* drawing = CALLED_AS_TRIGGER(fcinfo) ? drawing_trigger(*event) : nullptr;
    if (drawing == nullptr) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be a trigger that series_attach() made"));
    }
    const bool is_insert = TRIGGER_FIRED_BY_INSERT(event->tg_event);
    if (is_insert && is_restoring_1_1(*drawing)) {
        return PointerGetDatum(event->tg_trigtuple);
    }
    Filler& filler = filler_of(*fcinfo->flinfo, event->tg_relation, *drawing);
    if (!TRIGGER_FIRED_BEFORE(event->tg_event)) {
        filler.count_supplied_number(event->tg_newslot);
        return PointerGetDatum(nullptr);
    }
    return PointerGetDatum(is_insert ? filler.before_insert(*event) : filler.before_update(*event));
}

IDGEN_FUNCTION(idgen_series_row_stored) {
    each_pending_of_row([](Pending& pending) {
        if (!std::exchange(pending.is_open, false)) {
            return;
        }
        if (!pending.is_moving) {
            pending.filler->after_storing(pending);
        } else if (pending.draw) {
            ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                    errmsg("the row that got %s would leave the attached partition",
                           describe_draw(*pending.draw)));
        }
        pending.draw.reset();
    });
    PG_RETURN_BOOL(false);
}

// In an attachment of 1.1, an UPDATE has changed a number. NAME_kept then fires, and counts it.
IDGEN_FUNCTION(idgen_series_row_renumbered) {
    each_pending_of_row([](const Pending& pending) {
        if (pending.draw && !pending.is_update && pending.filler->is_of_1_1()) {
            pending.filler->refuse_renumbering();
        }
    });
    PG_RETURN_BOOL(true);
}

}  // namespace idgen
