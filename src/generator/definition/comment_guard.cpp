// Keeping the copy of a definition in its counter's comment, which is all that a schema-only dump
// has of it.
#include "generator/definition/catalog.h"

namespace idgen {

// A restore gives its comment to a relation that has none yet, so it is never refused.
IDGEN_FUNCTION(idgen_guard_comment) {
    const auto* event = reinterpret_cast<const EventTriggerData*>(fcinfo->context);
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo) || !IsA(event->parsetree, CommentStmt)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be fired at the start of COMMENT"));
    }
    const auto* command = reinterpret_cast<const CommentStmt*>(event->parsetree);
    if (command->objtype != OBJECT_SEQUENCE && command->objtype != OBJECT_TABLE) {
        PG_RETURN_VOID();
    }
    const Oid relation = RangeVarGetRelid(
        makeRangeVarFromNameList(reinterpret_cast<List*>(command->object)), NoLock, true);
    if (!OidIsValid(relation) || get_rel_namespace(relation) != get_namespace_oid(kSchema, true)) {
        PG_RETURN_VOID();
    }
    for (const DefinedKind* kind : defined_kinds()) {
        const auto definition =
            kind->catalog != nullptr ? valid_comment(*kind, relation) : std::nullopt;
        if (definition &&
            (command->comment == nullptr ||
             strcmp(command->comment, GetComment(relation, RelationRelationId, 0)) != 0)) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("cannot change the comment of %s", describe(definition->object())),
                    errdetail("It holds the definition, for schema-only dumps."),
                    errhint("Set the option description with %sset() instead.",
                            definition->object().info().function_prefix));
        }
    }
    PG_RETURN_VOID();
}

// For the update from 1.1, under which a comment could be lost, or depend on who wrote it.
IDGEN_FUNCTION(idgen_rewrite_comment) {
    const ObjectName object = object_argument(fcinfo, 0);
    const Oid counter = find_own_object(object, ShareUpdateExclusiveLock);
    if (OidIsValid(counter)) {
        if (const auto definition = valid_definition(object, counter)) {
            write_comment(*definition, counter);
        }
        UnlockRelationOid(counter, ShareUpdateExclusiveLock);
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
