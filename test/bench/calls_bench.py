"""The cost of one call, beside a function that does nothing and beside the built-in generators."""

from . import EMPTY, NEXTVAL, Bench, alternate

SEGMENT = "segment_next('tag')"
SNOWFLAKE = "snowflake_nextval()"
CACHED = "snowflake_nextval('cached')"
# Lets the clock catch up with the ticks that the last burst borrowed.
REST = f"SELECT pg_sleep(extract(epoch FROM snowflake_timestamp({SNOWFLAKE}) - clock_timestamp()))"


def create_generators(b: Bench) -> None:
    b.db.execute("SELECT segment_create('tag'), snowflake_create('cached', cached => true)")


def bench_per_id(b: Bench) -> None:
    create_generators(b)
    burst = "snowflake_nextval, in bursts"
    timers = {
        "segment_next": b.calls(SEGMENT),
        "cached Snowflake": b.calls(CACHED),
        "empty": b.calls(EMPTY),
        burst: b.calls(SNOWFLAKE, before=REST),
        "uuid_v7": b.calls("uuid_v7()"),
        "ulid": b.calls("ulid()"),
        "nextval": b.calls(NEXTVAL, 200_000),
        "gen_random_uuid": b.calls("gen_random_uuid()", 100_000),
    }
    if b.major >= 18:
        timers["uuidv7"] = b.calls("uuidv7()", 100_000)
    costs = alternate(timers, rounds=15)

    limits = {"segment_next": 1.35}
    if b.major >= 18:
        limits = {"segment_next": 1.2, "cached Snowflake": 1.2, burst: 1.8}
        limits |= {"uuid_v7": 2.2, "ulid": 2.2}
    for name, samples in costs.items():
        if name != "empty":
            ratio = b.ratio(f"{name} / empty call", samples, costs["empty"], cost=limits.get(name))
            is_built_in = name in ("nextval", "gen_random_uuid", "uuidv7")
            b.chart[f"{name} (built in)" if is_built_in else name] = ratio
    for name, built_in, speed in (
        ("segment_next", "nextval", 4),
        (burst, "nextval", 3),
        ("uuid_v7", "gen_random_uuid", 7),
        ("ulid", "gen_random_uuid", 7),
    ):
        b.ratio(f"{name} / {built_in}", costs[name], costs[built_in], speed=speed)
