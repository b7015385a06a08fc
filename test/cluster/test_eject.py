"""idgen.eject leaves a database that works without the extension, or changes nothing."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import raises_sqlstate, wait_until
from harness.installation import bare_installation
from standin_fixtures import owned_database, quick_server  # noqa: F401

SHOP = """
    SELECT segment_create('orders', delta => 10, remainder => 3), snowflake_create('web', 'js'),
           segment_grant('orders', 'app'), snowflake_grant('web', 'app');
    CREATE DOMAIN number AS bigint DEFAULT segment_next('orders');
    CREATE SEQUENCE plain;
    CREATE TABLE orders (
        number number, web bigint DEFAULT snowflake_nextval('web'),
        id bigint DEFAULT snowflake_nextval() CHECK (id > snowflake_min('2021-01-01 UTC')),
        n bigint DEFAULT segment_nextval('plain'), trace uuid DEFAULT uuid_v7(),
        at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id)) STORED,
        receipt ulid PRIMARY KEY DEFAULT ulid() CHECK (receipt <> '01ARZ3NDEKTSV4RRFFQ69G5FAV'),
        others ulid[] DEFAULT '{01ARZ3NDEKTSV4RRFFQ69G5FAV}', note text DEFAULT 'a::ulid',
        seen timestamptz NOT NULL GENERATED ALWAYS AS (ulid_timestamp(receipt)) STORED);
    CREATE INDEX by_trace ON orders (uuid_timestamp(trace));
    CREATE INDEX by_seen ON orders (seen) WHERE receipt > ulid_min('2021-01-01 UTC');
    CREATE INDEX by_bloom ON orders USING brin (receipt ulid_bloom_ops);
    ALTER TABLE orders REPLICA IDENTITY USING INDEX orders_pkey;
    CREATE TABLE lines (n int, receipt ulid DEFAULT ulid() REFERENCES orders ON DELETE CASCADE,
                        PRIMARY KEY (n, receipt)) PARTITION BY LIST (n);
    CREATE TABLE lines_1 PARTITION OF lines DEFAULT;
    CREATE INDEX by_time ON lines (ulid_timestamp(receipt));
    CREATE VIEW recent WITH (security_barrier) AS
        SELECT receipt, number, '::ulid' AS "x::ulid" FROM orders JOIN lines USING (receipt)
        WHERE receipt NOT IN ('01ARZ3NDEKTSV4RRFFQ69G5FAV', ulid_min('epoch'));
    CREATE VIEW counted AS SELECT count(*) FROM recent;
    CREATE FUNCTION atomic() RETURNS bigint RETURN segment_next('orders');
    CREATE FUNCTION quoted() RETURNS bigint LANGUAGE sql AS $$ SELECT segment_next('orders') $$;
    COMMENT ON VIEW recent IS 'it''s new'; COMMENT ON INDEX by_seen IS 'partial';
    GRANT SELECT, INSERT ON orders, lines TO app; GRANT USAGE ON plain TO app;
    GRANT SELECT ON counted TO app; GRANT SELECT (number) ON recent TO app;
    GRANT SELECT (seen) ON orders TO stranger"""

INSERT = "INSERT INTO orders DEFAULT VALUES RETURNING number, web, id, n, trace, receipt::uuid"

CATALOG = """
    SELECT relname, relowner::regrole::text, reloptions, obj_description(c.oid),
           coalesce(relacl, acldefault('r', relowner))::text,
           (SELECT (indisvalid, indisreplident)::text FROM pg_index WHERE indexrelid = c.oid),
           ARRAY(SELECT conname FROM pg_constraint WHERE conrelid = c.oid ORDER BY 1)::text,
           ARRAY(SELECT (attname, attnotnull, atthasdef, attgenerated, attacl) FROM pg_attribute
                 WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attname)::text
    FROM pg_class c WHERE relnamespace = 'public'::regnamespace ORDER BY 1"""


def schema_of(server):
    return [line for line in server.pg_dump("shop").splitlines() if "restrict " not in line]


@pytest.mark.parametrize("by_hand", [False, True], ids=["eject", "statements of a dry run"])
def test_everything_goes_on_working_and_an_ordinary_role_restores_it(server, new_server, by_hand):
    owner = owned_database(server, "shop", "extension")
    admin, app = server.connect(dbname="shop"), server.connect(dbname="shop", user="app")
    admin.execute("GRANT CREATE ON SCHEMA public TO owner")
    owner.execute(SHOP)
    admin.execute("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO stranger")
    warnings = []
    admin.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    before = schema_of(server)
    statements = admin.column("SELECT idgen.eject(dry_run => true)")
    assert schema_of(server) == before and "their text changes" in warnings[0]

    last = app.row(INSERT)
    app.execute("INSERT INTO lines SELECT 1, receipt FROM orders")
    catalog = admin.rows(CATALOG)
    if by_hand:
        admin.execute("\n".join(statements))
    else:
        assert admin.column("SELECT idgen.eject()") == statements
    with raises_sqlstate("55000", "already"):
        admin.execute("SELECT idgen.eject()")
    admin.execute("DROP EXTENSION pg_idgen")
    owner.execute("SELECT FROM recent")
    assert admin.rows(CATALOG) == catalog

    admin.execute("ALTER DEFAULT PRIVILEGES REVOKE SELECT ON TABLES FROM stranger")
    admin.execute("REVOKE CREATE ON SCHEMA public FROM owner")
    dump = server.pg_dump("-U", "owner", "shop")
    assert "EXTENSION" not in dump and "$libdir" not in dump
    bare = new_server(installation=bare_installation(variant="bare"), extension=False)
    assert not bare.column("SELECT name FROM pg_available_extensions WHERE name ~ 'idgen'")
    owned_database(bare, "shop", "nothing")
    bare.psql(dump, "-U", "owner", "-d", "shop")
    for one in (server, bare):
        app = one.connect(dbname="shop", user="app")
        assert app.rows("SELECT receipt, note FROM orders") == [(last[5], "a::ulid")]
        row = app.row(INSERT)
        assert all(new > old for new, old in zip(row, last))
        assert row[0] % 10 == 3 and row[1] < 2**53
        assert app.row("SELECT atomic(), quoted(), * FROM counted") == (row[0] + 10, row[0] + 20, 1)
        with raises_sqlstate("23503"):
            app.execute("INSERT INTO lines VALUES (1)")
        with raises_sqlstate("42501"):
            one.connect(dbname="shop", user="stranger").execute("SELECT segment_next('orders')")


def test_what_has_no_equivalent_is_listed(server, db):
    db.execute(
        """CREATE EXTENSION pg_idgen_formats; CREATE EXTENSION pg_idgen_compat;
           CREATE SERVER far FOREIGN DATA WRAPPER idgen_redis OPTIONS (host '127.0.0.1');
           SELECT idgen.key_create('k'), series_create('bills'),
                  segment_create('remote', source => 'far');
           CREATE TABLE masked (id bigint DEFAULT id_mask(snowflake_nextval(), 'k'));
           CREATE TABLE logs (id ulid) PARTITION BY RANGE (id);
           CREATE TABLE t (id ulid);
           CREATE TABLE short (id char(26) DEFAULT ulid());
           CREATE TABLE prefixed (id text DEFAULT 'ord_' || ulid()::text);
           CREATE DOMAIN token AS ulid;
           CREATE MATERIALIZED VIEW frozen AS SELECT id FROM t;
           CREATE POLICY mine ON t USING (id IS NOT NULL);
           CREATE VIEW times AS SELECT id::timestamptz FROM t;
           CREATE VIEW unpacked AS SELECT decode('00', 'hex')::ulid;
           CREATE VIEW newest AS SELECT max(id) FROM t;
           CREATE VIEW watch AS TABLE idgen.health;
           CREATE FUNCTION takes(ulid) RETURNS int RETURN 1;
           CREATE FUNCTION bill() RETURNS bigint LANGUAGE sql
               AS $$ SELECT SERIES_NEXT('bills') $$"""
    )
    for dry_run in (True, False):
        with pytest.raises(psycopg.errors.FeatureNotSupported) as refusal:
            db.execute("SELECT idgen.eject(%s)", [dry_run])
        for name in (
            "pg_idgen_formats", "pg_idgen_compat", "server far", '"k"', '"bills"', '"remote"',
            "public.masked", "public.logs", "public.token", "public.frozen", "policy mine",
            "public.times", "public.newest", "public.watch", "public.takes", "public.bill()",
            "public.short", "public.prefixed", "public.unpacked",
        ):
            assert name in refusal.value.diag.message_detail


@pytest.mark.parametrize(
    "use",
    [
        "CREATE VIEW v AS SELECT word::ulid FROM t",
        "CREATE VIEW v AS SELECT word::ulid[] FROM t",
        "CREATE VIEW v AS SELECT string_to_array(word, ',')::ulid[] FROM t",
        "CREATE INDEX ON t ((word::ulid))",
        "ALTER TABLE t ADD CHECK (word::ulid IS NOT NULL)",
        "ALTER TABLE t ADD id ulid GENERATED ALWAYS AS (word::ulid) STORED",
        "ALTER TABLE t ADD id ulid DEFAULT current_setting('app.id')::ulid",
    ],
)
def test_a_cast_from_text_is_refused(db, use):
    db.execute(f"SET app.id = '01ARZ3NDEKTSV4RRFFQ69G5FAV'; CREATE TABLE t (word text); {use}")
    with pytest.raises(psycopg.errors.FeatureNotSupported) as error:
        db.execute("SELECT idgen.eject()")
    assert "uses the cast from text to ulid" in error.value.diag.message_detail


def test_another_name_for_a_function_of_the_library_is_refused(db):
    db.execute(
        """CREATE FUNCTION mine(text) RETURNS bigint
           AS '$libdir/pg_idgen', 'segment_next' LANGUAGE c STRICT"""
    )
    with pytest.raises(psycopg.errors.FeatureNotSupported) as error:
        db.execute("SELECT idgen.eject()")
    assert "mine(text)" in error.value.diag.message_detail


def test_rights_to_functions_stay_whatever_the_default_privileges(db):
    db.execute(
        """CREATE ROLE clerk;
           REVOKE EXECUTE ON FUNCTION ulid_random, ulid_at FROM PUBLIC;
           GRANT EXECUTE ON FUNCTION ulid_at TO clerk;
           ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
           SELECT idgen.eject(); SET ROLE clerk"""
    )
    assert all(db.row("SELECT ulid(), ulid_at(now()), uuid_v7(), snowflake_nextval()"))
    with raises_sqlstate("42501", "ulid_random"):
        db.execute("SELECT ulid_random()")


def test_the_callers_settings_change_no_definition(db):
    db.execute(
        """CREATE VIEW v AS SELECT ulid_min('2026-01-01 UTC') AS id, NULL::ulid AS nothing,
                                   '0.30000000000000004'::float8 AS share"""
    )
    query = "SELECT id::uuid, share FROM v"
    before = db.row(query)
    # This zone's abbreviation reads back as Israel's.
    db.execute(
        """SET datestyle = 'SQL, DMY'; SET timezone = 'Asia/Kolkata'; SET extra_float_digits = 0;
           SET quote_all_identifiers = on;
           SELECT idgen.eject(); RESET ALL; DROP EXTENSION pg_idgen"""
    )
    assert db.row(query) == before


def test_a_failure_halfway_changes_nothing(server, db):
    db.execute(
        """SELECT segment_create('a');
           CREATE TABLE t (id ulid DEFAULT ulid() CHECK (length(id::text) = 26),
                           n bigint DEFAULT segment_next('a'));
           INSERT INTO t DEFAULT VALUES"""
    )
    with raises_sqlstate("23514"):
        db.execute("SELECT idgen.eject()")
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING n") == 2
    db.execute("CREATE ROLE app; SET ROLE app")
    with raises_sqlstate("42501", "superuser"):
        db.execute("SELECT idgen.eject()")


def test_draws_before_and_during_it_are_not_repeated(server, db):
    db.execute("SELECT segment_create('a')")
    early, late = server.connect(), server.connect()
    draw = "SELECT segment_next('a')"
    late.execute(draw)
    early.execute(f"BEGIN; {draw}")

    def waits(session):
        wait_until(lambda: server.value("SELECT pg_blocking_pids(%s) <> '{}'", session.pid))

    with ThreadPoolExecutor() as pool:
        ejecting = pool.submit(db.execute, "SELECT idgen.eject()")
        waits(db)
        highest = early.value("SELECT max(id) FROM segment_batch('a', 50000) id")
        drawing = pool.submit(late.value, draw)
        waits(late)
        early.execute("COMMIT")
        ejecting.result()
        with raises_sqlstate("42704"):
            drawing.result()
    assert late.value(draw) > highest


def test_a_skip_that_is_due_is_carried_over(new_server):
    primary = new_server()
    primary.execute("SELECT segment_create('a'); CREATE SEQUENCE n")
    draw = "SELECT segment_next('a'), segment_nextval('n'), snowflake_nextval()"
    primary.execute(draw)
    standby = primary.standby()
    primary.wait_for_replay(standby)
    standby.promote()
    lost = primary.rows(draw + " FROM generate_series(1, 5000)")[-1]
    standby.execute("SELECT idgen.eject(); DROP EXTENSION pg_idgen")
    assert all(new > old for new, old in zip(standby.rows(draw)[0], lost))


def test_it_binds_no_overload_from_the_extensions_schema(db):
    db.execute("CREATE FUNCTION div(numeric, bigint) RETURNS numeric IMMUTABLE RETURN 0")
    db.execute("SELECT idgen.eject(); DROP FUNCTION public.div")
    assert db.value("SELECT snowflake_timestamp(0) = '2020-01-01 UTC'")
