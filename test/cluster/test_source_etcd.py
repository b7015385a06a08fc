"""Tags that take their ranges from etcd, beyond what test_source_keys.py shows."""

import socket

import pytest

from harness import Server, raises_sqlstate
from harness.resolver import use_test_names
from source_fixtures import add_source, add_tag, draw, new_etcd

__all__ = ["new_etcd"]


@pytest.fixture
def etcd(new_etcd):
    return new_etcd()


def test_source_init_only_moves_forward(db, etcd):
    add_source(db, etcd, options="key_prefix '/é/'")
    tag = "a b'\"%s\\\n订单"
    add_tag(db, etcd, tag, options="start => 10", key=None)
    for past, expected in [(-5, 9), (2**53 + 1, 2**53 + 1), (2**53, 2**53 + 1), (0, 2**53 + 1)]:
        db.execute("SELECT idgen.source_init(%s, %s)", (tag, past))
        assert etcd.get(f"/é/{tag}") == str(expected)
    assert draw(db, tag=tag) == [2**53 + 2]


def test_a_key_that_holds_no_bigint(db, etcd):
    add_source(db, etcd)
    add_tag(db, etcd)
    for value in ["", "abc", "1.5", "007", "1 2", "9" * 19, "9" * 100_000]:
        etcd.put("idgen:t", value)
        for query in ["SELECT segment_next('t')", "SELECT idgen.source_init('t', 5)"]:
            with raises_sqlstate("55000", "does not hold a bigint"):
                db.execute(query)
        assert etcd.get("idgen:t") == value


def test_a_failover_a_copy_and_a_restore_need_no_gap(new_server, etcd):
    primary = new_server()
    db = primary.connect()
    add_source(db, etcd)
    add_tag(db, etcd)
    assert draw(db) == [1]
    dump = primary.pg_dump()
    standby = primary.standby()
    standby.stop()
    with Server(copy_of=primary) as copy:
        assert draw(db, 204)[-1] == 205
        primary.kill()
        standby.start()
        standby.promote()
        restored = new_server(extension=False)
        restored.psql(dump)
        firsts = [draw(server.connect())[0] for server in (standby, copy, restored)]
    assert firsts == [301, 401, 501]


def test_what_is_no_gateway_fails_at_once(db, new_etcd):
    etcd = new_etcd("--enable-grpc-gateway=false")
    add_source(db, etcd, options="timeout '1 hour'")
    add_tag(db, etcd)
    with raises_sqlstate("08004", "enable-grpc-gateway"):
        draw(db)
    db.execute("ALTER SERVER r OPTIONS (DROP endpoints)")
    with raises_sqlstate("HV00J", '"endpoints" is required'):
        draw(db)


def test_bad_names_and_addresses_are_passed(new_server, etcd):
    (member,) = etcd.members
    hosts = ",".join(f"{name}.test:{member.port}" for name in ("unknown", "silent", "slow"))
    server = new_server({"idgen.node_registry": f"etcd://{hosts}/ids"})
    # A proxy in the server's environment is not for us.
    server.environment["http_proxy"] = "http://unknown.test:1"
    db = use_test_names(server).connect(options="-c idgen.registry_timeout=60s")
    add_source(db, etcd)
    add_tag(db, etcd)
    db.execute(f"ALTER SERVER r OPTIONS (SET endpoints '{hosts}')")
    assert draw(db) == [1]
    assert db.value("SELECT idgen.node_id()") == 0

    # The first address of this name never answers.
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        port = frozen.getsockname()[1]
        etcd.kill()
        etcd.arguments += (f"--listen-client-urls={member.url},http://127.0.0.2:{port}",)
        etcd.start()
        db.execute(f"ALTER SERVER r OPTIONS (SET endpoints 'two.test:{port}')")
        assert draw(db, 100)[-1] == 101
    server.stop()
