"""Bulk loads of a table, each default beside the matching built-in one."""

from functools import partial

from . import NEXTVAL, NOISE, Bench, alternate

ROWS = 100_000
ROUNDS = 21
COPY_ROWS = 300_000
COPY_ROUNDS = 11
COPY_AIMS = {
    ("no index", "segment_next"): {"time": 0.55, "WAL": 0.9},
    ("narrow", "segment_next"): {"time": 0.85, "WAL": 1.0},
}


def create_tables(b: Bench, columns: str = "n int", key: str = "PRIMARY KEY") -> dict[str, str]:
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
        b.db.execute(f"CREATE TABLE t_{table} (id {kind} {key} DEFAULT {default}, {columns})")
    return {
        "segment_next": "nextval",
        "snowflake_nextval": "nextval",
        "uuid_v7": uuid,
        "ulid": uuid,
    }


def names_in(rivals: dict[str, str]) -> list[str]:
    return list(dict.fromkeys(name for pair in rivals.items() for name in pair))


def _load(b: Bench, name: str, statement: str, rows: int = ROWS) -> dict[str, float]:
    """Per row: nanoseconds, bytes of WAL and bytes of index."""
    b.db.execute(f"TRUNCATE t_{name}")
    b.db.execute("CHECKPOINT")
    start = b.db.value("SELECT pg_current_wal_insert_lsn()::text")
    time = b.statement(statement.format(f"t_{name}"), rows)()
    wal = b.db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start)
    index = b.db.value(f"SELECT pg_indexes_size('t_{name}')")
    return {"time": time, "WAL": float(wal) / rows, "index size": index / rows}


def bench_bulk(b: Bench) -> None:
    rivals = create_tables(b)
    insert = f"INSERT INTO {{}} (n) SELECT generate_series(1, {ROWS})"
    runs = alternate({name: partial(_load, b, name, insert) for name in names_in(rivals)}, ROUNDS)
    for what, unit, limit in (("time", "ns", NOISE), ("index size", "B", 1.01), ("WAL", "B", 1.01)):
        for pair in rivals.items():
            ours, theirs = ([run[what] for run in runs[name]] for name in pair)
            b.ratio(f"INSERT, {what}: {' / '.join(pair)}", ours, theirs, unit, cost=limit)


def _copy(b: Bench, table: str, columns: str, values: str, key: str = "PRIMARY KEY") -> None:
    rivals = create_tables(b, columns, key)
    rows = b.server.directory / "rows"
    b.db.execute(f"COPY (SELECT {values} FROM generate_series(1, {COPY_ROWS}) n) TO '{rows}'")
    given = ", ".join(column.split()[0] for column in columns.split(","))
    copy = f"COPY {{}} ({given}) FROM '{rows}'"
    loads = {name: partial(_load, b, name, copy, COPY_ROWS) for name in names_in(rivals)}
    runs = alternate(loads, COPY_ROUNDS)
    for what, unit in (("time", "ns"), ("WAL", "B")):
        for pair in rivals.items():
            ours, theirs = ([run[what] for run in runs[name]] for name in pair)
            aim = COPY_AIMS.get((table, pair[0]), {}).get(what, NOISE)
            b.ratio(f"COPY, {table}, {what}: {' / '.join(pair)}", ours, theirs, unit, cost=aim)


def bench_copy_no_index(b: Bench) -> None:
    _copy(b, "no index", "n int", "n", key="")


def bench_copy_narrow(b: Bench) -> None:
    _copy(b, "narrow", "n int", "n")


def bench_copy_wide(b: Bench) -> None:
    _copy(b, "wide", "n int, at timestamptz, note text", "n, now(), repeat(md5(n::text), 4)")
