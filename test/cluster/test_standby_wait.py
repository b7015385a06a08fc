"""By default, a burst waits for a streaming standby whose promotion would not skip past it."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import harness
from harness import raises_sqlstate, wait_until
from harness.system import server_user
from lost_wal import problems

DRAWS = ["segment_next('tag')", "segment_nextval('s')", "snowflake_nextval('cached')"]
BURST = "SELECT max({}) FROM generate_series(1, 500000)"
WAITING = "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = %s"


@pytest.fixture
def primary(new_server):
    server = new_server({"idgen.max_standby_wait": "1h", "wal_sender_timeout": 0})
    server.execute(f"""
        SELECT segment_create('tag'), snowflake_create('cached', 'js,sequence=4', cached => true),
               snowflake_set('cached', 'failover_gap', '10 s');
        CREATE SEQUENCE s; SELECT {", ".join(DRAWS)}""")
    return server


def stalled_standby(primary):
    standby = primary.standby()
    catch_up(primary)
    standby.freeze()
    return standby


def catch_up(primary):
    end = primary.value("SELECT pg_current_wal_flush_lsn()::text")
    query = "SELECT bool_and(flush_lsn >= %s::pg_lsn) FROM pg_stat_replication"
    wait_until(lambda: primary.value(query, end), "the standby to confirm")


def last_before_the_wait(primary, expression):
    session, seen = primary.connect(), []
    session.add_notice_handler(lambda notice: seen.append(int(notice.message_primary)))
    pid = session.pid
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(session.execute, f"""
            DO $$ DECLARE id bigint; BEGIN
                FOR i IN 1..5000000 LOOP id := {expression}; END LOOP;
            EXCEPTION WHEN query_canceled THEN RAISE NOTICE '%', id; END $$""")
        wait_until(lambda: result.done() or primary.value(WAITING, pid), "the draw to wait")
        primary.execute("SELECT pg_cancel_backend(%s)", pid)
    assert seen, "it never waited"
    return seen[0]


def test_a_standby_that_stalls_during_a_burst_and_is_promoted(primary):
    standby = stalled_standby(primary)
    lost = [last_before_the_wait(primary, one) for one in DRAWS]
    assert lost[0] >= 100000 and lost[1] >= 100000
    primary.crash()
    standby.kill()
    standby.start().promote()
    for expression, last in zip(DRAWS, lost):
        assert standby.value(f"SELECT {expression}") > last, expression


def test_the_wait_ends_once_and_begins_again_when_the_standby_has_caught_up(primary):
    standby = stalled_standby(primary)
    primary.configure({"idgen.max_standby_wait": "1s"})
    # Statements that are cancelled share one timer, so one of them gets through.
    impatient = primary.connect(options="-c statement_timeout=300ms")
    reserve = "SELECT last_id FROM segment_reserve('tag', 500000)"

    def gets_through():
        try:
            return impatient.value(reserve)
        except psycopg.errors.QueryCanceled:
            return False

    wait_until(gets_through, "the wait to end")
    assert "drawn further than a promotion" in problems(primary)[0]
    primary.configure({"idgen.max_standby_wait": "1h"})
    assert primary.value(BURST.format(DRAWS[1])) > 500000

    standby.thaw()
    catch_up(primary)
    assert problems(primary) == []
    standby.freeze()
    assert last_before_the_wait(primary, DRAWS[1])


def test_nobody_waits_if_the_setting_is_0(primary):
    primary.configure({"idgen.max_standby_wait": 0})
    stalled_standby(primary)
    assert primary.value(BURST.format(DRAWS[0])) > 500000
    assert "drawn further than a promotion" in problems(primary)[0]


def test_nobody_waits_for_a_backup_tool(primary):
    command = [primary.installation.bin("pg_receivewal"), "-D", harness.scratch_directory(),
               "--synchronous", "-d", primary.conninfo()]
    with subprocess.Popen(command, cwd="/", **server_user()) as tool:
        try:
            query = "SELECT flush_lsn FROM pg_stat_replication WHERE state = 'streaming'"
            wait_until(lambda: any(primary.column(query)), "the tool to stream")
            tool.send_signal(signal.SIGSTOP)
            assert primary.value(BURST.format(DRAWS[0])) > 500000
        finally:
            tool.kill()


def test_a_listed_slot_that_is_down_leaves_the_gap_after_a_restart(primary):
    primary.execute("SELECT pg_create_physical_replication_slot('one', true)")
    standby = primary.standby({"primary_slot_name": "one"})
    primary.configure({"idgen.wait_for_slots": "one"})
    primary.execute("SELECT count(*) FROM segment_batch('tag', 5000)")
    catch_up(primary)
    standby.stop()
    primary.execute("SELECT count(*) FROM segment_batch('tag', 20000)")
    for _ in range(2):
        primary.restart()
        assert primary.value(f"SELECT {DRAWS[0]}") > 25000
    assert last_before_the_wait(primary, DRAWS[0]) < 120000


def test_a_name_that_no_slot_can_have_is_refused(primary):
    session = primary.connect()
    session.execute("LOAD 'pg_idgen'")
    with raises_sqlstate("22023", "pg_2"):
        session.execute("ALTER SYSTEM SET idgen.wait_for_slots = 'pg-2'")
    primary.configure({"idgen.wait_for_slots": "pg_1, pg-2"})
    with raises_sqlstate("55000", "idgen.wait_for_slots"):
        primary.execute(f"SELECT {DRAWS[0]}")
