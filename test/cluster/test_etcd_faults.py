"""A tag and a registry on three members of etcd, which fail in every way that we know."""

import contextlib
import json
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import raises_sqlstate, wait_until
from registry_fixtures import await_state, number, prefixed
from registry_fixtures import status as registry_status
from source_fixtures import add_source, add_tag, draw, new_etcd, set_timeout, status

__all__ = ["new_etcd"]

# With no prefetch, the key moves only when a test draws.
SMALL = "step => 10, max_step => 10, prefetch_at => 1"


@pytest.fixture
def etcd(new_etcd):
    return new_etcd(size=3)


def put_first(etcd, member):
    etcd.members.sort(key=lambda each: each is not member)


def problems(db):
    return " / ".join(db.column("SELECT problem FROM idgen.health"))


def await_report(server):
    last = registry_status(server, "last_report")
    wait_until(lambda: registry_status(server, "last_report") != last, "a report")
    await_state(server, "active")


def test_members_are_killed_and_frozen_under_a_load(new_server, etcd):
    put_first(etcd, etcd.leader())
    settings = prefixed(node_registry=etcd.uri("/ids"), registry_timeout="60s")
    servers = [new_server(settings | prefixed(node_name=name)) for name in "ab"]
    assert [number(server) for server in servers] == [0, 1]
    for server in servers:
        with server.connect() as db:
            add_source(db, etcd)
            add_tag(db, etcd, options=SMALL)
    streams = [[], []]
    is_over = threading.Event()

    def keep_drawing(server, ids):
        with server.connect() as db:
            while not is_over.wait(0.01):
                ids += draw(db, 30)

    def await_progress():
        goals = [len(ids) + 90 for ids in streams]
        wait_until(lambda: any(future.done() for future in futures)
                   or all(len(ids) >= goal for ids, goal in zip(streams, goals)), "draws")

    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(keep_drawing, *pair) for pair in zip(servers, streams)]
        try:
            await_progress()
            leader = etcd.leader()
            leader.kill()
            await_progress()
            etcd.start()
            # One of these two is the member that the servers have moved to.
            for member in etcd.members[1:]:
                member.freeze()
                await_progress()
                await_report(servers[0])
                member.thaw()
        finally:
            is_over.set()
        for future in futures:
            future.result()  # no draw has failed
    assert all(ids == sorted(set(ids)) for ids in streams)
    assert not set(streams[0]) & set(streams[1])
    assert [number(server) for server in servers] == [0, 1]
    # A report that met the last election has failed, and the next one clears that.
    wait_until(lambda: not any(map(problems, servers)), "health to be empty")


def test_a_frozen_first_member_fails_no_draw(db, etcd):
    put_first(etcd, next(each for each in etcd.members if each is not etcd.leader()))
    add_source(db, etcd, options="timeout '10s'")
    add_tag(db, etcd)
    etcd.members[0].freeze()
    assert draw(db) == [1]


def test_without_a_quorum_nothing_is_given(new_server, etcd):
    server = new_server(prefixed(node_registry=etcd.uri("/ids")))
    db = server.connect()
    add_source(db, etcd)
    add_tag(db, etcd, options=SMALL)
    add_tag(db, etcd, "empty")
    assert number(server) == 0
    for member in etcd.members[1:]:
        member.kill()
    set_timeout(db, "1s")
    with raises_sqlstate("08001"):
        draw(db)
    # Every member's reason is shown.
    reasons = [f"{etcd.members[0].address}: etcdserver: no leader",
               *(f"{member.address}: Connection refused" for member in etcd.members[1:])]
    wait_until(lambda: all(reason in status(db, "source_error") for reason in reasons))
    await_state(server, "offline")
    assert number(server) == 0

    etcd.members[1].start()
    set_timeout(db, "60s")
    assert draw(db) == [1]
    await_state(server, "active")


@contextlib.contextmanager
def losing_a_reply(member, manner):
    """A proxy that passes the first transaction on, and keeps etcd's answer to itself."""
    lost = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", member.port)) as upstream:
                while request := self.request.recv(65536):
                    while not request.endswith(b"}"):
                        request += self.request.recv(65536)
                    upstream.sendall(request)
                    reply = upstream.recv(65536)
                    if b"/kv/txn" in request and not lost:
                        lost.append(reply)
                        if manner == "silence":
                            self.request.recv(1)
                        return
                    self.request.sendall(reply)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield f"127.0.0.1:{proxy.server_address[1]}", lost
        finally:
            proxy.shutdown()


def test_a_lost_reply_leaves_a_gap(db, etcd):
    for manner in ("hang-up", "silence"):
        with losing_a_reply(etcd.members[0], manner) as (address, lost):
            add_source(db, etcd, f'"{manner}"')
            endpoints = f"{address},{etcd.endpoints}"
            db.execute(f"""ALTER SERVER "{manner}" OPTIONS (SET endpoints '{endpoints}')""")
            add_tag(db, etcd, manner, manner, SMALL)
            assert draw(db, tag=manner) == [11]
            assert b'"succeeded":true' in lost[0]
            assert etcd.get(f"idgen:{manner}") == "20"


def test_a_full_quota(new_server, new_etcd):
    etcd = new_etcd("--quota-backend-bytes=1000000", size=3)
    server = new_server(prefixed(node_registry=etcd.uri("/ids")))
    db = server.connect()
    add_source(db, etcd)
    add_tag(db, etcd, options=SMALL)
    assert number(server) == 0
    wait_until(lambda: "space exceeded" in etcd.try_command("put", "junk", "x" * 100_000).stderr)
    wait_until(lambda: "NOSPACE" in etcd.command("alarm", "list"))
    with raises_sqlstate("53100", "database space exceeded"):
        draw(db)
    wait_until(lambda: "database space exceeded" in (registry_status(server, "problem") or ""))

    etcd.command("del", "junk")
    revision = json.loads(etcd.command("get", "junk", "--write-out=json"))["header"]["revision"]
    etcd.command("compact", "--physical", revision)
    etcd.command("defrag", "--command-timeout=60s")
    etcd.command("alarm", "disarm")
    await_state(server, "active")
    assert draw(db)[0] % 10 == 1


def test_a_restore_from_a_snapshot(new_server, etcd):
    settings = prefixed(node_registry=etcd.uri("/ids"), registry_timeout="60s")
    server = new_server(settings | prefixed(node_name="a"))
    db = server.connect()
    add_source(db, etcd)
    add_tag(db, etcd, options=SMALL)
    snapshot = etcd.snapshot()
    assert draw(db, 25) == list(range(1, 26))
    assert number(server) == 0
    assert problems(db) == ""

    etcd.restore(snapshot)
    assert draw(db, 4) == [26, 27, 28, 29]
    with raises_sqlstate("55000", "is at 0, but this server has come to 30"):
        draw(db, 2)
    assert etcd.get("idgen:t") == "0"
    assert "went back to 0 after it had given out 30" in problems(db)
    db.execute("SELECT idgen.source_init('t', 1000)")
    assert draw(db) == [1001]
    db.execute("SELECT idgen.acknowledge('source')")
    assert problems(db) == ""

    # The server puts its record back.
    wait_until(lambda: "name=a\n" in etcd.get("/ids/nodes/0"), "the record")
    assert number(new_server(settings | prefixed(node_name="b"))) == 1


def test_a_restore_is_reported_though_the_key_has_caught_up(db, new_etcd):
    etcd = new_etcd()
    add_source(db, etcd)
    add_tag(db, etcd, options=SMALL)
    snapshot = etcd.snapshot()
    assert draw(db, 25)[-1] == 25
    etcd.restore(snapshot)
    etcd.put("idgen:t", 500)  # as another server would, which repeats our IDs
    assert draw(db, 6)[-1] == 501
    assert "has been restored or replaced" in problems(db)
