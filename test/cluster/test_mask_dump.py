"""Masking keys through pg_dump and pg_restore."""

import pytest

from harness import raises_sqlstate

NAMES = ["k", "订单's \\ key"]
STATE = """SELECT name, owner, has_secret, description, c.relacl::text, c.relrowsecurity
           FROM idgen.keys JOIN pg_class AS c ON c.oid = relation ORDER BY name"""
MASKS = "SELECT id_mask(1, name) FROM idgen.keys ORDER BY name"


def migrate(session):
    for name in NAMES:
        session.execute("SELECT idgen.key_create(%s, description => 'links')", [name])
        session.execute("SELECT idgen.key_grant(%s, 'app')", [name])


@pytest.fixture(params=["postgres", "migrator"])
def user(request, server, db):
    """Owns the databases "source" and "target", which have the extension, and source's keys."""
    db.execute("CREATE ROLE migrator LOGIN; CREATE ROLE app LOGIN")
    for database in ("source", "target"):
        server.create_database(database)
        db.execute(f"ALTER DATABASE {database} OWNER TO {request.param}")
    migrate(server.connect(dbname="source", user=request.param))
    return request.param


def copy(server, user, tmp_path, dump=(), restore=()):
    archive = tmp_path / "archive"
    server.pg_dump("-U", user, "-Fc", "-f", archive, *dump, "source")
    server.run("pg_restore", "-U", user, "-e", "-d", "target", *restore, archive)


def assert_same_keys(server):
    source, target = (server.connect(dbname=name, user="app") for name in ("source", "target"))
    assert sorted(row[0] for row in target.rows(STATE)) == NAMES
    assert target.rows(STATE) == source.rows(STATE)
    assert target.column(MASKS) == source.column(MASKS)
    with raises_sqlstate("42501", "permission denied to read the secret"):
        target.execute("TABLE idgen.key_k")


def test_plain_dump(server, user):
    server.psql(server.pg_dump("-U", user, "source"), "-U", user, "-d", "target")
    assert_same_keys(server)


def test_parallel_restore(server, user, tmp_path):
    copy(server, user, tmp_path, restore=["-j", "2"])
    assert_same_keys(server)


def test_schema_only_dump_and_the_secrets_supplied_again(server, user, tmp_path):
    copy(server, user, tmp_path, dump=["--schema-only"])
    source, target = (server.connect(dbname=name, user=user) for name in ("source", "target"))
    assert sorted(target.column("SELECT name FROM idgen.keys WHERE NOT has_secret")) == NAMES
    with raises_sqlstate("55000", "has no secret"):
        target.execute(MASKS)
    for name in NAMES:
        secret = source.value("SELECT idgen.key_export(%s)", name)
        target.execute("SELECT idgen.key_create(%s, %s)", [name, secret])
    assert_same_keys(server)


@pytest.mark.parametrize("options", [[], ["--inserts"]])
def test_data_only_restore_replaces_the_migrations_secrets(server, user, tmp_path, options):
    migrate(server.connect(dbname="target", user=user))

    def restore():
        log_start = len(server.log())
        copy(server, user, tmp_path, dump=["--data-only", *options])
        assert_same_keys(server)
        return server.log()[log_start:]

    log = restore()
    assert 'replacing the secret of masking key "k"' in log
    assert server.connect(dbname="source").value("SELECT idgen.key_export('k')").hex() not in log
    assert "replacing" not in restore()


@pytest.mark.parametrize("user", ["postgres"], indirect=True)
class TestAsSuperuser:
    def test_clean_restore(self, server, user, tmp_path):
        migrate(server.connect(dbname="target"))
        copy(server, user, tmp_path, restore=["--clean", "--if-exists"])
        assert_same_keys(server)

    def test_data_only_restore_without_triggers_into_emptied_keys(self, server, user, tmp_path):
        target = server.connect(dbname="target")
        migrate(target)
        for table in target.column("SELECT relation::text FROM idgen.keys"):
            target.execute(f"DELETE FROM {table}")
        copy(server, user, tmp_path, restore=["--data-only", "--disable-triggers"])
        assert_same_keys(server)

    def test_template(self, server, user):
        server.close_sessions()
        server.execute("DROP DATABASE target")
        server.execute("CREATE DATABASE target TEMPLATE source")
        assert_same_keys(server)

    def test_a_backup_role_gets_the_secrets_or_hears_what_it_needs(self, server, user):
        source = server.connect(dbname="source")
        source.execute("CREATE ROLE backup LOGIN IN ROLE pg_read_all_data")
        secret = source.value("SELECT idgen.key_export('k')").hex()
        ways = [[], ["--inserts"], ["-n", "idgen", "-e", "pg_idgen"], ["--enable-row-security"],
                ["--enable-row-security", "-t", "idgen.key_k"]]
        for options in ways:
            dump = server.run("pg_dump", "-U", "backup", *options, "source", check=False)
            assert dump.returncode != 0 and "ALTER ROLE backup BYPASSRLS" in dump.stderr, options
            assert secret not in dump.stdout
        for option in ("--schema-only", "--exclude-table-data=idgen.key_*"):
            assert secret not in server.pg_dump("-U", "backup", option, "source")

        source.execute("ALTER ROLE backup BYPASSRLS")
        for options in ways:
            assert secret in server.pg_dump("-U", "backup", *options, "source"), options
        server.psql(server.pg_dump("-U", "backup", "source"), "-d", "target")
        assert_same_keys(server)

    def test_a_restore_into_a_published_database_is_refused(self, server, user):
        target = server.connect(dbname="target")
        target.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        restore = server.run("psql", "-X", "-d", "target", check=False,
                             input=server.pg_dump("-t", "idgen.key_k", "--inserts", "source"))
        assert "publication everything would send the secret" in restore.stderr
        assert target.rows(STATE) == []

    def test_drop_extension_takes_the_keys_along(self, server, user):
        source = server.connect(dbname="source")
        source.execute("DROP EXTENSION pg_idgen CASCADE; CREATE EXTENSION pg_idgen")
        assert source.rows(STATE) == []
        migrate(source)
        assert len(set(source.column(MASKS))) == len(NAMES)
