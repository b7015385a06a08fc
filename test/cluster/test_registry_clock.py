"""The checks that a registry's members make of their clocks."""

import re
from datetime import datetime

import pytest

from harness import raises_sqlstate, wait_until
from registry_fixtures import (
    await_state, cluster, draw, frozen_worker, number, on_hub_only, prefixed, record,
    refusal, status,
)

__all__ = ["cluster"]


def refused_by(server, message):
    """How many seconds the clock is ahead of the other time in the error."""
    with raises_sqlstate("55000", message) as error:
        draw(server)
    times = re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", error.detail)
    own, other = map(datetime.fromisoformat, times)
    return pytest.approx((own - other).total_seconds(), abs=30)


def await_report(server):
    last = status(server, "last_report")
    wait_until(lambda: status(server, "last_report") != last, "a report")


def test_of_two_the_newcomer_or_the_one_that_stepped_stops(cluster):
    a, b = cluster.member("a", fake_clock=True), cluster.member("b", fake_clock=True)
    assert number(a) == 0
    b.clock.step(3600)
    assert refused_by(b, "idgen.max_clock_skew") == 3600
    assert status(b, "clock_skew").total_seconds() == pytest.approx(3600, abs=30)
    assert a.column("SELECT name FROM idgen.nodes") == ["a"]
    b.clock.reset()
    assert number(b) == 1

    # The default policy is offset, which would otherwise go on.
    a.clock.step(-3600)
    assert refused_by(a, "idgen.max_clock_skew") == -3600
    await_state(a, "refused")
    reported = record(b, 0, "last_report")
    await_report(b)
    assert (number(b), status(a)) == (1, "refused")
    assert record(b, 0, "last_report") == reported

    a.configure(prefixed(max_clock_skew="2h"))
    assert number(a) == 0
    # It now reports a time that b disagrees with, but b has been steady for longer.
    for _ in range(4):
        await_report(b)
    assert (number(b), status(b, "problem")) == (1, None)


def test_clock_behind_its_own_report_at_start(cluster):
    a = cluster.member("a", fake_clock=True)
    assert number(a) == 0
    a.stop()
    (a.data / "pg_idgen.node").unlink()
    a.clock.step(-3600)
    a.start()
    assert refused_by(a, "last report") == -3600
    a.clock.reset()
    assert number(a) == 0

    # The way out when it was the report that was wrong.
    a.stop()
    a.clock.step(-3600)
    a.start()
    assert refused_by(a, "last report") == -3600
    a.execute("SELECT idgen.node_release('a')")
    await_state(a, "active")
    assert number(a) == 1


@on_hub_only
def test_clock_is_checked_without_the_registry_or_the_worker(cluster):
    a, b = cluster.member("a"), cluster.member("b", fake_clock=True)
    assert (number(a), number(b)) == (0, 1)
    with frozen_worker(b):
        b.clock.step(-60)
        assert refused_by(b, "idgen.max_clock_skew") == -60
    await_state(b, "refused")

    cluster.service.stop()
    b.clock.step(3660)
    assert refused_by(b, "idgen.max_clock_skew") == 3600
    b.clock.reset()
    assert number(b) == 1

    b.stop()
    b.clock.step(-3600)
    b.start()
    assert refused_by(b, "last report") == -3600


def test_the_hub_clock_only_ages_reports(new_server):
    hub = new_server(tcp=True, fake_clock=True)
    hub.clock.step(-86400)
    uri = f"postgresql://postgres@127.0.0.1:{hub.port}/postgres"
    a, b = (new_server(prefixed(node_registry=uri, node_name=name)) for name in "ab")
    assert (number(a), number(b)) == (0, 1)
    hub.clock.step(6)
    for server in (a, b):
        await_report(server)
        assert refusal(server) is None
    assert "max_clock_skew" not in a.log() + b.log()
