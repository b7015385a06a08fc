"""The stand-in does what the extension does, and gives way to it."""

import difflib
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT, raises_sqlstate
from standin_fixtures import owned_database, quick_server, standin_text  # noqa: F401


@pytest.fixture(params=["extension", "standin"])
def either(request, server):
    return owned_database(server, "shop", request.param)


SIGNATURES = """
    SELECT proname, replace(pg_get_function_arguments(oid), 'id ulid', 'id uuid'),
           replace(pg_get_function_result(oid), 'ulid', 'uuid'),
           provolatile, proisstrict, proparallel
    FROM pg_proc WHERE pronamespace = 'public'::regnamespace"""

MORE_CASES = r"""
    SELECT layout, snowflake_min('2026-01-01', layout), snowflake_max('2026-01-01', layout),
           snowflake_compose('2026-01-01', 5, 3, layout), snowflake_decode(987654321987654, layout)
    FROM unnest(ARRAY['leaf,datacenter=3,worker=7', 'default, NODE = 9,rollbacks=1', 'sonyflake',
                      'js,tick=1 min,epoch=2001-02-03T04:05:06+07:00', 'discord,', 'tagged',
                      'time=41,sequence=12,node=10,epoch=2023-01-01', 'twitter,worker=0']) layout;
    SELECT item, snowflake_timestamp(987654321, 'js,' || item)
    FROM unnest(ARRAY['epoch=2020-01-02 03:04 UTC', 'epoch=2020-1-2Z', 'epoch=2020-01-02 gmt',
                      'epoch=2020-01-02T 3:4:5.678 -0330', 'epoch=2020-01-02+130', 'epoch=0',
                      'tick=1 sec', 'tick=2 Minutes', 'tick=3mins', 'tick=5 usec', 'time=041',
                      'tick=10 milliseconds', 'tick=7 microseconds', 'tick=2 seconds']) item;
    SELECT snowflake_create('seconds', 'js,epoch=1577836800');
    SELECT snowflake_min(now(), 'js,epoch=2020-01-01 24:00');
    SELECT snowflake_min(now(), 'js,epoch=2020-01-01 10:00:00.1234567');
    SELECT snowflake_min(now(), 'leaf,time=40,time=39');
    SELECT snowflake_min(now(), 'leaf,node=4,worker=4');
    SELECT ulid_min('2026-01-01')::uuid, ulid_max('2026-01-01')::uuid,
           ulid_timestamp(ulid_at('2026-01-01 00:00:00.0019')), ulid() < ulid(),
           ulid_timestamp(ulid_random()) - now() < '1 min';
    SELECT ulid_at('1969-01-01');
    SELECT segment_create('a', start => 10, delta => 4, remainder => 3, max_value => 30);
    SELECT segment_next('a'), segment_currval('a'), array(SELECT segment_batch('a', 2));
    SELECT segment_advance('a', 23);
    SELECT segment_advance('a', 2);
    SELECT segment_next('a');
    SELECT segment_next('a');
    SELECT segment_set('a', 'max_value', NULL);
    SELECT segment_next('a') % 4;
    SELECT segment_alter('a', delta => 7, remainder => 2);
    SELECT segment_next('a') % 7, segment_next(NULL), segment_next('a') > 27;
    SELECT segment_create('a');
    SELECT segment_create('a', if_not_exists => true);
    SELECT segment_create('订单 ''; --', start => 0);
    CREATE TABLE t (id bigint DEFAULT segment_next('订单 ''; --'), n serial);
    INSERT INTO t DEFAULT VALUES RETURNING id, segment_nextval('t_n_seq') > n;
    SELECT segment_drop('订单 ''; --');
    SELECT segment_drop('订单 ''; --', force => true);
    SELECT segment_drop('none', if_exists => true);
    SELECT segment_drop('none');
    SELECT segment_next('none');
    SELECT segment_create('');
    SELECT segment_create(NULL);
    SELECT segment_create(repeat('x', 129));
    SELECT segment_create('b', delta => 0);
    SELECT segment_create('b', delta => 2, remainder => 2);
    SELECT segment_set('a', 'start', '5');
    SELECT segment_set('a', 'colour', '5');
    SELECT segment_set('a', 'step', 'many');
    SELECT segment_set('a', 'failover_gap', '1 s');
    SELECT segment_set('a', 'failover_gap', '-1');
    SELECT segment_set('a', 'failover_gap', '5000');
    SELECT segment_batch('a', -1);
    SELECT segment_grant('a', 'nobody');
    SELECT snowflake_create('s', 'sonyflake');
    SELECT snowflake_layout('s'), snowflake_layout('default');
    SELECT snowflake_nextval('s') = snowflake_currval('s');
    SELECT snowflake_timestamp(snowflake_nextval()) - now() BETWEEN '-1 s' AND '1 min';
    SELECT snowflake_advance('s', snowflake_min('2100-01-01', 'sonyflake'));
    SELECT snowflake_advance('s', snowflake_max('2100-01-01', 'sonyflake'), force => true);
    SELECT snowflake_nextval('s') > snowflake_max('2100-01-01', 'sonyflake');
    SELECT snowflake_alter('s', on_clock_rollback => 'panic');
    SELECT snowflake_set('s', 'spread', 'false');
    SELECT snowflake_set('s', 'failover_gap', 'long');
    SELECT snowflake_set('s', 'failover_gap', '1 min');
    SELECT snowflake_alter('s', max_wait => '-1 s');
    SELECT snowflake_create('u', 'node=10,time=41,sequence=12');
    SELECT snowflake_drop('default');
    SELECT snowflake_drop('s');
    SELECT snowflake_nextval('s');
"""


def test_the_same_statements_give_the_same_rows_and_sqlstates(server):
    ours, theirs = (owned_database(server, name, name) for name in ("standin", "extension"))
    signatures = set(ours.rows(SIGNATURES))
    assert len(signatures) > 40 and signatures - set(theirs.rows(SIGNATURES)) == set()

    files = [ROOT / "sql" / name for name in ("uuid.sql", "snowflake_decode.sql")]
    script = "".join(file.read_text() for file in files) + MORE_CASES
    script = script.replace("10000)", "300)").replace(";\n", ";\n\\echo :SQLSTATE\n")
    ours, theirs = (
        server.run("psql", "-XqAt", "-e", "-d", name, input=script).stdout.splitlines()
        for name in ("standin", "extension")
    )
    assert "2200H" in theirs
    assert ours == theirs, "\n".join(difflib.unified_diff(theirs, ours, n=2))


def test_rights(server, either):
    either.execute("SELECT segment_create('a'), snowflake_create('a')")
    app = server.connect(dbname="shop", user="app")
    assert app.value("SELECT snowflake_nextval()") > 0
    for kind, draw in (("segment", "segment_next('a')"), ("snowflake", "snowflake_nextval('a')")):
        either.execute(f"SELECT {kind}_grant('a', 'app')")
        assert app.value(f"SELECT {draw}") < app.value(f"SELECT {draw}")
        for call in ("create('b')", "drop('a')", "advance('a', 9)", "grant('a', 'PUBLIC')"):
            with raises_sqlstate("42501"):
                app.execute(f"SELECT {kind}_{call}")
        either.execute(f"SELECT {kind}_revoke('a', 'app')")
        with raises_sqlstate("42501"):
            app.execute(f"SELECT {draw}")
    either.execute("GRANT CREATE ON SCHEMA idgen TO app")
    app.execute("SELECT snowflake_create('b')")
    assert app.value("SELECT snowflake_nextval('b')") > 0


# The first tick holds 4 IDs and overflows all the time. The second keeps falling behind the clock.
@pytest.mark.parametrize("layout", ["time=41,node=4,sequence=2", "time=55,sequence=1,tick=20us"])
def test_connections_at_once_get_distinct_rising_ids(server, either, layout):
    either.execute("SELECT snowflake_create('s', %s)", [layout])
    draw = "SELECT snowflake_nextval('s') FROM generate_series(1, 1000)"
    with ThreadPoolExecutor(6) as pool:
        sessions = [server.connect(dbname="shop") for _ in range(6)]
        batches = list(pool.map(lambda session: session.column(draw), sessions))
    assert all(batch == sorted(batch) for batch in batches)
    assert len({id for batch in batches for id in batch}) == 6000


def test_no_lock_outlives_a_draw_or_an_error(server):
    db = owned_database(server, "shop", "standin")
    db.execute("SELECT snowflake_create('old', 'baidu')")
    locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
    db.execute("BEGIN; SELECT snowflake_nextval()")
    assert db.value(locks) == 0
    with raises_sqlstate("2200H"):
        db.execute("SELECT snowflake_nextval('old')")
    assert server.value(locks) == 0


def test_ids_rise_through_a_crash_and_a_step_of_the_clock(new_server):
    server = new_server(extension=False, fake_clock=True)
    server.execute(standin_text(server))
    server.execute("SELECT segment_create('a'); CREATE TABLE t (a bigint, s bigint)")
    insert = "INSERT INTO t VALUES (segment_next('a'), snowflake_nextval()) RETURNING *"
    [before] = server.rows(insert)
    server.crash()
    server.clock.step(-3600)
    server.start()
    [after] = server.rows(insert)
    assert after[0] > before[0] and after[1] > before[1]


def test_a_copy_with_another_node_number_does_not_repeat_ids(server):
    db = owned_database(server, "shop", "standin")
    db.execute("SET idgen.node_id = 1; SELECT segment_create('a', delta => 3, remainder => -1)")
    assert db.value("SELECT segment_next('a')") == 1
    db.execute("SET idgen.node_id = 2")
    with raises_sqlstate("55000", "remainder"):
        db.execute("SELECT segment_next('a')")
    db.execute("SELECT segment_alter('a')")
    assert db.value("SELECT segment_next('a')") == 5
    db.execute("SELECT segment_set('a', 'remainder', ' -1')")
    assert db.value("SELECT segment_next('a')") == 8
    assert db.value("SELECT node FROM snowflake_decode(snowflake_nextval())") == 2
    with raises_sqlstate("0A000", "source"):
        db.execute("SELECT segment_create('b', source => 'redis')")


def test_a_node_number_that_the_extension_would_read_as_octal_is_refused(server):
    db = owned_database(server, "shop", "standin")
    node = "SELECT node FROM snowflake_decode(snowflake_nextval())"
    db.execute("SET idgen.node_id = '007'")
    assert db.value(node) == 7
    db.execute("SET idgen.node_id = '010'")
    with raises_sqlstate("22023", "ambiguous"):
        db.execute(node)


def test_tags_from_a_dump_without_data_begin_at_their_start(server, either):
    either.execute(
        """SELECT segment_create('a');
           SELECT segment_create('b', start => 95, delta => 10, remainder => 3);
           SELECT segment_next('a'), segment_next('b')"""
    )
    copy = owned_database(server, "copy", "nothing")
    server.psql(server.pg_dump("--schema-only", "shop"), "-d", "copy")
    assert copy.row("SELECT segment_next('a'), segment_next('b')") == (1, 103)


def test_a_counter_whose_options_are_out_of_sight_does_not_start_again(server):
    db = owned_database(server, "shop", "standin")
    older = server.connect(dbname="shop", user="owner")
    older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.execute("SELECT segment_create('a'); SELECT segment_batch('a', 10)")
    with raises_sqlstate("55000", "comment"):
        older.execute("SELECT segment_advance('a', 3)")
    older.execute("ROLLBACK")
    db.execute("COMMENT ON SEQUENCE idgen.tag_a IS NULL")
    with raises_sqlstate("55000", "comment"):
        db.execute("SELECT segment_alter('a')")
    assert db.value("SELECT nextval('idgen.tag_a')") == 11


def test_it_does_not_load_over_the_extension(server, db):
    with raises_sqlstate("42P06"):
        db.execute(standin_text(server))


def test_create_extension_takes_over_and_eject_gives_back(server):
    owner = owned_database(server, "shop", "standin")
    owner.execute(
        """SELECT segment_create('订单', delta => 5, remainder => 2, step => 7, description => 'x'),
                  snowflake_create('s', 'sonyflake'), segment_grant('订单', 'app'),
                  snowflake_grant('s', 'app');
           SELECT snowflake_advance('s', snowflake_min(now() + '1 h', 'sonyflake')),
                  snowflake_advance('default', snowflake_min(now() + '1 h'));
           CREATE SEQUENCE n;
           CREATE TABLE t (a bigint DEFAULT segment_next('订单'),
                           b bigint DEFAULT snowflake_nextval('s'),
                           c bigint DEFAULT snowflake_nextval(),
                           d bigint DEFAULT segment_nextval('n'), e uuid DEFAULT ulid(),
                           at timestamptz GENERATED ALWAYS AS (ulid_timestamp(e)) STORED);
           CREATE INDEX ON t (snowflake_timestamp(c), ulid_timestamp(e));
           GRANT ALL ON t, n TO app; GRANT CREATE ON SCHEMA idgen TO app"""
    )
    app, admin = server.connect(dbname="shop", user="app"), server.connect(dbname="shop")
    insert = "INSERT INTO t DEFAULT VALUES RETURNING a, b, c, d, e"
    last = app.row(insert)
    for _ in range(2):
        for step in ("CREATE EXTENSION pg_idgen", "SELECT idgen.eject(); DROP EXTENSION pg_idgen"):
            admin.execute(step)
            row = app.row(insert)
            assert all(new > old for new, old in zip(row, last)) and row[0] % 5 == 2
            last = row
            app.execute("SELECT segment_create('mine'), segment_drop('mine')")
    admin.execute("DROP TABLE t; CREATE EXTENSION pg_idgen")
    assert admin.rows("SELECT biz_tag, step, description FROM idgen.segments") == [("订单", 7, "x")]
    assert admin.value("SELECT owner FROM idgen.generators WHERE name = 's'") == "owner"
    assert admin.value("SELECT to_regnamespace('idgen_standin')") is None
    assert admin.column(
        """SELECT DISTINCT proowner::regrole::text || prosecdef FROM pg_proc
           WHERE pronamespace = 'public'::regnamespace"""
    ) == [admin.value("SELECT current_user || 'false'")]
    assert admin.rows("SELECT * FROM idgen.health WHERE problem ~ 'may repeat'") == []
    assert "CREATE SEQUENCE idgen.snow_s" in server.pg_dump("shop")


def test_the_extension_must_go_in_the_schema_of_the_standin(server):
    owner = owned_database(server, "shop", "nothing")
    owner.execute('CREATE SCHEMA "Ids"; SET search_path = "Ids"')
    owner.execute(standin_text(server))
    owner.execute("CREATE TABLE t (id bigint DEFAULT snowflake_nextval())")
    admin = server.connect(dbname="shop")
    with raises_sqlstate("3F000", "Ids"):
        admin.execute("CREATE EXTENSION pg_idgen")
    admin.execute('CREATE EXTENSION pg_idgen SCHEMA "Ids"')
    owner.execute("ALTER TABLE t ADD u ulid UNIQUE DEFAULT ulid() CHECK (u > ulid_min('epoch'))")
    admin.execute("SELECT idgen.eject(); DROP EXTENSION pg_idgen")
    assert owner.value("INSERT INTO t DEFAULT VALUES RETURNING id") > 0
