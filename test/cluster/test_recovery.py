"""idgen.skip_ahead in place of the skip after a failover, and cutovers to a logical replica."""

import pytest

import sample
from harness import manual, wait_until
from harness.fleet import hub_options

DRAW = "SELECT segment_next('orders'), snowflake_nextval() FROM generate_series(1, %s)"


@pytest.mark.parametrize("skips", [True, False], ids=["skip_ahead", "without it IDs repeat"])
def test_failover_to_an_asynchronous_standby(new_server, skips):
    primary = new_server(fake_clock=True)
    primary.execute("SELECT segment_create('orders')")
    standby = primary.standby({"idgen.auto_skip": "off"}, fake_clock=True)
    primary.rows(DRAW, 10)
    primary.wait_for_replay(standby)
    standby.stop()

    # The old primary's clock is 5 s ahead of the new one's, and both stand still.
    primary.clock.step(60)
    primary.clock.stop()
    lost = primary.rows(DRAW, 50000)[-1]
    primary.crash()
    standby.start().promote()
    standby.clock.set(primary.clock.now())
    standby.clock.step(-5)
    standby.clock.stop()

    if skips:
        manual.run_blocks(standby, [manual.named_block("skip-ahead")])
        standby.crash()
        standby.clock.resume()
        standby.start()
    (first,) = standby.rows(DRAW, 1)
    assert [new > old for new, old in zip(first, lost)] == [skips, skips]


def test_skip_ahead_under_every_policy_and_layout(new_server):
    server = new_server(fake_clock=True)
    db = server.connect()
    db.execute("""
        SELECT snowflake_create(policy, 'tagged', policy, max_wait => '0 s')
        FROM unnest('{offset,wait,tag,error}'::text[]) policy;
        SELECT snowflake_create('sony', 'sonyflake'), snowflake_create('ahead'),
               snowflake_create('cached', 'baidu,epoch=' || current_date - 2, cached => true),
               snowflake_create('expired', 'time=7,sequence=8,tick=1s,epoch='
                                           || to_char(now(), 'YYYY-MM-DD"T"HH24:MI:SS"Z"'));
        SELECT snowflake_advance('ahead', snowflake_min(now() + '10 hours'));
        SELECT snowflake_nextval('tag')""")
    server.clock.step(-3600)
    rollbacks = "SELECT (snowflake_decode(snowflake_nextval('tag'), 'tagged')).rollbacks"
    assert db.value(rollbacks) == 1
    server.clock.step(3600 + 1000)

    moved = db.column("SELECT name FROM idgen.skip_ahead(duration => '48 hours')")
    assert moved == ["ahead", "cached", "default", "error", "offset", "sony", "tag", "wait"]
    server.restart("immediate")
    db = server.connect()
    hours = """SELECT round(extract(epoch FROM snowflake_timestamp(
                   snowflake_nextval(name), snowflake_layout(name)) - now()) / 3600)
               FROM unnest(%s::text[]) name"""
    assert db.column(hours, moved) == [58] + [48] * 7
    assert db.value(rollbacks) == 1


def test_cutover_to_a_logical_replica(new_server):
    old = new_server({"wal_level": "logical", "idgen.node_id": 200})
    new = new_server({"idgen.node_id": 1}, extension=False)
    for server in (old, new):
        server.execute("CREATE ROLE app LOGIN")
    sample.fill(old.connect())
    new.psql(old.pg_dump("--schema-only"))
    new.execute("SELECT idgen.key_create('k', %s)", old.value("SELECT idgen.key_export('k')"))
    old.execute("CREATE PUBLICATION shop FOR TABLE shop.orders")
    new.execute(f"CREATE SUBSCRIPTION shop CONNECTION $${old.conninfo()}$$ PUBLICATION shop")
    old.execute("INSERT INTO shop.orders SELECT FROM generate_series(1, 50)")
    wait_until(lambda: new.value("SELECT count(*) FROM shop.orders") == 100, "the subscriber")

    assert new.value("SELECT snowflake_nextval() < min(id) FROM shop.orders")
    assert new.value("SELECT count(past) FROM idgen.resync()") == 4
    new.restart("immediate")
    sample.assert_next_ids_are_above(new.connect(user="app"))

    unstored = old.value("SELECT max(id) FROM segment_batch('links', 5000) id")
    assert new.value("SELECT segment_next('links')") < unstored
    positions = old.value("SELECT idgen.export_positions()::text")
    assert new.value("SELECT bool_and(found) FROM idgen.import_positions(%s::jsonb)", positions)
    assert new.value("SELECT segment_next('links')") > unstored


def test_a_remote_tag_is_resynced_but_not_skipped(new_server, db):
    hub = new_server(tcp=True)
    hub.execute("SELECT segment_create('t')")
    db.execute(f"""
        CREATE SERVER hub FOREIGN DATA WRAPPER idgen_postgres
            OPTIONS ({hub_options(hub)}, timeout '60s');
        SELECT segment_create('t', source => 'hub');
        CREATE TABLE t (id bigint DEFAULT segment_next('t'))""")
    insert = "INSERT INTO t DEFAULT VALUES RETURNING id"
    assert db.value(insert) == 1
    assert db.column("SELECT name FROM idgen.skip_ahead(1000000)") == ["default"]
    assert db.value(insert) == 2
    db.execute("INSERT INTO t VALUES (50000); SELECT idgen.resync()")
    assert db.value(insert) == 50001


def test_resync_reaches_a_connection_that_has_cached_ids(server, db):
    db.execute("""SELECT segment_create('t', cache => 100), segment_next('t');
                  CREATE TABLE t (id bigint DEFAULT segment_next('t'));
                  INSERT INTO t VALUES (50)""")
    server.execute("SELECT idgen.resync()")
    assert db.value("SELECT segment_next('t')") > 50
