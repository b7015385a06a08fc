"""What idgen.health needs more than one connection or a clock for, and the wait events."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import manual, raises_sqlstate, wait_until
from harness.fleet import hub_options
from registry_fixtures import cluster, on_hub_only

__all__ = ["cluster"]

HEALTH = "SELECT severity, object FROM idgen.health"


def test_on_a_standby_as_a_monitoring_role(new_server):
    primary = new_server()
    primary.execute("""
        CREATE ROLE watcher LOGIN IN ROLE pg_monitor;
        SELECT segment_create('full', max_value => 10), segment_advance('full', 9);
        SELECT segment_create('fine'), segment_next('fine'), snowflake_nextval();
        CREATE UNLOGGED TABLE t (id int DEFAULT segment_next('missing'))""")
    standby = primary.standby()
    primary.wait_for_replay(standby)
    expected = [("error", "column public.t.id"), ("warning", 'segment tag "full"')]
    for server in (primary, standby):
        watcher = server.connect(user="watcher")
        assert watcher.rows(HEALTH) == expected
        rows = watcher.rows(manual.snippet("prometheus"))
        metrics = {(metric, name): value for metric, name, value in rows}
        assert len(metrics) == len(rows) == 13 and None not in metrics.values()
        assert metrics["idgen_problems", "error"] == metrics["idgen_problems", "warning"] == 1
        assert metrics["idgen_segment_share_used", "full"] == 0.9


def test_as_the_clock_moves(new_server):
    server = new_server({"idgen.max_clock_jump": 0}, fake_clock=True)
    db = server.connect()
    day = 24 * 3600
    # 26 bits of seconds last 776 days.
    db.execute("SELECT snowflake_create('g', 'time=26,sequence=12,tick=1s,epoch=' || current_date)")
    db.execute("SELECT snowflake_nextval()")
    assert db.rows(HEALTH) == []
    server.clock.step(50 * day)
    assert db.rows(HEALTH) == [("warning", 'Snowflake generator "g"')]
    server.clock.step(730 * day)
    assert db.rows(HEALTH) == [("error", 'Snowflake generator "g"')]

    db.execute("SELECT snowflake_drop('g'), snowflake_nextval()")
    server.clock.step(-3600)
    assert db.rows(HEALTH) == [("warning", 'Snowflake generator "default"')]


def test_it_waits_for_no_other_transaction(server, db):
    db.execute("""
        SELECT segment_create('full', max_value => 1), segment_next('full'), segment_create('tag'),
               snowflake_create('flake'), idgen.key_create('k');
        CREATE TABLE t (id bigint DEFAULT id_mask(segment_next('tag'), 'k'))""")
    with db.transaction():
        db.execute("""LOCK t; SELECT segment_drop('tag', force => true), snowflake_drop('flake'),
                                     idgen.key_drop('k', force => true)""")
        # A wait would time out, and show as a check that could not run.
        assert server.rows(HEALTH) == [("error", 'segment tag "full"')]


def test_node_number_of_a_subscriber_and_a_bad_one(new_server):
    server = new_server()
    server.execute("""CREATE SUBSCRIPTION s CONNECTION 'dbname=unused' PUBLICATION p
                      WITH (connect = false)""")
    server.execute("CREATE ROLE watcher LOGIN")
    assert server.connect(user="watcher").rows(HEALTH) == [("warning", "setting idgen.node_id")]
    server.configure({"idgen.node_id": 0})
    assert server.connect(user="watcher").rows(HEALTH) == []
    server.configure({"idgen.node_id": "seven"})
    assert server.rows(HEALTH) == [("error", "setting idgen.node_id")]


@on_hub_only
def test_a_registry_that_is_down_and_a_clock_that_differs(cluster):
    peer = cluster.member("peer")
    peer.execute("SELECT snowflake_nextval(); CREATE PUBLICATION p")
    assert peer.rows(HEALTH) == []
    server = cluster.member("ahead", fake_clock=True, max_clock_skew="1h")
    server.clock.step(2400)
    server.execute("SELECT snowflake_nextval()")
    wait_until(lambda: server.rows(HEALTH) == [("warning", "clock")], "the skew to show")
    server.configure({"idgen.max_clock_skew": "5s"})
    wait_until(lambda: ("error", "node registry") in server.rows(HEALTH), "the refusal")
    server.stop()

    # Frozen, and not stopped, so that it keeps its port.
    cluster.service.freeze()
    wait_until(lambda: ("warning", "node registry") in peer.rows(HEALTH), "the outage to show")
    cluster.service.thaw()
    wait_until(lambda: "node registry" not in str(peer.rows(HEALTH)), "the outage to end")


def test_a_source_that_is_down(new_server, db):
    hub = new_server(tcp=True)
    hub.execute("SELECT segment_create('t')")
    db.execute(f"""
        CREATE SERVER hub FOREIGN DATA WRAPPER idgen_postgres
            OPTIONS ({hub_options(hub)}, timeout '60s');
        SELECT segment_create('t', step => 100, max_step => 100, source => 'hub')""")
    db.execute("SELECT segment_next('t')")
    assert db.rows(HEALTH) == []

    hub.freeze()
    db.execute("ALTER SERVER hub OPTIONS (SET timeout '2s')")
    db.execute("SELECT segment_batch('t', 50)")
    wait_until(lambda: db.rows(HEALTH) == [("warning", 'segment tag "t"')], "the failed prefetch")
    with raises_sqlstate("08001"):
        db.execute("SELECT segment_batch('t', 100)")
    assert db.rows(HEALTH) == [("error", 'segment tag "t"')]
    hub.thaw()
    db.execute("ALTER SERVER hub OPTIONS (SET timeout '60s')")
    db.execute("SELECT segment_next('t')")
    assert db.rows(HEALTH) == []


def test_an_unlogged_counter(db, installation):
    if installation.major < 15:
        pytest.skip("sequences are always logged")
    db.execute("SELECT segment_create('t'); ALTER SEQUENCE idgen.seg_t SET UNLOGGED")
    assert db.rows(HEALTH) == [("error", "sequence idgen.seg_t")]


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("version", [None, 18])
def test_wait_events(new_server, version):
    server = new_server(version=version, fake_clock=True)
    server.execute("SELECT snowflake_create('g', on_clock_rollback => 'wait', max_wait => '1 day')")
    server.execute("SELECT segment_create('t'), snowflake_nextval('g')")
    server.standby(sync=True).stop()
    server.clock.step(-3600)
    activity = """SELECT wait_event FROM pg_stat_activity
                  WHERE pid = %s AND wait_event_type = 'Extension'"""
    events = {"segment_next('t')": "IdgenStandby", "snowflake_nextval('g')": "IdgenClock"}
    for draw, event in events.items():
        session = server.connect()
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(session.execute, f"SELECT {draw}")
            try:
                seen = wait_until(lambda: server.column(activity, session.pid), "the draw to wait")
            finally:
                session.cancel()
            assert isinstance(waiting.exception(), psycopg.errors.QueryCanceled)
        assert seen == [event if server.installation.major >= 17 else "Extension"]
