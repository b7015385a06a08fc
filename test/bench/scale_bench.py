"""More IDs and more connections must raise neither the cost of an ID nor a connection's memory."""

import re

from . import NOISE, Bench
from .calls_bench import CACHED, SEGMENT, SNOWFLAKE, create_generators

# A plain Snowflake generator would only show its layout's ceiling.
DRAWS = {"segment_next": SEGMENT, "cached Snowflake": CACHED, "uuid_v7": "uuid_v7()"}


def bench_ids(b: Bench) -> None:
    create_generators(b)
    for name, draw in DRAWS.items():
        many, few = b.calls(draw, 5_000_000), b.calls(draw, 500_000)
        b.compare(f"{name}: 5 million IDs / 500,000", many, few, cost=NOISE, rounds=21)


def bench_connections(b: Bench) -> None:
    create_generators(b)
    for name, draw in DRAWS.items():
        many, few = (b.concurrent_calls(draw, count, 5_000_000) for count in (20, 2))
        b.compare(f"{name}: 20 connections / 2", many, few, cost=NOISE, rounds=21)


def bench_memory(b: Bench) -> None:
    create_generators(b)

    def kilobytes_after(rows: int) -> int:
        # Read in the statement's last row, before its end frees whatever it has leaked.
        status = b.db.value(
            f"""SELECT pg_read_file('/proc/self/status')
                FROM (SELECT {SEGMENT}, {SNOWFLAKE}, {CACHED}, uuid_v7(), ulid(),
                             generate_series(1, {rows}) OFFSET {rows - 1}) draws"""
        )
        return int(re.findall(r"RssAnon:\s*(\d+)", status)[0])

    kilobytes_after(100_000)
    before = kilobytes_after(100_000)
    growth = kilobytes_after(20_000_000) - before
    # The allowance is for pages that the allocator touches for the first time.
    b.report("growth of a connection over 100 million draws", growth, "kB", at_most=64)
