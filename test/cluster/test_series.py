"""A series has no holes and no repeats, whatever its clients and its server do."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import raises_sqlstate, wait_until

SCHEMA = """
    SELECT series_create('s');
    CREATE TABLE t (id int UNIQUE, tenant int, n bigint NOT NULL);
    SELECT series_attach('s', 't', 'n', 'tenant')"""
INSERT = "INSERT INTO t (tenant) VALUES (%s) RETURNING n"
WRITES = """SELECT pg_stat_get_xact_tuples_inserted(c) + pg_stat_get_xact_tuples_updated(c)
            FROM idgen.counter('series', 's') c"""


@pytest.fixture
def db(db):
    db.execute(SCHEMA)
    return db


def assert_whole(db):
    """Each tenant has the numbers from 1 to its count, once each."""
    counts = db.rows("SELECT scope::int, last_number FROM idgen.ser_s WHERE last_number > 0")
    stored = db.rows("""SELECT tenant, count(*), count(DISTINCT n), min(n), max(n)
                        FROM t GROUP BY tenant ORDER BY tenant""")
    assert stored and stored == [(scope, n, n, 1, n) for scope, n in sorted(counts)]


def wait_until_blocked(server, pid):
    wait_until(lambda: server.value("SELECT pg_blocking_pids(%s) <> '{}'", pid), "a lock wait")


def work(session, seed):
    """Random transactions, until the server goes away."""
    rng = random.Random(seed)
    try:
        while True:
            script, depth = ["BEGIN"], 0
            tenant = rng.randrange(3)
            for _ in range(rng.randrange(1, 12)):
                ids = [tenant + 3 * rng.randrange(2000) for _ in range(rng.randrange(1, 5))]
                steps = [
                    f"INSERT INTO t SELECT unnest(ARRAY{ids}), {tenant} ON CONFLICT DO NOTHING",
                    f"INSERT INTO t VALUES (NULL, {tenant}, series_next('s', '{tenant}'))",
                    "SAVEPOINT a",
                ] + (["ROLLBACK TO a", "RELEASE a"] if depth else [])
                script.append(rng.choice(steps))
                depth += {"SAVEPOINT a": 1, "RELEASE a": -1}.get(script[-1], 0)
            session.execute("; ".join(script + [rng.choice(["COMMIT", "COMMIT", "ROLLBACK"])]))
    except psycopg.OperationalError:
        if not session.closed:
            raise


def test_many_clients_with_savepoints_conflicts_and_crashes(new_server):
    server = new_server()
    server.execute(SCHEMA)
    for crash in (1, 2):
        with ThreadPoolExecutor(6) as pool:
            clients = [pool.submit(work, server.connect(), 10 * crash + i) for i in range(6)]
            try:
                wait_until(lambda: server.value("SELECT count(*) FROM t") > 1500 * crash, "rows")
            finally:
                server.crash()
            for client in clients:
                client.result()
        server.start()
        assert_whole(server.connect())


@pytest.mark.parametrize("ending, number", [("COMMIT", 3), ("ROLLBACK", 1)])
def test_the_first_draws_of_a_scope_take_turns(server, db, ending, number):
    other = server.connect()
    db.execute("BEGIN; INSERT INTO t (tenant) VALUES (1), (1)")
    assert other.value(INSERT, 2) == 1
    with ThreadPoolExecutor(1) as pool:
        pid = other.pid
        waiting = pool.submit(other.value, INSERT, 1)
        wait_until_blocked(server, pid)
        db.execute(ending)
        assert waiting.result() == number
    assert_whole(db)


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_isolation_levels(server, db, level):
    other = server.connect()
    for session in (db, other):
        session.execute(f"SET default_transaction_isolation = '{level}'")
    # Different scopes do not conflict, whether their counts are new or not.
    for _ in range(2):
        db.execute("BEGIN; INSERT INTO t (tenant) VALUES (1), (1)")
        other.execute("BEGIN; INSERT INTO t (tenant) VALUES (2), (2)")
        db.execute("COMMIT")
        other.execute("COMMIT")
    for tenant in (1, 3):
        with raises_sqlstate("40001"), db.transaction():
            db.execute("SELECT 1")
            other.value(INSERT, tenant)
            db.value(INSERT, tenant)
        db.value(INSERT, tenant)
    assert_whole(db)


def test_prepared_transactions(new_server):
    server = new_server({"max_prepared_transactions": 2})
    db = server.connect()
    db.execute(SCHEMA)
    for tenant in (1, 2):
        db.execute(f"""BEGIN; INSERT INTO t (tenant) SELECT {tenant} FROM generate_series(1, 5);
                       PREPARE TRANSACTION 't{tenant}'""")
    db.execute("SET lock_timeout = '50ms'")
    with raises_sqlstate("55P03"):
        db.value(INSERT, 1)
    server.restart("immediate")
    server.execute("COMMIT PREPARED 't1'")
    server.execute("ROLLBACK PREPARED 't2'")
    assert (server.value(INSERT, 1), server.value(INSERT, 2)) == (6, 1)
    assert_whole(server.connect())


def test_merge(db, installation):
    if installation.major < 15:
        pytest.skip("MERGE came with PostgreSQL 15")
    db.execute("""
        INSERT INTO t VALUES (2, 1), (4, 1);
        CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER zzz BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id IN (3, 7))
            EXECUTE FUNCTION skip();
        MERGE INTO t USING generate_series(1, 7) new ON id = new
        WHEN MATCHED THEN UPDATE SET n = 3 - n
        WHEN NOT MATCHED AND new <> 5 THEN INSERT VALUES (new, 1)""")
    assert db.column("SELECT id FROM t ORDER BY id") == [1, 2, 4, 6]
    assert_whole(db)


@pytest.mark.parametrize("number", ["NULL", "7"], ids=["drawn", "supplied"])
def test_an_upsert_that_feeds_another_insert_leaves_no_hole(db, number):
    db.execute(f"""
        CREATE TABLE log (n bigint);
        SELECT series_create('log'), series_attach('log', 'log', 'n');
        INSERT INTO t VALUES (1, 1), (3, 1);
        WITH saved AS (INSERT INTO t VALUES (1, 1), (2, 1), (3, 1)
                       ON CONFLICT (id) DO UPDATE SET tenant = 1 RETURNING id)
        INSERT INTO log SELECT {number} FROM saved""")
    assert db.column("SELECT n FROM log") == ([1, 2, 3] if number == "NULL" else [7, 7, 7])
    assert_whole(db)


def test_an_upsert_that_feeds_its_own_table_leaves_no_hole(db):
    db.execute("""
        INSERT INTO t VALUES (1, 1);
        WITH saved AS (INSERT INTO t VALUES (1, 1), (2, 1)
                       ON CONFLICT (id) DO UPDATE SET tenant = 1 RETURNING id)
        INSERT INTO t SELECT id + 10, 1 FROM saved""")
    assert db.column("SELECT id FROM t ORDER BY n") == [1, 11, 2, 12]
    assert_whole(db)


@pytest.mark.parametrize("draws", [
    "INSERT INTO t (tenant) SELECT 1 FROM generate_series(1, 200000)",
    """DO $$ BEGIN FOR i IN 1..200000 LOOP
           BEGIN PERFORM series_next('s', '1'); EXCEPTION WHEN OTHERS THEN RAISE; END;
       END LOOP; END $$""",
], ids=["one statement", "a subtransaction each"])
def test_a_large_transaction_does_not_write_its_count_again_and_again(db, draws):
    with db.transaction():
        db.execute(draws)
        assert db.value(WRITES) == 1
    assert db.rows("SELECT scope, last_number FROM idgen.ser_s") == [("1", 200000)]


def test_a_scope_takes_little_room_and_no_lock(db):
    """There are more than the lock table could hold."""
    scopes = 30000
    with db.transaction():
        db.execute(f"""SELECT count(series_next('s', gen_random_uuid()::text))
                       FROM generate_series(1, {scopes})""")
        assert db.value("SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()") < 20
    assert db.value("SELECT pg_total_relation_size('idgen.ser_s')") < 200 * scopes


def test_a_change_reaches_other_connections(server, db):
    other = server.connect()
    assert other.value("SELECT series_next_text('s')") == "1"
    db.execute("SELECT series_set('s', 'format', 'No. {N}')")
    assert other.value("SELECT series_next_text('s')") == "No. 2"
    db.execute("SELECT series_drop('s', force => true), series_create('s', start => 50)")
    assert other.value("SELECT series_next_text('s')") == "50"


def test_code_on_the_table_of_counts_runs_as_its_owner(db):
    db.execute("""
        CREATE ROLE owner; ALTER TABLE idgen.ser_s OWNER TO owner;
        CREATE FUNCTION who() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE WARNING 'ran as %', current_user; RETURN NEW; END $$;
        CREATE TRIGGER early BEFORE INSERT ON idgen.ser_s FOR EACH ROW EXECUTE FUNCTION who()""")
    heard = []
    db.add_notice_handler(lambda notice: heard.append(notice.message_primary))
    db.execute("INSERT INTO t (tenant) VALUES (1), (1), (1)")
    assert heard == ["ran as owner"] * 2
    db.execute("INSERT INTO t VALUES (1, 1, 50)")
    assert heard == ["ran as owner"] * 3
    assert db.value(INSERT, 1) == 51
