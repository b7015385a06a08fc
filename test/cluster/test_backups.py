"""Dumps, copies, pg_upgrade, and the commands that move or drop what a role owns."""

import pytest

import sample
from harness import raises_sqlstate


class Databases:
    """Database "source" has the sample and "target" only the extension. The user owns both."""

    def __init__(self, server, user, archive):
        self.server, self.user, self.archive = server, user, archive
        server.execute("CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN")
        for name in ("source", "target"):
            server.create_database(name)
            server.execute(f"ALTER DATABASE {name} OWNER TO {user}")
        self.source, self.target = self.connect("source"), self.connect("target")
        sample.fill(self.source)
        self.contents = sample.contents(self.source)

    def connect(self, name, user=None):
        return self.server.connect(dbname=name, user=user or self.user)

    def dump(self, *options):
        self.server.pg_dump("-U", self.user, "-f", self.archive, *options, "source")

    def restore(self, *options, **run):
        arguments = ["-U", self.user, "-e", "-d", "target", *options, self.archive]
        return self.server.run("pg_restore", *arguments, **run)

    def list_without(self, words):
        entries = self.server.run("pg_restore", "--list", self.archive).stdout.splitlines()
        kept = self.archive.with_name("list")
        kept.write_text("\n".join(line for line in entries if words not in line))
        return ["--use-list", kept]

    def assert_copied(self):
        assert sample.contents(self.connect("target")) == self.contents
        sample.assert_next_ids_are_above(self.connect("target", "app"))
        assert self.connect("target").value("SELECT segment_next('unused')") >= 7


@pytest.fixture
def as_superuser(server, tmp_path):
    return Databases(server, "postgres", tmp_path / "archive")


@pytest.fixture(params=["postgres", "owner"])
def databases(request, server, tmp_path):
    return Databases(server, request.param, tmp_path / "archive")


def test_plain(databases):
    databases.dump()
    databases.server.psql(databases.archive.read_text(), "-U", databases.user, "-d", "target")
    databases.assert_copied()


@pytest.mark.parametrize(
    "dump, restore",
    [(["-Fc"], ["--single-transaction"]), (["-Fd", "-j2"], ["-j2"])],
    ids=["custom", "parallel"],
)
def test_archive(databases, dump, restore):
    databases.dump(*dump)
    databases.restore(*restore)
    databases.assert_copied()


def test_clean(databases):
    sample.fill(databases.target)
    databases.target.execute("SELECT segment_alter('links', step => 5)")
    databases.dump("-Fc")
    options = databases.list_without("EXTENSION") if databases.user == "owner" else []
    databases.restore("--clean", *options)
    databases.assert_copied()


def test_a_grant_on_schema_idgen(databases):
    databases.source.execute("GRANT CREATE ON SCHEMA idgen TO app")
    databases.dump("-Fc")
    if databases.user == "owner":
        databases.restore(*databases.list_without("ACL - SCHEMA idgen"))
        databases.target.execute("GRANT CREATE ON SCHEMA idgen TO app")
    else:
        databases.restore()
    databases.assert_copied()
    databases.connect("target", "app").execute("SELECT segment_create('by app')")


def test_schema_only_and_then_data_only(databases):
    databases.dump("-Fc")
    databases.restore("--schema-only")
    app = databases.connect("target", "app")
    insert = "INSERT INTO shop.orders DEFAULT VALUES RETURNING number, link"
    with raises_sqlstate("55000", "has no secret"):
        app.execute(insert)
    assert app.column("SELECT object FROM idgen.health") == ["column shop.orders.link", "role app"]

    secret = databases.source.value("SELECT idgen.key_export('k')")
    databases.target.execute("SELECT idgen.key_create('k', %s)", [secret])
    assert sample.definitions(databases.target) == sample.definitions(databases.source)
    number, link = app.row(insert)
    assert number in (101, 104)  # the failed insert may have drawn the first
    assert databases.source.value("SELECT short_code_decode(%s, 'k')", link) in (1, 2)

    databases.target.execute("TRUNCATE shop.orders")
    databases.restore("--data-only")
    databases.assert_copied()


def test_schema_only_without_comments(as_superuser):
    as_superuser.dump("-Fc", "--schema-only", "--no-comments")
    as_superuser.restore()
    with raises_sqlstate("55000", "no definition"):
        as_superuser.target.execute("SELECT segment_next('links')")
    as_superuser.dump("-Fc", "--data-only", "-t", "idgen.segments", "-t", "idgen.snowflakes")
    as_superuser.restore()
    assert as_superuser.target.value("SELECT segment_next('unused')") == 7


@pytest.mark.parametrize("options", [[], ["--inserts"]], ids=["copy", "inserts"])
def test_data_only_where_migrations_made_the_tags(databases, options):
    sample.create(databases.target)
    databases.target.execute("SELECT segment_alter('links', step => 5), segment_next('links')")
    databases.dump("-Fc", "--data-only", *options)
    databases.restore()
    databases.assert_copied()


@pytest.mark.parametrize("drawn", [1, 150], ids=["to the same value", "to a lower one"])
def test_a_restore_that_sets_a_counter_into_the_range_in_use(server, db, drawn):
    create = "SELECT segment_create('t', prefetch_at => %s)"
    server.create_database("source")
    source = server.connect(dbname="source")
    source.execute(create, [1])
    source.execute("SELECT segment_batch('t', 500)")
    db.execute(create, [0.1])
    db.execute("SELECT segment_batch('t', %s)", [drawn])
    server.psql(server.pg_dump("--data-only", "source"))
    assert db.value("SELECT segment_next('t')") > 500


def test_data_only_without_triggers(as_superuser):
    sample.create(as_superuser.target)
    as_superuser.dump("-Fc", "--data-only")
    options = ["--data-only", "--single-transaction"]
    refused = as_superuser.restore(*options, "--disable-triggers", check=False)
    assert "duplicate key" in refused.stderr

    replica = {"PGOPTIONS": "-c session_replication_role=replica"}
    as_superuser.restore(*options, env=as_superuser.server.client_environment() | replica)
    as_superuser.assert_copied()


def test_one_schema_with_idgen_and_the_extension(as_superuser):
    as_superuser.target.execute("DROP EXTENSION pg_idgen")
    as_superuser.dump("-Fc", "-n", "shop", "-n", "idgen", "-e", "pg_idgen")
    as_superuser.restore()
    as_superuser.assert_copied()


def test_one_table_and_resync(databases):
    sample.create(databases.target)
    databases.dump("-Fc", "--data-only", "-t", "shop.orders", "-t", "idgen.key_k")
    databases.restore()
    databases.target.execute("SELECT idgen.resync()")
    databases.assert_copied()


def test_template(as_superuser):
    server = as_superuser.server
    server.execute("ALTER DATABASE source SET idgen.node_id = 5")
    server.close_sessions()
    server.execute("DROP DATABASE target")
    server.execute("CREATE DATABASE target TEMPLATE source")
    as_superuser.assert_copied()
    sessions = map(as_superuser.connect, ["source", "target"])
    assert [session.value("SELECT idgen.node_id()") for session in sessions] == [5, 0]


@pytest.mark.timeout(1800)
@pytest.mark.one_version
def test_pg_upgrade_from_15_to_18(new_server):
    old = new_server(version="conda-15")
    new = new_server(version=18, extension=False)
    old.execute("CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN")
    old.execute("CREATE DATABASE shop OWNER owner")
    old.database = new.database = "shop"
    for extension in ("pg_idgen", "pg_idgen_formats", "pg_idgen_compat"):
        old.execute(f"CREATE EXTENSION {extension}")
    sample.fill(old.connect(user="owner"))
    *definitions, privileges = sample.definitions(old.connect())
    rows = sample.stored(old.connect())
    old.stop()
    new.stop()

    new.upgrade_from(old)
    session = new.start().connect()
    assert sample.definitions(session)[:-1] == definitions
    # 17 added the privilege MAINTAIN, which a table's owner has.
    assert str(sample.definitions(session)[-1]).replace("xtm/", "xt/") == str(privileges)
    assert sample.stored(session) == rows
    sample.assert_next_ids_are_above(new.connect(user="app"))
    assert session.column("SELECT DISTINCT left(problem, 5) FROM idgen.health") == ["it is"]
    # The catalogs are still dumped as the extension's configuration.
    assert "COPY idgen.segments" in new.pg_dump()


@pytest.mark.parametrize("schema", ["ids", '"Our 100% IDs"'])
def test_in_a_schema_that_is_off_search_path(server, schema):
    server.execute("CREATE ROLE app LOGIN")
    for name in ("source", "target"):
        server.create_database(name, extension=False)
    source = server.connect(dbname="source", options="-c search_path=")
    source.execute(f"CREATE SCHEMA {schema}; CREATE EXTENSION pg_idgen SCHEMA {schema}")
    source.execute(f"GRANT USAGE ON SCHEMA {schema} TO app")
    sample.fill(source, schema)
    source.execute("""
        CREATE TABLE shop.t (a serial, b int GENERATED BY DEFAULT AS IDENTITY, c serial);
        GRANT INSERT ON shop.t TO app;
        SELECT idgen.convert_column('shop.t', 'a', 'snowflake');
        SELECT idgen.convert_column('shop.t', 'b', 'segment');
        SELECT idgen.interleave('shop.t_c_seq', 2, 0);
        CREATE TABLE shop.leaf AS SELECT unnest('{links,new}'::text[]) biz_tag, 9000 max_id, 1 step;
        SELECT idgen.import_segments('shop.leaf', 'leaf');
        SELECT idgen.resync();
        SELECT idgen.skip_ahead(10, '1 s')""")
    row = source.row("INSERT INTO shop.t DEFAULT VALUES RETURNING a > 2 ^ 53, b, c")
    assert row == (True, 11, 2)
    server.execute("CREATE ROLE watcher LOGIN IN ROLE pg_monitor")
    watcher = server.connect(dbname="source", user="watcher")
    assert watcher.column("SELECT DISTINCT left(problem, 5) FROM idgen.health") == ["it is"]

    server.psql(server.pg_dump("source"), "-d", "target")
    assert sample.contents(server.connect(dbname="target")) == sample.contents(source)
    sample.assert_next_ids_are_above(server.connect(dbname="target", user="app"), schema)


def test_schema_idgen_is_refused_with_advice(db):
    db.execute("DROP EXTENSION pg_idgen; CREATE SCHEMA idgen")
    with raises_sqlstate("42P06", "use another name"):
        db.execute("CREATE EXTENSION pg_idgen SCHEMA idgen")


@pytest.fixture
def owned(server, tmp_path):
    databases = Databases(server, "owner", tmp_path / "archive")
    server.execute("CREATE ROLE heir LOGIN")
    return databases


def test_reassign_owned(owned):
    superuser = owned.connect("source", "postgres")
    superuser.execute("REASSIGN OWNED BY owner TO heir; DROP OWNED BY owner")
    with raises_sqlstate("42501"):
        owned.source.execute("SELECT segment_next('links')")
    superuser.execute("DROP ROLE owner")

    owned.user = "heir"
    heir = owned.connect("source")
    heir.execute("SELECT segment_alter('links', step => 5), idgen.skip_ahead(1, '1 s')")
    sample.assert_next_ids_are_above(owned.connect("source", "app"))
    owned.contents = sample.contents(heir)
    owned.dump("-Fc")
    owned.restore()
    owned.assert_copied()


def test_drop_owned(owned):
    superuser = owned.connect("source", "postgres")
    superuser.execute("CREATE TABLE theirs (id bigint DEFAULT segment_next('links'))")
    superuser.execute("DROP OWNED BY owner")
    assert superuser.column("SELECT biz_tag FROM idgen.segment_status") == []
    assert superuser.column("SELECT generator FROM idgen.snowflake_status") == ["default"]
    errors = "SELECT object FROM idgen.health WHERE severity = 'error'"
    assert superuser.column(errors) == ["column public.theirs.id"]

    # The rows that the dropped generators left are in no dump, and in the way of no new one.
    owned.user = "postgres"
    owned.dump("-Fc")
    owned.restore()
    assert owned.target.rows("TABLE idgen.segments") == []
    sample.fill(superuser)
    assert superuser.column(errors) == []
    assert superuser.value("SELECT min(number) FROM shop.orders") == 101


def test_drop_extension(as_superuser):
    source = as_superuser.source
    with raises_sqlstate("2BP01"):
        source.execute("DROP EXTENSION pg_idgen")
    source.execute("DROP EXTENSION pg_idgen CASCADE")
    assert source.value("SELECT to_regnamespace('idgen')") is None
    assert source.value("SELECT count(*) FROM pg_attrdef") == 0
    assert source.value("SELECT count(link) FROM shop.orders") == 50
    assert "idgen" not in as_superuser.server.pg_dump("source")

    source.execute("DROP SCHEMA shop CASCADE; CREATE EXTENSION pg_idgen")
    assert source.rows("TABLE idgen.health") == []
    sample.fill(source)
    assert source.value("SELECT min(number) FROM shop.orders") == 101
