"""A reader of a plain sequence's column misses no row, with no help from the writers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import manual, raises_sqlstate, wait_until
from test_never_twice import QUIET, without_wal_writer

TABLE = "CREATE TABLE events (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY)"
INSERT = "INSERT INTO events DEFAULT VALUES RETURNING id"
BOUND = "SELECT sequence_settled('events_id_seq')"


def test_a_writer_with_no_transaction_id_holds_it_back_and_others_do_not(server, db):
    db.execute(f"{TABLE}; {INSERT}; CREATE TABLE other (id serial)")
    assert db.value(BOUND) == 1
    slow, elsewhere = server.connect(), server.connect()
    elsewhere.execute("BEGIN; INSERT INTO other DEFAULT VALUES")
    slow.execute("BEGIN; SELECT nextval('events_id_seq')")
    db.execute(INSERT)
    assert [server.value(BOUND) for _ in range(3)] == [1, 1, 1]
    slow.execute("INSERT INTO events OVERRIDING SYSTEM VALUE VALUES (2); COMMIT")
    assert server.value(BOUND) == 3


def test_it_moves_on_under_writers_that_always_overlap(server, db):
    db.execute(TABLE)
    writers = [server.connect(), server.connect()]
    writers[1].execute(f"BEGIN; {INSERT}")
    for turn in range(10):
        writers[turn % 2].execute("BEGIN")
        still_open = writers[turn % 2].value(INSERT)
        writers[1 - turn % 2].execute("COMMIT")
        assert still_open - 3 <= server.value(BOUND) < still_open


def test_an_old_snapshot_gets_no_bound_beyond_what_it_sees(server, db):
    db.execute(f"{TABLE}; {INSERT}")
    assert db.value(BOUND) == 1
    writer, reader = server.connect(), server.connect()
    writer.execute(f"BEGIN; {INSERT}")
    db.execute(INSERT)
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    writer.execute("COMMIT")
    assert (db.value(BOUND), reader.value(BOUND)) == (3, 1)


def test_a_prepared_transaction_and_a_crash(new_server):
    server = new_server(QUIET | {"max_prepared_transactions": 2})
    server.execute(TABLE)
    server.execute(f"BEGIN; {INSERT}; PREPARE TRANSACTION 'p'")
    server.execute(INSERT)
    for _ in range(2):
        assert [server.value(BOUND) for _ in range(3)] == [0, 0, 0]
        server.restart("immediate")
    server.execute("COMMIT PREPARED 'p'")
    with without_wal_writer(server):
        server.execute("""BEGIN; SELECT nextval('events_id_seq') FROM generate_series(1, 99);
                          ROLLBACK""")
        bound = server.value(BOUND)
        server.kill()
    assert server.start().value(INSERT) > bound > 100


def test_a_new_bound_has_a_record_that_recovery_would_replay(new_server):
    """nextval() can lose a race with a checkpoint, which then neither writes nor replays it."""
    server = new_server(QUIET)
    db = server.connect()
    db.execute(TABLE)
    # A record in place of nextval()'s has no values logged ahead.
    logged_ahead = "SELECT log_cnt FROM events_id_seq"
    db.execute(INSERT)
    assert (db.value(BOUND), db.value(logged_ahead)) == (1, 0)
    db.execute(INSERT)
    assert (db.value(BOUND), db.value(logged_ahead)) == (2, 32)
    db.execute(INSERT)
    db.execute("CHECKPOINT")
    assert (db.value(BOUND), db.value(logged_ahead)) == (3, 0)

    db.execute(INSERT)
    assert db.value(BOUND) == 4
    db.execute("CHECKPOINT")
    assert (db.value(BOUND), db.value(logged_ahead)) == (4, 32)


@pytest.mark.parametrize("copy", ["start", "logged", "template"])
def test_a_bound_is_durable_after_the_sequence_was_copied(new_server, installation, copy):
    """The copy keeps log_cnt, but its record does not reach that far."""
    if copy == "logged" and installation.major < 15:
        pytest.skip("needs PostgreSQL 15")
    server = new_server(QUIET)
    draw = "SELECT nextval('events_id_seq')"
    server.execute(f"{TABLE}; {INSERT}")
    assert server.value(BOUND) == 1
    server.execute(INSERT)
    server.execute({
        "start": "ALTER SEQUENCE events_id_seq START WITH 1",
        "logged": "ALTER TABLE events SET UNLOGGED; ALTER TABLE events SET LOGGED",
        "template": "CREATE DATABASE copied TEMPLATE postgres"}[copy])
    dbname = "copied" if copy == "template" else "postgres"
    db = server.connect(dbname=dbname)
    for expected in (3, 4):
        assert (db.value(draw), db.value(BOUND)) == (expected, expected)
    server.restart("immediate")
    assert server.connect(dbname=dbname).value(draw) > 4


def test_a_bound_does_not_hide_a_promotion_from_the_first_draw(new_server):
    primary = new_server()
    primary.execute(f"{TABLE}; {INSERT}")
    standby = primary.standby()
    standby.promote()
    standby.execute("CHECKPOINT")
    standby.value(BOUND)
    assert standby.value("SELECT segment_nextval('events_id_seq')") > 100000


def test_the_recipe_for_a_standby(new_server):
    primary = new_server()
    primary.execute(TABLE)
    standby = primary.standby()
    standby.execute("SELECT pg_wal_replay_pause()")
    wait_until(lambda: standby.value("SELECT pg_get_wal_replay_pause_state()") == "paused")
    primary.execute(INSERT)
    with raises_sqlstate("55000", "pg_last_wal_replay_lsn"):
        standby.value(BOUND)
    bound, position = primary.psql(manual.snippet("bound-on-primary")).strip().split("|")

    def may_read():
        return standby.psql(manual.snippet("bound-on-standby"), "-At", "-v", f"position={position}")

    assert (bound, may_read()) == ("1", "f\n")
    standby.execute("SELECT pg_wal_replay_resume()")
    wait_until(lambda: may_read() == "t\n")
    assert standby.column("SELECT id FROM events WHERE id <= 1") == [1]


def test_a_transaction_that_is_in_a_snapshot_twice(new_server):
    """While its PREPARE TRANSACTION waits for a standby."""
    server = new_server({"max_prepared_transactions": 2, "synchronous_commit": "local",
                         "synchronous_standby_names": "absent"})
    server.execute("""SELECT segment_create('o'); CREATE TABLE elsewhere (n int);
                      CREATE TABLE o (id bigint DEFAULT segment_next('o'))""")
    a, b, reader = (server.connect() for _ in range(3))
    a.execute("BEGIN; SET LOCAL synchronous_commit = on; INSERT INTO elsewhere VALUES (1)")
    b.execute("BEGIN; INSERT INTO o DEFAULT VALUES")
    server.execute("INSERT INTO o DEFAULT VALUES")
    reader.execute("""BEGIN; DECLARE c CURSOR FOR
                      SELECT id FROM o WHERE id <= (SELECT segment_settled('o'))""")
    pid = a.pid
    with ThreadPoolExecutor(1) as pool:
        pool.submit(a.execute, "PREPARE TRANSACTION 'a'")
        waiting = "SELECT wait_event = 'SyncRep' FROM pg_stat_activity WHERE pid = %s"
        try:
            wait_until(lambda: server.value(waiting, pid), "the wait for the standby")
            b.execute("COMMIT")
            assert reader.value("SELECT segment_settled('o')") == 2
            assert reader.rows("FETCH ALL FROM c") == []
        finally:
            server.execute("SELECT pg_cancel_backend(%s)", pid)


def test_an_unlogged_sequence_is_refused(db):
    if db.info.server_version < 150000:
        pytest.skip("needs PostgreSQL 15")
    db.execute("CREATE UNLOGGED SEQUENCE forgetful")
    with raises_sqlstate("55000", "settled"):
        db.execute("SELECT sequence_settled('forgetful')")


def test_a_raised_minimum_is_no_bound_for_an_old_snapshot(server):
    server.execute("CREATE SEQUENCE raised; CREATE TABLE t (id bigint DEFAULT nextval('raised'))")
    with server.connect() as writer, server.connect() as reader:
        writer.execute("BEGIN; INSERT INTO t DEFAULT VALUES")
        server.execute("INSERT INTO t DEFAULT VALUES")
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        writer.execute("COMMIT; ALTER SEQUENCE raised MINVALUE 1000 START 1000 RESTART")
        assert reader.value("SELECT sequence_settled('raised')") == 0
