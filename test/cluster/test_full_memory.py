"""Full shared memory is a clear error, and harms no generator that is in use."""

import pytest

from harness import raises_sqlstate, system
from harness.redis_server import Redis, has_redis_module

TAGS = 4000
SETTINGS = {
    # Segments are files then, and a limit on the size of files keeps a backend from making one.
    "dynamic_shared_memory_type": "mmap",
    # That backend could write no table either.
    "shared_buffers": "128MB",
    "autovacuum": "off",
    "fsync": "off",
}


def touch(server, session, number):
    """Gives the tag its shared state. Its record must go near the start of a WAL file."""
    if number % 100 == 0:
        server.execute("SELECT pg_switch_wal(); SELECT pg_logical_emit_message(true, 'start', '')")
    session.value("SELECT segment_advance(%s, 0)", f"t{number}")


def limit_files(session, size):
    system.run("prlimit", f"--pid={session.pid}", f"--fsize={size}:", **system.server_user())


@pytest.fixture
def server(new_server):
    server = new_server(SETTINGS)
    for first in range(0, TAGS, 500):
        server.execute("SELECT segment_create('t' || n) FROM generate_series(%s::int, %s::int) n",
                       first, first + 499)
    return server


def test_full_shared_memory(server):
    server.execute("SELECT segment_create('old', step => 1)")
    draws = "SELECT segment_next('old'), snowflake_nextval(), uuid_v7()"
    session = server.connect()
    before = session.row(draws)
    server.execute("CHECKPOINT")

    limit_files(session, 500_000)
    with raises_sqlstate("53200", "shared memory") as error:
        for fitted in range(TAGS):
            touch(server, session, fitted)
    assert "Drop unused generators" in error.hint
    with raises_sqlstate("53200", "pg_idgen"):
        session.value("SELECT segment_next(%s)", f"t{fitted}")

    # The area has not grown, and what is in it goes on, for old connections and for new.
    segments = set((server.data / "pg_dynshmem").iterdir())
    assert session.value("SELECT uuid_v7()") > before[2]
    assert session.value("SELECT count(*) FROM idgen_internal.segment_state('old')") == 1
    for _ in range(3):
        after = server.rows(draws)[0]
        assert all(new > old for new, old in zip(after, before))
        before = after
    assert server.value("SELECT segment_next('t0')") == 1

    # A drop makes room.
    server.execute("SELECT segment_drop('t1')")
    touch(server, session, fitted)
    assert set((server.data / "pg_dynshmem").iterdir()) == segments
    with raises_sqlstate("53200"):
        touch(server, session, fitted + 1)

    limit_files(session, "unlimited")
    assert session.value("SELECT segment_next(%s)", f"t{fitted + 1}") == 1
    assert session.value("SELECT segment_next('old')") > before[0]


def test_no_room_for_a_request_to_a_source(server):
    if not has_redis_module(server.installation):
        pytest.skip("pg_idgen_redis was not built")
    with Redis() as redis:
        session = server.connect()
        session.execute(f"""
            CREATE SERVER r FOREIGN DATA WRAPPER idgen_redis OPTIONS ({redis.options});
            SELECT segment_create('remote', source => 'r'), segment_advance('remote', 0)""")
        server.execute("CHECKPOINT")
        limit_files(session, 500_000)
        with raises_sqlstate("53200"):
            for number in range(TAGS):
                touch(server, session, number)

        # The error is raised under the lock that its clean-up needs.
        for call in ("idgen.source_init('remote')", "segment_next('remote')"):
            with raises_sqlstate("53200", "pg_idgen"):
                session.execute(f"SELECT {call}")
        limit_files(session, "unlimited")
        session.execute("SELECT idgen.source_init('remote', 41)")
        assert session.value("SELECT segment_next('remote')") == 42
