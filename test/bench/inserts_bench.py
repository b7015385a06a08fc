"""Bulk loads of a table with a primary key, each default beside the matching built-in one."""

from functools import partial

from . import NEXTVAL, NOISE, Bench, alternate

ROWS = 100_000
ROUNDS = 21


def create_tables(b: Bench, columns: str = "n int") -> dict[str, str]:
    """A table for each default, named after it. Returns each of ours with its rival."""
    uuid = "uuidv7" if b.major >= 18 else "gen_random_uuid"
    b.db.execute("SELECT segment_create('tag')")
    for table, kind, default in (
        ("segment_next", "bigint", "segment_next('tag')"),
        ("nextval", "bigint", NEXTVAL),
        ("snowflake_nextval", "bigint", "snowflake_nextval()"),
        ("uuid_v7", "uuid", "uuid_v7()"),
        (uuid, "uuid", f"{uuid}()"),
        ("ulid", "ulid", "ulid()"),
    ):
        b.db.execute(f"CREATE TABLE t_{table} (id {kind} PRIMARY KEY DEFAULT {default}, {columns})")
    return {
        "segment_next": "nextval",
        "snowflake_nextval": "nextval",
        "uuid_v7": uuid,
        "ulid": uuid,
    }


def names_in(rivals: dict[str, str]) -> list[str]:
    return list(dict.fromkeys(name for pair in rivals.items() for name in pair))


def _load(b: Bench, name: str, statement: str) -> dict[str, float]:
    """Per row: nanoseconds, bytes of WAL and bytes of index."""
    b.db.execute(f"TRUNCATE t_{name}")
    b.db.execute("CHECKPOINT")
    start = b.db.value("SELECT pg_current_wal_insert_lsn()::text")
    time = b.statement(statement.format(f"t_{name}"), ROWS)()
    wal = b.db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start)
    index = b.db.value(f"SELECT pg_indexes_size('t_{name}')")
    return {"time": time, "WAL": float(wal) / ROWS, "index size": index / ROWS}


def bench_bulk(b: Bench) -> None:
    rivals = create_tables(b)
    insert = f"INSERT INTO {{}} (n) SELECT generate_series(1, {ROWS})"
    runs = alternate({name: partial(_load, b, name, insert) for name in names_in(rivals)}, ROUNDS)
    for what, unit, limit in (("time", "ns", NOISE), ("index size", "B", 1.01), ("WAL", "B", 1.01)):
        for pair in rivals.items():
            ours, theirs = ([run[what] for run in runs[name]] for name in pair)
            b.ratio(f"INSERT, {what}: {' / '.join(pair)}", ours, theirs, unit, cost=limit)


def _copy(b: Bench, table: str, columns: str, values: str) -> None:
    rivals = create_tables(b, columns)
    rows, ids = b.server.directory / "rows", b.server.directory / "ids"
    b.db.execute(f"COPY (SELECT {values} FROM generate_series(1, {ROWS}) n) TO '{rows}'")
    given = ", ".join(column.split()[0] for column in columns.split(","))
    copy = f"COPY {{}} ({given}) FROM '{rows}'"
    loads = {name: partial(_load, b, name, copy) for name in names_in(rivals)}
    recipe = f"""COPY (SELECT segment_batch('tag', {ROWS})) TO '{ids}';
                 COPY {{}} FROM PROGRAM 'paste {ids} {rows}'"""
    loads["IDs drawn first"] = partial(_load, b, "segment_next", recipe)
    runs = alternate(loads, ROUNDS)
    for what, unit in (("time", "ns"), ("WAL", "B")):
        for pair in (rivals | {"IDs drawn first": "nextval"}).items():
            ours, theirs = ([run[what] for run in runs[name]] for name in pair)
            b.ratio(f"COPY, {table}, {what}: {' / '.join(pair)}", ours, theirs, unit, cost=NOISE)


def bench_copy_narrow(b: Bench) -> None:
    _copy(b, "narrow", "n int", "n")


def bench_copy_wide(b: Bench) -> None:
    _copy(b, "wide", "n int, at timestamptz, note text", "n, now(), repeat(md5(n::text), 4)")
