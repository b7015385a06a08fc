"""The two further extensions in any schema, and the manual's recipes for moving to them."""

import pytest

from harness import manual
from harness.installation import bare_installation
from harness.system import run


@pytest.mark.parametrize("schemas", [("Base Ids", "more", "old"), ("public", "public", "Old Ids")])
def test_any_schemas_and_a_dump(server, schemas):
    base, formats, compat = (f'"{name}"' for name in schemas)
    for name in ("first", "second"):
        server.create_database(name, extension=False)
    first = server.connect(dbname="first")
    for schema in {base, formats, compat}:
        first.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    first.execute(f"""
        -- What the schema already holds must not stand in for pg_idgen's objects.
        CREATE DOMAIN {compat}.ulid AS int;
        CREATE FUNCTION {compat}.uuid_v7_at(timestamptz) RETURNS uuid RETURN NULL::uuid;
        CREATE EXTENSION pg_idgen SCHEMA {base};
        CREATE EXTENSION pg_idgen_formats SCHEMA {formats};
        CREATE EXTENSION pg_idgen_compat SCHEMA {compat};
        CREATE TABLE t (
            id {base}.ulid PRIMARY KEY DEFAULT {compat}.gen_ulid(),
            at timestamp GENERATED ALWAYS AS (id::timestamp) STORED,
            trace uuid NOT NULL DEFAULT {compat}.uuid_timestamp_to_v7('2024-01-01'),
            name text DEFAULT {formats}.typeid_generate('t')
                CHECK ({formats}.typeid_is_valid(name)),
            n serial,
            code text GENERATED ALWAYS AS ({formats}.sqids_encode(ARRAY[n::bigint])) STORED);
        CREATE UNIQUE INDEX ON t ({compat}.id_encode(n));
        INSERT INTO t SELECT FROM generate_series(1, 5)""")
    server.psql(server.pg_dump("--dbname=first"), "--dbname=second")

    second = server.connect(dbname="second")
    second.execute("SET search_path = ''")
    assert second.rows("TABLE public.t") == first.rows("TABLE t")
    assert second.value("INSERT INTO public.t DEFAULT VALUES RETURNING n") == 6
    second.execute("DROP TABLE public.t; DROP EXTENSION pg_idgen_formats, pg_idgen_compat")
    assert second.value(f"SELECT {base}.ulid()::timestamptz IS NOT NULL")


# The old extensions are not packaged, so these stand in for them: the names that the recipes meet,
# with a type of pgx_ulid's own.
OLD_EXTENSIONS = {
    "pgx_ulid": """
        CREATE FUNCTION ulid_in(cstring) RETURNS ulid AS 'textin' LANGUAGE internal STRICT;
        CREATE FUNCTION ulid_out(ulid) RETURNS cstring AS 'textout' LANGUAGE internal STRICT;
        CREATE TYPE ulid (INPUT = ulid_in, OUTPUT = ulid_out, LIKE = text);
        CREATE FUNCTION gen_ulid() RETURNS ulid
            RETURN ('0' || upper(left(md5(random()::text), 25)))::ulid;
        CREATE FUNCTION ulid_to_timestamp(ulid) RETURNS timestamp IMMUTABLE RETURN NULL::timestamp;
        CREATE CAST (ulid AS timestamp) WITH FUNCTION ulid_to_timestamp AS IMPLICIT""",
    "pg_uuidv7": "CREATE FUNCTION uuid_generate_v7() RETURNS uuid RETURN gen_random_uuid()",
    "pg_hashids": """CREATE FUNCTION id_encode(bigint, text, int) RETURNS text
        AS '$libdir/pg_idgen', 'idgen_compat_id_encode' LANGUAGE c IMMUTABLE STRICT""",
}
LINKS = """
    CREATE EXTENSION pg_uuidv7; CREATE EXTENSION pg_hashids;
    CREATE TABLE links (id bigserial PRIMARY KEY, trace uuid UNIQUE DEFAULT uuid_generate_v7());
    CREATE VIEW codes AS SELECT id, id_encode(id, 'pepper', 8) AS code FROM links;
    INSERT INTO links SELECT FROM generate_series(1, 100)"""
USERS = """
    CREATE EXTENSION pgx_ulid;
    CREATE TABLE users (id ulid DEFAULT gen_ulid());
    CREATE VIEW signups AS SELECT id::timestamp AS at FROM users;
    INSERT INTO users SELECT FROM generate_series(1, 100)"""
ROWS = "SELECT * FROM links JOIN codes USING (id) ORDER BY id"


@pytest.fixture(scope="module")
def with_old_extensions(installation):
    copy = bare_installation(variant="old-extensions")
    copy.install_extension_of(installation)
    folder = copy.directory("sharedir") / "extension"
    for name, script in OLD_EXTENSIONS.items():
        control = "default_version = '1'\nrelocatable = true\ncomment = 'old'\n"
        (folder / f"{name}.control").write_text(control)
        (folder / f"{name}--1.sql").write_text(script)
    return copy


def check_moved(db, rows):
    assert db.column("SELECT extname::text FROM pg_extension ORDER BY 1") == [
        "pg_idgen", "pg_idgen_compat", "plpgsql"]
    assert db.rows(ROWS) == rows
    assert db.value("INSERT INTO links DEFAULT VALUES RETURNING uuid_version(trace)") == 7


@pytest.mark.one_version
def test_move_by_dump(new_server, with_old_extensions, tmp_path):
    server = new_server(installation=with_old_extensions, extension=False)
    server.create_database("old", extension=False)
    old = server.connect(dbname="old")
    old.execute(f"{LINKS}; {USERS}")
    environment = server.client_environment()
    environment["PATH"] = with_old_extensions.environment()["PATH"]
    run("sh", "-ec", manual.snippet("move-by-dump"), cwd=tmp_path, env=environment)

    new = server.connect(dbname="new")
    check_moved(new, old.rows(ROWS))
    assert new.rows("SELECT id::text FROM users") == old.rows("SELECT id::text FROM users")
    new.execute("INSERT INTO users DEFAULT VALUES")
    assert new.value("SELECT count(at) FROM signups") == 101


@pytest.mark.one_version
def test_move_in_place(new_server, with_old_extensions):
    server = new_server(installation=with_old_extensions, extension=False)
    server.execute(LINKS)
    rows = server.rows(ROWS)
    manual.run_blocks(server, [manual.named_block("move-in-place")])
    check_moved(server.connect(), rows)


@pytest.mark.parametrize("highest", ["sequence", "table"])
def test_move_from_pgedge(server, db, highest):
    """pgEdge keeps its last ID in the sequence, and rows from other servers may be above that."""
    ahead = "SELECT snowflake_compose(now() + %s * interval '1 s', 900, 5, 'pgedge')"
    low, high = db.value(ahead, 60), db.value(ahead, 120)
    drawn, stored = (high, low) if highest == "sequence" else (low, high)
    db.execute(f"""CREATE TABLE orders (id bigserial PRIMARY KEY);
        INSERT INTO orders VALUES ({stored}); SELECT setval('orders_id_seq', {drawn});
        ALTER DATABASE {server.database} SET idgen.node_id = 7""")
    manual.run_blocks(server, [manual.named_block("move-from-pgedge")])
    first = server.value("INSERT INTO orders DEFAULT VALUES RETURNING id")
    assert first > high and first >> 12 & 1023 == 7
