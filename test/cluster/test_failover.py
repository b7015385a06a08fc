"""After a promotion, every generator skips its gap before its first ID, and only then."""

import pytest

from harness.fleet import hub_options
from lost_wal import CREATE, are_above, cut_off, draw, max_id, problems

SKIPS = "SELECT count(last_skip_at) FROM idgen.segment_status"


@pytest.fixture
def pair(new_server):
    """A primary, and a standby on which replay must give the very pages that the primary has."""
    primary = new_server({"wal_consistency_checking": "sequence", "fsync": "off"})
    standby = primary.standby()
    primary.execute(CREATE)
    draw(primary, 10)
    return primary, standby


def fail_over(primary, standby, count=20000):
    cut_off(primary, standby)
    lost = draw(primary, count)
    primary.crash()
    standby.promote()
    return lost


def test_a_promoted_standby_skips_once(pair):
    primary, standby = pair
    reserved = max_id(primary)
    lost = fail_over(primary, standby)
    assert problems(standby) == []
    with standby.connect() as session:
        session.execute("BEGIN")
        assert session.value("SELECT segment_next('tag')") == reserved + 100001
        session.execute("ROLLBACK")
    first = draw(standby)
    assert are_above(first, lost) and first[1] % 7 == 3
    assert f'segment tag "tag" skipped from {reserved} to {reserved + 100000}' in standby.log()
    status = "SELECT last_skip_from, last_skip_to FROM idgen.segment_status WHERE biz_tag = 'tag'"

    for mode in ("immediate", "fast"):
        before = max_id(standby)
        standby.restart(mode)
        assert standby.value("SELECT segment_next('tag')") == before + 1
        assert standby.rows(status) == [(reserved, reserved + 100000)]
        assert standby.column("SELECT object FROM idgen.health") == ["setting fsync"]
    standby.execute("SELECT segment_create('later')")
    assert standby.value("SELECT segment_next('later')") == 1


def test_with_skipping_off_ids_repeat_and_health_says_so(pair):
    primary, standby = pair
    primary.execute("SELECT segment_set('odd', 'failover_gap', '0')")
    standby.configure({"idgen.auto_skip": "off"})
    lost = fail_over(primary, standby)
    assert standby.value("SELECT segment_next('tag')") < lost[0]
    (problem,) = problems(standby)
    assert "while skipping was off" in problem

    assert "odd" not in standby.column("SELECT name FROM idgen.skip_gaps()")
    tag, odd, *snowflakes = draw(standby)
    assert tag > lost[0] and odd < lost[1] and are_above(snowflakes, lost[2:])
    assert 'IDs of segment tag "odd" may repeat' in problems(standby)[0]
    standby.execute("SELECT idgen.acknowledge()")
    assert problems(standby) == []


def test_skip_gaps_makes_a_due_skip_and_no_second(pair):
    primary, standby = pair
    reserved = max_id(primary)
    fail_over(primary, standby)
    past = standby.value("SELECT past FROM idgen.skip_gaps() WHERE name = 'tag'")
    assert past == max_id(standby) == reserved + 100000


@pytest.mark.parametrize(
    "meddle",
    [
        "SELECT nextval('idgen.seg_tag')",
        "SELECT setval('idgen.seg_tag', 5000)",
        "SELECT setval('idgen.seg_tag', 1)",
        "ALTER SEQUENCE idgen.seg_tag CACHE 1",
        "SELECT segment_set('tag', 'failover_gap', '10')",
        "SELECT segment_advance('tag', 3000)",
    ],
)
def test_a_due_skip_outlives_what_comes_before_the_first_draw(pair, meddle):
    primary, standby = pair
    lost = fail_over(primary, standby)
    standby.execute(meddle)
    standby.restart("immediate")
    assert standby.value("SELECT segment_next('tag')") > lost[0]


def test_a_first_reservation_that_is_lost(new_server):
    primary = new_server()
    primary.execute(CREATE)
    # A schema-only dump gives counters with no stamp.
    schema = primary.pg_dump("--schema-only")
    primary.create_database("copy", extension=False)
    primary.database = "copy"
    primary.psql(schema)
    standby = primary.standby()
    lost = fail_over(primary, standby)
    assert are_above(draw(standby), lost)
    assert problems(standby) == []


def test_a_second_failover_that_loses_the_first_skip(pair):
    first, second = pair
    third = second.standby()
    reserved = max_id(first)
    fail_over(first, second)
    # The third learns of the new timeline, and of nothing that is drawn on it.
    cut_off(second, third)
    lost = draw(second, 60000)
    second.crash()
    third.promote()
    assert third.value("SELECT segment_next('tag')") == 2 * (reserved + 100000) + 1
    assert are_above(draw(third), lost)


def test_the_lead_is_an_offset_under_every_policy(new_server):
    primary = new_server()
    primary.execute("""SELECT snowflake_create(policy, 'tagged', policy, max_wait => '0 s')
                       FROM unnest('{offset,wait,tag,error}'::text[]) policy""")
    standby = primary.standby()
    primary.crash()
    standby.promote()
    leads = """SELECT snowflake_timestamp(snowflake_nextval(generator), layout) - now() > '5 s',
                      (snowflake_decode(snowflake_nextval(generator), layout)).rollbacks
               FROM idgen.snowflakes"""
    assert standby.rows(leads) == [(True, 0)] * 4
    standby.restart("immediate")
    assert [rollbacks for _, rollbacks in standby.rows(leads)] == [0] * 4


def test_a_tag_with_a_source_skips_nothing(new_server):
    hub, primary = new_server(tcp=True), new_server()
    hub.execute("SELECT segment_create('t')")
    primary.execute(f"""
        CREATE SERVER hub FOREIGN DATA WRAPPER idgen_postgres
            OPTIONS ({hub_options(hub)}, timeout '60s');
        SELECT segment_create('t', source => 'hub'), segment_next('t')""")
    standby = primary.standby()
    primary.crash()
    standby.promote()
    assert standby.value("SELECT segment_next('t')") == 1001
    assert standby.value(SKIPS) == 0


def test_a_draw_makes_an_asynchronous_creation_durable(new_server):
    server = new_server({"synchronous_commit": "off", "wal_writer_delay": "10s"})
    creator, other = server.connect(), server.connect()
    with creator.transaction():
        creator.execute("SELECT segment_create('tag'), segment_next('tag')")
    committed = creator.value("SELECT pg_current_wal_insert_lsn()::text")
    drawn = other.value("SELECT segment_next('tag')")
    assert other.value("SELECT pg_current_wal_flush_lsn() >= %s::pg_lsn", committed)
    server.kill()
    assert server.start().value("SELECT segment_next('tag')") > drawn


def test_a_counter_that_fell_is_repaired_after_a_restart(new_server):
    server = new_server()
    server.execute(CREATE)
    before = draw(server, 5000)
    server.execute("SELECT setval('idgen.seg_tag', 1), setval('idgen.snow_cached', 1)")
    server.restart()
    assert are_above(draw(server), before)
