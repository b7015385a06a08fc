"""UUIDs and ULIDs across connections, clock steps, restarts, standbys and parallel workers."""

import itertools
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

from harness import raises_sqlstate

# As uuid, whose order in Python is that of the bytes.
RISING = ["uuid_v6()", "uuid_v7()", "ulid()::uuid", "uuid_v1_to_v6(uuid_v1())"]
ALL = ["uuid_v1()", "uuid_v4()", "uuid_v6()", "uuid_v7()", "ulid()::uuid", "ulid_random()::uuid"]
TIMES = """SELECT uuid_timestamp(uuid_v1()), uuid_timestamp(uuid_v6()), uuid_timestamp(uuid_v7()),
                  ulid_timestamp(ulid())"""
NOON = datetime(2030, 6, 1, 12, tzinfo=timezone.utc)


def draw(session, call, count):
    return session.column(f"SELECT {call} FROM generate_series(1, %s)", count)


def rises(ids):
    return len(ids) > 1 and all(a < b for a, b in zip(ids, ids[1:]))


def share_no_random_bits(ids):
    """The last seven bytes are random in every kind of ID."""
    return len({one.bytes[9:] for one in ids}) == len(ids) > 1


def test_ids_rise_across_connections_and_databases(server):
    server.create_database("other")
    sessions = [server.connect(), server.connect(), server.connect(dbname="other")]
    for call in RISING:
        assert rises([one.value(f"SELECT {call}") for one in sessions * 100]), call


def test_concurrent_connections_never_share_a_stamp(server):
    def stamps(_):
        return draw(server.connect(), "substr(ulid()::bytea, 1, 8)", 50_000)

    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(stamps, range(4)))
    assert all(map(rises, batches))
    assert len(set(itertools.chain(*batches))) == 200_000


def test_ids_rise_through_clock_steps(new_server):
    server = new_server(fake_clock=True)
    sessions = [server.connect(), server.connect()]
    drawn = {call: [] for call in RISING}
    for seconds in [0, -3600, 0.5, 7200, -86400 * 365, -0.001]:
        server.clock.step(seconds)
        for session, call in itertools.product(sessions, RISING):
            drawn[call] += draw(session, call, 100)
    assert all(map(rises, drawn.values()))


def test_ids_carry_the_time_of_the_call(new_server):
    server = new_server(fake_clock=True)
    session = server.connect()
    server.clock.stop()
    with session.transaction():
        for now in [NOON, NOON + timedelta(hours=1)]:
            server.clock.set(now)
            assert session.row(TIMES) == (now,) * 4
            assert session.value("SELECT ulid_timestamp(ulid_random())") == now
        server.clock.set(NOON)
        assert session.row(TIMES) == (NOON + timedelta(hours=1),) * 4
        assert session.value("SELECT ulid_timestamp(ulid_random())") == NOON


@pytest.mark.parametrize(
    "time",
    [
        "uuid_timestamp(uuid_v7())",
        "ulid_timestamp(ulid())",
        "snowflake_timestamp(snowflake_nextval())",
    ],
)
def test_no_id_of_a_tight_loop_has_an_earlier_millisecond_than_its_call(db, time):
    calls = f"SELECT clock_timestamp() AS before, {time} AS inside FROM generate_series(1, 300000)"
    query = f"SELECT count(*) FROM ({calls}) calls WHERE inside <= before - interval '1 ms'"
    assert db.value(query) == 0


def test_no_id_has_an_earlier_tick_than_its_call_when_ticks_are_shorter(db):
    layout = "default,tick=100us,epoch=2025-01-01"
    db.execute("SELECT snowflake_create('fine', %s)", [layout])
    calls = "SELECT clock_timestamp(), snowflake_nextval('fine') FROM generate_series(1, 300000)"
    query = f"SELECT count(*) FROM ({calls}) calls (at, id) WHERE id < snowflake_min(at, %s)"
    assert db.value(query, layout) == 0


def test_a_full_counter_carries_while_the_clock_stands_still(new_server):
    server = new_server(fake_clock=True)
    session = server.connect()
    server.clock.stop()
    server.clock.set(NOON)
    for call, lead in [("uuid_v7()", 1000), ("uuid_v6()", 437)]:
        ids = draw(session, call, 70_000)
        assert rises(ids)
        last = session.value("SELECT uuid_timestamp(%s)", ids[-1])
        assert last == NOON + timedelta(microseconds=lead)
    assert len(set(draw(session, "uuid_v1()", 10_000))) == 10_000


def test_a_restart_at_the_same_instant_repeats_nothing(new_server):
    server = new_server(fake_clock=True)
    ids = []
    for _ in range(2):
        session = server.connect()
        server.clock.stop()
        server.clock.set(NOON)
        assert session.row(TIMES) == (NOON,) * 4
        for call in ALL:
            ids += draw(session, call, 1000)
        server.clock.reset()
        server.restart("immediate")
    assert share_no_random_bits(ids)


def test_a_clock_outside_the_format_does_no_lasting_harm(new_server):
    server = new_server(fake_clock=True)
    session = server.connect()
    server.clock.set(datetime(1969, 7, 20, tzinfo=timezone.utc))
    for call in ["uuid_v7()", "ulid()", "ulid_random()"]:
        with raises_sqlstate("22008", "while the clock reads 1969-07-20"):
            session.execute(f"SELECT {call}")
    assert session.value("SELECT uuid_timestamp(uuid_v1())").year == 1969

    server.clock.set(datetime(5300, 1, 1, tzinfo=timezone.utc))
    with raises_sqlstate("22008", "version 6 UUID while the clock reads 5300"):
        session.execute("SELECT uuid_v6()")

    server.clock.set(NOON)
    assert {one.date() for one in session.row(TIMES)} == {NOON.date()}
    before = session.value("SELECT uuid_v7()")
    server.clock.set(datetime(1969, 7, 20, tzinfo=timezone.utc))
    assert session.value("SELECT uuid_v7()") > before


@pytest.mark.parametrize("preload", ["", "pg_idgen"])
def test_connections_share_no_random_bits(new_server, preload):
    server = new_server({"shared_preload_libraries": preload})
    ids = []
    for _ in range(5):
        with server.connect() as session:
            # Enough to refill the buffer a few times.
            ids += itertools.chain(*(draw(session, call, 500) for call in ALL))
    assert share_no_random_bits(ids)


def test_parallel_workers(db):
    db.execute("CREATE TABLE t WITH (parallel_workers = 2) AS SELECT generate_series(1, 10000)")
    db.execute("SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0")
    db.execute("SET parallel_leader_participation = off")
    query = f"SELECT {', '.join(ALL)} FROM t"

    before = db.value("SELECT uuid_v7()")
    gather = db.value(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {query}")[0]["Plan"]
    assert gather["Workers Launched"] == 2
    assert "uuid_v7()" in gather["Plans"][0]["Output"]
    rows = db.rows(query)
    after = db.value("SELECT uuid_v7()")
    assert share_no_random_bits([before, after, *itertools.chain(*rows)])
    assert all(before < row[ALL.index("uuid_v7()")] < after for row in rows)

    db.execute("CREATE TABLE ids WITH (parallel_workers = 2) AS SELECT ulid_random() AS id FROM t")
    query = "SELECT min(id)::uuid, max(id)::uuid FROM ids"
    assert any("Partial Aggregate" in line for line in db.column(f"EXPLAIN {query}"))
    ids = db.column("SELECT id::uuid FROM ids")
    assert db.row(query) == (min(ids), max(ids))


def test_standby_and_promotion(new_server):
    primary = new_server()
    ids = [primary.value(f"SELECT {call}") for call in ALL]
    standby = primary.standby()
    session = standby.connect()
    ids += [session.value(f"SELECT {call}") for call in ALL]
    assert share_no_random_bits(ids)

    before = {call: draw(session, call, 100) for call in RISING}
    standby.promote()
    for call in RISING:
        assert rises(before[call] + draw(standby.connect(), call, 100)), call


def test_python_reads_version_1_as_we_do(db):
    one, time = db.row("SELECT id, uuid_timestamp(id) FROM uuid_v1() AS id")
    assert (one.variant, one.version) == (uuid.RFC_4122, 1)
    assert one.node >> 40 & 1
    epoch = datetime(1582, 10, 15, tzinfo=timezone.utc)
    assert epoch + timedelta(microseconds=one.time // 10) == time


def test_the_servers_extractors_agree(db, installation):
    if installation.major < 18:
        pytest.skip("uuid_extract_timestamp() reads version 7 from 18 on")
    # Hashes cover every version and variant. The server does not read the time of version 6.
    query = """
        SELECT count(*) FILTER (WHERE uuid_version(id) IS DISTINCT FROM uuid_extract_version(id)),
               count(*) FILTER (WHERE uuid_timestamp(id) IS DISTINCT FROM uuid_extract_timestamp(id)
                                  AND uuid_version(id) IS DISTINCT FROM 6)
        FROM generate_series(1, 10000) AS n,
             unnest(ARRAY[md5(n::text)::uuid, uuid_v1(), uuid_v7(), uuidv7()]) AS id"""
    assert db.row(query) == (0, 0)


def test_a_draw_keeps_no_memory(db):
    used = "SELECT sum(used_bytes) FROM pg_backend_memory_contexts"
    counts = ", ".join(f"count({call})" for call in ALL)
    query = f"SELECT {counts} FROM (SELECT generate_series(1, %s)) AS n"
    db.row(query, 200_000)
    db.value(used)
    before = db.value(used)
    assert db.row(query, 200_000) == (200_000,) * len(ALL)
    assert db.value(used) - before < 100_000
