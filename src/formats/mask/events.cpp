// The commands of users and of restores that concern a key's table.
#include "formats/mask/key_table.h"
#include "formats/mask/publication.h"

namespace idgen {
namespace {

Node* command_of(FunctionCallInfo fcinfo) {
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be fired by an event trigger of pg_idgen"));
    }
    return reinterpret_cast<EventTriggerData*>(fcinfo->context)->parsetree;
}

// The table, if it has the place and the prefix of a key's, or else InvalidOid. It takes no lock.
Oid find_key_table(const RangeVar* name) {
    const std::string_view prefix = kind_info(Kind::kKey).relation_prefix;
    const std::string_view relation = name->relname;
    if (!relation.starts_with(prefix) || relation == prefix) {
        return InvalidOid;
    }
    const Oid table = RangeVarGetRelid(name, NoLock, true);
    return get_rel_relkind(table) == RELKIND_RELATION &&
                   get_rel_namespace(table) == get_namespace_oid(kSchema, false)
               ? table
               : InvalidOid;
}

void refuse_to_drop_secret(Oid table) {
    // DROP TABLE itself refuses others, who must not get the lock.
    Relation relation = OidIsValid(table) && owns_relation(table, GetUserId())
                            ? try_table_open(table, AccessExclusiveLock)
                            : nullptr;
    if (relation == nullptr) {
        return;
    }
    const char* name = name_of_key(relation);
    if (name != nullptr && has_key_trigger(table) && state_of(relation) != KeyState::kEmpty) {
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot drop table %s because it holds the secret of %s",
                       qualified_name(table), describe({Kind::kKey, name})),
                errhint("Use idgen.key_drop(%s). Tell migration tools to ignore schema idgen.",
                        quote_literal_cstr(name)));
    }
    table_close(relation, NoLock);
}

// Dumps of 1.0 and 1.1 give a key a trigger for INSERT alone, and no other guard.
bool is_trigger_of_old_dump(const CreateTrigStmt& trigger) {
    return strcmp(trigger.trigname, kKeyTrigger) == 0 && trigger.events == TRIGGER_TYPE_INSERT &&
           !IsBinaryUpgrade;
}

void update_key_table(Oid table) {
    Relation relation = table_open(table, AccessExclusiveLock);
    const char* name = name_of_key(relation);
    table_close(relation, NoLock);
    if (name != nullptr) {
        run_command(key_table_guards({Kind::kKey, name}));
    }
}

}  // namespace

IDGEN_FUNCTION(idgen_before_drop_table) {
    Node* command = command_of(fcinfo);
    if (IsA(command, DropStmt) && castNode(DropStmt, command)->removeType == OBJECT_TABLE) {
        ListCell* cell = nullptr;
        foreach (cell, castNode(DropStmt, command)->objects) {
            refuse_to_drop_secret(
                find_key_table(makeRangeVarFromNameList(lfirst_node(List, cell))));
        }
    }
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_after_key_command) {
    Node* command = command_of(fcinfo);
    if (IsA(command, CreatePublicationStmt) || IsA(command, AlterPublicationStmt)) {
        refuse_publication_of_key();
    } else if (IsA(command, CreateStmt)) {
        if (const Oid table = find_key_table(castNode(CreateStmt, command)->relation)) {
            refuse_published_key(table);
        }
    } else if (IsA(command, CreateTrigStmt)) {
        const CreateTrigStmt& trigger = *castNode(CreateTrigStmt, command);
        const Oid table = find_key_table(trigger.relation);
        if (OidIsValid(table) && is_trigger_of_old_dump(trigger)) {
            update_key_table(table);
        }
    }
    PG_RETURN_VOID();
}

// For the update from 1.1.
IDGEN_FUNCTION(idgen_update_key_table) {
    if (!creating_extension) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("the table of a key is updated only with pg_idgen"));
    }
    update_key_table(PG_GETARG_OID(0));
    PG_RETURN_VOID();
}

}  // namespace idgen
