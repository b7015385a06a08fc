"""Inserts into a table with a primary key, each default beside the matching built-in one."""

import dataclasses
from functools import partial

from . import NEXTVAL, NOISE, Bench, alternate

ROWS = 200_000
# The slowest insert in a thousand is a few samples, and mostly the disk's doing.
TAIL_NOISE = 1.25


def _create_tables(b: Bench, nextval: str = NEXTVAL) -> dict[str, str]:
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


def _names(rivals: dict[str, str]) -> list[str]:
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
    rivals = _create_tables(b)
    insert = f"INSERT INTO {{}} (n) SELECT generate_series(1, {ROWS})"
    runs = alternate({name: partial(_load, b, name, insert) for name in _names(rivals)}, 5)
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
    rivals = _create_tables(b, nextval="wrapped('yardstick')")
    file = b.server.directory / "rows"
    b.db.execute(f"COPY (SELECT generate_series(1, {ROWS})) TO '{file}'")
    copy = f"COPY {{}} (n) FROM '{file}'"
    names = [*_names(rivals), "batched"]
    runs = alternate({name: partial(_load, b, name, copy) for name in names}, 5)
    times = {name: [run["time"] for run in runs[name]] for name in names}
    for ours, theirs in rivals.items():
        label = f"COPY: {ours} / {theirs.replace('nextval', 'wrapped nextval')}"
        b.ratio(label, times[ours], times[theirs], cost=NOISE)
    b.ratio("COPY: segment_next / nextval, which batches", times["segment_next"], times["batched"])


@dataclasses.dataclass
class Load:
    microseconds_per_insert: float
    latencies: list[int]


def _pgbench(b: Bench, name: str, clients: int, seconds: int = 1) -> Load:
    prefix = b.server.directory / "latencies"
    options = ["-M", "prepared", "-T", seconds, "-c", clients, "--log", f"--log-prefix={prefix}"]
    b.server.pgbench(f"INSERT INTO t_{name} (n) VALUES (1)", *options)
    (file,) = b.server.directory.glob("latencies.*")
    log = [tuple(map(int, line.split())) for line in file.read_text().splitlines()]
    file.unlink()
    inserts = [(number, latency, s * 10**6 + us) for _, number, latency, _, s, us in log]
    # Each connection's first insert loads catalogs and libraries, which a longer run would dilute.
    first = min((number for number, _, _ in inserts), default=0)
    warm = max((end for number, _, end in inserts if number == first), default=0)
    latencies = [latency for _, latency, end in inserts if end > warm]
    if len(latencies) < 100:  # on a slow machine, connecting took the whole run
        return _pgbench(b, name, clients, seconds * 2)
    return Load((inserts[-1][2] - warm) / len(latencies), latencies)


def _percentile(loads: list[Load], share: float) -> list[float]:
    latencies = sorted(latency for load in loads for latency in load.latencies)
    return [latencies[int(len(latencies) * share)]]


def bench_pgbench(b: Bench) -> None:
    rivals = _create_tables(b)
    for clients in (1, 2, 8, 32):
        runs = alternate({name: partial(_pgbench, b, name, clients) for name in _names(rivals)}, 5)
        for pair in rivals.items():
            label = f"{clients} clients, {{}}: {' / '.join(pair)}"
            ours, theirs = ([run.microseconds_per_insert for run in runs[name]] for name in pair)
            b.ratio(label.format("1 / throughput"), ours, theirs, "us", cost=NOISE)
            for what, share, limit in (("p50", 0.5, NOISE), ("p99.9", 0.999, TAIL_NOISE)):
                ours, theirs = (_percentile(runs[name], share) for name in pair)
                b.ratio(label.format(what), ours, theirs, "us", cost=limit)
