"""Snowflake generators on a server whose clock is stepped."""

from collections import Counter
from datetime import timedelta

import pytest

from harness import manual, raises_sqlstate, wait_until

POLICIES = ["offset", "wait", "tag", "error"]
SECOND = timedelta(seconds=1)


@pytest.fixture
def server(new_server):
    # Long steps forward are followed here. For the default, see test_clock_jump.py.
    server = new_server({"idgen.max_clock_jump": 0}, fake_clock=True)
    for policy in POLICIES:
        server.execute("SELECT snowflake_create(%s, 'tagged', %s)", policy, policy)
    return server


def draw(server, generator):
    """The ID, how far its time is ahead of the clock, and its rollbacks field."""
    query = """SELECT id, created_at - clock_timestamp(), rollbacks
               FROM snowflake_nextval(%s) id, snowflake_decode(id, snowflake_layout(%s))"""
    return server.rows(query, generator, generator)[0]


def status(server, generator, column):
    query = f"SELECT {column} FROM idgen.snowflake_status WHERE generator = %s"
    return server.value(query, generator)


def step(server, seconds, while_down):
    if while_down:
        server.crash()
    server.clock.step(seconds)
    if while_down:
        server.start()


@pytest.mark.parametrize("while_down", [False, True])
def test_each_policy_after_a_step_of_an_hour(server, while_down):
    before = {policy: draw(server, policy)[0] for policy in POLICIES}
    step(server, -3600, while_down)

    id, lead, rollbacks = draw(server, "offset")
    assert id > before["offset"] and lead > 3000 * SECOND and rollbacks == 0
    assert len(set(server.column("SELECT snowflake_batch(20000, 'offset')"))) == 20000
    assert status(server, "offset", "waits") == 0

    id, lead, rollbacks = draw(server, "tag")
    assert id > before["tag"] and lead <= timedelta(0) and rollbacks == 1

    for _ in range(2):
        with raises_sqlstate("55000", "moved backwards"):
            draw(server, "error")
    with raises_sqlstate("55000", "more than max_wait"):
        draw(server, "wait")
    assert [status(server, policy, "rollbacks") for policy in POLICIES] == [1, 1, 1, 1]

    server.clock.step(3605)
    for policy in POLICIES:
        id, lead, _ = draw(server, policy)
        assert id > before[policy] and lead <= timedelta(0)


@pytest.mark.parametrize("while_down", [False, True])
def test_wait_sleeps_until_the_clock_passes_the_last_id(server, while_down):
    server.execute("SELECT snowflake_alter('wait', max_wait => '1 hour')")
    before = draw(server, "wait")[0]
    step(server, -600, while_down)
    session = server.connect(options="-c statement_timeout=200ms")
    with raises_sqlstate("57014", "statement timeout"):
        session.value("SELECT snowflake_nextval('wait')")
    last_time = server.value("SELECT snowflake_timestamp(%s, 'tagged')", before)
    server.clock.set(last_time - SECOND)
    id, lead, _ = draw(server, "wait")
    assert id > before and lead <= timedelta(milliseconds=1)


def test_tag_acts_as_offset_once_its_field_is_full(server):
    drawn = [draw(server, "tag")]
    for while_down in [False, True, False, True]:
        step(server, -600, while_down)
        drawn.append(draw(server, "tag"))
    ids, leads, rollbacks = zip(*drawn)
    assert list(ids) == sorted(ids)
    assert rollbacks == (0, 1, 2, 3, 3)
    assert [lead > 400 * SECOND for lead in leads] == [False, False, False, False, True]


def test_a_step_in_the_middle_of_a_transaction_is_seen(server):
    session = server.connect()
    session.execute("BEGIN; SELECT count(*) FROM snowflake_batch(10000, 'error')")
    server.clock.step(-3600)
    with raises_sqlstate("55000", "moved backwards"):
        session.value("SELECT snowflake_nextval('error')")


def test_a_step_is_seen_while_one_connection_draws_far_ahead_of_the_clock(server):
    server.execute("SELECT snowflake_advance('error', snowflake_max(now() + '1 hour', 'tagged'))")
    session = server.connect()
    for _ in range(5):
        server.clock.step(600)
        session.value("SELECT snowflake_nextval('error')")
    server.clock.step(-600)
    with raises_sqlstate("55000", "moved backwards"):
        session.value("SELECT snowflake_nextval('error')")


def test_restarts_borrowing_and_advances_are_no_rollback(server):
    # 256 IDs a second, so a short batch uses up max_drift.
    server.execute("SELECT snowflake_create('slow', 'time=41,sequence=8,tick=1s', 'error')")
    server.execute("SELECT snowflake_advance('error', snowflake_max(now() + '1 hour', 'tagged'))")
    last = {}
    for mode in ["fast", "immediate", "fast"]:
        for generator in ["slow", *POLICIES]:
            ids = server.column("SELECT snowflake_batch(500, %s)", generator)
            assert ids[0] > last.get(generator, 0)
            last[generator] = ids[-1]
        assert server.value("SELECT sum(rollbacks) FROM idgen.snowflake_status") == 0
        server.restart(mode)


def test_a_restart_after_reserve_ahead_was_lowered_is_no_rollback(server):
    server.execute("SELECT snowflake_alter('error', reserve_ahead => '1 hour')")
    before = draw(server, "error")[0]
    server.execute("SELECT snowflake_alter('error', reserve_ahead => '1 s')")
    server.restart()
    assert draw(server, "error")[0] > before


def test_racing_connections_see_no_rollback(new_server):
    server = new_server()
    server.execute("SELECT snowflake_create('strict', 'js', 'error', max_drift => '0')")
    server.pgbench("SELECT count(*) FROM snowflake_batch(300, 'strict')", "-c", 8, "-t", 100)
    assert status(server, "strict", "rollbacks") == 0


def test_callers_wait_at_max_drift_and_can_be_cancelled(server):
    server.execute("""SELECT snowflake_create('slow', 'time=30,sequence=4,tick=600min',
                                              spread => false, max_drift => '20 hours')""")
    session = server.connect()
    assert session.value("SELECT count(*) FROM snowflake_batch(48, 'slow')") == 48
    session.execute("SET statement_timeout = '200ms'")
    with raises_sqlstate("57014", "statement timeout"):
        session.value("SELECT snowflake_nextval('slow')")
    assert status(server, "slow", "waits") == 1
    server.clock.step(timedelta(hours=10))
    assert server.value("SELECT count(*) FROM snowflake_batch(16, 'slow')") == 16


def test_spread_shards_two_tables_that_draw_in_turn(server):
    server.execute("SELECT snowflake_create('flat', spread => false)")
    session = server.connect()
    server.clock.stop()
    query = "SELECT snowflake_nextval(), snowflake_nextval(), snowflake_nextval('flat')"
    rows = []
    for _ in range(800):
        server.clock.step(0.01)
        rows.append(session.row(query))
    first, second, flat = (Counter(id % 8 for id in ids) for ids in zip(*rows))
    # 100 are expected in each shard, with a deviation of 9.4.
    assert all(40 < shards[n] < 160 for shards in (first, second) for n in range(8))
    assert flat == {0: 800}


def test_a_cached_generator_is_refreshed_by_age_within_a_transaction(server):
    layout = "baidu,epoch=2024-01-01"
    server.execute("SELECT snowflake_create('c', %s, cached => true)", layout)
    session = server.connect()
    server.clock.stop()
    session.execute("BEGIN")
    age = "SELECT clock_timestamp() - snowflake_timestamp(snowflake_nextval('c'), %s)"
    ages = []
    for seconds in [0.3] * 30 + [3600]:
        server.clock.step(seconds)
        ages.append(session.value(age, layout))
    assert 2 * SECOND < max(ages) <= 3 * SECOND


def test_a_generator_fails_when_its_time_runs_out(server):
    before = server.value("SELECT snowflake_nextval()")
    server.clock.step(timedelta(days=365 * 80))
    with raises_sqlstate("2200H", "has run out"):
        server.value("SELECT snowflake_nextval()")
    server.clock.reset()
    assert before < server.value("SELECT snowflake_nextval()")
    assert status(server, "default", "lead < '1 min'")


def test_a_quiet_tag_shrinks_its_step(server):
    server.execute("SELECT segment_create('t', step => 10, max_step => 160)")
    step_now = "SELECT current_step FROM idgen.segment_status"
    server.value("SELECT count(*) FROM segment_batch('t', 700)")
    assert server.value(step_now) == 160
    server.clock.step(timedelta(minutes=40))
    server.value("SELECT count(*) FROM segment_batch('t', 120)")
    assert server.value(step_now) == 80


def test_the_manuals_recipes_after_a_jump_forward(server):
    server.execute("SELECT snowflake_create('strict', on_clock_rollback => 'error')")
    server.execute("CREATE TABLE posts (id bigint PRIMARY KEY DEFAULT snowflake_nextval('strict'))")
    insert = "INSERT INTO posts DEFAULT VALUES RETURNING id"
    server.clock.step(timedelta(days=3650))
    jumped = server.value(insert)
    server.clock.reset()
    with raises_sqlstate("55000", "moved backwards"):
        server.value(insert)

    server.psql(manual.snippet("accept-lead"))
    assert server.value(insert) > jumped
    server.restart()
    assert server.value(insert) > jumped

    server.psql(manual.snippet("start-again"))
    wait_until(lambda: server.value("SELECT idgen.node_id()") == 1, "the reload")
    decoded = "SELECT node, created_at <= now() FROM snowflake_decode(%s)"
    assert server.rows(decoded, server.value(insert)) == [(1, True)]
