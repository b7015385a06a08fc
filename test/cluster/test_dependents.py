"""What depends on a column comes through a change of its type exactly, or is refused by name."""

import dataclasses

import psycopg
import pytest

from harness import raises_sqlstate
from random_schema import BIGINT, INTEGER, ROLES, ULID, UUID, build, differences, dump
from standin_fixtures import quick_server  # noqa: F401

SEEDS = range(8)
EJECT = "SELECT idgen.eject(); DROP EXTENSION pg_idgen"


@pytest.fixture
def pair(server, db):
    db.execute(ROLES)
    for name in ("changed", "built"):
        server.create_database(name)
    return server.connect(dbname="changed"), server.connect(dbname="built")


def test_an_ejected_database_dumps_as_one_built_with_uuid(server, pair):
    changed, built = pair
    build(server, "changed", ULID, SEEDS)
    changed.execute(EJECT)
    built.execute(EJECT)
    build(server, "built", UUID, SEEDS)
    assert not differences(*(dump(server, name, "-n", "s*") for name in ("changed", "built")))


def test_a_converted_database_dumps_as_one_built_with_bigint(server, pair):
    for name, key, session in zip(("changed", "built"), (INTEGER, BIGINT), pair):
        build(server, name, dataclasses.replace(key, fillers=["SERIAL"]), SEEDS[:4])
        for seed in SEEDS[:4]:
            session.execute(f"""SELECT idgen.convert_column('s{seed}.parent', 'id', 'snowflake');
                                DROP SEQUENCE s{seed}.parent_id_seq""")
    assert not differences(*(dump(server, name, "-n", "s*") for name in ("changed", "built")))


# Each follows the table t (k int, id ulid), and names what the refusal must say.
REFUSED = {
    "CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM t WHERE id IS NULL": "view public.m",
    "CREATE MATERIALIZED VIEW m AS SELECT ulid_timestamp(uuid_v7()::ulid)": "view public.m",
    "CREATE VIEW v AS SELECT 1 FROM jsonb_to_recordset('[]') r (n int, key ulid)": "public.v names",
    "CREATE VIEW v AS SELECT * FROM jsonb_to_record('{}') r (keys ulid[])": "public.v names",
    "CREATE VIEW v AS SELECT * FROM xmltable('/a' PASSING (NULL::xml) COLUMNS key ulid)":
        "public.v names",
    "CREATE FUNCTION f(text) RETURNS text LANGUAGE sql AS 'SELECT CAST($1 AS ULID)::text'": "f(",
    "CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS 'DECLARE n int; u ulid; BEGIN END'": "f(",
    "CREATE TABLE other (id ulid); CREATE TABLE heir () INHERITS (t, other)": "several tables",
    "CREATE TABLE history (versions t[])": "column versions of table public.history",
    "CREATE VIEW v AS TABLE t; CREATE TABLE copies (one v)": "column one of table public.copies",
    "ALTER TABLE t ADD at timestamptz GENERATED ALWAYS AS (ulid_timestamp(id)) STORED; "
    "CREATE TABLE heir () INHERITS (t)": "column at of table public.heir is generated",
    "CREATE TABLE p (k int, id ulid, has bool GENERATED ALWAYS AS (id IS NULL) STORED) "
    "PARTITION BY LIST (k)": "column has of table public.p is generated",
    "ALTER TABLE t ADD has bool GENERATED ALWAYS AS (id IS NULL) STORED, ADD last bool; "
    "CREATE VIEW v AS SELECT c, d FROM t x (a, b, c, d)": "public.v gives aliases",
    "ALTER TABLE t ADD has bool GENERATED ALWAYS AS (id IS NULL) STORED, ADD last bool; "
    "CREATE VIEW v AS SELECT j.has FROM (t CROSS JOIN (SELECT) u) j": "public.v gives aliases",
    "CREATE TABLE p (id uuid) PARTITION BY RANGE (ulid_timestamp(id::ulid))": "table public.p",
    "CREATE VIEW v AS TABLE t; GRANT SELECT ON v TO reader WITH GRANT OPTION; SET ROLE reader; "
    "GRANT SELECT (k) ON v TO writer; RESET ROLE": "privilege that reader granted",
    "CREATE VIEW v AS TABLE t; CREATE RULE r AS ON DELETE TO v DO INSTEAD NOTHING": "rule r",
    "CREATE VIEW v AS TABLE t; CREATE VIEW w AS TABLE v; "
    "CREATE OR REPLACE VIEW v AS TABLE w": "reads itself",
    "CREATE VIEW v AS TABLE t; ALTER EXTENSION plpgsql ADD VIEW v": "tied to an extension",
    "CREATE TRIGGER quiet BEFORE UPDATE OF id ON t FOR EACH ROW "
    "EXECUTE FUNCTION suppress_redundant_updates_trigger()": "trigger quiet",
    "ALTER TABLE t ADD UNIQUE (id); CREATE TABLE c (id ulid REFERENCES t (id)); "
    "ALTER TABLE c DISABLE TRIGGER ALL": "is not enabled",
}


def test_the_dry_run_refuses_by_name_what_cannot_be_carried_over(db):
    db.execute(f"{ROLES}; CREATE TABLE t (k int, id ulid)")
    for setup, words in REFUSED.items():
        db.execute(f"BEGIN; {setup}")
        with pytest.raises(psycopg.errors.FeatureNotSupported) as refusal:
            db.execute("SELECT idgen.eject(dry_run => true)")
            pytest.fail(setup)
        assert words in refusal.value.diag.message_detail, setup
        db.execute("ROLLBACK")


def test_a_column_or_alias_named_ulid_is_not_taken_for_the_type(db):
    db.execute("""
        CREATE TABLE t (ulid ulid DEFAULT ulid()); INSERT INTO t DEFAULT VALUES;
        CREATE VIEW v AS WITH w AS (SELECT ulid FROM t UNION VALUES (ulid()), (ulid())) TABLE w;
        CREATE FUNCTION f() RETURNS uuid LANGUAGE plpgsql
            AS 'BEGIN NULL; PERFORM ulid FROM t ORDER BY ulid; RETURN ulid(); END'""")
    db.execute(EJECT)
    assert db.value("SELECT count(f()) FROM v") == 3


def test_indexes_stay_in_their_tablespaces(server, db):
    db.execute("SET allow_in_place_tablespaces = on")
    db.execute("CREATE TABLESPACE aside LOCATION ''")
    try:
        db.execute("""CREATE TABLE t (id ulid PRIMARY KEY USING INDEX TABLESPACE aside);
                      CREATE INDEX at_home ON t (id); SET default_tablespace = aside""")
        db.execute(EJECT)
        assert db.rows("SELECT indexname::text, tablespace::text FROM pg_indexes WHERE "
                       "tablename = 't' ORDER BY 1") == [("at_home", None), ("t_pkey", "aside")]
    finally:
        db.execute("DROP TABLE IF EXISTS t")
        db.execute("DROP TABLESPACE aside")


@pytest.mark.parametrize("meddling, words", [
    ("COMMENT ON VIEW public.v IS NULL", "view public.v would differ in comment"),
    ("DROP INDEX IF EXISTS public.i", "index public.i would be lost"),
    ("ALTER TABLE public.t ALTER id SET NOT NULL", "would differ in attnotnull"),
    ("CREATE TABLE IF NOT EXISTS public.late (id public.ulid)", "public.late uses type"),
])
def test_a_result_that_is_not_as_meant_is_rolled_back(db, meddling, words):
    db.execute(f"""
        CREATE TABLE t (id ulid); CREATE INDEX i ON t (id);
        CREATE VIEW v AS TABLE t; COMMENT ON VIEW v IS 'kept';
        CREATE FUNCTION meddle() RETURNS event_trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF to_regclass('public.v') IS NOT NULL AND to_regnamespace('idgen_standin') > 0 THEN
                {meddling};
            END IF;
        END $$;
        CREATE EVENT TRIGGER meddle ON ddl_command_end WHEN TAG IN ('ALTER SCHEMA')
            EXECUTE FUNCTION meddle()""")
    with pytest.raises(psycopg.errors.FeatureNotSupported) as refusal:
        db.execute("SELECT idgen.eject()")
    assert refusal.value.diag.message_primary.startswith(("some objects", "cannot eject"))
    assert words in refusal.value.diag.message_detail


def test_convert_column_restores_no_grant_from_an_old_snapshot(server, db):
    db.execute(f"""{ROLES}; CREATE TABLE t (id serial); CREATE VIEW v AS TABLE t;
                   GRANT SELECT ON v TO reader""")
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    server.execute("REVOKE SELECT ON v FROM reader")
    with raises_sqlstate("40001", "what depends on"):
        db.execute("SELECT idgen.convert_column('t', 'id', 'snowflake')")
    db.execute("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ")
    db.execute("SELECT idgen.convert_column('t', 'id', 'snowflake'); COMMIT")
    assert not db.value("SELECT has_table_privilege('reader', 'v', 'SELECT')")
