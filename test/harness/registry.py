"""Node registries of every kind behind one interface, and a load that shows any duplicate."""

import itertools
import threading
import time

import psycopg

from .checks import wait_until
from .etcd import Etcd
from .server import Server
from .zookeeper import ZooKeeper

KINDS = ("hub", "zookeeper", "etcd")
WORKER = "pg_idgen registry"

_numbers = itertools.count(1)


class Registry:
    """A running service, which can hold many registries."""

    def __init__(self, kind: str) -> None:
        self.service: Server | ZooKeeper | Etcd = (
            Server(tcp=True) if kind == "hub" else Etcd() if kind == "etcd" else ZooKeeper()
        )
        self.service.start()
        if isinstance(self.service, Server):
            self.service.execute("CREATE ROLE member LOGIN")

    def new_uri(self) -> str:
        """The address of an empty registry."""
        name = f"ids{next(_numbers)}"
        if not isinstance(self.service, Server):
            return self.service.uri(f"/pg_idgen/{name}")
        self.service.create_database(name, extension=False)
        with self.service.connect(dbname=name) as session:
            session.execute("CREATE SCHEMA other; CREATE EXTENSION pg_idgen SCHEMA other")
            session.execute("GRANT INSERT, UPDATE ON idgen.node_records TO member")
        return f"postgresql://member@127.0.0.1:{self.service.port}/{name}"

    def revive(self) -> None:
        if self.service.is_running:
            self.service.thaw()
        else:
            self.service.start()


def worker_pid(server: Server) -> int:
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type = %s"
    return int(wait_until(lambda: server.column(query, WORKER), "the registry's worker")[0])


class Load:
    """Draws on each server without end, through whatever happens to it.

    The generator runs far ahead of the clock, so a server that took over a number without heeding
    its horizon would repeat IDs.
    """

    LAYOUT = "time=40,node=4,sequence=10,tick=100ms,epoch=2020-01-01"
    BATCH = 25_000
    # One connection draws on each server, so the IDs of a tick are a run.
    QUERY = f"""SELECT min(id), max(id), count(*)
                FROM (SELECT snowflake_batch({BATCH}, 'load')) ids(id) GROUP BY id >> 10"""
    # The server is down or restarting, or its registry has been for longer than a draw waits.
    EXCUSED = (None, "57P01", "57P02", "08006")

    def __init__(self, servers: list[Server]) -> None:
        self.runs: dict[Server, list[tuple[int, ...]]] = {server: [] for server in servers}
        self.drawn = dict.fromkeys(servers, 0)
        self.errors: list[Exception] = []
        self.pause = 0.1  # between batches
        self._is_over = threading.Event()
        for server in servers:
            server.execute("SELECT snowflake_create('load', %s, cached => true)", self.LAYOUT)
        self._threads = [
            threading.Thread(target=self._draw, args=(server,), daemon=True) for server in servers
        ]

    def __enter__(self) -> "Load":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_over.set()
        for thread in self._threads:
            thread.join(30)
        assert exception[0] or not any(t.is_alive() for t in self._threads), "a draw hangs"

    def _draw(self, server: Server) -> None:
        while not self._is_over.is_set():
            try:
                self.runs[server] += server.rows(self.QUERY)
                self.drawn[server] += self.BATCH
            except psycopg.Error as error:
                # No number is free until the session of a server that was killed has expired.
                if error.sqlstate not in (*self.EXCUSED, "53400"):
                    self.errors.append(error)
            time.sleep(self.pause)

    @property
    def total(self) -> int:
        return sum(self.drawn.values())

    def await_progress(self, *servers: Server) -> None:
        """Until each of these servers, or else of all, has drawn a whole batch more."""
        goals = {one: self.drawn[one] + 2 * self.BATCH for one in servers or self.drawn}
        wait_until(lambda: all(self.drawn[one] >= goals[one] for one in goals), "draws", 120)

    def numbers(self, server: Server) -> set[int]:
        return {first >> 10 & 15 for first, _, _ in self.runs[server]}

    def duplicates(self) -> int:
        found, highest = 0, -1
        for first, last, count in sorted(itertools.chain(*self.runs.values())):
            found += abs(count - (last - first + 1)) + max(min(highest, last) - first + 1, 0)
            highest = max(highest, last)
        return found
