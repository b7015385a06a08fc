"""Bulk loads of a table with a primary key, each default beside the matching built-in one."""

from functools import partial

from . import NEXTVAL, NOISE, Bench, alternate

ROWS = 100_000
ROUNDS = 21


def create_tables(b: Bench, nextval: str = NEXTVAL) -> dict[str, str]:
    """A table for each default, named after it. Returns each of ours with its rival."""
    uuid = "uuidv7" if b.major >= 18 else "gen_random_uuid"
    b.db.execute("SELECT segment_create('tag')")
    for table, kind, default in (
        ("segment_next", "bigint", "segment_next('tag')"),
        ("nextval", "bigint", nextval),
        ("snowflake_nextval", "bigint", "snowflake_nextval()"),
        ("uuid_v7", "uuid", "uuid_v7()"),
        (uuid, "uuid", f"{uuid}()"),
        ("ulid", "ulid", "ulid()"),
    ):
        b.db.execute(f"CREATE TABLE t_{table} (id {kind} PRIMARY KEY DEFAULT {default}, n int)")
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


def bench_copy(b: Bench) -> None:
    # COPY batches rows only if nextval is the sole volatile default. This wrapper is nextval's own
    # code under another name, so it loses the batching and adds no cost.
    b.db.execute(
        f"""CREATE FUNCTION wrapped(regclass) RETURNS bigint
                AS 'nextval_oid' LANGUAGE internal VOLATILE STRICT;
            CREATE TABLE t_batched (id bigint PRIMARY KEY DEFAULT {NEXTVAL}, n int)"""
    )
    rivals = create_tables(b, nextval="wrapped('yardstick')")
    file = b.server.directory / "rows"
    b.db.execute(f"COPY (SELECT generate_series(1, {ROWS})) TO '{file}'")
    copy = f"COPY {{}} (n) FROM '{file}'"
    names = [*names_in(rivals), "batched"]
    runs = alternate({name: partial(_load, b, name, copy) for name in names}, ROUNDS)
    times = {name: [run["time"] for run in runs[name]] for name in names}
    for ours, theirs in rivals.items():
        label = f"COPY: {ours} / {theirs.replace('nextval', 'wrapped nextval')}"
        b.ratio(label, times[ours], times[theirs], cost=NOISE)
    b.ratio("COPY: segment_next / nextval, which batches", times["segment_next"], times["batched"])
