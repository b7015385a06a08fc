"""No ID comes again after a crash, a clock step or a failover, even one that was only read."""

import contextlib
import os
import signal
import threading

import psycopg
import pytest

from harness import raises_sqlstate, wait_until

DRAWS = {
    "segment": "segment_next('tag')",
    "cache": "segment_next('cache')",
    "reserve": "(segment_reserve('reserve', 10)).last_id",
    "snowflake": "snowflake_nextval()",
    "cached": "snowflake_nextval('cached')",
}
CREATE = """
    SELECT segment_create('tag', step => 10, max_step => 10), segment_create('cache', cache => 7),
           segment_create('reserve'),
           snowflake_create('cached', 'baidu,epoch=2024-01-01', cached => true)"""

# Nothing but the draw itself may flush its reservation.
QUIET = {"autovacuum": "off", "bgwriter_lru_maxpages": 0, "wal_writer_delay": "10s"}


@contextlib.contextmanager
def without_wal_writer(server):
    """Suspend the WAL writer, which a reservation wakes, until the server is killed."""
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
    wait_until(lambda: server.column(query), "the WAL writer")
    idle = query + " AND wait_event ILIKE 'WalWriterMain'"
    while True:
        pid = server.value(query)
        os.kill(pid, signal.SIGSTOP)
        if server.column(idle):
            break
        os.kill(pid, signal.SIGCONT)  # it may hold a lock
    yield
    assert not server.is_running


def read_without_commit(server, draw, count=25):
    session = server.connect()
    session.execute("BEGIN")
    return session, session.column(f"SELECT {draw} FROM generate_series(1, {count})")


@pytest.mark.parametrize("step", [0, -3600])
def test_ids_read_before_a_crash_do_not_come_again(new_server, step):
    server = new_server(QUIET, fake_clock=True)
    server.execute(CREATE)
    for name, draw in DRAWS.items():
        with without_wal_writer(server):
            _session, before = read_without_commit(server, draw)
            server.kill()
        server.clock.step(step)
        server.start()
        assert server.value(f"SELECT {draw}") > max(before), name


def test_ids_read_before_an_immediate_shutdown_do_not_come_again(new_server):
    server = new_server(QUIET)
    server.execute(CREATE)
    _session, before = read_without_commit(server, f"ARRAY[{', '.join(DRAWS.values())}]")
    server.crash()
    server.start()
    for (name, draw), highest in zip(DRAWS.items(), before[-1]):
        assert server.value(f"SELECT {draw}") > highest, name


def test_an_advance_survives_a_crash_before_its_commit(new_server):
    server = new_server(QUIET)
    server.execute(CREATE)
    past = server.value("SELECT snowflake_max(now() + '1 hour')")
    for advance, draw in [("segment_advance('tag', %s)", DRAWS["segment"]),
                          ("snowflake_advance('default', %s)", DRAWS["snowflake"])]:
        with without_wal_writer(server):
            session = server.connect()
            session.execute("BEGIN")
            session.value(f"SELECT {advance}", past)
            server.kill()
        server.start()
        assert server.value(f"SELECT {draw}") > past


def test_borrowed_time_is_remembered_across_a_crash(new_server):
    server = new_server(QUIET)
    server.execute(CREATE)
    session = server.connect()
    session.execute("BEGIN")
    highest = session.value("SELECT max(id) FROM snowflake_batch(1000000, 'cached') id")
    lead = "SELECT lead > '1 min' FROM idgen.snowflake_status WHERE generator = 'cached'"
    assert session.value(lead)
    server.kill()
    server.start()
    assert server.value("SELECT snowflake_nextval('cached')") > highest


def test_promotion_of_a_synchronous_standby(new_server):
    primary = new_server(QUIET)
    primary.execute(CREATE)
    standby = primary.standby(sync=True, fake_clock=True)
    standby.clock.step(-3600)
    # Looking at the counters on the standby must not make it remember them.
    standby.rows("SELECT * FROM idgen.segment_status, idgen.snowflake_status")
    for draw in DRAWS.values():
        with raises_sqlstate("25006"):
            standby.value(f"SELECT {draw}")
    _session, before = read_without_commit(primary, f"ARRAY[{', '.join(DRAWS.values())}]")
    primary.kill()
    standby.promote()
    for (name, draw), highest in zip(DRAWS.items(), before[-1]):
        assert standby.value(f"SELECT {draw}") > highest, name


def test_draws_wait_for_an_absent_standby(new_server):
    primary = new_server()
    primary.execute(CREATE)
    standby = primary.standby(sync=True)
    standby.stop()
    local = primary.connect(options="-c synchronous_commit=local")
    session = primary.connect(options="-c statement_timeout=300ms")
    drawn = {}
    for name, draw in DRAWS.items():
        drawn[name] = local.value(f"SELECT {draw}")
        with raises_sqlstate("57014", "statement timeout"), session.transaction():
            session.value(f"SELECT {draw}")
        # Nor does a connection's own earlier setting excuse it.
        with raises_sqlstate("57014", "statement timeout"), local.transaction():
            local.value(f"SELECT {draw}")
            local.execute("SET LOCAL statement_timeout = '300ms'")
            local.value(f"SELECT {draw}, set_config('synchronous_commit', 'on', true), {draw}")

    session.execute("SET statement_timeout = 0")
    result = []
    query = f"SELECT {DRAWS['segment']}"
    waiter = threading.Thread(target=lambda: result.append(session.value(query)))
    waiter.start()
    waiting = "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = %s"
    wait_until(lambda: local.value(waiting, session.pid), "the draw to wait")
    if primary.installation.major >= 17:
        event = "SELECT wait_event = 'IdgenStandby' FROM pg_stat_activity WHERE pid = %s"
        wait_until(lambda: local.value(event, session.pid), "the named wait event")
    # The waiter holds nothing that another caller needs.
    local.value("SELECT count(*) FROM segment_batch('tag', 100)")
    standby.start()
    waiter.join()
    assert result[0] > drawn["segment"]
    for level in ["on", "remote_write", "remote_apply"]:
        session.execute(f"SET synchronous_commit = {level}")
        for name, draw in DRAWS.items():
            assert session.value(f"SELECT {draw}") > drawn[name]


@pytest.mark.parametrize("draw", ["segment_next('tag')", "snowflake_nextval('cached')"])
def test_a_standby_named_between_two_transactions_is_waited_for(new_server, draw):
    server = new_server()
    server.execute(CREATE + "; SELECT segment_alter('tag', step => 1000, max_step => 1000)")
    session = server.connect()
    # The later draws find the counter unchanged, and go on from the last one's window.
    before = [session.value(f"SELECT {draw}") for _ in range(3)]
    server.configure({"synchronous_standby_names": "absent"})
    session.execute("SET statement_timeout = '200ms'")

    def is_held_up():
        try:
            before.append(session.value(f"SELECT {draw}"))
        except psycopg.errors.QueryCanceled:
            return True
        assert len(before) < 80, "it would soon need another reservation"
        return False

    wait_until(is_held_up, "the checkpointer to publish the setting")
    session.execute("BEGIN")
    for _ in range(2):  # a cancelled wait leaves no window open
        with raises_sqlstate("57014"), session.transaction():
            session.execute(f"SELECT {draw}")
    session.execute("SET synchronous_commit = local")
    assert session.value(f"SELECT {draw}") > max(before)


def test_a_counter_that_was_set_back_is_put_right_before_a_draw(new_server):
    server = new_server(QUIET)
    server.execute(CREATE)
    server.value("SELECT max(id) FROM segment_batch('tag', 95) id")
    server.execute("SELECT setval('idgen.seg_tag', 1)")
    with without_wal_writer(server):
        _session, before = read_without_commit(server, DRAWS["segment"], 1)
        server.kill()
    server.start()
    assert server.value("SELECT segment_next('tag')") > before[0] > 95


def test_minimal_wal(new_server):
    server = new_server(QUIET | {"wal_level": "minimal", "max_wal_senders": 0})
    with server.connect() as session, session.transaction():
        session.execute(CREATE)
        session.value("SELECT segment_next('tag')")
    _session, before = read_without_commit(server, DRAWS["segment"], 5)
    server.kill()
    server.start()
    assert server.value("SELECT segment_next('tag')") > max(before)


def test_an_unlogged_counter_is_refused(db, installation):
    if installation.major < 15:
        pytest.skip("sequences cannot be unlogged before PostgreSQL 15")
    db.execute("SELECT segment_create('tag')")
    db.value("SELECT segment_next('tag')")
    db.execute("ALTER SEQUENCE idgen.seg_tag SET UNLOGGED")
    with raises_sqlstate("55000", "unlogged"):
        db.value("SELECT segment_next('tag')")
