// The forms of ALTER TABLE that concern an attached column and fire none of its triggers.
#include "catalog/object.h"
#include "kinds/series/stored.h"
#include "kinds/series/triggers.h"
#include "server/text.h"

namespace idgen {
namespace {

// Copies of the triggers of attachments.
List* attachment_triggers(Oid id) {
    Relation table = try_relation_open(id, AccessShareLock);
    if (table == nullptr) {
        return NIL;
    }
    List* found = NIL;
    TriggerDesc* all = CopyTriggerDesc(table->trigdesc);
    relation_close(table, AccessShareLock);
    for (int i = 0; all != nullptr && i < all->numtriggers; ++i) {
        if (is_of_attachment(all->triggers[i])) {
            found = lappend(found, &all->triggers[i]);
        }
    }
    return found;
}

bool uses_column(const Trigger& trigger, AttrNumber position) {
    Bitmapset* columns = nullptr;
    if (trigger.tgqual != nullptr) {
        pull_varattnos(static_cast<Node*>(stringToNode(trigger.tgqual)), PRS2_NEW_VARNO, &columns);
    }
    return bms_is_member(position - FirstLowInvalidHeapAttributeNumber, columns) ||
           std::count(trigger.tgattr, trigger.tgattr + trigger.tgnattr, position) > 0;
}

// The server would refuse a new type too, and name only a trigger that the user did not write. With
// CASCADE it would drop the trigger that draws, which is right only if the number goes too.
void refuse_change(Oid table, const AlterTableCmd& command) {
    const bool is_drop = command.subtype == AT_DropColumn;
    const AttrNumber position = get_attnum(table, command.name);
    const List* triggers = position > 0 ? attachment_triggers(table) : NIL;
    for (int i = 0; i < list_length(triggers); ++i) {
        const auto& trigger = *static_cast<Trigger*>(list_nth(triggers, i));
        if (uses_column(trigger, position) &&
            (!is_drop || (!is_of_1_1(trigger) && is_drawing(trigger) &&
                          position_of(linitial(items_of(trigger))) != position))) {
            ereport(ERROR,
                    errcode(is_drop ? ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST
                                    : ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("cannot %s column \"%s\", which %s uses",
                           is_drop ? "drop" : "alter the type of", command.name,
                           describe({Kind::kSeries, trigger.tgargs[0]})),
                    errhint("Call series_detach() first, and series_attach() afterwards, all in "
                            "one transaction."));
        }
    }
}

void adopt_partition(Oid partition) {
    const List* triggers = attachment_triggers(partition);
    for (int i = 0; i < list_length(triggers); ++i) {
        const auto& trigger = *static_cast<Trigger*>(list_nth(triggers, i));
        if (!trigger.tgisclone || !is_drawing(trigger)) {
            continue;
        }
        const std::int64_t unnumbered = adopt_rows(
            find_all_inheritors(partition, AccessShareLock, nullptr), trigger.tgname, true);
        if (unnumbered > 0) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("%s of the rows of \"%s\" should have a number from %s, and have none",
                           decimal(unnumbered), get_rel_name(partition),
                           describe({Kind::kSeries, trigger.tgargs[0]})),
                    errhint("Insert those rows through the partitioned table."));
        }
    }
}

}  // namespace

IDGEN_FUNCTION(idgen_series_alter_table) {
    const auto* event = reinterpret_cast<const EventTriggerData*>(fcinfo->context);
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be fired by ALTER TABLE"));
    }
    if (!IsA(event->parsetree, AlterTableStmt)) {
        PG_RETURN_VOID();
    }
    const auto* statement = reinterpret_cast<const AlterTableStmt*>(event->parsetree);
    const bool is_done = strcmp(event->event, "ddl_command_end") == 0;
    for (int i = 0; i < list_length(statement->cmds); ++i) {
        const AlterTableCmd* command = list_nth_node(AlterTableCmd, statement->cmds, i);
        if (is_done ? command->subtype != AT_AttachPartition
                    : command->subtype != AT_AlterColumnType && command->subtype != AT_DropColumn) {
            continue;
        }
        const Oid table = RangeVarGetRelid(
            is_done ? castNode(PartitionCmd, command->def)->name : statement->relation, NoLock,
            true);
        if (!OidIsValid(table) || !owns_relation(table, GetUserId())) {
            continue;
        }
        if (is_done) {
            adopt_partition(table);
        } else {
            refuse_change(table, *command);
        }
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
