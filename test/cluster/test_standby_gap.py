"""The primary keeps within a gap of its standbys, or says that it has not."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import raises_sqlstate, wait_until
from lost_wal import CREATE, cut_off, draw, max_id, problems

BEYOND = "drawn further than a promotion of its slowest standby would skip"


@pytest.fixture
def pair(new_server):
    primary = new_server({"fsync": "off"})
    primary.execute("SELECT pg_create_physical_replication_slot('one', true)")
    standby = primary.standby({"primary_slot_name": "one"})
    primary.execute(CREATE)
    primary.execute("""SELECT segment_set('tag', 'failover_gap', '5000'),
                              snowflake_set('cached', 'failover_gap', '1 min')""")
    draw(primary)
    return primary, standby


def confirmed(primary):
    primary.execute("SELECT pg_logical_emit_message(true, 'test', '')")
    end = primary.value("SELECT pg_current_wal_flush_lsn()::text")
    query = "SELECT restart_lsn >= %s::pg_lsn FROM pg_replication_slots"
    wait_until(lambda: primary.value(query, end), "the standby to confirm")


def last_before_the_wait(primary, expression):
    """Notices reach the client even though the statement then fails."""
    session, seen = primary.connect(options="-c statement_timeout=1500ms"), []
    session.add_notice_handler(lambda notice: seen.append(int(notice.message_primary)))
    session.execute(f"""
        DO $$ DECLARE id bigint; BEGIN
            LOOP id := {expression}; END LOOP;
        EXCEPTION WHEN query_canceled THEN RAISE NOTICE '%', id; END $$""")
    return seen[0]


def test_health_and_the_log_warn_while_a_standby_is_a_gap_behind(pair):
    primary, standby = pair
    confirmed(primary)
    cut_off(primary, standby)
    draw(primary, 2000)
    assert problems(primary) == [] and BEYOND not in primary.log()

    primary.execute("""SELECT count(*) FROM segment_batch('tag', 10000);
                       SELECT count(*) FROM snowflake_batch(1000000, 'cached')""")
    objects = primary.column("SELECT object FROM idgen.health WHERE problem ~ %s", BEYOND)
    assert objects == ['Snowflake generator "cached"', 'segment tag "tag"']
    assert [primary.log().count(f"{name} has {BEYOND}") for name in objects] == [1, 1]

    standby.configure({"primary_conninfo": primary.conninfo()})
    confirmed(primary)
    assert problems(primary) == []


def test_with_listed_slots_no_draw_passes_what_the_standby_would_skip(pair):
    primary, standby = pair
    primary.configure({"idgen.wait_for_slots": " One "})
    primary.execute("SELECT segment_create('blocks', cache => 300, max_step => 1000)")
    # Far beyond the gaps, while the standby keeps up.
    primary.execute("""SELECT count(*) FROM segment_batch('tag', 100000);
                       SELECT count(*) FROM snowflake_batch(2000000, 'cached')""")
    confirmed(primary)
    assert problems(primary) == []
    reserved = max_id(primary)
    cut_off(primary, standby)

    draws = ["segment_next('tag')", "segment_next('odd')", "segment_next('blocks')",
             "(segment_reserve('unused', 30000)).last_id", "snowflake_nextval('cached')"]
    with ThreadPoolExecutor(len(draws)) as pool:
        lost = list(pool.map(lambda one: last_before_the_wait(primary, one), draws))
    assert reserved < lost[0] <= reserved + 5000 and lost[3] == 90000
    assert problems(primary) == ["its standby is not connected, and draws will wait for it"]
    # No commit waits.
    primary.execute("CREATE TABLE t AS SELECT segment_create('other')::text")

    primary.crash()
    standby.promote()
    for expression, last in zip(draws, lost):
        assert standby.value(f"SELECT {expression}") > last, expression


def test_a_waiting_draw_goes_on_when_the_standby_is_back_or_off_the_list(pair):
    primary, standby = pair
    primary.configure({"idgen.wait_for_slots": "one"})
    cut_off(primary, standby)
    session = primary.connect()
    event = "IdgenSlots" if primary.installation.major >= 17 else "Extension"
    waiting = "SELECT wait_event = %s FROM pg_stat_activity WHERE pid = %s"
    for release in (
        lambda: standby.configure({"primary_conninfo": primary.conninfo()}),
        lambda: primary.configure({"idgen.wait_for_slots": None}),
    ):
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(session.value, "SELECT count(*) FROM segment_batch('tag', 50000)")
            wait_until(lambda: primary.value(waiting, event, session.pid), "the draw to wait")
            release()
            assert result.result() == 50000
        primary.configure({"idgen.wait_for_slots": "one, missing"})
        assert "it is no physical slot of this server" in problems(primary)[0]


def test_after_a_promotion_the_skip_has_used_the_gap(pair):
    primary, standby = pair
    cut_off(primary, standby)
    standby.configure({"idgen.wait_for_slots": "other"})
    standby.promote()
    session = standby.connect(options="-c statement_timeout=500ms")
    for expression in ("segment_next('tag')", "snowflake_nextval()"):
        with raises_sqlstate("57014"):
            session.value(f"SELECT {expression}")
    standby.execute("SELECT idgen.skip_gaps()")
    standby.configure({"idgen.wait_for_slots": ""})
    assert draw(standby)[0] > 10000


def test_a_new_slot_confirms_nothing(new_server):
    server = new_server({"idgen.wait_for_slots": "new"})
    server.execute("SELECT segment_create('tag')")
    server.execute("CHECKPOINT; SELECT pg_create_physical_replication_slot('new', true)")
    with raises_sqlstate("57014"):
        server.connect(options="-c statement_timeout=500ms").value("SELECT segment_next('tag')")


def test_a_standby_skips_to_the_limit_of_a_gap_that_was_rolled_back(pair):
    primary, standby = pair
    primary.configure({"idgen.wait_for_slots": "one"})
    primary.execute("SELECT segment_set('tag', 'failover_gap', '0')")
    primary.execute("BEGIN; SELECT segment_set('tag', 'failover_gap', '9000'); ROLLBACK")
    limit = max_id(primary) + 9000
    cut_off(primary, standby)
    standby.promote()
    assert standby.value("SELECT segment_next('tag')") == limit + 1


def test_a_list_that_cannot_be_read_stops_draws(new_server):
    server = new_server({"idgen.wait_for_slots": "one,,two"})
    with raises_sqlstate("55000", "idgen.wait_for_slots"):
        server.value("SELECT snowflake_nextval()")
