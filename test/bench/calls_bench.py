"""The cost of one call, beside a function that does nothing and beside the built-in generators."""

from functools import partial

from . import EMPTY, NEXTVAL, Bench, alternate

# Many short rounds, so that neighbouring runs meet the same noise.
COUNT = 200_000
SEGMENT = "segment_next('tag')"
SEQUENCE = "segment_nextval('plain')"
SNOWFLAKE = "snowflake_nextval()"
CACHED = "snowflake_nextval('cached')"
DRAWS = {"segment_next": SEGMENT, "segment_nextval": SEQUENCE, "snowflake_nextval": SNOWFLAKE}
# A function of one of the server's own extensions that does nothing. No other can cost less.
FLOOR = {"any extension": "ssl_is_used()::int"}
# Lets the clock catch up with the ticks that the last burst borrowed.
REST = f"SELECT pg_sleep(extract(epoch FROM snowflake_timestamp({SNOWFLAKE}) - clock_timestamp()))"


def create_generators(b: Bench) -> None:
    b.db.execute("SELECT segment_create('tag'), snowflake_create('cached', cached => true)")
    b.db.execute("CREATE SEQUENCE plain; CREATE EXTENSION sslinfo")


def bench_per_id(b: Bench) -> None:
    """A tag adds one compare-and-swap to the empty call, and a Snowflake ID a look at the clock.

    UUIDs and ULIDs miss their aim by the reading of the cycle counter, which is 0.3 empty calls on
    an AMD EPYC. A coarse clock is cheaper, but would put the wrong millisecond in them. The rest
    is palloc() with the reset that it causes, and the random bits.
    """
    create_generators(b)
    burst = "snowflake_nextval, in bursts"
    timers = {
        "segment_next": b.calls(SEGMENT, COUNT),
        "segment_nextval": b.calls(SEQUENCE, COUNT),
        "cached Snowflake": b.calls(CACHED, COUNT),
        "empty": b.calls(EMPTY, COUNT),
        burst: b.calls(SNOWFLAKE, COUNT, before=REST),
        "uuid_v7": b.calls("uuid_v7()", COUNT),
        "ulid": b.calls("ulid()", COUNT),
        "nextval": b.calls(NEXTVAL, COUNT // 5),
        "gen_random_uuid": b.calls("gen_random_uuid()", COUNT // 10),
    }
    if b.major >= 18:
        timers["uuidv7"] = b.calls("uuidv7()", COUNT // 10)
    costs = alternate(timers, rounds=61)

    limits = {"segment_next": 1.35}
    if b.major >= 18:
        limits = {"segment_next": 1.1, "cached Snowflake": 1.2, burst: 1.3}
        limits |= {"uuid_v7": 1.6, "ulid": 1.6}
    for name, samples in costs.items():
        if name != "empty":
            ratio = b.ratio(f"{name} / empty call", samples, costs["empty"], cost=limits.get(name))
            is_built_in = name in ("nextval", "gen_random_uuid", "uuidv7")
            b.chart[f"{name} (built in)" if is_built_in else name] = ratio
    b.ratio("segment_nextval / nextval", costs["segment_nextval"], costs["nextval"], cost=1.15)
    for name, built_in, speed in (
        ("segment_next", "nextval", 4),
        (burst, "nextval", 3),
        ("uuid_v7", "gen_random_uuid", 7),
        ("ulid", "gen_random_uuid", 7),
    ):
        b.ratio(f"{name} / {built_in}", costs[name], costs[built_in], speed=speed)


def bench_per_transaction(b: Bench) -> None:
    """One draw in each transaction, with no table and no network around it.

    By perf, 5% of it is in our library. The rest of what a draw costs beyond FLOOR is the server's
    lock on the counter, which keeps that from being dropped or altered, the pin of its page, which
    notices a setval(), and for Snowflake the exact clock. Each keeps a promise, so they stay.
    """
    create_generators(b)
    count = 20_000
    loop = "DO $$ DECLARE id bigint; BEGIN FOR i IN 1..{} LOOP id := {}; COMMIT; END LOOP; END $$"
    b.db.execute("SET synchronous_commit = off")  # or nextval would flush every 33rd time
    timers = {
        name: b.statement(loop.format(count, draw), count)
        for name, draw in (DRAWS | FLOOR | {"nextval": NEXTVAL}).items()
    }
    costs = alternate(timers, rounds=41)
    aims = {"segment_next": 0.9, "segment_nextval": 1.15, "snowflake_nextval": 0.95}
    for name in DRAWS | FLOOR:
        label = f"one per transaction: {name} / nextval"
        b.ratio(label, costs[name], costs["nextval"], cost=aims.get(name))


def _first_statement(b: Bench, expression: str) -> float:
    with b.server.connect() as session:
        session.execute("SET synchronous_commit = off")  # or nextval would flush every 33rd time
        return b.statement(f"SELECT {expression}", ids=1000, session=session)()  # in microseconds


def bench_new_connection(b: Bench) -> None:
    """The first query of a connection, which loads the library unless it is preloaded.

    On 18, LOAD takes 1,100 us, of which 390 are those of an empty library. Libraries with only one
    trait of ours add 390 for the server's 500 symbols, which RTLD_NOW resolves at once, 80 for
    libc's, 60 for libcrypto's, 40 for libstdc++, and 10 for the size. A second library for what a
    draw never calls could save about 350, so the aim would still be missed, and each function that
    a released script names would need a stub in the first. Beyond LOAD, a first draw reads the
    definition and maps shared memory. Before 16, the server also sorts all its settings again for
    each one that we define, which takes as long as dlopen().
    """
    create_generators(b)
    rivals = dict.fromkeys(DRAWS | FLOOR, "nextval") | {"uuid_v7": "gen_random_uuid"}
    calls = DRAWS | FLOOR | {"nextval": NEXTVAL, "uuid_v7": "uuid_v7()"}
    calls["gen_random_uuid"] = "gen_random_uuid()"
    for label, libraries in (("preloaded", "pg_idgen, sslinfo"), ("new connection", "")):
        b.server.configure({"shared_preload_libraries": libraries})
        b.server.restart()
        timers = {name: partial(_first_statement, b, call) for name, call in calls.items()}
        costs = alternate(timers, rounds=201)
        for ours, theirs in rivals.items():
            aim = 2.0 if ours in DRAWS else None
            b.ratio(f"{label}: {ours} / {theirs}", costs[ours], costs[theirs], "us", cost=aim)
