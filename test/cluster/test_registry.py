"""Taking, keeping and losing node numbers, in ZooKeeper, in etcd and on a hub."""

import re
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from harness import Server, raises_sqlstate, wait_until
from harness.registry import worker_pid
from registry_fixtures import (
    IMPATIENT, advance, await_state, cluster, draw, frozen_worker, number, on_hub_only, prefixed,
    record, refusal, status,
)

__all__ = ["cluster"]


def now():
    return datetime.now(timezone.utc)


def test_sticky_numbers(cluster):
    servers = [cluster.member(name, node_range="5-7") for name in ("a", "b'; --", "名前/x")]
    assert status(servers[0]) == "idle"
    with ThreadPoolExecutor() as pool:
        numbers = list(pool.map(number, servers))
    assert sorted(numbers) == [5, 6, 7]
    a, b, c = servers
    assert set(a.rows("SELECT name, node, assignment, live FROM idgen.nodes")) == {
        (name, node, "sticky", True) for name, node in zip(("a", "b'; --", "名前/x"), numbers)
    }
    assert a.value("SELECT idgen.node_id()") == numbers[0]
    assert a.value("SELECT node FROM idgen.snowflake_status") == numbers[0]
    assert (status(a), status(a, "problem")) == ("active", None)

    # It goes on reporting with nobody drawing.
    first = record(b, numbers[0], "last_report")
    wait_until(lambda: record(b, numbers[0], "last_report") > first, "a report")

    # After a crash it is not held up by its own session, and starts above its horizon.
    a.kill()
    horizon = record(b, numbers[0], "horizon")
    a.start()
    node, time = draw(a)
    assert node == numbers[0] and time > horizon

    # A shutdown gives back what was not used, and the number stays its own.
    last = draw(c)[1]
    c.stop()
    assert record(b, numbers[2], "horizon") == last + timedelta(microseconds=1)
    assert not record(b, numbers[2], "live")
    d = cluster.member("d", node_range="5-7")
    wait_until(lambda: refusal(d) == "53400")
    assert d.value("SELECT node FROM idgen.snowflake_status") is None

    with raises_sqlstate("55006", "is live"):
        d.execute("SELECT idgen.node_release('a')")
    with raises_sqlstate("42704", "does not exist"):
        d.execute("SELECT idgen.node_release(repeat('x', 1000000))")
    with raises_sqlstate("42704", "does not exist"):
        d.execute("SELECT idgen.node_release('A')")
    d.execute("SELECT idgen.node_release('名前/x')")
    assert number(d) == numbers[2]


def test_second_server_of_a_name_waits_for_the_first_to_go(cluster):
    first, second = cluster.member("twin"), cluster.member("twin")
    advance(first, "1 hour")
    _, last = draw(first)
    wait_until(lambda: refusal(second) == "55006")
    assert status(second) == "refused" and "node name" in status(second, "problem")

    # A freeze ends the session. On waking, the first must not go on from its own record.
    first.freeze()
    node, time = draw(second)
    assert node == 0 and time > last
    first.thaw()
    wait_until(lambda: refusal(first) == "55006")
    assert draw(second)[0] == 0
    assert not (first.data / "pg_idgen.node").exists()


@on_hub_only
def test_a_namesake_starts_above_what_the_holder_may_have_drawn_alone(cluster):
    first, second = cluster.member("twin"), cluster.member("twin")
    draw(first)
    first.execute("SELECT pg_sleep(2)")  # so that its last report is old
    first.stop()  # which hands back a horizon at its last ID
    cluster.service.stop()
    first.start()
    _, alone = draw(first)
    first.freeze()
    cluster.service.start()
    now = second.value("SELECT now()")
    node, time = draw(second)
    assert node == 0 and time > max(alone, now) + timedelta(seconds=9)


def test_sticky_with_the_registry_down(cluster, new_server):
    a = cluster.member("a", node_range="3-4")
    late = cluster.member("late", node_range="3-4")
    assert number(a) == 3
    cluster.service.kill()

    advance(a, "1 hour")
    assert number(a) == 3
    assert status(a) == "offline" and "could not reach" in status(a, "problem")
    a.kill()
    a.start()
    node, last = draw(a)
    assert node == 3
    with raises_sqlstate("08006", "could not reach the node registry"):
        a.execute("SELECT * FROM idgen.nodes")

    # Neither another name nor another directory trusts the record, and nor does a damaged one.
    file = a.data / "pg_idgen.node"
    with Server(settings=a.settings, copy_of=a) as copy:
        shutil.copy(file, copy.data)
        a.configure(prefixed(node_name="renamed"))
        (late.data / file.name).write_text("format=1\nnumber=3\n")
        for server in (copy, late):
            assert refusal(server) == "08006"
        for server in (copy, a, late):
            await_state(server, "offline")
            assert refusal(server) == "08006"
    late.stop()
    a.configure(prefixed(node_name="a"))
    assert number(a) == 3

    cluster.service.start()
    await_state(a, "active")
    assert record(a, 3, "horizon") > last


def test_holders_that_went_on_alone_are_released_and_come_back(cluster):
    a, b = cluster.member("a", node_range="0-3"), cluster.member("b", node_range="0-3")
    c = cluster.member("c", node_range="0")
    assert (number(a), number(b)) == (0, 1)
    cluster.service.kill()
    advance(b, "1 hour")
    last_of_a, last_of_b = draw(a)[1], draw(b)[1]
    a.kill()
    b.freeze()
    cluster.service.start()

    # In ZooKeeper both still seem live, until their sessions expire.
    c.execute("SELECT idgen.node_release('a'), idgen.node_release('b')")
    assert (record(c, 1, "assignment"), record(c, 1, "live")) == ("released", False)
    node, time = draw(c)
    assert node == 0 and time > last_of_a

    a.start()
    assert number(a) == 2
    assert "no longer holds node number 0" in a.log()
    assert "number=2\n" in (a.data / "pg_idgen.node").read_text()

    # Nobody has taken this number yet, and whoever does will learn how far it was used.
    assert record(c, 1, "horizon") < last_of_b
    b.thaw()
    wait_until(lambda: number(b) == 3, "another number")
    assert record(c, 1, "assignment") == "released" and record(c, 1, "horizon") > last_of_b


def test_disposable_numbers(cluster):
    a = cluster.member("a", node_assignment="disposable", node_range="0-1")
    assert number(a) == 0
    a.restart()
    assert number(a) == 1
    assert not (a.data / "pg_idgen.node").exists()

    # A worker that is ended comes back by itself, with the same number.
    old = worker_pid(a)
    wait_until(lambda: a.value("SELECT now() - backend_start > '1.5 s' FROM pg_stat_activity "
                               "WHERE pid = %s", old))
    a.execute("SELECT pg_terminate_backend(%s)", old)
    wait_until(lambda: worker_pid(a) != old, "another worker")
    assert number(a) == 1

    # The horizon covers borrowed ticks: here, hours of them.
    layout = "rollbacks=2,time=32,node=2,sequence=4,tick=1s,epoch=2020-01-01"
    b = cluster.member("a", node_assignment="disposable", node_range="1")
    for server in (a, b):
        server.execute("SELECT snowflake_create('g', %s, 'error', cached => true)", layout)
    a.execute("SELECT count(*) FROM snowflake_batch(200000, 'g')")
    last = draw(a, "g")[1]
    assert now() + timedelta(hours=3) < last < record(a, 1, "horizon")
    wait_until(lambda: refusal(b) == "53400")

    # The draw itself stops at the horizon, so the number can pass on from a frozen worker.
    with frozen_worker(a):
        advance(a, "5 hours")
        with raises_sqlstate("08006", "no answer from the node registry"):
            draw(a, options=IMPATIENT)
        with raises_sqlstate("57014"):
            draw(a, options="-c statement_timeout=200ms")
        # A higher count of rollbacks does not excuse the new holder.
        b.execute("SELECT snowflake_advance('g', 1::bigint << 38)")
        node, time = draw(b, "g")
        assert node == 1 and time > last
        # However far ahead the horizon is, an old verdict on the clock is not trusted for ever.
        await_state(a, "stalled")
        with raises_sqlstate("08006", "no answer from the node registry"):
            draw(a, "g", options=IMPATIENT)
    assert number(a) == 0


def test_disposable_stops_at_its_horizon_with_the_registry_frozen(cluster):
    a = cluster.member("a", node_assignment="disposable")
    assert number(a) == 0
    cluster.service.freeze()
    advance(a, "1 min")
    assert refusal(a) == "08006"
    await_state(a, "offline")
    assert refusal(a) == "08006"
    cluster.service.thaw()
    node, time = draw(a)
    assert node == 0 and time < record(a, 0, "horizon")


@on_hub_only
def test_records_that_are_lost_or_unreadable(cluster):
    a, b = cluster.member("a"), cluster.member("b")
    assert (number(a), number(b)) == (0, 1)
    a.stop()
    with cluster.service.connect(dbname=cluster.uri.rpartition("/")[2]) as hub:
        hub.execute("""UPDATE idgen.node_records SET assignment = 'later' WHERE node = 0;
                       DELETE FROM idgen.node_records WHERE node = 1""")
    nodes = "SELECT node, name, assignment FROM idgen.nodes"
    wait_until(lambda: b.rows(nodes) == [(0, None, "unknown"), (1, "b", "sticky")])
    a.start()
    assert number(a) == 2


@pytest.mark.debian
@pytest.mark.parametrize("cluster", ["zookeeper"], indirect=True)
def test_threads_of_the_client_take_no_signals(cluster):
    a = cluster.member("a")
    assert number(a) == 0
    pid = worker_pid(a)
    threads = [task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]
    assert threads
    for thread in threads:
        blocked = int(re.search(r"SigBlk:\s*(\w+)", (thread / "status").read_text())[1], 16)
        for name in ("HUP", "INT", "QUIT", "TERM", "ALRM", "URG", "USR1", "PIPE"):
            assert blocked >> (signal.Signals[f"SIG{name}"] - 1) & 1


@on_hub_only
def test_standby_takes_over_its_name_only_when_promoted(cluster):
    primary = cluster.member("orders")
    assert number(primary) == 0
    standby = primary.standby()
    with raises_sqlstate("55000", "a standby has no node number"):
        standby.execute("SELECT idgen.node_id()")
    assert standby.rows("SELECT name, live FROM idgen.nodes") == [("orders", True)]
    assert status(standby) == "standby"
    with raises_sqlstate("25006"):
        standby.execute("SELECT idgen.node_release('orders')")

    # The standby misses these, as after any asynchronous failover.
    standby.stop()
    advance(primary, "1 hour")
    last = draw(primary)[1]
    primary.kill()
    standby.start()
    standby.promote()
    node, time = draw(standby)
    assert node == 0 and time > last


@on_hub_only
def test_settings_change_by_reload(cluster, new_server):
    server = new_server(prefixed(node_id=1), tcp=True)
    session = server.connect()
    session.execute("SELECT segment_create('t', delta => 10, remainder => -1)")
    node = "SELECT node FROM snowflake_decode(snowflake_nextval())"
    assert session.value(node) == 1

    server.configure(prefixed(node_registry=cluster.uri, node_range="7-8"))
    assert session.value(node) == 7
    assert record(server, 7, "name") == f"{socket.gethostname()}:{server.port}"
    assert session.value("SELECT segment_next('t') % 10") == 1
    server.configure(prefixed(node_id=None))
    with raises_sqlstate("55000", "idgen.node_id"):
        session.execute("SELECT segment_next('t')")

    server.configure(prefixed(node_range="8-40"))
    wait_until(lambda: refusal(server) == "55000")
    assert "outside idgen.node_range" in status(server, "problem")
    server.configure(prefixed(node_name="other"))
    assert session.value(node) == 8
    server.configure(prefixed(node_assignment="Disposable", node_range="20"))
    assert session.value(node) == 20
    session.execute("SELECT snowflake_create('small', 'js')")
    with raises_sqlstate("22003", "does not fit"):
        session.execute("SELECT snowflake_nextval('small')")

    server.configure(prefixed(node_registry=None, node_id=2))
    assert session.value(node) == 2
    workers = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_idgen registry'"
    wait_until(lambda: session.value(workers) == 0, "the worker to leave")


@on_hub_only
def test_no_worker_slot(cluster, new_server):
    server = new_server({"max_worker_processes": 0, **prefixed(node_registry=cluster.uri)})
    with raises_sqlstate("53400", "max_worker_processes"):
        draw(server)


@on_hub_only
def test_local_record_cannot_be_written(cluster):
    a = cluster.member("a")
    (a.data / "pg_idgen.node.tmp").mkdir()
    assert number(a) == 0
    assert "could not save" in status(a, "problem")
    cluster.service.stop()
    advance(a, "1 hour")
    assert refusal(a) == "58030"
    (a.data / "pg_idgen.node.tmp").rmdir()
    assert number(a) == 0
