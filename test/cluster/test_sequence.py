"""segment_nextval on an ordinary sequence: beside nextval, and through crashes and failovers."""

import pytest

from harness import raises_sqlstate
from lost_wal import cut_off
from test_never_twice import QUIET, read_without_commit, without_wal_writer

TABLE = """CREATE TABLE t (id serial PRIMARY KEY);
           ALTER TABLE t ALTER id SET DEFAULT segment_nextval('t_id_seq')"""
DRAW = "segment_nextval('t_id_seq')"
MANY = f"SELECT max({DRAW}) FROM generate_series(1, %s)"


def test_it_never_meets_nextval_and_burns_nothing(new_server):
    server = new_server({"fsync": "off"})
    server.execute(TABLE)
    script = f"""
        \\set kind random(1, 3)
        \\set rows random(1, 200)
        INSERT INTO t SELECT CASE :kind WHEN 1 THEN nextval('t_id_seq') ELSE {DRAW} END
        FROM generate_series(1, :rows)"""
    assert "processed: 1600/1600" in server.pgbench(script, "-c", 8, "-j", 2, "-t", 200)
    count, highest = server.rows("SELECT count(*), max(id) FROM t")[0]
    assert highest == count


def test_connections_draw_in_order_and_hear_of_each_others_setval(server, db):
    db.execute(TABLE)
    other = server.connect()
    db.execute("BEGIN")
    ids = [one.value(f"SELECT {DRAW}") for _ in range(300) for one in (db, other)]
    assert ids == list(range(1, 601))
    for value in (5000, 10):
        db.value(MANY, 500)
        other.execute("SELECT setval('t_id_seq', %s)", (value,))
        assert db.value(f"SELECT {DRAW}") == value + 1


def test_a_restart_of_the_sequence_keeps_its_state_from_the_sweep(server, db):
    db.execute(TABLE)
    db.execute("BEGIN; TRUNCATE t RESTART IDENTITY")
    assert db.value(MANY, 1000) == 1000
    server.execute("SELECT idgen.shared_memory()")
    assert db.value(f"SELECT {DRAW}") == 1001


def test_values_read_before_a_crash_do_not_come_again(new_server):
    server = new_server(QUIET)
    server.execute(TABLE)
    with without_wal_writer(server):
        _session, before = read_without_commit(server, DRAW, 500)
        server.kill()
    assert server.start().value("SELECT nextval('t_id_seq')") > max(before)


def test_a_record_of_nextval_after_a_checkpoint_does_not_uncover_values(new_server):
    """It reaches only 32 values ahead, and replaces one of ours that reached further."""
    server = new_server(QUIET)
    server.execute(TABLE)
    session = server.connect()
    session.execute("BEGIN")
    session.value(MANY, 20000)
    server.execute("CHECKPOINT; SELECT nextval('t_id_seq')")
    with without_wal_writer(server):
        before = session.value(MANY, 100)
        server.kill()
    assert server.start().value("SELECT nextval('t_id_seq')") > before


def test_currval_fails_in_a_connection_that_was_open_during_a_conversion(server, db):
    db.execute("CREATE TABLE t (a serial, b serial); INSERT INTO t DEFAULT VALUES")
    server.execute("""SELECT idgen.convert_column('t', 'a', 'segment'),
                             idgen.convert_column('t', 'b', 'snowflake')""")
    db.execute("INSERT INTO t DEFAULT VALUES")
    for column in "ab":
        with raises_sqlstate("55000", "not yet defined"):
            db.execute("SELECT currval(pg_get_serial_sequence('t', %s))", [column])


def test_eject_gives_defaults_back_to_nextval(db):
    db.execute(f"""{TABLE}; CREATE DOMAIN number AS bigint DEFAULT {DRAW};
        ALTER TABLE t ADD n number, ADD label text DEFAULT 'public.segment_nextval(' || {DRAW};
        INSERT INTO t DEFAULT VALUES; SELECT idgen.eject(); DROP EXTENSION pg_idgen;
        DROP FUNCTION segment_nextval""")
    assert db.row("INSERT INTO t DEFAULT VALUES RETURNING *") == (4, 5, "public.segment_nextval(6")


def test_the_way_back_makes_a_skip_that_is_due(new_server):
    primary = new_server()
    primary.execute(f"{TABLE}; SELECT {DRAW}")
    standby = primary.standby()
    cut_off(primary, standby)
    lost = primary.value(MANY, 20000)
    standby.promote()
    standby.execute("SELECT idgen.convert_column('t', 'id', 'identity')")
    assert standby.value("INSERT INTO t DEFAULT VALUES RETURNING id") > lost


@pytest.mark.parametrize("is_drawn", [True, False], ids=["drawn from", "first draw lost"])
def test_the_skip_keeps_the_increment_and_outlives_nextval(new_server, is_drawn):
    primary = new_server({"wal_consistency_checking": "sequence"})
    standby = primary.standby()
    primary.execute(TABLE + "; ALTER SEQUENCE t_id_seq INCREMENT 10 RESTART 3")
    if is_drawn:
        primary.value(MANY, 10)
    cut_off(primary, standby)
    lost = primary.value(MANY, 20000)
    primary.crash()
    standby.promote()
    if is_drawn:
        assert standby.value("SELECT nextval('t_id_seq')") < lost
    first = standby.value(f"SELECT {DRAW}")
    assert first > lost and first % 10 == 3
    assert standby.value("SELECT last_skip_to FROM idgen.segment_status") == first - 10
    assert standby.rows("SELECT * FROM idgen.health") == []


def test_a_first_draw_that_is_cancelled_leaves_the_skip_due(new_server):
    primary = new_server()
    primary.execute(TABLE)
    standby = primary.standby()
    standby.promote()
    blocker, session = standby.connect(), standby.connect(options="-c lock_timeout=50ms")
    blocker.execute("BEGIN; ALTER SEQUENCE idgen.origin OWNER TO pg_database_owner")
    with raises_sqlstate("55P03"):
        session.value(f"SELECT {DRAW}")
    blocker.execute("ROLLBACK")
    assert session.value(f"SELECT {DRAW}") > 100000


def test_a_skip_keeps_to_the_sequence_as_it_is_now(new_server):
    primary = new_server()
    primary.execute(f"{TABLE}; SELECT {DRAW}; ALTER SEQUENCE t_id_seq MAXVALUE 50001")
    primary.execute("CREATE SEQUENCE negative MINVALUE -500 START -500")
    standby = primary.standby()
    standby.promote()
    assert standby.value(f"SELECT {DRAW}") == 502
    with raises_sqlstate("0A000", "negative"):
        standby.value("SELECT segment_nextval('negative')")


@pytest.mark.parametrize("is_restarted_first", [False, True])
def test_restart_identity_gives_1_only_if_it_follows_the_promotion(new_server, is_restarted_first):
    primary = new_server()
    primary.execute(f"{TABLE}; SELECT {DRAW}")
    if is_restarted_first:
        primary.execute("TRUNCATE t RESTART IDENTITY")
    standby = primary.standby()
    standby.promote()
    if not is_restarted_first:
        standby.execute("TRUNCATE t RESTART IDENTITY")
    assert standby.value(f"SELECT {DRAW}") == (100002 if is_restarted_first else 1)


def test_a_dump_and_pg_upgrade(new_server):
    old, restored, upgraded = new_server(), new_server(extension=False), new_server(extension=False)
    old.execute(TABLE + "; INSERT INTO t SELECT FROM generate_series(1, 1000)")
    reserved = old.value("SELECT last_value FROM t_id_seq")
    insert = "INSERT INTO t DEFAULT VALUES RETURNING id"
    restored.psql(old.pg_dump())
    assert restored.value(insert) == reserved + 100001

    old.stop()
    upgraded.stop()
    upgraded.upgrade_from(old)
    upgraded.start().execute("CREATE SEQUENCE later")
    assert upgraded.value(insert) > reserved + 100000
    assert upgraded.value("SELECT segment_nextval('later')") == 1


def test_sequences_that_write_no_wal(new_server):
    server = new_server({"wal_level": "minimal", "max_wal_senders": 0})
    session = server.connect()
    kinds = ["", "UNLOGGED"] if server.installation.major >= 15 else [""]
    for kind in kinds:
        with session.transaction():
            session.execute(f"CREATE {kind} SEQUENCE t_id_seq")
            assert session.value(MANY, 300) == 300
            assert session.row(f"SELECT setval('t_id_seq', 7), {DRAW}") == (7, 8)
        assert session.value(f"SELECT {DRAW}") == 9
        session.execute("DROP SEQUENCE t_id_seq")


def test_a_failover_right_after_a_conversion_is_noticed(new_server):
    primary = new_server()
    standby = primary.standby()
    primary.execute("CREATE TABLE t (id bigint GENERATED ALWAYS AS IDENTITY, other bigserial)")
    for column in ("id", "other"):
        primary.execute(f"SELECT idgen.convert_column('t', '{column}', 'sequence')")
    cut_off(primary, standby)
    lost = primary.rows("INSERT INTO t SELECT FROM generate_series(1, 50) RETURNING id, other")
    primary.crash()
    standby.promote()
    # The skip that is still to come carries over to another kind.
    standby.execute("SELECT idgen.convert_column('t', 'other', 'segment')")
    assert min(standby.rows("INSERT INTO t DEFAULT VALUES RETURNING id, other")[0]) > max(lost[-1])
