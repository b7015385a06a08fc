// Filling an attached column.
//
// A row gets its number in a BEFORE trigger, but ON CONFLICT or a later trigger may still skip it.
// The number then goes back before the next row draws, so skipped rows leave no hole:
//
// - An AFTER trigger runs at the end of the statement, but the server tests its condition as soon
//   as a row is stored. Ours notes that, and returns false, so that no event is queued.
// - A trigger's result lives in the executor's per-tuple memory, which is therefore reset only when
//   the row is done with. A callback on that memory gives the number back if nothing was noted.
//
// The trigger and the conditions all run in that memory context, and a nested statement has
// another, so it also tells whose row is meant. The parts of a WITH statement do share one: a row
// that ON CONFLICT updated is still pending when the part that reads it inserts its own.
#include "kinds/series/attachment.h"
#include "kinds/series/counts.h"

namespace idgen {
namespace {

// What a trigger remembers during one statement.
struct Filler {
    Attachment attachment;
    Form_pg_attribute column;
    FmgrInfo input;
    Oid input_parameter;
};

// A number whose row may yet be skipped. It lives in that row's memory.
struct Pending {
    Pending* outer;
    MemoryContext memory;
    MemoryContextCallback on_reset;
    SubTransactionId subtransaction;
    bool is_open;

    const Filler* filler;
    const Series* series;
    TupleTableSlot* row;
    CountKey count;
    std::int64_t number;
    Datum value;
};

// One for each attached column of each nested statement, so the list is short.
Pending* innermost = nullptr;

// A rollback undoes the draws themselves.
void close_since(SubTransactionId subtransaction) {
    for (Pending* pending = innermost; pending != nullptr; pending = pending->outer) {
        pending->is_open = pending->is_open && pending->subtransaction < subtransaction;
    }
}

void watch_transactions() {
    static bool is_watching = false;
    if (is_watching) {
        return;
    }
    RegisterXactCallback([](XactEvent, void*) { close_since(TopSubTransactionId); }, nullptr);
    RegisterSubXactCallback(
        [](SubXactEvent event, SubTransactionId ended, SubTransactionId, void*) {
            if (event == SUBXACT_EVENT_ABORT_SUB) {
                close_since(ended);
            }
        },
        nullptr);
    is_watching = true;
}

const char* describe_number(const Pending& pending) {
    return psprintf("number %s of %s", decimal(pending.number), describe(pending.series->object()));
}

void give_back(Pending& pending) {
    pending.is_open = false;
    if (!give_back_number(pending.count, pending.number)) {
        ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                errmsg("skipping a row would leave a hole at %s", describe_number(pending)),
                errdetail("A trigger or function drew a later number before the row was skipped."),
                errhint("Leave such rows out of the statement, or draw in an AFTER trigger."));
    }
}

// The server lets such a callback raise an error. During an abort we only leave the list.
void on_row_done(void* argument) {
    auto* done = static_cast<Pending*>(argument);
    Pending** link = &innermost;
    while (*link != done) {
        link = &(*link)->outer;
    }
    *link = done->outer;

    if (done->is_open && IsTransactionState()) {
        give_back(*done);
    }
}

// The trigger's arguments and columns cannot change while a statement has the table open.
Filler& filler_of(FunctionCallInfo fcinfo, const TriggerData& trigger) {
    FmgrInfo* function = fcinfo->flinfo;
    if (function->fn_extra == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
        const Attachment attachment(trigger.tg_relation, *trigger.tg_trigger);
        Form_pg_attribute column =
            TupleDescAttr(RelationGetDescr(trigger.tg_relation), attachment.number().position - 1);
        auto* filler = new (palloc(sizeof(Filler))) Filler{attachment, column, {}, InvalidOid};
        Oid input = InvalidOid;
        getTypeInputInfo(column->atttypid, &input, &filler->input_parameter);
        fmgr_info(input, &filler->input);
        MemoryContextSwitchTo(caller);
        function->fn_extra = filler;
    }
    return *static_cast<Filler*>(function->fn_extra);
}

// The type's input function refuses what is too large or too long, and checks a domain.
Datum column_value(Filler& filler, const Series& series, const FormatValues& values) {
    const Oid type = filler.column->atttypid;
    if (type == INT8OID) {
        return Int64GetDatum(values.number);
    }
    const Datum shown =
        formatted(filler.attachment.holds_text() ? series.rules.format : "{N}", values);
    return type == TEXTOID ? shown
                           : InputFunctionCall(&filler.input, TextDatumGetCString(shown),
                                               filler.input_parameter, filler.column->atttypmod);
}

// A later trigger may have changed the row, so that it no longer holds the number that was drawn.
void require_unchanged(const Pending& pending) {
    const Attachment& attachment = pending.filler->attachment;
    Form_pg_attribute column = pending.filler->column;
    const FormatValues place = attachment.place_of(pending.row, pending.series->rules.zone);
    const CountKey count = pending.series->count_of(place.scope, place.date);
    bool is_null = false;
    const Datum value = slot_getattr(pending.row, attachment.number().position, &is_null);
    if (is_null || !datum_image_eq(value, pending.value, column->attbyval, column->attlen) ||
        count.scope != pending.count.scope || count.period != pending.count.period) {
        ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                errmsg("a trigger changed the number, scope or period of the row that got %s",
                       describe_number(pending)),
                errhint("Triggers fire in the order of their names. Give it a name that comes "
                        "before zz_series."));
    }
}

// A parallel restore may make the triggers of a partitioned table, one by one, before it loads the
// partitions and the counts. We do not go by a dump's settings: migrations that begin with a dump
// keep those, and their rows do need numbers.
bool is_pg_restore() {
    return std::string_view(application_name) == "pg_restore";
}

template <typename Visit>
void each_pending_of_row(Visit visit) {
    for (Pending* pending = innermost; pending != nullptr; pending = pending->outer) {
        if (pending->is_open && pending->memory == CurrentMemoryContext) {
            visit(*pending);
        }
    }
}

}  // namespace

IDGEN_FUNCTION(idgen_series_fill) {
    const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
        !TRIGGER_FIRED_BEFORE(trigger->tg_event) || !TRIGGER_FIRED_BY_INSERT(trigger->tg_event)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be a trigger that series_attach() made"));
    }
    if (is_pg_restore()) {
        return PointerGetDatum(trigger->tg_trigtuple);
    }
    Filler& filler = filler_of(fcinfo, *trigger);
    int position = filler.attachment.number().position;
    TupleTableSlot* row = trigger->tg_trigslot;
    // Otherwise storing this row would vouch for a row of another part of a WITH statement.
    each_pending_of_row([row](Pending& pending) {
        if (pending.row != row) {
            give_back(pending);
        }
    });
    if (!slot_attisnull(row, position)) {
        return PointerGetDatum(trigger->tg_trigtuple);
    }

    const Series& series = open_series_to_draw(filler.attachment.series_name());
    FormatValues values = filler.attachment.place_of(row, series.rules.zone);
    // The row that the scope points into is about to be replaced.
    values.scope = c_string(values.scope);
    const CountKey count = series.count_of(values.scope, values.date);
    values.number = draw_number(count, series.rules.start);
    Datum value = column_value(filler, series, values);

    watch_transactions();
    auto* pending = static_cast<Pending*>(palloc(sizeof(Pending)));
    innermost = new (pending) Pending{.outer = innermost,
                                      .memory = CurrentMemoryContext,
                                      .on_reset = {on_row_done, pending, nullptr},
                                      .subtransaction = GetCurrentSubTransactionId(),
                                      .is_open = true,
                                      .filler = &filler,
                                      .series = &series,
                                      .row = row,
                                      .count = count,
                                      .number = values.number,
                                      .value = value};
    MemoryContextRegisterResetCallback(CurrentMemoryContext, &pending->on_reset);

    bool is_null = false;
    return PointerGetDatum(heap_modify_tuple_by_cols(trigger->tg_trigtuple,
                                                     RelationGetDescr(trigger->tg_relation), 1,
                                                     &position, &value, &is_null));
}

IDGEN_FUNCTION(idgen_series_row_stored) {
    each_pending_of_row([](Pending& pending) {
        require_unchanged(pending);
        pending.is_open = false;
    });
    PG_RETURN_BOOL(false);
}

// Only ON CONFLICT updates a row while a number is pending.
IDGEN_FUNCTION(idgen_series_row_renumbered) {
    each_pending_of_row([](const Pending& pending) {
        ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                errmsg("ON CONFLICT DO UPDATE cannot change a column that %s fills",
                       describe(pending.series->object())),
                errdetail("Replacing a row's number would leave a hole."),
                errhint("Leave that column out of the SET list."));
    });
    PG_RETURN_BOOL(false);
}

}  // namespace idgen
