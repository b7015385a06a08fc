"""Plain sequences skip in a protected database, whichever way they are drawn from."""

import psycopg
import pytest

from harness import manual, raises_sqlstate
from lost_wal import cut_off, problems

PRELOAD = {"shared_preload_libraries": "pg_idgen"}
TABLES = """
    CREATE TABLE a (id serial, n int); CREATE TABLE b (id int GENERATED ALWAYS AS IDENTITY, n int);
    CREATE TABLE down (id int GENERATED ALWAYS AS IDENTITY (INCREMENT -2), n int);
    CREATE SEQUENCE s;
    CREATE FUNCTION next() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN nextval(''s''); END'"""
FILL = """INSERT INTO a SELECT FROM generate_series(1, {0});
          INSERT INTO b SELECT FROM generate_series(1, {0});
          INSERT INTO down SELECT FROM generate_series(1, {0});
          SELECT count(next()) FROM generate_series(1, {0})"""
POSITIONS = """SELECT abs(last_value) FROM pg_sequences
               WHERE sequencename IN ('a_id_seq', 'b_id_seq', 'down_id_seq', 's')
               ORDER BY sequencename"""


@pytest.fixture
def primary(new_server):
    server = new_server(PRELOAD)
    server.psql(manual.snippet("protect"))
    server.execute(f"{TABLES}; {FILL.format(1)}")
    return server


def lose_draws(server):
    server.execute(FILL.format(5000))
    return server.column(POSITIONS)


def have_passed(server, lost):
    return [new > old for new, old in zip(server.column(POSITIONS), lost, strict=True)]


def copy_into(session, table):
    with session.cursor().copy(f"COPY {table} (n) FROM STDIN") as copy:
        copy.write_row([1])
    return session.value(f"SELECT max(id) FROM {table}")


WAYS = {
    "serial": lambda db: db.value("INSERT INTO a DEFAULT VALUES RETURNING id"),
    "identity": lambda db: db.column("INSERT INTO b VALUES (DEFAULT), (DEFAULT) RETURNING id")[0],
    "with": lambda db: db.value("WITH u AS (UPDATE b SET id = DEFAULT RETURNING id) TABLE u"),
    "prepared": lambda db: db.value("EXECUTE draw"),
    "plpgsql": lambda db: db.value("SELECT next()"),
    "copy serial": lambda db: copy_into(db, "a"),
    "copy identity": lambda db: copy_into(db, "b"),
}


@pytest.mark.parametrize("first", [
    "BEGIN; ALTER TABLE a SET UNLOGGED; INSERT INTO a DEFAULT VALUES; ROLLBACK",
    "BEGIN; DROP TABLE a; INSERT INTO b DEFAULT VALUES; ROLLBACK",
])
def test_a_sequence_that_is_hidden_for_a_while_skips_too(primary, first):
    standby = primary.standby()
    cut_off(primary, standby)
    lost = lose_draws(primary)
    standby.promote()
    standby.execute(first)
    assert all(have_passed(standby, lost))


@pytest.mark.parametrize("way", WAYS)
def test_the_first_draw_of_a_connection_that_was_open_on_the_standby(primary, way):
    standby = primary.standby()
    cut_off(primary, standby)
    lost = lose_draws(primary)
    session = standby.connect()
    session.execute("PREPARE draw AS INSERT INTO b DEFAULT VALUES RETURNING id")
    for statement in ("EXECUTE draw", "SELECT next()"):
        with raises_sqlstate("25006"):
            session.execute(statement)
    standby.promote()
    assert WAYS[way](session) > 100000
    assert all(have_passed(standby, lost)) and problems(standby) == []


def test_what_skips_nothing(primary):
    primary.execute("""CREATE SEQUENCE cycles CYCLE; CREATE SEQUENCE member;
                       CREATE SEQUENCE tiny AS int2;
                       ALTER EXTENSION plpgsql ADD SEQUENCE member""")
    primary.restart()
    assert primary.value("SELECT next()") == 2
    primary.restart("immediate")
    assert primary.value("SELECT next()") <= 35
    schema = primary.pg_dump("--schema-only")

    standby = primary.standby()
    standby.promote()
    standby.execute("CREATE TABLE later (id serial)")
    standby.execute("BEGIN; DROP TABLE a; TRUNCATE b RESTART IDENTITY; ROLLBACK")
    assert standby.value("INSERT INTO later DEFAULT VALUES RETURNING id") == 1
    drawn = standby.rows("SELECT nextval('cycles'), nextval('member'), nextval('tiny')")
    assert drawn == [(1, 1, 329)]
    assert 100000 < WAYS["serial"](standby) < 101000
    assert 100000 < WAYS["identity"](standby) < 101000
    standby.execute("TRUNCATE b RESTART IDENTITY; DROP TABLE later")
    assert standby.value("INSERT INTO b DEFAULT VALUES RETURNING id") == 1
    assert standby.pg_dump("--schema-only").splitlines()[6:-3] == schema.splitlines()[6:-3]


@pytest.mark.parametrize("event", ["dump", "parallel restore", "copy", "pg_upgrade"])
def test_restores_and_copies(primary, new_server, event):
    target = new_server(PRELOAD, extension=False)
    if event == "dump":
        target.psql(primary.pg_dump("--inserts"))
    elif event == "parallel restore":
        primary.pg_dump("-Fc", "-f", primary.directory / "dump")
        target.run("pg_restore", "-j", 3, "-d", "postgres", primary.directory / "dump")
    else:
        primary.stop()
        target.stop()
        if event == "copy":
            target.roll_back(primary.snapshot(), in_place=False)
            target.configure({})
        else:
            target.upgrade_from(primary)
        primary.start()
        target.start()
    lost = lose_draws(primary)
    assert WAYS["identity"](target) == 100002
    assert all(have_passed(target, lost))
    target.restart()
    assert WAYS["serial"](target) == 100002


def test_ten_thousand_sequences_and_a_skip_that_is_interrupted(primary):
    primary.execute("""DO $$ BEGIN FOR i IN 1..10000 LOOP
                           EXECUTE 'CREATE SEQUENCE s' || i;
                           IF i % 500 = 0 THEN COMMIT; END IF;
                       END LOOP; END $$""")
    standby = primary.standby()
    standby.promote()
    blocker = standby.connect()
    blocker.execute("BEGIN; ALTER TABLE s5000 OWNER TO pg_database_owner")
    skipped = """SELECT count(*), max(max_id) FROM idgen.segment_status
                 WHERE biz_tag ~ '[0-9]$' AND last_skip_at IS NOT NULL"""
    with pytest.raises(psycopg.errors.LockNotAvailable):
        standby.connect(options="-c lock_timeout=100ms").value("SELECT next()")
    blocker.execute("ROLLBACK")
    assert 0 < standby.rows(skipped)[0][0] < 10000
    assert standby.value("SELECT next()") > 100000
    assert standby.rows(skipped) == [(10000, 100001)]


def test_administration_and_a_logical_cutover(primary, new_server):
    target = new_server(PRELOAD)
    target.execute(f"{TABLES}; SELECT idgen.protect_sequences()")
    target.execute("""INSERT INTO a VALUES (70); INSERT INTO b OVERRIDING SYSTEM VALUE VALUES (80);
                      INSERT INTO down OVERRIDING SYSTEM VALUE VALUES (-91);
                      SELECT idgen.resync()""")
    assert target.column(POSITIONS) == [70, 80, 91, None]
    lost = lose_draws(primary)
    positions = primary.value("SELECT idgen.export_positions()::text")
    assert all(target.column("SELECT found FROM idgen.import_positions(%s)", positions))
    assert target.column(POSITIONS) == lost
    target.execute("SELECT idgen.skip_gaps()")
    assert target.column(POSITIONS) == [105001, 105001, 210001, 105001]

    target.execute("SELECT idgen.protect_sequences(false)")
    assert target.value("SELECT count(*) FROM idgen.generators WHERE kind = 'sequence'") == 0
    standby = target.standby()
    standby.promote()
    assert standby.value("SELECT next()") == 105002


def test_a_conversion_after_a_promotion_keeps_the_skip(primary):
    standby = primary.standby()
    standby.promote()
    standby.execute("SELECT idgen.convert_column('b', 'id', 'segment')")
    assert WAYS["identity"](standby) > 100000


def test_health_reports_that_preloading_is_lost(primary):
    primary.configure({"shared_preload_libraries": None})
    primary.restart()
    assert primary.rows("SELECT severity, object FROM idgen.health") == [
        ("error", "setting shared_preload_libraries")]
