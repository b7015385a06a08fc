"""A clock that jumps far forward while the server runs."""

from datetime import datetime, timedelta, timezone

import pytest

from harness import raises_sqlstate, wait_until
from registry_fixtures import cluster, draw, on_hub_only, record, status

__all__ = ["cluster"]

JUMP = timedelta(days=400)
HEALTH = "SELECT severity, object, problem FROM idgen.health"
ACCEPT = "SELECT idgen.acknowledge('clock')"


@pytest.fixture
def server(new_server):
    return new_server(fake_clock=True)


def days_ahead(time):
    """Of the true time."""
    return round((time - datetime.now(timezone.utc)) / timedelta(days=1), 3)


def lead(server, generator="default"):
    return days_ahead(draw(server, generator)[1])


@pytest.mark.parametrize("is_first_draw", [False, True])
def test_ids_do_not_follow_a_jump(server, is_first_draw):
    server.execute("""SELECT snowflake_create('strict', on_clock_rollback => 'error'),
                             snowflake_create('cached', cached => true)""")
    server.restart()
    if not is_first_draw:
        assert lead(server, "strict") == 0
    server.clock.step(JUMP)
    assert [lead(server, name) for name in ("default", "strict", "cached")] == [0, 0, 0]
    ((severity, subject, problem),) = server.rows(HEALTH)
    assert (severity, subject) == ("warning", "clock") and "it has jumped" in problem
    assert days_ahead(server.value("SELECT uuid_timestamp(uuid_v7())")) == 400

    # Nor do the marks, from which a restart goes on.
    server.clock.reset()
    assert server.rows(HEALTH) == []
    server.restart("immediate")
    assert [lead(server, name) for name in ("default", "strict", "cached")] == [0, 0, 0]


def test_time_goes_on_within_a_statement_during_a_jump(server):
    server.clock.step(JUMP)
    query = """SELECT snowflake_timestamp(snowflake_nextval()), pg_sleep(0.05)
               FROM generate_series(1, 3)"""
    first, second, third = (time for time, _ in server.rows(query))
    assert min(second - first, third - second) >= timedelta(milliseconds=45)


def test_commands_go_by_the_steady_clock(server):
    server.clock.step(JUMP)
    # 24 bits of seconds last 194 days.
    layout = f"time=24,sequence=12,tick=1s,epoch={datetime.now(timezone.utc).date()}"
    server.execute("SELECT snowflake_create('short', %s)", layout)
    with raises_sqlstate("22023", "more than a day ahead"):
        server.execute("SELECT snowflake_advance('default', snowflake_min(now()))")
    assert server.value("SELECT count(*) FROM idgen.skip_ahead(duration => '1 s')") == 2
    assert server.value("SELECT count(*) FROM idgen.skip_gaps()") == 2
    assert lead(server) == lead(server, "short") == 0
    assert {severity for severity, *_ in server.rows(HEALTH)} == {"warning"}


@pytest.mark.parametrize("accept", [
    lambda server: server.execute(ACCEPT),
    lambda server: server.restart(),
    lambda server: server.configure({"idgen.max_clock_jump": "401d"}),
    lambda server: server.configure({"idgen.max_clock_jump": 0}),
], ids=["acknowledge", "restart", "higher limit", "no limit"])
def test_accepting_a_jump(server, accept):
    server.clock.step(JUMP)
    assert lead(server) == 0
    accept(server)
    assert lead(server) == 400
    assert server.rows(HEALTH) == []


def test_accepting_takes_a_right(server):
    server.execute("CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner")
    server.clock.step(JUMP)
    owner = server.connect(user="owner")
    with raises_sqlstate("42501", "permission denied"):
        owner.execute(ACCEPT)
    assert lead(server) == 0
    server.execute("GRANT EXECUTE ON FUNCTION idgen_internal.accept_clock TO owner")
    owner.execute(ACCEPT)
    assert lead(server) == 400


def test_a_smaller_step_and_an_undone_step_back_are_no_jump(server):
    server.clock.step(timedelta(hours=18))
    assert lead(server) == 0.75
    server.clock.step(-JUMP)
    assert lead(server) == 0.75
    server.clock.step(JUMP + timedelta(hours=18))
    assert lead(server) == 1.5
    assert server.rows(HEALTH) == []


@on_hub_only
def test_a_members_jump_does_not_reach_its_horizon(cluster):
    member = cluster.member("a", fake_clock=True)
    node = draw(member)[0]
    member.clock.step(JUMP)
    for _ in range(2):
        last = status(member, "last_report")
        wait_until(lambda: status(member, "last_report") != last, "a report")
    assert lead(member) == 0
    assert days_ahead(record(member, node, "horizon")) == 0


def test_a_hubs_jump_does_not_reach_the_horizon_of_a_released_number(new_server):
    hub = new_server(tcp=True, fake_clock=True)
    registry = {"idgen.node_registry": f"postgresql://postgres@127.0.0.1:{hub.port}/postgres",
                "idgen.registry_timeout": "60s"}
    gone, other = (new_server(registry | {"idgen.node_name": name}) for name in ("gone", "other"))
    node = draw(gone)[0]
    gone.stop()
    wait_until(lambda: not hub.value("SELECT bool_or(is_live) FROM idgen.registry_read(NULL)"))
    hub.clock.step(JUMP)
    other.execute("SELECT idgen.node_release('gone')")
    horizon = hub.value("SELECT horizon FROM idgen.node_records WHERE node = %s", node)
    assert days_ahead(horizon) == 0
