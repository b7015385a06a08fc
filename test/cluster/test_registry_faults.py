"""Ten million IDs from three servers, while everything is killed, frozen and restarted."""

import signal

import pytest

from harness import system, wait_until
from harness.registry import Load, worker_pid
from registry_fixtures import await_state, cluster, frozen_worker, number, record

__all__ = ["cluster"]


@pytest.mark.timeout(600)
def test_no_duplicate_and_no_hang(cluster):
    a = cluster.member("a", node_range="0-2")
    b, c = (cluster.member(name, node_assignment="disposable", node_range="0-2") for name in "bc")
    assert [number(server) for server in (a, b, c)] == [0, 1, 2]
    with Load([a, b, c]) as load:
        load.await_progress()

        cluster.service.kill()
        a.kill()
        a.start()
        load.await_progress(a)
        cluster.service.start()
        load.await_progress()

        a.execute("SELECT pg_terminate_backend(%s)", worker_pid(a))
        system.send_signal([worker_pid(b)], signal.SIGKILL)
        with frozen_worker(c):
            load.await_progress(a, b)
        load.await_progress()

        cluster.service.freeze()
        await_state(a, "offline")
        load.await_progress(a)
        cluster.service.thaw()
        load.await_progress()

        # Two numbers change hands. The server that is behind takes that of one which is frozen,
        # and which has drawn far beyond it.
        theirs = number(b)
        c.stop()
        for _ in range(5):
            load.await_progress(b)
        b.freeze()
        c.configure({"idgen.node_range": theirs})
        c.start()
        load.await_progress(c)
        assert record(a, theirs, "name") == "c"
        b.thaw()
        load.await_progress()

        load.pause = 0
        wait_until(lambda: load.total >= 10_000_000, "ten million IDs", timeout=400)

    assert load.errors == []
    assert load.duplicates() == 0
    assert load.numbers(a) == {0}
    assert load.numbers(b) == load.numbers(c) == {1, 2}
