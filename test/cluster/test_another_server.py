"""Whatever makes a server another one, its generators skip their gaps, and leave room."""

import pytest

from harness import manual, raises_sqlstate, wait_until
from harness.system import run
from lost_wal import CREATE, are_above, cut_off, draw, problems

SEQUENCE = "SELECT max(segment_nextval('s')) FROM generate_series(1, %s)"
INSERT = "INSERT INTO t SELECT FROM generate_series(1, %s) RETURNING *"


@pytest.fixture
def original(new_server):
    server = new_server()
    server.execute(f"{CREATE}; CREATE SEQUENCE s")
    draw_all(server, 10)
    return server


def draw_all(server, count=1):
    return *draw(server, count), server.value(SEQUENCE, count)


def upgraded(new_server, old, *options, settings=None):
    new = new_server(settings, extension=False)
    old.stop()
    new.stop()
    new.upgrade_from(old, *options)
    return new.start()


def test_a_copy_of_the_directory_but_not_a_change_of_its_owner(original):
    original.stop()
    snapshot = original.snapshot()
    run("chown", "-R", f"--reference={original.data}", original.data)
    assert original.start().value(SEQUENCE, 1) == 11
    lost = draw_all(original, 20000)
    lost_cached = original.value("SELECT max(id) FROM snowflake_batch(500000, 'cached') id")
    original.stop()
    original.roll_back(snapshot, in_place=False)
    first = draw_all(original.start())
    assert are_above(first, lost) and first[3] > lost_cached
    (problem,) = problems(original)
    assert "copy of its files" in problem


@pytest.mark.parametrize("mode", ["--link", "--swap"])
def test_a_failover_and_then_pg_upgrade(original, new_server, mode):
    modes = [mode] if mode == "--link" or original.installation.major >= 18 else []
    standby = original.standby()
    cut_off(original, standby)
    lost = draw_all(original, 20000)
    standby.promote()
    new = upgraded(new_server, standby, *modes)
    new.execute("""SET check_function_bodies = off;
                   SELECT segment_set('tag', 'description', 'as migrations do'), nextval('s')""")
    # Wherever pg_upgrade's own records lie in the WAL.
    new.execute("SELECT pg_switch_wal(); SELECT setval('s', last_value) FROM s")
    assert are_above(draw_all(new), lost)
    # --swap keeps the records, and all test servers have one system identifier, as copies have.
    assert [problem for problem in problems(new) if "copy of its files" not in problem] == []


@pytest.mark.timeout(900)
def test_a_failover_and_then_pg_upgrade_of_sequences_that_fill_wal_segments(new_server):
    settings = {"fsync": "off", "max_locks_per_transaction": 1000}
    old, new = new_server(settings), new_server(settings, extension=False)
    for server in (old, new):
        server.stop()
        server.run("pg_resetwal", "--wal-segsize=1", server.data, as_server_user=True)
    old.start().execute("""DO $$ BEGIN FOR n IN 1..11000 LOOP
                               EXECUTE 'CREATE SEQUENCE s' || n; END LOOP; END $$""")
    draws = """SELECT min(id), max(id) FROM generate_series(1, 11000) n,
                                            segment_nextval(('s' || n)::regclass) id"""
    assert old.rows(draws) == [(1, 1)]
    standby = old.standby()
    cut_off(old, standby)
    assert old.rows(draws) == [(2, 2)]
    standby.promote()
    standby.stop()
    new.upgrade_from(standby, "--link")
    assert new.start().rows(draws)[0][0] > 100000


@pytest.mark.parametrize("way", ["pg_upgrade", "dump", "copy"])
def test_a_move_and_then_a_failover_that_loses_the_first_draws(original, new_server, way):
    if way == "pg_upgrade":
        moved = upgraded(new_server, original)
    elif way == "dump":
        moved = new_server(extension=False)
        moved.psql(original.pg_dump())
    else:
        original.stop()
        original.roll_back(original.snapshot(), in_place=False)
        moved = original.start()
        moved.execute("SELECT segment_create('other'), segment_next('other')")
    standby = moved.standby()
    cut_off(moved, standby)
    lost = draw_all(moved, 100)
    standby.promote()
    assert are_above(draw_all(standby), lost)


@pytest.mark.parametrize("options", [[], ["--data-only"]], ids=["whole", "over migrations"])
def test_a_dump_in_the_same_server(original, options):
    dump = original.pg_dump(*options)
    lost = draw_all(original, 20000)
    original.create_database("copy", extension=bool(options))
    original.database = "copy"
    if options:
        original.execute(f"{CREATE}; CREATE SEQUENCE s")
        draw_all(original)
    original.psql(dump)
    first = draw_all(original)
    assert are_above(first, lost)
    assert original.value("SELECT segment_next('unused')") == 1
    assert "restored from a dump" in problems(original)[0]

    original.restart()
    original.execute("CREATE SEQUENCE later; SELECT setval('later', 40)")
    assert original.value(SEQUENCE, 1) == first[-1] + 1
    assert original.value("SELECT segment_nextval('later')") == 41


def test_fixtures_schemas_and_templates_skip_nothing(original):
    original.create_database("schema", extension=False)
    original.psql(original.pg_dump("--schema-only"), "-d", "schema")
    original.execute("CREATE DATABASE copy TEMPLATE schema")
    for original.database in ("schema", "copy"):
        original.execute("SELECT setval('s', 500)")
        assert original.value(SEQUENCE, 1) == 501
        assert draw(original)[:2] == (1, 3)
        assert problems(original) == []


def test_a_skip_leaves_room_in_the_narrowest_column_or_code(new_server):
    primary = new_server()
    primary.execute("""
        SELECT segment_create(tag) FROM unnest('{small,code,own,wide}'::text[]) tag;
        SELECT segment_set('own', 'failover_gap', '20000'), idgen.key_create('k');
        CREATE TABLE t (a smallint DEFAULT segment_next('small'),
                        b smallint DEFAULT segment_next('own'), c smallserial,
                        d text DEFAULT short_code('code', 'k', 4));
        SELECT idgen.convert_column('t', 'c', 'sequence');
        CREATE ROLE stranger; CREATE TABLE theirs (id smallint DEFAULT segment_next('wide'));
        ALTER TABLE theirs OWNER TO stranger;
        SELECT segment_advance('code', 10000000), segment_next('wide')""")
    primary.rows(INSERT, 1)
    standby = primary.standby()
    standby.promote()
    standby.rows(INSERT, 1)
    standby.execute("SELECT segment_next('wide')")
    skips = dict(standby.rows("SELECT biz_tag, last_skip_to - last_skip_from "
                              "FROM idgen.segment_status"))
    assert skips == {"small": 317, "public.t_c_seq": 32 + 327, "own": 20000, "wide": 100000,
                     "code": (62**4 - 1 - 10001000) // 100}
    shortened = standby.column("SELECT object FROM idgen.health WHERE problem ~ 'shortened'")
    assert shortened == ['segment tag "code"', 'segment tag "small"', "sequence public.t_c_seq"]
    with raises_sqlstate("2200H", "t_c_seq"):
        standby.execute("SELECT idgen.skip_ahead(100000)")
    assert standby.rows(INSERT, 1)[0][2] < 1000


@pytest.mark.parametrize("cure", ["set", "accept"])
def test_a_node_number_that_a_dump_has_lost(server, new_server, cure):
    original = new_server({"idgen.node_id": 7})
    original.execute("SELECT snowflake_nextval()")
    original.execute("SET idgen.node_id = 9; SELECT snowflake_nextval()")
    server.psql(original.pg_dump())
    with raises_sqlstate("55000", "had node number 7"):
        server.execute("SELECT snowflake_nextval()")
    assert "it is not set, and this database had node number 7" in problems(server)
    server.execute("SELECT idgen.acknowledge()" if cure == "accept"
                   else f"ALTER DATABASE {server.database} SET idgen.node_id = 8")
    node = server.value("SELECT node FROM snowflake_decode(snowflake_nextval())")
    assert node == (0 if cure == "accept" else 8)


def test_a_node_number_that_pg_upgrade_has_lost(new_server):
    old = new_server({"idgen.node_id": 7})
    old.execute("SELECT snowflake_nextval()")
    with raises_sqlstate("55000", "had node number 7"):
        upgraded(new_server, old).execute("SELECT snowflake_nextval()")


def test_the_recipe_for_a_staging_copy(original):
    copy = original.standby()
    copy.promote()
    copy.psql(manual.snippet("staging-copy"))
    theirs, ours = draw_all(original, 300000), draw_all(copy)
    assert ours[0] > theirs[0] and ours[-1] > theirs[-1]
    node = "SELECT node FROM snowflake_decode(snowflake_nextval())"
    wait_until(lambda: copy.value(node) == 1023, "the reload")


def test_health_warns_when_fsync_is_off(new_server):
    assert new_server({"fsync": "off"}).column("SELECT object FROM idgen.health") == [
        "setting fsync"]
