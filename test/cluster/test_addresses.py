"""How sources and registries get past a bad address, or a name server that is slow."""

import contextlib
import socket

import pytest

from harness import raises_sqlstate, wait_until
from harness.redis_server import Redis
from harness.resolver import use_test_names
from registry_fixtures import cluster, number, prefixed, refusal, status
from test_source_redis import add_tag, draw, new_redis

__all__ = ["cluster", "new_redis"]


@pytest.fixture
def frozen():
    """Makes ports whose connections only the kernel accepts, as for a process that is stopped."""
    with contextlib.ExitStack() as stack:
        yield lambda port=0: stack.enter_context(
            socket.create_server(("127.0.0.1", port))
        ).getsockname()[1]


def add_source(db, wrapper, options, tag="t"):
    db.execute(f"CREATE SERVER {tag} FOREIGN DATA WRAPPER idgen_{wrapper} OPTIONS ({options})")
    add_tag(db, None, tag, tag, key=None)


def test_a_source_passes_a_frozen_address(new_server, frozen):
    hub = new_server(tcp=True)
    hub.execute("ALTER SYSTEM SET listen_addresses = '127.0.0.2'")
    hub.restart()
    frozen(hub.port)
    db = use_test_names(new_server()).connect()
    for tag, host in {"name": "two.test", "list": "known.test,unknown.test,127.0.0.2"}.items():
        hub.execute("SELECT segment_create(%s)", tag)
        options = f"host '{host}', port '{hub.port}', user 'postgres', timeout '6s'"
        add_source(db, "postgres", options, tag)
        assert draw(db, tag=tag) == [1]


def test_redis_is_left_for_the_next_address(new_server, new_redis):
    first, second = new_redis("--replica-serve-stale-data", "no"), Redis()
    second.host, second.port = "127.0.0.2", first.port
    db = use_test_names(new_server()).connect()
    add_source(db, "redis", f"host 'two.test', port '{first.port}', timeout '60s'")
    with second:
        first.command("SET", "idgen:t", 0)
        second.command("SET", "idgen:t", 1000)
        assert draw(db) == [1]
        # Our open connection is answered with MASTERDOWN, or READONLY once it has synchronized.
        first.command("REPLICAOF", second.host, second.port)
        assert draw(db, 100)[-1] == 1001

        # A replica that takes writes is found out when we connect.
        second.command("CONFIG", "SET", "replica-read-only", "no")
        first.command("REPLICAOF", "NO", "ONE")
        first.command("SET", "idgen:t", 2000)
        second.command("REPLICAOF", first.host, first.port)
        second.command("CLIENT", "KILL", "TYPE", "normal")
        assert draw(db, 100)[-1] == 2001
        assert first.command("GET", "idgen:t") == "2100"


def test_a_redis_that_is_loading_is_left_for_the_next_address(new_server, new_redis):
    first, second = new_redis("--enable-debug-command", "yes"), Redis()
    second.host, second.port = "127.0.0.2", first.port
    db = use_test_names(new_server()).connect()
    add_source(db, "redis", f"host 'two.test', port '{first.port}', timeout '60s'")
    with second, socket.create_connection((first.host, first.port)) as admin:
        first.put("idgen:t", 0)
        second.put("idgen:t", 1000)
        # Loading then takes 100 seconds, in which Redis answers after each kilobyte.
        first.command("DEBUG", "POPULATE", 100000)
        first.command("CONFIG", "SET", "key-load-delay", 1000)
        first.command("CONFIG", "SET", "loading-process-events-interval-bytes", 1024)
        admin.sendall(b"DEBUG RELOAD\r\n")
        wait_until(lambda: "loading:1" in first.command("INFO", "persistence").split())
        assert draw(db) == [1001]
        assert "loading:1" in first.command("INFO", "persistence").split()


def test_every_address_has_its_say_in_an_error(db, new_server):
    hub = new_server(tcp=True)
    add_source(
        db, "postgres", f"host '127.0.0.2,127.0.0.1', port '{hub.port}', user 'x', timeout '300ms'"
    )
    with raises_sqlstate("08001"):
        draw(db)
    query = "SELECT source_error FROM idgen.segment_status WHERE source_error ~ %s"
    wait_until(lambda: db.column(query, 'refused.*role "x" does not exist'))


def test_a_registry_passes_a_frozen_address(cluster, frozen):
    cluster.uri = cluster.uri.replace("127.0.0.1:", f"127.0.0.1:{frozen()},[::ffff:127.0.0.1]:")
    assert number(cluster.member("a")) == 0


def test_a_registry_passes_a_standby(new_server):
    hub = new_server(tcp=True)
    uri = f"postgresql://postgres@127.0.0.1:{hub.standby(tcp=True).port},127.0.0.1:{hub.port}"
    hub.configure(prefixed(node_registry=uri, registry_timeout="60s"))
    hub.restart()
    assert number(hub) == 0


def test_a_slow_name_is_looked_up_only_for_a_new_session(cluster):
    cluster.uri = cluster.uri.replace("127.0.0.1", "slow.test")
    server = use_test_names(cluster.member("a"))
    assert number(server) == 0
    lookups = server.log().count("look-up of")
    for _ in range(3):
        assert server.rows("SELECT name, live FROM idgen.nodes") == [("a", True)]
    assert server.log().count("look-up of") == lookups and status(server) == "active"


def test_a_name_that_never_resolves_holds_up_no_drop_or_shutdown(cluster):
    cluster.uri = cluster.uri.replace("127.0.0.1", "silent.test")
    server = use_test_names(cluster.member("a"))
    server.create_database("brief", extension=False)
    assert refusal(server) is not None
    wait_until(lambda: "look-up of silent.test" in server.log())
    server.connect(dbname="postgres", options="-c statement_timeout=60s").execute(
        "DROP DATABASE brief"
    )
    server.stop()
