// Creating, dropping, sharing and listing masking keys.
#include "catalog/lifecycle.h"
#include "catalog/version.h"
#include "citus/propagation.h"
#include "formats/mask/key_table.h"
#include "formats/mask/publication.h"
#include "server/datum.h"

namespace idgen {
namespace {

ObjectName key_argument(FunctionCallInfo fcinfo) {
    return {Kind::kKey, bytes_of(required_argument(fcinfo, 0, "name"))};
}

bytea* new_bytea(std::size_t size) {
    auto* value = static_cast<bytea*>(palloc(VARHDRSZ + size));
    SET_VARSIZE(value, VARHDRSZ + size);
    return value;
}

bool is_empty(Oid table) {
    if (!OidIsValid(table)) {
        return false;
    }
    Relation relation = table_open(table, NoLock);
    const KeyState state = state_of(relation);
    table_close(relation, NoLock);
    return state == KeyState::kEmpty;
}

// An empty table for the key's secret: the one that a schema-only dump left, or a new one.
// InvalidOid if the key exists and that is allowed.
Oid table_to_fill(ObjectName key, bool if_not_exists) {
    if (is_empty(find_object(key, AccessShareLock))) {
        // Of two callers, the second waits here and then finds the first one's secret.
        const Oid table = find_own_object(key, ExclusiveLock);
        if (is_empty(table)) {
            return table;
        }
    }
    return create_object(key, key_table_definition(key), if_not_exists) ? find_object(key, NoLock)
                                                                        : InvalidOid;
}

void store_random_secret(ObjectName key, Oid table) {
    bytea* secret = new_bytea(mask::kMaxSecretBytes);
    if (!pg_strong_random(VARDATA(secret), mask::kMaxSecretBytes)) {
        ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("could not generate a random secret"));
    }
    store_secret(key, table, PointerGetDatum(secret));
    explicit_bzero(VARDATA(secret), mask::kMaxSecretBytes);
}

void create_key(FunctionCallInfo fcinfo) {
    enum Argument { kName, kSecret, kIfNotExists, kDescription };
    const ObjectName key = key_argument(fcinfo);
    const bool if_not_exists =
        DatumGetBool(required_argument(fcinfo, kIfNotExists, "if_not_exists"));
    if (!PG_ARGISNULL(kSecret)) {
        const std::size_t size = bytes_of(PG_GETARG_DATUM(kSecret)).size();
        if (!mask::is_secret_size(size)) {
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("the secret of %s must have 16, 24 or 32 bytes, not %zu", describe(key),
                           size),
                    errhint("Leave the secret out to get a random one."));
        }
    }
    PreventCommandIfReadOnly("idgen.key_create()");
    require_updated_catalog();

    const Oid table = table_to_fill(key, if_not_exists);
    if (!OidIsValid(table)) {
        return;
    }
    refuse_published_key(table);
    if (PG_ARGISNULL(kSecret)) {
        store_random_secret(key, table);
    } else {
        store_secret(key, table, PG_GETARG_DATUM(kSecret));
    }
    if (!PG_ARGISNULL(kDescription)) {
        run_command(
            psprintf("COMMENT ON TABLE %s IS %s", quoted_relation_name(key),
                     quote_literal_cstr(TextDatumGetCString(PG_GETARG_DATUM(kDescription)))));
    }
    citus::propagate_object(key);
}

}  // namespace

IDGEN_FUNCTION(idgen_key_create) {
    hide_statement([&] { create_key(fcinfo); });
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_key_drop) {
    const ObjectName key = key_argument(fcinfo);
    const bool if_exists = DatumGetBool(required_argument(fcinfo, 1, "if_exists"));
    const bool force = DatumGetBool(required_argument(fcinfo, 2, "force"));
    const Oid table = prepare_to_drop(key, if_exists, force);
    if (!OidIsValid(table)) {
        PG_RETURN_VOID();
    }
    const bool had_secret = !is_empty(table);
    if (has_key_trigger(table)) {
        run_command(psprintf("DROP TRIGGER %s ON %s", kKeyTrigger, quoted_relation_name(key)));
    }
    drop_relation(table);
    if (had_secret) {
        ereport(
            WARNING, errmsg("IDs and codes made with %s can no longer be decoded", describe(key)),
            errhint("Only the same secret, from idgen.key_export() or a backup, decodes them."));
    }
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_key_export) {
    const ObjectName key = key_argument(fcinfo);
    const Oid table = find_own_object(key, AccessShareLock);
    if (!OidIsValid(table)) {
        report_missing(key);
    }
    Secret secret;
    require_secret(key, table, secret);
    bytea* result = new_bytea(secret.size);
    memcpy(VARDATA(result), secret.storage.data(), secret.size);
    secret.wipe();
    PG_RETURN_BYTEA_P(result);
}

IDGEN_FUNCTION(idgen_key_grant) {
    grant_object(Kind::kKey, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_key_revoke) {
    revoke_object(Kind::kKey, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_key_of_table) {
    // Anyone may call this, so it locks nothing outside our schema.
    const Oid table = PG_GETARG_OID(0);
    Relation relation = get_rel_namespace(table) == get_namespace_oid(kSchema, false)
                            ? try_relation_open(table, AccessShareLock)
                            : nullptr;
    if (relation == nullptr) {
        PG_RETURN_NULL();
    }
    const char* name = name_of_key(relation);
    const bool has_secret = name != nullptr && state_of(relation) == KeyState::kUsable;
    relation_close(relation, AccessShareLock);
    if (name == nullptr) {
        PG_RETURN_NULL();
    }
    return form_row(result_row_type(fcinfo), {text_datum(name), BoolGetDatum(has_secret)});
}

}  // namespace idgen
