"""The harness does to a server what other tests take for granted."""

import socket
import time
from datetime import datetime, timezone

import psycopg
import pytest

from harness import raises_sqlstate, system, wait_until

pytestmark = pytest.mark.one_version


def test_extension_is_loaded_from_the_private_installation(db, installation):
    db.execute("LOAD 'pg_idgen'")
    assert f"{installation.home}/" in next(
        line for line in db.value("SELECT pg_read_file('/proc/self/maps')").splitlines()
        if line.endswith("pg_idgen.so")
    )
    assert db.value("SHOW fsync") == "on"


def test_raises_sqlstate_can_fail(db):
    with raises_sqlstate("22012", "division") as error:
        db.execute("SELECT 1 / 0")
    assert error.message == "division by zero"
    for query in ("SELECT 1", "SELECT nothing"):
        with pytest.raises(AssertionError), raises_sqlstate("22012"):
            db.execute(query)


def test_a_free_port_is_kept_for_its_server():
    ports = [system.free_port() for _ in range(system.HELD_PORTS)]
    for _ in range(5000):
        with socket.socket() as other:
            other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # as free_port() does
            other.bind(("127.0.0.1", 0))
            assert other.getsockname()[1] not in ports
    address = ("127.0.0.1", ports[0])
    with socket.create_server(address):
        socket.create_connection(address).close()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)


@pytest.mark.parametrize("how", ["crash", "kill"])
def test_a_crash_ends_every_process_and_needs_recovery(new_server, how):
    server = new_server()
    server.execute("CREATE TABLE kept AS SELECT 1 AS n")
    pids = [server.pid, *system.children_of(server.pid)]
    getattr(server, how)()
    assert len(pids) > 1 and not any(map(system.is_alive, pids))
    server.start()
    assert "automatic recovery in progress" in server.log()
    assert server.psql("TABLE kept") == "1\n"


def test_settings_tcp_and_freezing(new_server):
    server = new_server({"work_mem": "5MB"}, tcp=True)
    session = server.connect(host="127.0.0.1")
    server.configure({"work_mem": "6MB"})
    assert session.value("SHOW work_mem") == "6MB"
    server.freeze()
    with pytest.raises(psycopg.OperationalError, match="timeout"):
        server.connect(connect_timeout=2)
    server.thaw()
    assert "processed: 3/3" in server.pgbench("SELECT 1", "-t", 3)


def test_the_clock_steps_and_stands_still(new_server):
    server = new_server(fake_clock=True)

    def lead():
        return server.value("SELECT clock_timestamp()").timestamp() - time.time()

    server.clock.step(-3600)
    assert lead() == pytest.approx(-3600, abs=60)
    server.crash()
    server.clock.step(7200)
    server.start()
    assert lead() == pytest.approx(3600, abs=60)
    instant = datetime(2031, 2, 3, 4, 5, 6, 500000, timezone.utc)
    server.clock.stop()
    server.clock.set(instant)
    assert server.value("SELECT clock_timestamp()") == instant
    server.clock.resume()
    wait_until(lambda: server.value("SELECT clock_timestamp()") > instant)


def test_commits_wait_for_a_synchronous_standby(new_server):
    primary = new_server()
    standby = primary.standby(sync=True)
    standby.freeze()
    writer = primary.connect()
    writer.pgconn.send_query(b"CREATE TABLE copied AS SELECT 1 AS n")
    waiting = "SELECT wait_event = 'SyncRep' FROM pg_stat_activity WHERE pid = %s"
    wait_until(lambda: primary.value(waiting, writer.pid))
    standby.thaw()
    primary.wait_for_replay(standby)
    primary.crash()
    standby.promote()
    assert standby.value("UPDATE copied SET n = n + 1 RETURNING n") == 2
