#include "catalog/lifecycle.h"

#include "catalog/column_defaults.h"
#include "server/datum.h"
#include "server/subtransaction.h"

namespace idgen {
namespace {

// How CREATE fails when it loses a race for the name.
bool is_name_taken(int sqlstate) {
    return sqlstate == ERRCODE_UNIQUE_VIOLATION || sqlstate == ERRCODE_DUPLICATE_TABLE ||
           sqlstate == ERRCODE_DUPLICATE_OBJECT;
}

const char* quoted_grantee(std::string_view grantee) {
    if (grantee == "public") {
        return "PUBLIC";
    }
    // A longer name would be cut short, and could then be another role's.
    const char* name = printable(grantee);
    if (grantee.size() >= NAMEDATALEN || !OidIsValid(get_role_oid(name, true))) {
        if (pg_strcasecmp(name, "public") == 0) {
            return "PUBLIC";
        }
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("role \"%s\" does not exist", name));
    }
    return quote_identifier(name);
}

const char* privilege_words(AclMode privilege) {
    switch (privilege) {
        case ACL_USAGE:
            return "USAGE ON SEQUENCE";
        case ACL_INSERT:
            return "INSERT ON TABLE";
        default:
            return "SELECT ON TABLE";
    }
}

void change_privilege(Kind kind, FunctionCallInfo fcinfo, const char* verb, const char* direction) {
    const KindInfo& info = kind_info(kind);
    const ObjectName object{kind, bytes_of(required_argument(fcinfo, 0, info.argument))};
    const char* grantee = quoted_grantee(bytes_of(required_argument(fcinfo, 1, "grantee")));

    const Oid relation = find_object(object, NoLock);
    if (!OidIsValid(relation)) {
        report_missing(object);
    }
    // GRANT itself only warns a grantee who has no grant option.
    if (pg_class_aclcheck(relation, GetUserId(), ACL_GRANT_OPTION_FOR(info.privilege)) !=
        ACLCHECK_OK) {
        report_not_owner(object);
    }
    // The lock queues concurrent grants, which would otherwise fail, and does not block draws.
    LockRelationOid(relation, ShareUpdateExclusiveLock);
    run_command(psprintf("%s %s %s %s %s", verb, privilege_words(info.privilege),
                         quoted_relation_name(object), direction, grantee));
}

}  // namespace

bool create_object(ObjectName object, const char* command, bool if_not_exists) {
    if (!may_create_in(get_namespace_oid(kSchema, false), GetUserId())) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to create %s", describe(object)),
                errhint("The database's owner can run GRANT CREATE ON SCHEMA idgen TO %s.",
                        quote_identifier(GetUserNameFromId(GetUserId(), false))));
    }
    if (!OidIsValid(find_object(object, NoLock))) {
        if (!if_not_exists) {
            run_command(command);
            return true;
        }
        if (try_in_subtransaction([&] { run_command(command); }, is_name_taken)) {
            return true;
        }
        AcceptInvalidationMessages();
    }
    if (!if_not_exists) {
        ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                errmsg("%s already exists", describe(object)));
    }
    ereport(NOTICE, errcode(ERRCODE_DUPLICATE_OBJECT),
            errmsg("%s already exists, skipping", describe(object)));
    return false;
}

Oid prepare_to_drop(ObjectName object, bool if_exists, bool force) {
    PreventCommandIfReadOnly(psprintf("%sdrop()", object.info().function_prefix));
    const Oid relation = find_own_object(object, AccessExclusiveLock);
    if (!OidIsValid(relation)) {
        if (!if_exists) {
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                    errmsg("%s does not exist", describe(object)));
        }
        ereport(NOTICE, errmsg("%s does not exist, skipping", describe(object)));
        return InvalidOid;
    }
    if (const char* user = force ? nullptr : describe_default_that_names(object)) {
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot drop %s because the default of %s names it", describe(object), user),
                errhint("Change that default first, or pass force => true."));
    }
    return relation;
}

void drop_relation(Oid relation) {
    // The command, and not performDeletion(), so that event triggers see the drop.
    run_command(psprintf("DROP %s %s",
                         get_rel_relkind(relation) == RELKIND_SEQUENCE ? "SEQUENCE" : "TABLE",
                         quote_qualified_identifier(kSchema, get_rel_name(relation))));
}

void grant_object(Kind kind, FunctionCallInfo fcinfo) {
    change_privilege(kind, fcinfo, "GRANT", "TO");
}

void revoke_object(Kind kind, FunctionCallInfo fcinfo) {
    change_privilege(kind, fcinfo, "REVOKE", "FROM");
}

}  // namespace idgen
