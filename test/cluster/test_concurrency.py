"""Generators under many connections: in order, and as little in the way as a sequence."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import raises_sqlstate, wait_until

ORDERS = """
    CREATE TABLE orders (
        id      bigint PRIMARY KEY DEFAULT snowflake_nextval(),
        number  bigint UNIQUE DEFAULT segment_next('orders'),
        trace   uuid UNIQUE DEFAULT uuid_v7(),
        receipt ulid UNIQUE DEFAULT ulid())"""


def wait_until_blocked(observer, session):
    query = "SELECT cardinality(pg_blocking_pids(%s)) > 0"
    wait_until(lambda: observer.value(query, session.pid), "the lock wait")


def test_32_clients_insert_on_a_step_of_1(server, db):
    db.execute("SELECT segment_create('orders', step => 1, max_step => 1)")
    db.execute(ORDERS)
    report = server.pgbench("INSERT INTO orders DEFAULT VALUES", "-c", 32, "-j", 2, "-t", 200)
    assert "processed: 6400/6400" in report
    assert db.row("SELECT count(*), max(number) FROM orders") == (6400, 6400)


def test_connections_that_take_turns_see_rising_ids(server, db):
    db.execute("SELECT segment_create('orders', step => 7), snowflake_create('c', cached => true)")
    sessions = [db, server.connect()]
    db.execute("BEGIN")
    query = """SELECT segment_next('orders'), snowflake_nextval(), snowflake_nextval('c'),
                      uuid_v7(), ulid()::text"""
    rows = [sessions[turn % 2].row(query) for turn in range(1000)]
    for column in zip(*rows):
        assert list(column) == sorted(set(column))


def test_a_cache_gives_each_connection_its_own_run(server, db):
    db.execute("SELECT segment_create('t', cache => 3)")
    other = server.connect()
    draw = "SELECT segment_next('t')"
    assert [s.value(draw) for s in [db, other, db, other, db, db]] == [1, 4, 2, 5, 3, 7]
    assert other.value("SELECT segment_currval('t')") == 5
    db.execute("SELECT segment_advance('t', 6)")
    assert other.value(draw) == 10
    db.execute("SELECT segment_alter('t', delta => 10)")
    assert other.value(draw) % 10 == 0


def test_no_waiting_behind_an_open_transaction_and_no_serialization_failure(server, db):
    db.execute("SELECT segment_create('a', step => 1), segment_create('b', step => 1)")
    first, second = (server.connect(options="-c lock_timeout=5s") for _ in range(2))
    for session in (first, second):
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    for tag in "abab":
        for session in (first, second):
            session.row("SELECT segment_next(%s), snowflake_nextval()", tag)
    assert db.value("SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock'") == 0
    for session in (first, second):
        session.execute("COMMIT")


def test_an_old_snapshot_sees_a_new_definition(server, db):
    db.execute("SELECT segment_create('old')")
    session = server.connect()
    session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.execute("SELECT segment_alter('old', delta => 10, remainder => 7), segment_create('new')")
    assert session.row("SELECT segment_next('old'), segment_next('new')") == (7, 1)
    session.execute("SELECT segment_alter('old', step => 5); COMMIT")
    assert db.rows("SELECT step, delta FROM idgen.segments WHERE biz_tag = 'old'") == [(5, 10)]


@pytest.mark.parametrize("end, remainder", [("COMMIT", 1), ("ROLLBACK", 0)])
def test_an_alter_takes_effect_everywhere_at_its_end(server, db, end, remainder):
    db.execute("SELECT segment_create('t', delta => 2)")
    drawer, alterer = server.connect(), server.connect()
    drawn = [drawer.value("SELECT segment_next('t')")]
    alterer.execute("BEGIN; SELECT segment_alter('t', remainder => 1)")
    drawn += alterer.column("SELECT segment_batch('t', 5000)")
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(drawer.value, "SELECT segment_next('t')")
        wait_until_blocked(db, drawer)
        alterer.execute(end)
        assert blocked.result() > max(drawn)
        assert blocked.result() % 2 == remainder


def test_a_drop_waits_for_drawers_and_then_takes_effect(server, db):
    db.execute("SELECT segment_create('t')")
    drawer, dropper = server.connect(), server.connect()
    drawer.execute("BEGIN; SELECT segment_next('t')")
    with ThreadPoolExecutor() as pool:
        drop = pool.submit(dropper.execute, "SELECT segment_drop('t')")
        wait_until_blocked(db, dropper)
        assert drawer.value("SELECT segment_next('t')") == 2
        drawer.execute("COMMIT")
        drop.result()
    with raises_sqlstate("42704"):
        drawer.value("SELECT segment_next('t')")
    db.execute("SELECT segment_create('t', start => 50)")
    with raises_sqlstate("55000", "not yet defined"):
        drawer.value("SELECT segment_currval('t')")
    assert drawer.value("SELECT segment_next('t')") == 50


def test_a_race_to_create_if_not_exists_has_no_loser(server, db):
    first, second = server.connect(), server.connect()
    create = "SELECT segment_create('day', if_not_exists => true), segment_next('day')"
    first.execute("BEGIN")
    assert first.row(create)[1] == 1
    with ThreadPoolExecutor() as pool:
        late = pool.submit(second.row, create)
        wait_until_blocked(db, second)
        first.execute("COMMIT")
        assert late.result()[1] == 2


def test_a_revoke_reaches_another_connection(server, db):
    db.execute("CREATE ROLE app LOGIN; SELECT segment_create('t'), segment_grant('t', 'app')")
    app = server.connect(user="app")
    assert app.value("SELECT segment_next('t')") == 1
    db.execute("SELECT segment_revoke('t', 'app')")
    with raises_sqlstate("42501"):
        app.value("SELECT segment_next('t')")


def test_databases_can_be_copied_and_dropped_and_their_memory_is_freed(server, db):
    server.create_database("original")
    with server.connect(dbname="original") as session:
        session.execute("SELECT segment_create('t')")
        drawn = session.value("SELECT segment_next('t')")
    before = db.value("SELECT generators FROM idgen.shared_memory()")
    db.execute("CREATE DATABASE copy TEMPLATE original")
    with server.connect(dbname="copy") as session:
        assert session.value("SELECT segment_next('t')") > drawn
    db.execute("DROP DATABASE original")
    db.execute("DROP DATABASE copy")
    assert db.value("SELECT generators FROM idgen.shared_memory()") == before - 1


def test_many_tags_take_little_memory_and_give_it_back(db):
    tags = "FROM generate_series(1, 2000) n"
    usage = "SELECT * FROM idgen.shared_memory()"
    generators, size = db.row(usage)
    db.execute(f"SELECT segment_create('t' || n, start => n) {tags}")
    assert db.value(f"SELECT bool_and(segment_next('t' || n) = n) {tags}")
    assert db.row(usage)[0] == generators + 2000
    assert db.row(usage)[1] - size < 2000 * 1300
    db.execute(f"SELECT segment_drop('t' || n) {tags}")
    assert db.row(usage) == (generators, size)


def test_a_connection_does_not_grow_as_it_draws(db):
    db.execute("SELECT segment_create('t', max_step => 1000)")
    db.execute("SELECT snowflake_create('c', cached => true)")
    draws = """SELECT count(segment_next('t') + snowflake_nextval('c') - segment_batch),
                      count(uuid_v7()), count(ulid())
               FROM (SELECT segment_batch('t', %s)) s"""
    used = "SELECT sum(used_bytes) FROM pg_backend_memory_contexts"
    db.execute("BEGIN")
    db.row(draws, 100000)
    db.value(used)
    before = db.value(used)
    db.row(draws, 1000000)
    assert db.value(used) - before < 10000
