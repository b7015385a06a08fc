"""Failovers by a real Patroni, under clients that note every ID as it arrives."""

import collections
import contextlib
import threading
import time

import psycopg
import pytest
import yaml

from harness import manual, raises_sqlstate, wait_until
from harness.patroni import Patroni

pytestmark = pytest.mark.one_version

# With 256 IDs to a tick, the cached generator soon runs ahead of the clock.
CREATE = """
    CREATE EXTENSION pg_idgen;
    CREATE SEQUENCE plain;
    SELECT segment_create('orders'),
           snowflake_create('cached', 'time=32,node=10,sequence=8,tick=1s,epoch=2024-01-01',
                            cached => true, ring_size => 1, spread => false)"""
DRAW = """SELECT nextval('plain'), segment_next('orders'), snowflake_nextval('cached')
          FROM generate_series(1, 50)"""
LOST_IDS = 20000  # well within both gaps


@pytest.fixture
def new_cluster(installation):
    with contextlib.ExitStack() as stack:
        yield lambda **dcs: stack.enter_context(contextlib.closing(Patroni(installation, **dcs)))


class Clients:
    """They draw up to a total, and connect again and again while there is no primary."""

    def __init__(self, cluster, options):
        self.journal = []
        self.total = 0
        self._cluster = cluster
        self._options = options
        self._is_done = False
        self._threads = [threading.Thread(target=self._draw, daemon=True) for _ in range(3)]
        for thread in self._threads:
            thread.start()

    def _draw(self):
        while not self._is_done:
            with contextlib.suppress(psycopg.OperationalError):
                with self._cluster.connect(options=self._options) as session:
                    while not self._is_done:
                        if len(self.journal) < self.total:
                            self.journal.extend(session.rows(DRAW))
                        time.sleep(0.002)
            time.sleep(0.01)

    def draw(self, count):
        """They go on afterwards, so that what comes next happens under load."""
        goal = len(self.journal) + count
        self.total = goal + count
        wait_until(lambda: len(self.journal) >= goal, f"{count} more IDs")

    def close(self):
        self._is_done = True
        for thread in self._threads:
            thread.join(10)


def repeats_in_a_failover(cluster, options="", set_up=""):
    """How many IDs came twice from nextval, the tag and the Snowflake generator."""
    cluster.start()
    with cluster.connect() as session:
        session.execute(f"{CREATE}; {set_up}")
    with contextlib.closing(Clients(cluster, options)) as clients:
        clients.draw(1000)
        cluster.stall_replication()
        clients.draw(LOST_IDS)
        cluster.fail_over()
        clients.draw(LOST_IDS)
    repeats = [len(ids) - len(collections.Counter(ids)) for ids in zip(*clients.journal)]
    print(f"Repeats among {len(clients.journal)} IDs each: {repeats}")
    return repeats


def test_default_mode(new_cluster):
    plain, tag, cached = repeats_in_a_failover(new_cluster())
    assert plain > 0 and (tag, cached) == (0, 0)


def test_protected_sequences(new_cluster):
    """The control is the test above, in whose database nextval repeats."""
    cluster = new_cluster()
    for member in cluster.members:
        member.configuration["postgresql"]["parameters"]["shared_preload_libraries"] = "pg_idgen"
    assert repeats_in_a_failover(cluster, set_up="SELECT idgen.protect_sequences()") == [0, 0, 0]


def test_without_the_skip_all_repeat(new_cluster):
    cluster = new_cluster()
    for member in cluster.members:
        member.configuration["postgresql"]["parameters"]["idgen.auto_skip"] = "off"
    assert all(repeats_in_a_failover(cluster))


def test_with_skip_ahead_in_a_callback(new_cluster):
    cluster = new_cluster()
    member = cluster.standby
    script = member.directory / "callback"
    script.write_text(f"#!/bin/sh\nexport PGHOST=127.0.0.1 PGPORT={member.port} PGUSER=postgres\n"
                      + manual.snippet("patroni-callback"))
    script.chmod(0o755)
    member.configuration["postgresql"]["callbacks"] = {"on_role_change": str(script)}
    # So that the callback always begins while the server is still in recovery.
    member.configuration["postgresql"]["recovery_conf"] = {"recovery_end_command": "sleep 1"}
    plain, tag, cached = repeats_in_a_failover(cluster)
    assert plain > 0 and (tag, cached) == (0, 0)
    wait_until(lambda: member.ask("SELECT segment_next('orders') > 10000000"), "the callback")


def test_synchronous_mode_and_clients_that_do_not_wait(new_cluster):
    cluster = new_cluster(synchronous_mode=True)
    plain, tag, cached = repeats_in_a_failover(cluster, "-c synchronous_commit=local")
    assert plain > 0 and (tag, cached) == (0, 0)


def test_the_manuals_recipe(new_cluster):
    cluster = new_cluster(**yaml.safe_load(manual.snippet("patroni-slots")))
    old, new = cluster.members

    def use(member, snippet):
        parameters = yaml.safe_load(snippet)["postgresql"]["parameters"]
        member.configuration["postgresql"]["parameters"].update(parameters)

    use(old, manual.snippet("patroni-member"))
    use(new, manual.snippet("patroni-member").replace("node2", "node1"))
    cluster.start()
    with cluster.connect() as session:
        session.execute(CREATE)
        drawn = [session.value("SELECT segment_next('orders')")]
        cluster.stall_replication()
        session.execute("SET statement_timeout = '1 s'")
        with raises_sqlstate("57014", "statement timeout"):
            while len(drawn) < 1000000:
                drawn += session.column("SELECT segment_batch('orders', 5000)")
    cluster.fail_over()

    with cluster.connect() as session:
        session.execute("SET statement_timeout = '300 ms'")
        with raises_sqlstate("57014", "statement timeout"):
            session.execute("SELECT segment_next('orders')")
        use(new, manual.snippet("patroni-member").replace("node2", ""))
        new.reload()
        session.execute("SET statement_timeout = '60 s'")
        assert session.value("SELECT segment_next('orders')") > max(drawn)

        cluster.start_standby()
        use(new, manual.snippet("patroni-member").replace("node2", "node1"))
        new.reload()
        wait_until(lambda: session.value("SHOW idgen.wait_for_slots") == "node1", "the reload")
        assert session.value("SELECT count(*) FROM segment_batch('orders', 500000)") == 500000
