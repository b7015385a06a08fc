"""Each earlier release and today's release at once: on one server, and on two that talk."""

import pytest

import lost_wal
from harness import ROOT, copy_of_release, manual, raises_sqlstate, releases
from harness.fleet import hub_options
from registry_fixtures import number, prefixed
from standin_fixtures import owned_database, standin_text

UPDATE = "ALTER EXTENSION pg_idgen UPDATE"
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'pg_idgen'"
INSERT = "INSERT INTO orders DEFAULT VALUES RETURNING *"


def readme_example():
    return next(block for block in manual.blocks(ROOT / "README.md") if block.language == "sql")


def assert_rising(rows):
    for column in zip(*rows):
        assert list(column) == sorted(set(column))


def test_new_files_under_a_running_server(release, released, new_server, installation):
    """Two libraries must not draw from one counter, each through its own shared memory."""
    with copy_of_release(release) as copy:
        server = new_server(installation=copy, extension=False)
        manual.run_blocks(server, [readme_example()])
        rows = server.rows("TABLE orders")
        copy.install_extension_of(installation)
        for draw in ["segment_next('orders')", "snowflake_nextval()"]:
            with raises_sqlstate("55000", "Restart the server"):
                server.execute(f"SELECT {draw}")
        server.restart()
        rows += server.rows(INSERT)
        server.execute(UPDATE)
        assert server.value(VERSION) == releases.VERSION
        assert_rising(rows + server.rows(INSERT))
        server.destroy()


def test_the_readme_example_after_an_update(server, release):
    server.execute(f"DROP EXTENSION pg_idgen; CREATE EXTENSION pg_idgen VERSION '{release}'")
    example = readme_example()
    example.text = example.text.replace("CREATE EXTENSION pg_idgen", UPDATE)
    manual.run_blocks(server, [example])
    assert server.value(VERSION) == releases.VERSION
    assert_rising(server.rows("TABLE orders") + server.rows(INSERT))


@pytest.mark.parametrize("is_updated", [False, True], ids=["new files", "updated"])
def test_a_standby_with_the_new_files_skips_when_promoted(
    release, released, installation, new_server, is_updated
):
    primary = new_server(installation=released)
    primary.execute(lost_wal.CREATE)
    lost_wal.draw(primary)
    standby = primary.standby()
    lost_wal.cut_off(primary, standby)
    lost = lost_wal.draw(primary, 20000)
    primary.crash()
    standby.stop()
    standby.installation = installation
    standby.start().promote()
    if is_updated:
        # 1.0 left no stamps, and the update takes what it finds for the truth.
        if release == "1.0":
            lost_wal.draw(standby)
        standby.execute(UPDATE)
    assert lost_wal.are_above(lost_wal.draw(standby), lost)


@pytest.mark.parametrize("release", ["1.1"], indirect=True)
def test_a_skip_that_is_due_on_a_users_sequence_outlives_the_update(
    released, installation, new_server
):
    draw = "SELECT max(segment_nextval('s')) FROM generate_series(1, %s)"
    primary = new_server(installation=released)
    primary.execute("CREATE SEQUENCE s")
    primary.value(draw, 1)
    standby = primary.standby()
    lost_wal.cut_off(primary, standby)
    lost = primary.value(draw, 20000)
    standby.promote()
    standby.stop()
    standby.installation = installation
    standby.start().execute(UPDATE)
    assert standby.value(draw, 1) > lost


def test_the_update_itself_skips_nothing(released, installation, new_server):
    server = new_server(installation=released)
    server.execute("SELECT segment_create('tag'), segment_next('tag')")
    reserved = lost_wal.max_id(server)
    server.stop()
    server.installation = installation
    server.start().execute(UPDATE)
    assert server.value("SELECT segment_next('tag')") == reserved + 1
    assert server.rows("TABLE idgen.health") == []


def test_a_copy_from_between_the_update_and_the_next_draw(released, installation, new_server):
    server = new_server(installation=released)
    server.execute(lost_wal.CREATE)
    lost_wal.draw(server)
    server.stop()
    server.installation = installation
    server.start().execute(UPDATE)
    server.stop()
    snapshot = server.snapshot()
    lost = lost_wal.draw(server.start(), 20000)
    server.stop()
    server.roll_back(snapshot, in_place=False)
    assert lost_wal.are_above(lost_wal.draw(server.start()), lost)


def test_the_standin_is_replaced_in_place_and_taken_over(released, server):
    old_file = released.directory("sharedir") / "extension/pg_idgen_standin.sql"
    # Where the release had none, this one's loads over itself.
    first = old_file.read_text() if old_file.exists() else standin_text(server)
    for name, is_reloaded in (("reloaded", True), ("direct", False)):
        owner = owned_database(server, name, "nothing")
        owner.execute(first)
        owner.execute("""
            SELECT segment_create('orders', delta => 5, remainder => 2),
                   snowflake_advance('default', snowflake_min(now() + '1 h'));
            CREATE TABLE orders (a bigint DEFAULT segment_next('orders'),
                                 b bigint DEFAULT snowflake_nextval());
            CREATE INDEX by_time ON orders (snowflake_timestamp(b));
            REVOKE EXECUTE ON FUNCTION uuid_v4 FROM PUBLIC""")
        rows = [owner.row(INSERT)]
        if is_reloaded:
            with raises_sqlstate("3F000", "another schema"):
                owner.execute(f"SET search_path = idgen; {standin_text(server)}")
            owner.execute(standin_text(server))
            rows.append(owner.row(INSERT))
        server.connect(dbname=name).execute("CREATE EXTENSION pg_idgen")
        rows.append(owner.row(INSERT))
        assert_rising(rows)
        assert {a % 5 for a, _ in rows} == {2}
        owner.execute("SET enable_seqscan = off")
        by_time = "SELECT a, b FROM orders ORDER BY snowflake_timestamp(b)"
        assert "Index Scan using by_time" in owner.value(f"EXPLAIN {by_time}")
        assert sorted(owner.rows(by_time)) == rows
        assert not owner.value("SELECT has_function_privilege('app', 'uuid_v4()', 'EXECUTE')")


@pytest.fixture(params=["old hub", "new hub"])
def hub(request, released, new_server):
    return new_server(installation=released if request.param == "old hub" else None, tcp=True)


def test_both_releases_take_ranges_from_one_hub(hub, released, new_server):
    hub.execute("SELECT segment_create('t', delta => 5, remainder => 3)")
    servers = [new_server(installation=released), new_server()]
    for server in servers:
        server.execute(f"""
            CREATE SERVER h FOREIGN DATA WRAPPER idgen_postgres
                OPTIONS ({hub_options(hub)}, timeout '60s');
            SELECT segment_create('t', step => 50, max_step => 50, source => 'h')""")
    drawn = [one.column("SELECT segment_batch('t', 200)") for one in [*servers, hub] * 3]
    ids = sum(drawn, [])
    assert len(set(ids)) == len(ids) == 1800 and {one % 5 for one in ids} == {3}


@pytest.mark.parametrize("assignment", ["sticky", "disposable"])
def test_both_releases_take_node_numbers_from_one_hub(hub, released, new_server, assignment):
    shared = prefixed(
        node_registry=f"postgresql://postgres@127.0.0.1:{hub.port}/postgres",
        node_assignment=assignment,
        registry_timeout="60s",
    )
    members = {
        "old": new_server(shared | prefixed(node_name="old"), installation=released),
        "new": new_server(shared | prefixed(node_name="new")),
    }
    numbers = {name: number(server) for name, server in members.items()}
    assert numbers["old"] != numbers["new"]
    for server in members.values():
        assert dict(server.rows("SELECT name, node FROM idgen.nodes WHERE live")) == numbers


def test_a_member_keeps_its_number_through_its_upgrade(hub, released, installation, new_server):
    uri = f"postgresql://postgres@127.0.0.1:{hub.port}/postgres"
    settings = prefixed(node_registry=uri, node_name="a", node_range="5-9", registry_timeout="60s")
    server = new_server(settings, installation=released)
    before = number(server), server.value("SELECT snowflake_nextval()")
    server.stop()
    # With the hub down, only the record that it left in the data directory can give the number.
    hub.stop()
    server.installation = installation
    server.start().execute(UPDATE)
    assert number(server) == before[0] >= 5
    assert server.value("SELECT snowflake_nextval()") > before[1]
