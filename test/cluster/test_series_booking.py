"""Drafts that are booked, and history that is loaded, by several connections at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import raises_sqlstate, wait_until

SCHEMA = """
    SELECT series_create('s');
    CREATE TABLE t (id int PRIMARY KEY, tenant int DEFAULT 1, note text, is_booked bool, n bigint);
    INSERT INTO t SELECT generate_series(1, 3);
    CREATE FUNCTION next_number() RETURNS bigint LANGUAGE plpgsql
        AS $$ BEGIN RETURN series_next('s'); END $$"""
ATTACH = "SELECT series_attach('s', 't', 'n', 'tenant', only_when => 'is_booked')"
NUMBERS = "SELECT n FROM t WHERE n IS NOT NULL ORDER BY n"


@pytest.fixture
def db(db):
    db.execute(SCHEMA)
    return db


def behind(server, db, first, second):
    """Runs `second` in another connection, where it waits until `first` has committed."""
    other = server.connect()
    pid = other.pid
    db.execute(f"BEGIN; {first}")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(other.execute, second)
        wait_until(lambda: server.value("SELECT pg_blocking_pids(%s) <> '{}'", pid), "a lock wait")
        db.execute("COMMIT")
        waiting.result()


@pytest.mark.parametrize("second", [
    "UPDATE t SET is_booked = true WHERE id = 1",
    "UPDATE t SET is_booked = true WHERE id = 1 AND is_booked IS NULL",
    """INSERT INTO t (id, is_booked) VALUES (1, true)
       ON CONFLICT (id) DO UPDATE SET is_booked = true""",
    "MERGE INTO t USING (SELECT) x ON id = 1 WHEN MATCHED THEN UPDATE SET is_booked = true",
], ids=["update", "guarded", "upsert", "merge"])
def test_two_connections_that_book_one_draft_use_one_number(server, db, installation, second):
    if second.startswith("MERGE") and installation.major < 15:
        pytest.skip("MERGE came with PostgreSQL 15")
    db.execute(ATTACH)
    behind(server, db, "UPDATE t SET is_booked = true WHERE id = 1", second)
    behind(server, db, "UPDATE t SET note = 'edited' WHERE id = 2", second.replace("1", "2"))
    db.execute(second.replace("1", "3"))
    assert db.column("SELECT n FROM t ORDER BY id") == [1, 2, 3]
    assert db.rows("SELECT * FROM series_holes('s')") == []


@pytest.mark.parametrize("draw", ["series_next('s')", "next_number()"])
@pytest.mark.parametrize("first", [
    "UPDATE t SET n = series_next('s') WHERE id = 1",
    "UPDATE t SET note = 'edited' WHERE id = 1",
    "DELETE FROM t WHERE id = 1",
], ids=["numbered", "edited", "deleted"])
def test_an_update_that_loses_a_draw_fails(server, db, first, draw):
    update = f"UPDATE t SET n = {draw} WHERE id = 1 AND n IS NULL"
    with raises_sqlstate("40001", "did not store it"):
        behind(server, db, first, update)
    db.execute(f"{update}; UPDATE t SET n = {draw} WHERE n IS NULL")
    numbers = db.column(NUMBERS)
    assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) >= 2


def test_so_does_one_inside_with(server, db):
    update = "WITH u AS (UPDATE t SET n = series_next('s') WHERE id = 1 RETURNING n) TABLE u"
    with raises_sqlstate("40001"):
        behind(server, db, "UPDATE t SET note = 'edited' WHERE id = 1", update)
    assert db.value(update) == 1


@pytest.mark.parametrize("statement", [
    "UPDATE t SET n = (SELECT series_next('s')) WHERE id = 1",
    "UPDATE t SET note = 'mine' WHERE id = 1 RETURNING series_next('s')",
    """WITH u AS (UPDATE t SET note = 'mine' WHERE id = 1 RETURNING id)
       INSERT INTO t (id, n) SELECT 4, series_next('s') FROM u""",
], ids=["subquery", "returning", "insert"])
def test_a_recheck_that_loses_nothing_is_no_failure(server, db, statement):
    behind(server, db, "UPDATE t SET note = 'edited' WHERE id = 1", statement)
    assert db.value("SELECT series_next('s')") == 2


def test_a_number_below_its_count_conflicts_with_no_draw(server, db):
    db.execute(f"{ATTACH}; SELECT series_advance('s', 100, '1')")
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; UPDATE t SET n = 5 WHERE id = 1")
    server.execute("UPDATE t SET is_booked = true WHERE id = 2")
    db.execute("COMMIT")
    assert db.column(NUMBERS) == [5, 101]


def test_an_audit_runs_no_code_of_the_table(db):
    db.execute(f"""
        {ATTACH}; UPDATE t SET n = 2 * id;
        CREATE FUNCTION loud() RETURNS bool LANGUAGE plpgsql IMMUTABLE
            AS $$ BEGIN RAISE WARNING 'ran'; RETURN true; END $$;
        CREATE INDEX ON t (id) WHERE loud()""")
    heard = []
    db.add_notice_handler(heard.append)
    assert db.column("SELECT first_missing FROM series_holes('s')") == [1, 3, 5]
    assert not heard


def test_a_draw_in_a_trigger_or_an_earlier_statement_is_not_lost(server, db):
    db.execute("""
        CREATE FUNCTION book() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN NEW.n := series_next('s'); RETURN NEW; END $$;
        CREATE TRIGGER book BEFORE UPDATE OF is_booked ON t FOR EACH ROW EXECUTE FUNCTION book()""")
    edit = "UPDATE t SET note = 'edited'"
    behind(server, db, edit, "UPDATE t SET is_booked = true WHERE id = 1")
    behind(server, db, edit, """DO $$
        DECLARE a bigint := series_next('s'); b bigint := next_number();
        BEGIN UPDATE t SET n = a WHERE id = 2; UPDATE t SET n = b WHERE id = 3; END $$""")
    assert db.column(NUMBERS) == [1, 2, 3]


def test_loads_in_opposite_orders_do_not_deadlock(server, db):
    db.execute(f"{ATTACH}; SET lock_timeout = '60s'")
    other = server.connect()
    load = "INSERT INTO t (id, tenant, n) SELECT {0} + x, x, {0} FROM generate_series({1}) x"
    db.execute("BEGIN; " + load.format(10_000, "1, 2000"))
    other.execute("BEGIN; SET LOCAL lock_timeout = '60s'; " + load.format(20_000, "2000, 1, -1"))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda session: session.execute("COMMIT"), (db, other)))
    assert db.rows("SELECT last_number, count(*) FROM idgen.ser_s GROUP BY 1") == [(20_000, 2000)]


def test_a_load_writes_each_count_once(db):
    db.execute(f"""
        {ATTACH};
        CREATE SEQUENCE writes;
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM nextval('public.writes'); RETURN NEW; END $$;
        CREATE TRIGGER note BEFORE INSERT ON idgen.ser_s FOR EACH ROW EXECUTE FUNCTION note();
        INSERT INTO t (id, tenant, n) SELECT x, x % 7, x FROM generate_series(4, 50000) x""")
    assert db.value("SELECT last_value FROM writes") == 7
    assert db.value("SELECT max(last_number) FROM idgen.ser_s") == 50000


def test_a_prepared_load_keeps_its_raise_through_a_crash(new_server):
    server = new_server({"max_prepared_transactions": 1})
    server.execute(f"{SCHEMA}; {ATTACH}")
    server.execute("BEGIN; UPDATE t SET n = 40 WHERE id = 1; PREPARE TRANSACTION 'load'")
    server.restart("immediate")
    server.execute("COMMIT PREPARED 'load'")
    assert server.value("UPDATE t SET is_booked = true WHERE id = 2 RETURNING n") == 41


@pytest.mark.parametrize("change", ["is_booked = true", "n = 1"], ids=["drawn", "supplied"])
def test_a_reset_waits_for_numbers_that_are_not_committed(server, db, change):
    db.execute(f"{ATTACH}; SELECT series_advance('s', {int(change == 'n = 1')}, '1')")
    behind(server, db, f"UPDATE t SET {change} WHERE id = 1", "SELECT series_reset('s')")
    assert db.value("UPDATE t SET is_booked = true WHERE id = 2 RETURNING n") == 2


def test_a_hidden_row_without_a_number_stops_an_attachment(server, db):
    db.execute("""
        CREATE ROLE owner LOGIN; ALTER TABLE t OWNER TO owner; SELECT series_grant('s', 'owner');
        ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY two ON t USING (id < 3)""")
    with raises_sqlstate("55000", "null in 1 of the rows"):
        server.connect(user="owner").execute(
            "SELECT series_attach('s', 't', 'n', order_by => 'id')")
