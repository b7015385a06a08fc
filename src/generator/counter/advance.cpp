#include "generator/counter/advance.h"

#include "citus/propagation.h"
#include "generator/binding/binding.h"
#include "generator/binding/call_site.h"
#include "generator/counter/counter.h"
#include "generator/counter/reservation.h"
#include "generator/definition/catalog.h"
#include "generator/history/origin.h"

namespace idgen {

// The built-in counter and the origin belong to the extension's owner, and the database's owner may
// set them.
// So may anybody who has UPDATE on an ordinary sequence.
bool may_advance(Oid counter) {
    const auto follows_grants = [&] {
        return get_rel_relkind(counter) == RELKIND_SEQUENCE &&
               (is_users_sequence(counter) || counter == find_origin() ||
                counter == find_counter({Kind::kSnowflake, kBuiltInName}));
    };
    return owns_relation(counter, GetUserId()) ||
           (follows_grants() && pg_class_aclcheck(counter, GetUserId(), ACL_UPDATE) == ACLCHECK_OK);
}

IDGEN_FUNCTION(idgen_may_advance) {
    const Oid counter = PG_GETARG_OID(0);
    PG_RETURN_BOOL(SearchSysCacheExists1(RELOID, ObjectIdGetDatum(counter)) &&
                   may_advance(counter));
}

void advance(Generator& generator, Id past, bool force) {
    bind_to_advance(generator);
    begin_reservation(generator);
    generator.move_past(past, force);
    end_reservation_durably(generator);
    unbind_after_advance(generator);
    citus::propagate_advance(generator.object, past);
}

IDGEN_FUNCTION(idgen_advance) {
    advance(find_generator(object_argument(fcinfo, 0)), PG_GETARG_INT64(2), PG_GETARG_BOOL(3));
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_passed_id) {
    const ObjectName object = object_argument(fcinfo, 0);
    const GeneratorKind& kind = generator_kind(object.kind);
    const Oid counter = find_object(object, NoLock);
    if (!OidIsValid(counter)) {
        report_missing(object);
    }
    if (pg_class_aclcheck(counter, GetUserId(), ACL_USAGE) != ACLCHECK_OK) {
        PG_RETURN_NULL();
    }
    PG_RETURN_INT64(kind.passed_id(object.name));
}

IDGEN_FUNCTION(idgen_skip_target) {
    const ObjectName object = object_argument(fcinfo, 0);
    const GeneratorKind& kind = generator_kind(object.kind);
    const SkipRequest request{PG_GETARG_INT64(2), PG_GETARG_DATUM(3)};
    const Oid counter = find_object(object, AccessShareLock);
    if (!OidIsValid(counter)) {
        PG_RETURN_NULL();
    }
    const Definition definition = read_definition(object, counter);
    SkipTarget target;
    if (may_advance(counter)) {
        target = kind.skip_target(definition, read_counter(counter).value(), request);
    } else if (kind.is_asked(definition, request)) {
        ereport(
            ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("must be owner of %s", describe(object)),
            errhint("Nothing was advanced. Run this as a superuser, or a member of every owner."));
    }
    UnlockRelationOid(counter, AccessShareLock);
    if (target.past == kNoId) {
        PG_RETURN_NULL();
    }
    return form_row(result_row_type(fcinfo),
                    {Int64GetDatum(target.past), BoolGetDatum(target.exhausts)});
}

}  // namespace idgen
