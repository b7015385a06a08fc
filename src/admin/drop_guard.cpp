// The owner of a schema may drop all that is in it, also an extension that only a superuser can
// create again. Ours would take every counter and key along, although those are in another schema.
#include "server/datum.h"

namespace idgen {
namespace {

constexpr std::array<std::string_view, 3> kExtensions = {"pg_idgen", "pg_idgen_compat",
                                                         "pg_idgen_formats"};

Oid owner_of_schema(Oid schema) {
    return GetSysCacheOid1(NAMESPACEOID, Anum_pg_namespace_nspowner, ObjectIdGetDatum(schema));
}

bool names_schema(const DropStmt& command, Oid schema) {
    for (int i = 0; i < list_length(command.objects); ++i) {
        if (get_namespace_oid(strVal(list_nth(command.objects, i)), true) == schema) {
            return true;
        }
    }
    return false;
}

bool names_role(const DropOwnedStmt& command, Oid role) {
    for (int i = 0; i < list_length(command.roles); ++i) {
        if (get_rolespec_oid(list_nth_node(RoleSpec, command.roles, i), false) == role) {
            return true;
        }
    }
    return false;
}

// Without CASCADE, or without the schema's ownership, the server refuses by itself.
bool would_drop_contents(Node* command, Oid schema) {
    const Oid owner = owner_of_schema(schema);
    if (!has_privs_of_role(GetUserId(), owner)) {
        return false;
    }
    if (IsA(command, DropOwnedStmt)) {
        const DropOwnedStmt& drop = *castNode(DropOwnedStmt, command);
        return drop.behavior == DROP_CASCADE && names_role(drop, owner);
    }
    const DropStmt& drop = *castNode(DropStmt, command);
    return drop.behavior == DROP_CASCADE && names_schema(drop, schema);
}

bool is_guarded(const Node* command) {
    return IsA(command, DropOwnedStmt) ||
           (IsA(command, DropStmt) &&
            reinterpret_cast<const DropStmt*>(command)->removeType == OBJECT_SCHEMA);
}

}  // namespace

// This cannot wait for the event sql_drop, since the trigger would by then be dropped too.
IDGEN_FUNCTION(idgen_guard_schema) {
    const auto* event = reinterpret_cast<const EventTriggerData*>(fcinfo->context);
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo) || !is_guarded(event->parsetree)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be fired at the start of DROP SCHEMA or DROP OWNED"));
    }
    Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        const auto* extension = reinterpret_cast<Form_pg_extension>(GETSTRUCT(row));
        const char* name = NameStr(extension->extname);
        if (std::find(kExtensions.begin(), kExtensions.end(), name) != kExtensions.end() &&
            !has_privs_of_role(GetUserId(), extension->extowner) &&
            would_drop_contents(event->parsetree, extension->extnamespace)) {
            ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("permission denied to drop schema \"%s\", which holds extension \"%s\"",
                           get_namespace_name(extension->extnamespace), name),
                    errdetail("The extension would be dropped too, and only a superuser can "
                              "create it again."),
                    errhint("To reset a database, create it anew from a template that has the "
                            "extension, or have the extension installed in another schema."));
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    PG_RETURN_VOID();
}

}  // namespace idgen
