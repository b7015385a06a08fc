"""Snowflake generators over long runs, and when idle."""

import statistics
from datetime import date

from . import NEXTVAL, Bench, alternate


def bench_cached(b: Bench) -> None:
    baidu = f"baidu,epoch={date.today().year - 1}-01-01"
    layouts = {"default layout": "default", "1 s ticks": baidu}
    for name, layout in layouts.items():
        b.db.execute("SELECT snowflake_create(%s, layout => %s, cached => true)", (name, layout))
        ours = b.calls(f"snowflake_nextval('{name}')", 20_000_000)
        label = f"cached, {name}, over 20 million IDs / nextval"
        b.compare(label, ours, b.calls(NEXTVAL, 2_000_000), speed=4, rounds=3)


def bench_ceiling(b: Bench) -> None:
    timer = b.calls("snowflake_nextval()", 8_000_000)
    # One long statement uses up max_drift, also on a machine that barely outruns the layout.
    b.calls("snowflake_nextval()", 60_000_000)()
    per_millisecond = 1e6 / statistics.median(timer() for _ in range(3))
    label = "share of 4,096 IDs per millisecond, with max_drift used up"
    b.report(label, per_millisecond / 4096 * 100, "%", at_least=95)


def bench_idle(b: Bench) -> None:
    b.db.execute(
        f"""CREATE TABLE ours (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
            CREATE TABLE theirs (id bigint PRIMARY KEY DEFAULT {NEXTVAL})"""
    )
    # The pauses add up to more than reserve_ahead between any two draws.
    inserts = {
        name: b.statement(
            f"INSERT INTO {table} DEFAULT VALUES",
            ids=1000,  # for microseconds
            before=f"SET synchronous_commit = {commit}; SELECT pg_sleep(0.6)",
        )
        for name, table, commit in (
            ("unflushed", "theirs", "off"),
            ("ours", "ours", "on"),
            ("theirs", "theirs", "on"),
        )
    }
    costs = {name: statistics.median(runs) for name, runs in alternate(inserts, 11).items()}
    flush = costs["theirs"] - costs["unflushed"]
    b.report(
        "one insert every 2 s: latency beyond nextval's",
        (costs["ours"] - costs["theirs"]) / flush if flush > 0 else float("nan"),
        "flushes",
        at_most=1,
        detail=f"{costs['ours']:.0f} / {costs['theirs']:.0f} us; a flush is {flush:.0f} us",
    )
