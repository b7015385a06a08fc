#include "formats/mask/key_table.h"

#include <openssl/crypto.h>

#include "catalog/replication.h"
#include "server/datum.h"
#include "server/roles.h"

namespace idgen {
namespace {

// The table's owner may have altered it in any way, so nothing about its columns is assumed.
AttrNumber secret_column(Relation table) {
    TupleDesc columns = RelationGetDescr(table);
    for (int i = 0; i < columns->natts; ++i) {
        const FormData_pg_attribute* column = TupleDescAttr(columns, i);
        if (!column->attisdropped && column->atttypid == BYTEAOID &&
            strcmp(NameStr(column->attname), "secret") == 0) {
            return column->attnum;
        }
    }
    return InvalidAttrNumber;
}

bool secret_of_row(Relation table, HeapTuple row, Secret& secret) {
    const AttrNumber column = secret_column(table);
    if (column == InvalidAttrNumber) {
        return false;
    }
    bool is_null = false;
    const Datum value = heap_getattr(row, column, RelationGetDescr(table), &is_null);
    if (is_null || VARATT_IS_EXTERNAL(DatumGetPointer(value)) ||
        VARATT_IS_COMPRESSED(DatumGetPointer(value)) ||
        !mask::is_secret_size(bytes_of(value).size())) {
        return false;
    }
    secret.assign(bytes_of(value));
    return true;
}

bool is_table_of(Relation table, std::string_view name) {
    return is_valid_name(name) &&
           strcmp(relation_name({Kind::kKey, name}), RelationGetRelationName(table)) == 0;
}

// Lets a data-only restore into a database whose migrations made the key bring its own secret,
// which is the one that fits the restored data. Returns false if the key has that one already.
bool make_room_for(ObjectName key, Relation table, HeapTuple row) {
    // Whether the secrets differ is itself for the owner alone to know.
    find_own_object(key, NoLock);

    Secret present;
    Secret incoming;
    const bool replaces =
        read_secret(table, present) == KeyState::kUsable && secret_of_row(table, row, incoming);
    const bool differs = !present.equals(incoming);
    present.wipe();
    incoming.wipe();
    if (replaces && differs) {
        // As for a drop: no other transaction sees the key change in its middle.
        LockRelationOid(RelationGetRelid(table), AccessExclusiveLock);
        run_command(psprintf("DELETE FROM ONLY %s", quoted_relation_name(key)));
        ereport(WARNING, errmsg("replacing the secret of %s", describe(key)),
                errdetail("IDs and codes that were made with the old secret no longer decode."));
    }
    return !replaces || differs;
}

// The row to go on with, or nullptr to leave the table as it is.
HeapTuple decide_change(ObjectName key, const TriggerData& event) {
    // A subscriber keeps its own secret, which its codes were made with.
    if (is_applying_changes() && state_of(event.tg_relation) == KeyState::kUsable) {
        if (TRIGGER_FIRED_BY_TRUNCATE(event.tg_event)) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("a subscription cannot truncate the table of %s", describe(key)),
                    errhint("Save the secret with idgen.key_export(), and delete the table's row. "
                            "When the subscription has gone on, supply the secret again."));
        }
        return nullptr;
    }
    if (TRIGGER_FIRED_BY_INSERT(event.tg_event) &&
        !make_room_for(key, event.tg_relation, event.tg_trigtuple)) {
        return nullptr;
    }
    return TRIGGER_FIRED_BY_UPDATE(event.tg_event) ? event.tg_newtuple : event.tg_trigtuple;
}

}  // namespace

bool Secret::equals(const Secret& other) const {
    return size == other.size && CRYPTO_memcmp(storage.data(), other.storage.data(), size) == 0;
}

void Secret::assign(std::string_view bytes) {
    size = bytes.size();
    memcpy(storage.data(), bytes.data(), size);
}

// Databases and dumps hold this definition. The index is "pkey_NAME", which no table or counter can
// be called. The secret stays out of it: a foreign key could otherwise test guesses.
const char* key_table_definition(ObjectName key) {
    const char* table = quoted_relation_name(key);
    return psprintf(
        "CREATE TABLE %s ("
        "only_row boolean DEFAULT true CONSTRAINT %s PRIMARY KEY "
        "CONSTRAINT only_row CHECK (only_row), "
        "secret pg_catalog.bytea NOT NULL CONSTRAINT secret_size "
        "CHECK (pg_catalog.octet_length(secret) OPERATOR(pg_catalog.=) ANY (ARRAY[16, 24, 32]))"
        ") USING heap; "
        "ALTER TABLE %s ENABLE ROW LEVEL SECURITY; %s",
        table, quote_identifier(psprintf("p%s", relation_name(key))), table, key_table_guards(key));
}

const char* key_table_guards(ObjectName key) {
    const char* table = quoted_relation_name(key);
    const char* name = quote_literal_cstr(c_string(key.name));
    return psprintf(
        "CREATE OR REPLACE TRIGGER %s BEFORE INSERT OR UPDATE OR DELETE ON %s "
        "FOR EACH ROW EXECUTE FUNCTION idgen.key_replace_secret(%s); "
        "CREATE TRIGGER keep_secret BEFORE TRUNCATE ON %s "
        "EXECUTE FUNCTION idgen.key_replace_secret(%s); "
        "CREATE POLICY hide_secret ON %s FOR SELECT USING (idgen.key_refuse_read(%s)); "
        "ALTER TABLE %s ENABLE ALWAYS TRIGGER %s, ENABLE REPLICA TRIGGER keep_secret",
        kKeyTrigger, table, name, table, name, table, name, table, kKeyTrigger);
}

const char* name_of_key(Relation table) {
    const char* relation = RelationGetRelationName(table);
    const std::string_view prefix = ObjectName{Kind::kKey, {}}.info().relation_prefix;
    if (table->rd_rel->relkind != RELKIND_RELATION ||
        RelationGetNamespace(table) != get_namespace_oid(kSchema, false) ||
        !std::string_view(relation).starts_with(prefix)) {
        return nullptr;
    }
    if (is_table_of(table, relation + prefix.size())) {
        return pstrdup(relation + prefix.size());
    }
    for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; ++i) {
        const Trigger& trigger = table->trigdesc->triggers[i];
        // A copy, since looking at the name may read catalogs, which can rebuild the triggers.
        const char* name = trigger.tgnargs == 1 ? pstrdup(trigger.tgargs[0]) : "";
        if (is_table_of(table, name)) {
            return name;
        }
    }
    return nullptr;
}

// A plain scan runs none of the owner's code: no rule, policy or index expression. SnapshotSelf
// takes no predicate locks, and sees a key that is newer than the transaction's snapshot.
KeyState read_secret(Relation table, Secret& secret) {
    // A crash empties an unlogged table, and a standby cannot read one.
    if (table->rd_rel->relpersistence != RELPERSISTENCE_PERMANENT ||
        secret_column(table) == InvalidAttrNumber) {
        return KeyState::kDamaged;
    }
    KeyState state = KeyState::kEmpty;
    SysScanDesc scan = systable_beginscan(table, InvalidOid, false, SnapshotSelf, 0, nullptr);
    while (state != KeyState::kDamaged) {
        HeapTuple row = systable_getnext(scan);
        if (row == nullptr) {
            break;
        }
        // Of two rows, neither is known to be the right one.
        state = state == KeyState::kEmpty && secret_of_row(table, row, secret) ? KeyState::kUsable
                                                                               : KeyState::kDamaged;
    }
    systable_endscan(scan);
    if (state != KeyState::kUsable) {
        secret.wipe();
    }
    return state;
}

KeyState state_of(Relation table) {
    Secret secret;
    const KeyState state = read_secret(table, secret);
    secret.wipe();
    return state;
}

void require_secret(ObjectName key, Oid table, Secret& secret) {
    Relation relation = table_open(table, NoLock);
    const KeyState state = read_secret(relation, secret);
    table_close(relation, NoLock);
    if (state == KeyState::kEmpty) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("%s has no secret", describe(key)),
                errdetail("A dump without data does not hold secrets."),
                errhint("Its owner can supply the secret again with idgen.key_create(%s, secret).",
                        quote_literal_cstr(printable(key.name))));
    }
    if (state == KeyState::kDamaged) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the table of %s has been altered", describe(key)),
                errdetail("Table %s must be logged, and have one row whose bytea column \"secret\" "
                          "has 16, 24 or 32 bytes.",
                          quoted_relation_name(key)));
    }
}

void store_secret(ObjectName key, Oid table, Datum secret) {
    // The caller may be a superuser.
    run_as_owner(table, 0, [&] {
        // As a parameter, the secret is in no statement's text.
        Oid type = BYTEAOID;
        SPI_connect();
        SPI_execute_with_args(
            psprintf("INSERT INTO %s (secret) VALUES ($1)", quoted_relation_name(key)), 1, &type,
            &secret, nullptr, false, 0);
        SPI_finish();
    });

    // A rule or a trigger may have discarded the row.
    Secret stored;
    require_secret(key, table, stored);
    stored.wipe();
}

IDGEN_FUNCTION(idgen_key_replace_secret) {
    const auto* event = reinterpret_cast<const TriggerData*>(fcinfo->context);
    const bool is_before_change =
        CALLED_AS_TRIGGER(fcinfo) && TRIGGER_FIRED_BEFORE(event->tg_event) &&
        (TRIGGER_FIRED_FOR_ROW(event->tg_event) || TRIGGER_FIRED_BY_TRUNCATE(event->tg_event));
    const char* name = is_before_change ? name_of_key(event->tg_relation) : nullptr;
    if (name == nullptr) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("idgen.key_replace_secret() must be fired before each change to the table "
                       "of a masking key"));
    }
    HeapTuple row = nullptr;
    hide_statement([&] { row = decide_change({Kind::kKey, name}, *event); });
    return PointerGetDatum(row);
}

}  // namespace idgen
