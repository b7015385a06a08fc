// Reading the numbers that attached columns hold.
#include "kinds/series/stored.h"

#include "kinds/series/attachment.h"
#include "kinds/series/scan.h"

namespace idgen {
namespace {

Relation open_table(Oid id, bool may_be_partitioned) {
    Relation table = try_relation_open(id, AccessShareLock);
    if (table == nullptr || RELATION_IS_OTHER_TEMP(table) ||
        (table->rd_rel->relkind != RELKIND_RELATION &&
         (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE || !may_be_partitioned))) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("%s is not a table that can be read here",
                       DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(id)))));
    }
    return table;
}

bool may_select_all_rows(Oid table) {
    return pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
           check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

Attachment attachment_of(Relation table, const char* name) {
    const Trigger* trigger = find_trigger(table, name);
    if (trigger == nullptr) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("trigger \"%s\" on table \"%s\" does not exist", name,
                       RelationGetRelationName(table)));
    }
    return {table, *trigger};
}

void add_row(const ResultSet& result, const HeldNumber& held) {
    result.add({held.scope ? text_datum(*held.scope) : Column(),
                held.period ? Int32GetDatum(*held.period) : Column(),
                held.number ? Int64GetDatum(*held.number) : Column()});
}

void warn_of_unread(std::int64_t rows, std::string_view series, Oid table) {
    if (rows > 0) {
        ereport(WARNING,
                errmsg("cannot tell which numbers of %s are in %s of the rows of %s",
                       describe({Kind::kSeries, series}), decimal(rows), get_rel_name(table)),
                errdetail("They have another format, or no scope or time."));
    }
}

// Selects the attachment's columns in the positions that they have in the table.
const char* query_for(Relation table, const Attachment& attachment) {
    StringInfoData query;
    initStringInfo(&query);
    TupleDesc type = RelationGetDescr(table);
    const auto last = static_cast<AttrNumber>(type->natts);
    for (AttrNumber position = 1; position <= last; ++position) {
        appendStringInfo(&query, "%s %s", position == 1 ? "SELECT" : ",",
                         attachment.counts_by(position)
                             ? quote_identifier(NameStr(TupleDescAttr(type, position - 1)->attname))
                             : "NULL");
    }
    appendStringInfo(&query, " FROM %s%s",
                     table->rd_rel->relkind == RELKIND_RELATION ? "ONLY " : "",
                     qualified_name(RelationGetRelid(table)));
    return query.data;
}

}  // namespace

std::int64_t adopt_rows(const List* tables, const char* trigger_name, bool warns) {
    std::int64_t unnumbered = 0;
    std::int64_t unread = 0;
    const Series* series = nullptr;
    for (int i = 0; i < list_length(tables); ++i) {
        if (get_rel_relkind(list_nth_oid(tables, i)) != RELKIND_RELATION) {
            continue;
        }
        Relation table = open_table(list_nth_oid(tables, i), false);
        const Attachment attachment = attachment_of(table, trigger_name);
        const RowCondition condition(attachment);
        // Under any isolation level, a row that has been committed holds a number that is taken.
        each_row(table, GetLatestSnapshot(), [&](TupleTableSlot* row) {
            if (!attachment.number().value_in(row)) {
                unnumbered += !is_of_1_1(attachment.trigger()) && condition.holds_for(row) ? 1 : 0;
                return;
            }
            if (series == nullptr) {
                series = &open_series_to_draw(attachment.series_name());
                attachment.require_right(table, *series);
            }
            unread += attachment.count_held_number(row, *series) ? 0 : 1;
        });
        table_close(table, NoLock);
    }
    if (series != nullptr && warns) {
        warn_of_unread(unread, series->name, linitial_oid(tables));
    }
    return unnumbered;
}

// A row for each value in one table or partition, whoever may see it and whenever it was committed.
IDGEN_FUNCTION(idgen_series_stored_numbers) {
    const ResultSet result(fcinfo);
    Relation table = open_table(PG_GETARG_OID(0), false);
    if (!owns_relation(RelationGetRelid(table), GetUserId()) &&
        !may_select_all_rows(RelationGetRelid(table))) {
        aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, RelationGetRelationName(table));
    }
    const Attachment attachment = attachment_of(table, NameStr(*PG_GETARG_NAME(1)));
    const SeriesRules rules = rules_of_series(attachment.series_name());
    each_row(table, GetLatestSnapshot(), [&](TupleTableSlot* row) {
        if (attachment.number().value_in(row)) {
            add_row(result, attachment.held_by(row, rules));
        }
    });
    table_close(table, NoLock);
    return 0;
}

// The numbers that the caller may read. It runs a query only to apply policies or columns' grants.
IDGEN_FUNCTION(idgen_series_visible_numbers) {
    const ResultSet result(fcinfo);
    const Oid id = PG_GETARG_OID(0);
    const char* trigger = NameStr(*PG_GETARG_NAME(1));
    Relation table = open_table(id, true);
    const Attachment whole = attachment_of(table, trigger);
    const SeriesRules rules = rules_of_series(whole.series_name());
    std::int64_t unread = 0;
    const auto add = [&](const Attachment& attachment, TupleTableSlot* row) {
        if (attachment.number().value_in(row)) {
            if (const HeldNumber held = attachment.held_by(row, rules); held.number) {
                add_row(result, held);
            } else {
                ++unread;
            }
        }
    };
    if (!may_select_all_rows(id)) {
        each_row_of_query(query_for(table, whole), [&](TupleTableSlot* row) { add(whole, row); });
    } else {
        const List* family = table->rd_rel->relkind == RELKIND_RELATION
                                 ? lappend_oid(NIL, id)
                                 : find_all_inheritors(id, AccessShareLock, nullptr);
        for (int i = 0; i < list_length(family); ++i) {
            Relation part = open_table(list_nth_oid(family, i), true);
            if (part->rd_rel->relkind == RELKIND_RELATION) {
                const Attachment attachment = attachment_of(part, trigger);
                each_row(part, GetActiveSnapshot(),
                         [&](TupleTableSlot* row) { add(attachment, row); });
            }
            table_close(part, NoLock);
        }
    }
    warn_of_unread(unread, whole.series_name(), id);
    table_close(table, NoLock);
    return 0;
}

}  // namespace idgen
