"""A database that each real release filled, in each state in which today's can meet it."""

import difflib
import functools
import hashlib
import itertools

import psycopg
import pytest

import sample
import upgrade_sample
from harness import ROOT, Server, raises_sqlstate, releases
from upgrade_sample import broken_promises, catalog, definitions, interface

UPDATE = """DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT extname FROM pg_extension WHERE extname ~ '^pg_idgen' ORDER BY 1 LOOP
        EXECUTE 'ALTER EXTENSION ' || name || ' UPDATE';
    END LOOP; END $$"""
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'pg_idgen'"
HEALTH = "SELECT severity, object FROM idgen.health WHERE object !~ 'fsync' ORDER BY 1, 2"
SECRET = "SELECT idgen.key_export('k')"
QUICK = {"fsync": "off"}  # nothing here crashes, and each test copies a database
OWN_SCHEMA = '"Our IDs"'


class Site:
    """A server on which a release has filled database "old". Its hub is database "postgres"."""

    def __init__(self, server, ext, release):
        self.server, self.ext, self.release = server, ext, release
        self._numbers = itertools.count(1)
        server.execute(upgrade_sample.ROLES)
        server.execute("CREATE EXTENSION pg_idgen; SELECT segment_create('remote')")
        with self._install_and_fill("old") as old:
            assert old.value(VERSION) == release
            self.dependents = upgrade_sample.dependents(old)
            old.execute(self.dependents)
            self.interface, self.definitions = interface(old), definitions(old)
            self.rows, self.secret = upgrade_sample.stored(old), old.value(SECRET)
            self.health = old.rows(HEALTH)
        self.dump = server.pg_dump("old")

    def _install_and_fill(self, name):
        self.server.create_database(name, extension=False)
        session = self.server.connect(dbname=name)
        session.execute(f"CREATE SCHEMA IF NOT EXISTS {self.ext}")
        session.execute(f"CREATE EXTENSION pg_idgen SCHEMA {self.ext}")
        upgrade_sample.fill(session, self.server, self.ext, self.release)
        return session

    def new_database(self, template):
        name = f"copy{next(self._numbers)}"
        self.server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.server.connect(dbname=name)

    def not_updated(self):
        return self.new_database("old")

    def updated(self):
        session = self.not_updated()
        notices = []
        session.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        session.execute(UPDATE)
        assert notices == []
        return session

    def restored(self):
        session = self.new_database("template0")
        self.server.psql(self.dump, "-d", session.info.dbname)
        return session

    def installed(self):
        session = self._install_and_fill(f"new{next(self._numbers)}")
        session.execute(self.dependents)
        return session

    @functools.cached_property
    def new_catalog(self):
        return catalog(self.server, self.installed().info.dbname)

    def differences_from_new(self, session):
        lines = catalog(self.server, session.info.dbname)
        return "\n".join(difflib.unified_diff(self.new_catalog, lines, "new", "this", lineterm=""))

    def assert_kept(self, session):
        assert broken_promises(self.interface, interface(session)) == []
        now = definitions(session)
        assert {key: now.get(key) for key in self.definitions} == self.definitions
        assert (upgrade_sample.stored(session), session.value(SECRET)) == (self.rows, self.secret)

    def assert_works(self, db, is_restored=False):
        if is_restored:
            assert ("warning", f"database {db.info.dbname}") in db.rows(HEALTH)
            db.execute("SELECT idgen.acknowledge()")
        elif db.value("SELECT count(*) FROM idgen.health WHERE problem ~ 'a template|1% of'"):
            # These databases are copies, which the stamps of 1.1 and later can tell. And after
            # pg_upgrade, the tag with a low max_value has no room for its gap.
            db.execute("SELECT idgen.acknowledge()")
        assert db.rows(HEALTH) == self.health
        self.assert_draws(db)
        db.execute(f"SET search_path = {self.ext}")
        check_life_of_generators(db)
        views = db.column("SELECT viewname FROM pg_views WHERE schemaname = 'shop'")
        assert {"our_health", "our_segment_status", "our_keys"} <= set(views)
        for view in views:
            db.rows(f"TABLE shop.{view}")

    def assert_draws(self, db):
        app = self.server.connect(dbname=db.info.dbname, user="app")
        sample.assert_next_ids_are_above(app, self.ext)
        with raises_sqlstate("42501"):
            app.execute("TABLE idgen.health")
        before = db.rows("TABLE shop.moved")
        after = db.row("INSERT INTO shop.moved DEFAULT VALUES RETURNING *")
        assert all(new > old for row in before for new, old in zip(after, row))
        assert db.value("SELECT bool_and(g % 10 = 7 AND d % 4 = 1) FROM shop.moved")
        assert db.value(f"""
            SELECT bool_and({self.ext}.snowflake_timestamp(id) > {self.ext}.uuid_timestamp(trace)
                            AND {self.ext}.ulid_timestamp(receipt) <= now()) FROM shop.orders""")
        if self.release != "1.0":
            added = "INSERT INTO shop.added DEFAULT VALUES RETURNING id > 5, number"
            assert db.row(added) == (True, "INV-2026-0006")


def check_life_of_generators(db):
    db.execute("SELECT segment_create('n', start => 40), snowflake_create('n', 'sonyflake')")
    db.execute("SELECT idgen.key_create('n')")
    db.execute("""CREATE TABLE shop.n (a bigint DEFAULT segment_next('n'),
                                       b bigint DEFAULT snowflake_nextval('n'))""")
    assert db.value("INSERT INTO shop.n DEFAULT VALUES RETURNING a") == 40
    assert db.value("SELECT id_unmask(id_mask(5, 'n'), 'n')") == 5

    for name in ("n", "bare"):
        db.execute("SELECT segment_alter(%s, step => 77)", [name])
        db.execute("SELECT snowflake_alter(%s, max_wait => '9 s')", [name])
    tags = "SELECT biz_tag, delta FROM idgen.segment_status WHERE step = 77 ORDER BY 1"
    assert db.rows(tags) == [("bare", 10), ("n", 1)]
    generators = """SELECT generator FROM idgen.snowflake_status
                    JOIN idgen.snowflake_definitions d USING (generator)
                    WHERE d.max_wait = '9 s' AND d.layout = snowflake_layout('bare') ORDER BY 1"""
    assert db.column(generators) == ["bare", "n"]
    with raises_sqlstate("22023"):
        db.execute("SELECT segment_alter('n', step => 0)")

    healthy = db.rows(HEALTH)
    ahead = db.value("SELECT snowflake_min(now() + '10 min', 'sonyflake')")
    db.execute("INSERT INTO shop.n VALUES (5000000, %s)", [ahead])
    db.execute("SELECT idgen.resync()")
    assert db.value("INSERT INTO shop.n DEFAULT VALUES RETURNING a > 5000000 AND b > %s", ahead)
    db.execute("SELECT idgen.skip_ahead(1000000)")
    assert db.value("SELECT segment_next('n')") > 6000000

    with raises_sqlstate("2BP01"):
        db.execute("SELECT segment_drop('n')")
    db.execute("SELECT segment_drop('n', force => true), snowflake_drop('n', force => true)")
    db.execute("SELECT idgen.key_drop('n')")
    assert db.column(generators) == ["bare"] and db.rows(tags) == [("bare", 10)]
    assert any(row[0] == "error" and row not in healthy for row in db.rows(HEALTH))


@pytest.fixture(scope="module")
def site_in(release, released, installation):
    """Gives the site whose extension is in that schema, restarted with today's files."""
    servers = []

    @functools.cache
    def make(ext):
        server = Server(released, QUICK, tcp=True)
        servers.append(server)
        site = Site(server.start(), ext, release)
        server.stop()
        server.installation = installation
        server.start()
        return site

    yield make
    for server in servers:
        server.destroy()


@pytest.fixture
def site(site_in):
    return site_in("public")


in_each_schema = pytest.mark.parametrize("ext", ["public", OWN_SCHEMA], ids=["public", "own"])


only_1_0 = pytest.mark.parametrize("release", ["1.0"], indirect=True)
only_newest = pytest.mark.parametrize("release", [list(releases.COMMITS)[-1]], indirect=True)


@in_each_schema
@pytest.mark.parametrize("state", ["updated", "restored"])
def test_all_is_kept_and_works(site_in, ext, state):
    site = site_in(ext)
    session = getattr(site, state)()
    assert session.value(VERSION) == releases.VERSION
    site.assert_kept(session)
    site.assert_works(session, state == "restored")


def test_before_the_update_draws_work_and_administration_says_to_update(site):
    session = site.not_updated()
    assert session.value(VERSION) == site.release
    site.assert_draws(session)
    with raises_sqlstate("55000", "ALTER EXTENSION pg_idgen UPDATE"):
        session.execute("SELECT idgen.key_create('n')")


def test_a_new_installation_takes_the_same_calls_and_stores_the_same(site):
    session = site.installed()
    assert broken_promises(site.interface, interface(session)) == []
    assert site.definitions.items() <= definitions(session).items()
    site.assert_works(session)


@in_each_schema
@pytest.mark.parametrize("state", ["updated", "restored"])
def test_the_catalog_is_that_of_a_new_installation(site_in, ext, state):
    site = site_in(ext)
    differences = site.differences_from_new(getattr(site, state)())
    assert not differences, differences


@only_1_0
def test_a_dump_with_grants_on_internals_restores_under_1_0_and_then_updates(site):
    source = site.not_updated()
    source.execute("""GRANT SELECT ON ALL TABLES IN SCHEMA idgen TO watcher;
                      GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA idgen TO watcher""")
    target = site.new_database("template0")
    target.execute("CREATE EXTENSION pg_idgen VERSION '1.0'")
    dump = site.server.pg_dump(source.info.dbname)
    assert "GRANT SELECT ON TABLE idgen.filled_columns" in dump  # which today's catalog lacks
    site.server.psql(dump, "-d", target.info.dbname)
    target.execute(UPDATE)
    site.assert_kept(target)
    site.assert_works(target)


@only_1_0
def test_a_view_on_an_internal_stops_the_update_and_is_named(site):
    session = site.not_updated()
    for query in ("TABLE idgen.filled_columns", "SELECT NULL::idgen.finding"):
        session.execute(f"CREATE VIEW mine AS {query}")
        with pytest.raises(psycopg.errors.DependentObjectsStillExist) as error:
            session.execute(UPDATE)
        assert "mine" in error.value.diag.message_detail
        assert "run the update again" in error.value.diag.message_hint
        session.execute("DROP VIEW mine")
    session.execute(UPDATE)


def test_the_library_has_every_symbol_that_a_release_names(site):
    session = site.not_updated()
    look_up = "SELECT fmgr_c_validator(oid) FROM pg_proc WHERE probin = '$libdir/pg_idgen'"
    assert len(session.rows(look_up)) > 50
    session.execute("UPDATE pg_proc SET prosrc = 'gone' WHERE proname = 'segment_state'")
    with raises_sqlstate("42883", "gone"):
        session.execute(look_up)


def test_pg_upgrade_and_then_the_update(release, released, new_server):
    old = new_server(QUICK, installation=released, extension=False, tcp=True)
    site = Site(old, "public", release)
    new = site.server = new_server(QUICK, extension=False, tcp=True)
    old.stop()
    new.stop()
    new.upgrade_from(old)
    new.port = old.port  # which the foreign servers name
    new.configure({})
    new.start()
    site.assert_draws(site.not_updated())
    session = site.updated()
    site.assert_kept(session)
    site.assert_works(session)
    differences = site.differences_from_new(site.updated())
    assert not differences, differences


# What an update script would do by repeating a GRANT: the user's own would no longer be dumped.
ABSORB_GRANTS = """UPDATE pg_init_privs SET initprivs = relacl FROM pg_class c
                   WHERE c.oid = objoid AND c.oid = 'idgen.health'::regclass"""
CATALOG_FAULTS = {
    "other volatility": "ALTER FUNCTION uuid_v4() STABLE",
    "lost grant": "REVOKE SELECT ON idgen.keys FROM PUBLIC",
    "absorbed grant": ABSORB_GRANTS,
    "not a member": "ALTER EXTENSION pg_idgen DROP VIEW idgen.keys",
    "weaker trigger": "ALTER TABLE idgen.segments ENABLE TRIGGER store",
}
LOSSES = {
    "changed definition": "UPDATE idgen.segments SET step = 77 WHERE biz_tag = 'links'",
    "lost comment": "DELETE FROM pg_description WHERE objoid = 'idgen.seg_bare'::regclass",
    "moved function": "ALTER FUNCTION idgen.node_id SET SCHEMA idgen_internal",
    "renamed column": "ALTER VIEW idgen.health RENAME hint TO advice",
}


@pytest.mark.parametrize("fault", CATALOG_FAULTS)
@only_newest
def test_a_planted_difference_is_noticed(site, fault):
    session = site.updated()
    session.execute(CATALOG_FAULTS[fault])
    assert site.differences_from_new(session)


@pytest.mark.parametrize("fault", LOSSES)
@only_newest
def test_a_planted_loss_is_noticed(site, fault):
    session = site.updated()
    session.execute(LOSSES[fault])
    with pytest.raises(AssertionError):
        site.assert_kept(session)


@only_newest
def test_a_planted_overload_is_noticed(site):
    session = site.updated()
    session.execute("CREATE FUNCTION segment_next(tag text, fast bool = true) RETURNS int RETURN 1")
    with raises_sqlstate("42725", "segment_next"):
        session.execute(site.dependents.replace("CREATE ", "CREATE OR REPLACE "))


@only_newest
def test_the_update_gives_back_a_comment_that_was_replaced(site):
    session = site.not_updated()
    session.execute("COMMENT ON SEQUENCE idgen.seg_links IS 'mine'")
    session.execute(UPDATE)
    comment = "SELECT obj_description(%s::regclass)::jsonb"
    assert session.value(comment, "idgen.seg_links")["biz_tag"] == "links"
    assert session.value(comment, "idgen.ser_inv")["lineage"] is None


def test_a_key_that_was_published_is_reported_and_its_dump_needs_consent(site):
    session = site.not_updated()
    session.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    dump = site.server.pg_dump(session.info.dbname)
    notices = []
    session.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    session.execute(UPDATE)
    assert notices == ['masking key "k": publication everything sends its secret to subscribers']

    for consent in ("off", "on"):
        target = site.new_database("template0")
        site.server.run("psql", "-X", "-d", target.info.dbname,
                        input=f"SET idgen.publish_secrets = {consent};\n{dump}")
        site.assert_kept(target)
        assert target.value("SELECT count(*) FROM pg_publication") == (consent == "on")


def test_the_committed_scripts_are_those_that_a_release_built(released):
    scripts = list((released.directory("sharedir") / "extension").glob("pg_idgen*--*.sql"))
    assert scripts
    for script in scripts:
        assert script.read_bytes() == (ROOT / "sql/released" / script.name).read_bytes()


def changed_scripts(directory):
    lines = (ROOT / "sql/released/SHA256SUMS").read_text().splitlines()
    return [
        script
        for checksum, script in map(str.split, lines)
        if hashlib.sha256((directory / script).read_bytes()).hexdigest() != checksum
    ]


def test_released_scripts_are_unchanged(installation, tmp_path):
    scripts = installation.directory("sharedir") / "extension"
    assert changed_scripts(scripts) == []
    for script in scripts.glob("pg_idgen*.sql"):
        (tmp_path / script.name).write_bytes(script.read_bytes())
    with open(tmp_path / "pg_idgen--1.0.sql", "a") as file:
        file.write("\n")
    assert changed_scripts(tmp_path) == ["pg_idgen--1.0.sql"]
