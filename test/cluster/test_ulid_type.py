"""What pg_regress cannot show of the type ulid: the protocol, dumps, and newer features."""

import uuid

import pytest

from harness import raises_sqlstate

TEXT = "01FZ4Q3YSJH9X8HRXW4E7JKX4N"
UUID = uuid.UUID("017fc971-fb32-8a7a-88e3-bc238f29f495")


def require(installation, major):
    if installation.major < major:
        pytest.skip(f"needs PostgreSQL {major}")


def copy_in(db, statement, data):
    with db.cursor().copy(statement) as copy:
        copy.write(data)


def copy_out(db, query):
    with db.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT binary)") as copy:
        return b"".join(copy)


def test_the_binary_format_is_that_of_uuid(db):
    data = copy_out(db, f"SELECT ulid '{TEXT}'")
    assert data == copy_out(db, f"SELECT uuid '{UUID}'")
    db.execute("CREATE TABLE t (id ulid)")
    copy_in(db, "COPY t FROM STDIN (FORMAT binary)", data)
    assert db.value("SELECT id FROM t") == TEXT

    for length, sqlstate in [(15, "08P01"), (17, "22P03")]:
        data = copy_out(db, f"SELECT repeat('x', {length})::bytea")
        with raises_sqlstate(sqlstate):
            copy_in(db, "COPY t FROM STDIN (FORMAT binary)", data)


def test_arrays_in_binary(db):
    db.execute("CREATE TABLE t (ids ulid[])")
    data = copy_out(db, f"SELECT '{{{TEXT},NULL}}'::ulid[]")
    copy_in(db, "COPY t FROM STDIN (FORMAT binary)", data)
    assert db.value("SELECT ids::uuid[] FROM t") == [UUID, None]


def test_a_csv_file_from_a_spreadsheet(db):
    db.execute("CREATE TABLE t (id ulid)")
    lines = [f"\ufeff{TEXT}", f'" {TEXT.lower()}\u00a0"', f"{{{str(UUID).upper()}}}"]
    copy_in(db, "COPY t FROM STDIN (FORMAT csv)", "\r\n".join(lines).encode())
    assert db.column("SELECT id FROM t") == [TEXT] * 3


def test_input_errors_are_soft(db, installation):
    require(installation, 16)
    assert db.value("SELECT pg_input_is_valid(%s, 'ulid')", TEXT)
    for text, sqlstate, cause in [
        (TEXT[:-1], "22P02", "not 25"),
        (TEXT[:-1] + "U", "22P02", '"U" at position 26'),
        (str(UUID)[:-1], "22P02", "32 hexadecimal digits"),
        ("8" + TEXT[1:], "22003", "largest ULID"),
    ]:
        assert not db.value("SELECT pg_input_is_valid(%s, 'ulid')", text)
        error = db.row("SELECT sql_error_code, detail FROM pg_input_error_info(%s, 'ulid')", text)
        assert error[0] == sqlstate and cause in error[1]


def test_copy_can_skip_bad_rows(db, installation):
    require(installation, 17)
    db.execute("CREATE TABLE t (id ulid)")
    copy_in(db, "COPY t FROM STDIN (ON_ERROR ignore)", f"bad\n{TEXT}\n{'Z' * 26}\n")
    assert db.column("SELECT id FROM t") == [TEXT]


def test_skip_scan(db, installation):
    require(installation, 18)
    db.execute("CREATE TABLE t (id ulid, n int, PRIMARY KEY (id, n))")
    ends = ["0" * 26, TEXT, "7" + "Z" * 25]
    db.execute("INSERT INTO t SELECT unnest(%s::text[]::ulid[]), n FROM generate_series(1, 5000) n",
               [ends])
    db.execute("VACUUM ANALYZE t")
    query = "SELECT id FROM t WHERE n = 2500 ORDER BY id"
    assert db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]["Index Searches"] > 1
    assert db.column(query) == ends


def test_a_bad_character_in_another_encoding(server):
    server.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    db = server.connect(dbname="latin")
    db.execute("CREATE EXTENSION pg_idgen")
    with raises_sqlstate("22P02", "Byte 0xE9 at position 2"):
        db.execute("SELECT '0é'::ulid")


def test_dump_and_restore_with_the_schema_off_the_path(server):
    for name in ["source", "target"]:
        server.create_database(name, extension=False)
    source = server.connect(dbname="source")
    source.execute("""
        CREATE SCHEMA ext;
        CREATE EXTENSION pg_idgen SCHEMA ext;
        CREATE TABLE parent (
            id ext.ulid PRIMARY KEY DEFAULT ext.ulid(),
            created_at timestamptz GENERATED ALWAYS AS (ext.ulid_timestamp(id)) STORED
        ) PARTITION BY RANGE (id);
        CREATE TABLE recent PARTITION OF parent
            FOR VALUES FROM (ext.ulid_min('2020-01-01 UTC')) TO (MAXVALUE);
        CREATE TABLE child (id ext.ulid REFERENCES parent);
        CREATE INDEX ON child USING brin (id ext.ulid_bloom_ops);
        INSERT INTO parent SELECT FROM generate_series(1, 100);
        INSERT INTO child SELECT id FROM parent""")
    dump = server.pg_dump("source")
    server.psql(dump, "--dbname", "target")

    target = server.connect(dbname="target")
    query = "SELECT * FROM parent p JOIN child c ON p.id OPERATOR(ext.=) c.id ORDER BY p.id"
    assert len(source.rows(query)) == 100
    assert target.rows(query) == source.rows(query)
    with raises_sqlstate("23503"):
        target.execute("INSERT INTO child VALUES (ext.ulid())")
