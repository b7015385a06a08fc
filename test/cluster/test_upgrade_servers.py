"""The real 1.0 and today's release at the same time: on one server, and on two that talk."""

import pytest

from harness import ROOT, copy_of_release, manual, raises_sqlstate
from harness.fleet import hub_options
from registry_fixtures import number, prefixed

UPDATE = "ALTER EXTENSION pg_idgen UPDATE"
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'pg_idgen'"
INSERT = "INSERT INTO orders DEFAULT VALUES RETURNING *"


def readme_example():
    return next(block for block in manual.blocks(ROOT / "README.md") if block.language == "sql")


def assert_rising(rows):
    for column in zip(*rows):
        assert list(column) == sorted(set(column))


@pytest.fixture
def old_server(release_1_0, new_server):
    """A 1.0 server that has run the README's example, and whose files the test may replace."""
    with copy_of_release("1.0") as copy:
        server = new_server(installation=copy, extension=False)
        manual.run_blocks(server, [readme_example()])
        yield server
        server.destroy()


def test_new_files_under_a_running_server(old_server, installation):
    server = old_server
    old = server.connect()
    rows = [old.row(INSERT)]
    server.installation.install_extension_of(installation)

    new = server.connect()
    # Many to a millisecond, so that only a shared counter keeps them in order.
    assert_rising([one.row("SELECT uuid_v7(), ulid()") for one in [old, new] * 500])
    for draw in ["segment_next('orders')", "snowflake_nextval()"] * 2:
        with raises_sqlstate("55000") as error:
            new.execute(f"SELECT {draw}")
        assert "restart" in error.hint.lower()
    with raises_sqlstate("55000", "library of pg_idgen 1.0") as error:
        old.execute(UPDATE)
    assert "restart" in error.hint.lower()
    assert old.value(VERSION) == "1.0"
    rows.append(old.row(INSERT))

    server.restart()
    rows += server.rows(INSERT)
    server.execute(UPDATE)
    assert server.value(VERSION) != "1.0"
    assert_rising(rows + server.rows(INSERT))


def test_an_update_before_the_restart(old_server, installation):
    server = old_server
    old = server.connect()
    rows = [old.row(INSERT)]
    server.installation.install_extension_of(installation)
    server.execute(UPDATE)
    rows.append(old.row(INSERT))
    server.restart()
    assert_rising(rows + server.rows(INSERT))


def test_old_connections_are_refused_if_the_new_library_draws_first(old_server, installation):
    server = old_server
    server.restart()
    old = server.connect()
    old.execute("LOAD 'pg_idgen'")
    server.installation.install_extension_of(installation)
    first = server.value("SELECT snowflake_nextval()")
    with raises_sqlstate("55000", "Restart the server"):
        old.execute("SELECT snowflake_nextval()")
    assert server.value("SELECT snowflake_nextval()") > first


def test_the_readme_example_after_an_update(server):
    server.execute("DROP EXTENSION pg_idgen; CREATE EXTENSION pg_idgen VERSION '1.0'")
    example = readme_example()
    example.text = example.text.replace("CREATE EXTENSION pg_idgen", UPDATE)
    manual.run_blocks(server, [example])
    assert server.value(VERSION) != "1.0"
    assert_rising(server.rows("TABLE orders") + server.rows(INSERT))


@pytest.fixture(params=["old hub", "new hub"])
def hub(request, release_1_0, new_server):
    return new_server(installation=release_1_0 if request.param == "old hub" else None, tcp=True)


def test_both_releases_take_ranges_from_one_hub(hub, release_1_0, new_server):
    hub.execute("SELECT segment_create('t', delta => 5, remainder => 3)")
    servers = [new_server(installation=release_1_0), new_server()]
    for server in servers:
        server.execute(f"""
            CREATE SERVER h FOREIGN DATA WRAPPER idgen_postgres
                OPTIONS ({hub_options(hub)}, timeout '60s');
            SELECT segment_create('t', step => 50, max_step => 50, source => 'h')""")
    drawn = [one.column("SELECT segment_batch('t', 200)") for one in [*servers, hub] * 3]
    ids = sum(drawn, [])
    assert len(set(ids)) == len(ids) == 1800 and {one % 5 for one in ids} == {3}


@pytest.mark.parametrize("assignment", ["sticky", "disposable"])
def test_both_releases_take_node_numbers_from_one_hub(hub, release_1_0, new_server, assignment):
    shared = prefixed(
        node_registry=f"postgresql://postgres@127.0.0.1:{hub.port}/postgres",
        node_assignment=assignment,
        registry_timeout="60s",
    )
    members = {
        "old": new_server(shared | prefixed(node_name="old"), installation=release_1_0),
        "new": new_server(shared | prefixed(node_name="new")),
    }
    numbers = {name: number(server) for name, server in members.items()}
    assert numbers["old"] != numbers["new"]
    for server in members.values():
        assert dict(server.rows("SELECT name, node FROM idgen.nodes WHERE live")) == numbers


def test_a_member_keeps_its_number_through_its_upgrade(hub, release_1_0, installation, new_server):
    uri = f"postgresql://postgres@127.0.0.1:{hub.port}/postgres"
    settings = prefixed(node_registry=uri, node_name="a", node_range="5-9", registry_timeout="60s")
    server = new_server(settings, installation=release_1_0)
    before = number(server), server.value("SELECT snowflake_nextval()")
    server.stop()
    # With the hub down, only the record that 1.0 left in the data directory can give the number.
    hub.stop()
    server.installation = installation
    server.start().execute(UPDATE)
    assert number(server) == before[0] >= 5
    assert server.value("SELECT snowflake_nextval()") > before[1]
