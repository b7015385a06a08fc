"""The other UUID and ULID functions, and the type ulid beside uuid.

uuid_v7() and ulid() are in calls_bench.py, and the size of their indexes in inserts_bench.py.
"""

from . import Bench, alternate

ROWS = 1_000_000
TYPE_COST = 1.1


def bench_functions(b: Bench) -> None:
    speeds = {"uuid_v4": 8, "uuid_v1": 6, "uuid_v6": 6, "ulid_random": 6}
    timers = {name: b.calls(f"{name}()") for name in speeds}
    timers["built in"] = b.calls("gen_random_uuid()", 100_000)
    costs = alternate(timers, rounds=15)
    for name, speed in speeds.items():
        b.ratio(f"{name} / gen_random_uuid", costs[name], costs["built in"], speed=speed)


def bench_type(b: Bench) -> None:
    # The same values in both types, out of order. Unlogged, so that the disk hides no difference.
    b.db.execute(
        f"""CREATE TEMP TABLE ids AS
            SELECT ulid_at(now() - random() * interval '1 day') FROM generate_series(1, {ROWS})"""
    )
    kinds = ("ulid", "uuid")
    for kind in kinds:
        b.db.execute(f"CREATE UNLOGGED TABLE {kind}s AS SELECT ulid_at::{kind} AS id FROM ids")
        b.db.execute(f"CREATE UNLOGGED TABLE {kind}_copy (id {kind})")
    b.db.execute("VACUUM FREEZE")

    file = f"'{b.server.directory}/{{0}}s'"
    for label, query, before in (
        ("sort", f"SELECT id FROM {{0}}s ORDER BY id OFFSET {ROWS}", ""),
        ("COPY TO", f"COPY {{0}}s TO {file}", ""),
        ("COPY FROM", f"COPY {{0}}_copy FROM {file}", "TRUNCATE {0}_copy"),
        ("CREATE INDEX", "CREATE INDEX built ON {0}s (id)", "DROP INDEX IF EXISTS built"),
    ):
        ours, theirs = (b.statement(query.format(k), ROWS, before.format(k)) for k in kinds)
        b.compare(f"{label}: ulid / uuid", ours, theirs, cost=TYPE_COST, rounds=7)
