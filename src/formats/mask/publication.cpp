#include "formats/mask/publication.h"

#include "server/roles.h"

namespace idgen {
namespace {

bool publish_secrets = false;

// What the command has added. A publication that has a key from before can still be changed.
constexpr const char* kIsAdded = R"(EXISTS (
    SELECT FROM pg_event_trigger_ddl_commands() c
    WHERE CASE WHEN c.classid = 'pg_publication'::regclass
               THEN c.command_tag = 'CREATE PUBLICATION'
                    AND p.sender = 'publication ' || c.object_identity
               ELSE EXISTS (
                   SELECT FROM pg_depend d WHERE (d.classid, d.objid) = (c.classid, c.objid)
                   AND (d.refclassid, d.refobjid) IN (
                       ('pg_namespace'::regclass, 'idgen'::regnamespace),
                       ('pg_class'::regclass, p.relation))) END)
    AND (idgen.key_of_table(p.relation)).name IS NOT NULL)";

// Keys and publications lock the same object, each in a mode that conflicts only with the other's.
// So of two open transactions, the second waits for the first, and then sees what it has made.
void refuse_published(LOCKMODE lock, const char* condition) {
    if (publish_secrets || IsBinaryUpgrade) {
        return;
    }
    LockDatabaseObject(PublicationRelationId, InvalidOid, 0, lock);
    run_restricted(GetUserId(), 0, [&] {
        set_for_action("jit", "off");
        CommandCounterIncrement();
        PushActiveSnapshot(GetLatestSnapshot());
        SPI_connect();
        SPI_execute(psprintf("SELECT p.sender, p.relation::regclass "
                             "FROM idgen_internal.published() p WHERE %s",
                             condition),
                    true, 1);
        if (SPI_processed > 0) {
            const auto column = [](int number) {
                return SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, number);
            };
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("%s would send the secret of a masking key", column(1)),
                    errdetail("It includes table %s.", column(2)),
                    errhint("Publish a list of tables or schemas that leaves the keys out. To send "
                            "secrets, a superuser can turn idgen.publish_secrets on."));
        }
        SPI_finish();
        PopActiveSnapshot();
    });
}

}  // namespace

void define_publication_setting() {
    DefineCustomBoolVariable("idgen.publish_secrets",
                             "Allows publications to include the secrets of masking keys.", nullptr,
                             &publish_secrets, false, PGC_SUSET, 0, nullptr, nullptr, nullptr);
}

void refuse_published_key(Oid table) {
    refuse_published(ShareLock, psprintf("p.relation = '%u'::oid", table));
}

void refuse_publication_of_key() {
    refuse_published(RowExclusiveLock, kIsAdded);
}

}  // namespace idgen
