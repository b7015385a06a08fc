"""A reader that polls by ID, and stops at the settled one, misses no row."""

import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import raises_sqlstate, wait_until
from test_never_twice import QUIET, without_wal_writer

SETUP = """SELECT segment_create('t', step => 10, max_step => 10);
           CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT segment_next('t'),
                                event bigint UNIQUE DEFAULT snowflake_nextval());
           CREATE TABLE elsewhere (n int)"""
INSERT = "INSERT INTO outbox DEFAULT VALUES RETURNING id"
SETTLED = "SELECT segment_settled('t')"


def write(server, seed, is_done):
    choose, session = random.Random(seed), server.connect()
    while not is_done.is_set():
        try:
            session.execute(f"BEGIN; SAVEPOINT s; {INSERT}")
            if choose.random() < 0.3:
                session.execute(f"ROLLBACK TO s; {INSERT}")
            time.sleep(choose.random() / 200)
            session.execute(choose.choices(
                ["COMMIT", f"{INSERT}; COMMIT", "ROLLBACK",
                 f"PREPARE TRANSACTION '{seed}'", "SELECT pg_terminate_backend(pg_backend_pid())"],
                [10, 4, 2, 2, 0.3])[0])
            if session.value("SELECT count(*) FROM pg_prepared_xacts WHERE gid = %s", str(seed)):
                session.execute(f"{choose.choice(['COMMIT', 'ROLLBACK'])} PREPARED '{seed}'")
        except psycopg.OperationalError as error:
            assert "administrator command" in str(error)
            session = server.connect()


def poll(server, column, bound, isolation, is_done):
    session, seen = server.connect(), [0]
    query = f"SELECT {column} FROM outbox WHERE {column} > %s AND {column} <= {bound} ORDER BY 1"
    for is_last in iter(is_done.is_set, None):
        session.execute(f"BEGIN ISOLATION LEVEL {isolation} READ ONLY")
        # Writers commit between the snapshot and the call.
        session.execute("SELECT pg_sleep(random() / 100)")
        seen += session.column(query, seen[-1])
        session.execute("COMMIT")
        if is_last:
            return seen[1:]


def test_readers_beside_many_writers(new_server):
    server = new_server({"fsync": "off", "max_prepared_transactions": 20})
    server.execute(SETUP)
    readers = [
        ("id", "segment_settled('t')", "READ COMMITTED"),
        ("id", "(SELECT segment_settled('t') FROM pg_sleep(0.005))", "READ COMMITTED"),
        ("id", "segment_settled('t')", "REPEATABLE READ"),
        ("event", "snowflake_settled()", "SERIALIZABLE"),
        ("id", "9223372036854775807", "READ COMMITTED"),
    ]
    writers_done, readers_done = threading.Event(), threading.Event()
    with ThreadPoolExecutor(20) as pool, contextlib.ExitStack() as stack:
        stack.callback(readers_done.set)
        stack.callback(writers_done.set)
        polls = [pool.submit(poll, server, *reader, readers_done) for reader in readers]
        writers = [pool.submit(write, server, seed, writers_done) for seed in range(10)]
        while server.value("SELECT count(*) FROM outbox") < 2000:
            assert not [one.result() for one in writers + polls if one.done()]
            time.sleep(0.2)
        writers_done.set()
        for writer in writers:
            writer.result()
        wait_until(lambda: not server.rows("TABLE idgen.writers"), "the killed writers to end")
    *bounded, unbounded = [one.result() for one in polls]
    for (column, *_), seen in zip(readers, bounded):
        assert seen == server.column(f"SELECT {column} FROM outbox ORDER BY 1")
    assert len(unbounded) < len(bounded[0])


@pytest.mark.parametrize("commits", [1, 500])
def test_a_writer_that_commits_after_the_snapshot_still_holds_it(server, db, commits):
    db.execute(SETUP)
    db.execute("INSERT INTO outbox SELECT FROM generate_series(1, 5)")
    writer, reader = server.connect(), server.connect()
    writer.execute("BEGIN")
    assert writer.value(INSERT) == 6
    db.execute(INSERT)
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    writer.execute("COMMIT")
    for _ in range(commits - 1):
        db.execute(INSERT)
    bound = reader.value(SETTLED)
    assert bound == 5 if commits == 1 else bound <= 5
    assert db.value(SETTLED) == 6 + commits


def test_a_snapshot_gets_one_answer(server, db):
    db.execute(SETUP)
    writer = server.connect()
    writer.execute("BEGIN; SELECT segment_next('t')")
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert db.value(SETTLED) == 0
    writer.execute("ROLLBACK")
    assert (db.value(SETTLED), writer.value(SETTLED)) == (0, 1)


def test_other_transactions_hold_nothing_back(server, db):
    db.execute(SETUP)
    report, other = server.connect(), server.connect()
    report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE outbox")
    # The writers' transaction IDs lie on both sides of the other's, and they end together.
    writers = [server.connect() for _ in range(30)]
    for writer in writers:
        writer.execute(f"BEGIN; {INSERT}")
        if writer is writers[2]:
            other.execute("BEGIN; INSERT INTO elsewhere VALUES (snowflake_nextval() % 2)")
    held = "SELECT pid, transaction IS NOT NULL FROM idgen.writers WHERE name = 't' AND bound = 0"
    assert db.rows(held) == [(writers[0].pid, True)]
    for writer in writers:
        writer.execute("COMMIT")
    assert db.value(SETTLED) == 30


def test_a_sweep_leaves_the_hold_of_a_creation_that_was_rolled_back(server, db):
    states = "SELECT generators FROM idgen.shared_memory()"
    before = server.value(states)
    db.execute("BEGIN; SAVEPOINT s; SELECT segment_create('t'), segment_next('t'); ROLLBACK TO s")
    assert server.value(states) == before + 1
    db.execute("COMMIT")
    assert server.value(states) == before


def test_a_prepared_transaction_holds_it_through_a_restart(new_server):
    server = new_server({"max_prepared_transactions": 2})
    server.execute(f"{SETUP}; {INSERT}")
    server.psql(f"""
        BEGIN; {INSERT}; PREPARE TRANSACTION 'drew';
        BEGIN; INSERT INTO elsewhere VALUES (1); PREPARE TRANSACTION 'other'; {INSERT}""")
    held = "SELECT bound, pid, gid, since IS NOT NULL FROM idgen.writers WHERE name = 't'"
    assert (server.value(SETTLED), server.rows(held)) == (1, [(1, None, "drew", True)])

    server.restart("immediate")
    for _before_and_after_a_draw in range(2):
        assert (server.value(SETTLED), server.rows(held)) == (-1, [(-1, None, "drew", True)])
        last = server.value(INSERT)
    server.restart()
    reader = server.connect()
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    server.execute("COMMIT PREPARED 'drew'")
    assert reader.value(SETTLED) == -1
    assert server.value(SETTLED) >= last
    # Later transactions are not taken for ones from before the restart.
    other = server.connect()
    other.execute("BEGIN; INSERT INTO elsewhere VALUES (2)")
    server.execute("INSERT INTO elsewhere VALUES (3)")
    reader.execute("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    other.execute("COMMIT")
    assert reader.value(SETTLED) >= last


def test_a_bound_is_durable_and_a_standby_has_none(new_server):
    server = new_server(QUIET)
    server.execute(SETUP)
    standby = server.standby()
    with raises_sqlstate("55000", "standby"):
        standby.value(SETTLED)
    assert standby.rows("TABLE idgen.writers") == []
    standby.stop()
    with without_wal_writer(server):
        # Nothing has flushed this, and no draw has seen it.
        server.connect().execute("BEGIN; SELECT setval('idgen.seg_t', 700)")
        bound = server.value(SETTLED)
        server.kill()
    assert server.start().value(INSERT) > bound == 700
