"""Bad settings, passwords, rights and dumps of the node registry."""

import pytest

from harness import free_port, raises_sqlstate, system, wait_until
from registry_fixtures import IMPATIENT, draw, number, prefixed, status

PASSWORD = "hunter2secret"


@pytest.fixture
def hub(new_server):
    hub = new_server({"synchronous_commit": "off"}, tcp=True)
    hub.execute(f"CREATE ROLE member LOGIN PASSWORD '{PASSWORD}'")
    hub.execute("GRANT INSERT, UPDATE ON idgen.node_records TO member")
    (hub.data / "pg_hba.conf").write_text(
        "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
    )
    hub.reload()
    return hub


def uri_of(hub, user="member"):
    return f"postgresql://{user}@127.0.0.1:{hub.port}/postgres"


def passfile_uri(hub):
    file = system.scratch_directory() / "passwords"
    file.write_text(f"127.0.0.1:{hub.port}:*:member:{PASSWORD}\n")
    file.chmod(0o600)
    system.give_to_server_user(file)
    return f"{uri_of(hub)}?passfile={file}"


@pytest.mark.parametrize("preload", ["", "pg_idgen"])
def test_bad_settings_never_give_node_0(new_server, preload):
    server = new_server({"shared_preload_libraries": preload})
    old = server.connect()
    assert old.value("SELECT idgen.node_id()") == 0
    address = f"127.0.0.1:{free_port()}"
    good = dict(node_registry=f"postgresql://x@{address}/x", node_name=None, node_range=None,
                node_assignment=None)
    for name, value in [
        ("node_registry", address),
        ("node_registry", f"zookeeper://{address}"),
        ("node_registry", f"zookeeper://user:{PASSWORD[:3]}@{address}/ids"),
        ("node_registry", f"postgresql://{address}/x?nonsense=1"),
        ("node_name", "x" * 129),
        ("node_assignment", "stiky"),
        ("node_range", "9-1"),
    ]:
        server.configure(prefixed(**good | {name: value}))
        for session in (old, server.connect()):
            with raises_sqlstate("55000", f"idgen.{name}"):
                session.execute("SELECT snowflake_nextval()")
        assert status(server) == "misconfigured"
        assert old.value("SELECT node FROM idgen.snowflake_status") is None

    server.configure(prefixed(**good, max_clock_skew="soon"))
    server.restart()
    with raises_sqlstate("55000", "idgen.max_clock_skew"):
        draw(server)


def test_nobody_sets_the_registry_aside(hub, new_server):
    server = new_server(prefixed(node_registry=passfile_uri(hub), node_range="4-9"))
    server.execute("CREATE ROLE app LOGIN")
    for option in ("node_registry=", "node_range=0", "node_name=x", "max_clock_skew=1h"):
        with raises_sqlstate("55000", "forbidden"):
            draw(server, user="app", options=f"-c idgen.{option}")
    session = server.connect(user="app")
    session.execute("SET idgen.node_registry = ''")
    with raises_sqlstate("55000", "forbidden"):
        session.execute("SELECT snowflake_nextval()")
    assert number(server, user="app") == 4
    assert number(server, options="-c idgen.node_id=1") == 4


def test_password_in_the_uri_needs_preloading(hub, new_server):
    server = new_server(prefixed(node_registry=uri_of(hub, f"member:{PASSWORD}")))
    with raises_sqlstate("55000", "passfile") as error:
        draw(server)
    seen = [str(error), status(server, "problem"), server.log()]

    server = new_server({"shared_preload_libraries": "pg_idgen"})
    server.execute("CREATE ROLE app LOGIN")
    for password in (f"wrong{PASSWORD}", f"a@{PASSWORD}%zz"):
        server.configure(prefixed(node_registry=uri_of(hub, f"member:{password}")))
        with pytest.raises(Exception, match="registry") as failure:
            draw(server, user="app", options=IMPATIENT)
        seen += [str(failure.value), wait_until(lambda: status(server, "problem"))]
    server.configure(prefixed(node_registry=uri_of(hub, f"member:{PASSWORD}")))
    assert number(server, user="app") == 0

    session = server.connect(user="app")
    with raises_sqlstate("42501"):
        session.execute("SHOW idgen.node_registry")
    for view in ("pg_settings", "pg_stat_activity", "idgen.nodes"):
        seen += session.column(f"SELECT v::text FROM {view} v")
    assert 'parameter "idgen.node_registry" changed' in server.log()
    assert PASSWORD not in "".join([*seen, server.log(), hub.log()])


def test_a_member_leaves_no_backend_waiting_on_the_hub(hub):
    member, blocker = hub.connect(), hub.connect()
    member.execute("SELECT idgen.registry_attach(1, 60000)")
    blocker.execute("BEGIN; LOCK idgen.node_records")
    with raises_sqlstate("55P03"):
        member.execute("SELECT * FROM idgen.registry_read(NULL)")


def test_hub_rights_durability_and_dump(hub, new_server):
    hub.execute("REVOKE INSERT ON idgen.node_records FROM member")
    a = new_server(prefixed(node_registry=passfile_uri(hub), node_name="a", node_range="6-9"))
    with raises_sqlstate("08006"):
        draw(a, options=IMPATIENT)
    wait_until(lambda: "permission denied" in (status(a, "problem") or ""))

    # With synchronous_commit off and an idle WAL writer, only the member's commit flushes.
    hub.configure({"wal_writer_delay": "10s", "wal_writer_flush_after": "1GB"})
    hub.execute("GRANT INSERT ON idgen.node_records TO member")
    node, time = draw(a)
    a.freeze()
    hub.crash()
    hub.start()
    assert node == 6 and hub.value("SELECT horizon FROM idgen.node_records") > time
    a.kill()

    hub.execute("CREATE ROLE owner LOGIN")
    hub.execute("ALTER DATABASE postgres OWNER TO owner")
    hub.execute("CREATE DATABASE restored OWNER owner")
    hub.psql("CREATE EXTENSION pg_idgen", "-d", "restored")
    dump = hub.pg_dump("-U", "owner", "--data-only")
    hub.psql(dump, "-d", "restored", "-U", "owner")
    b = new_server(a.settings | prefixed(node_name="b"))
    with hub.connect(dbname="restored") as restored:
        assert restored.rows("TABLE idgen.node_records") == hub.rows("TABLE idgen.node_records")
        restored.execute("GRANT INSERT, UPDATE ON idgen.node_records TO member")
    b.configure(prefixed(node_registry=passfile_uri(hub).replace("/postgres?", "/restored?")))
    assert number(b) == 7
    assert b.rows("SELECT name, live FROM idgen.nodes") == [("a", False), ("b", True)]
