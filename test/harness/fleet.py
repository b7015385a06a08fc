"""Three servers that draw from one ID space while everything around them fails."""

import abc
import array
import bisect
import contextlib
import dataclasses
import operator
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Callable, Sequence

import psycopg

from .checks import wait_until
from .redis_server import Redis
from .server import Server
from .system import Failure

BATCH = 10_000
# How long each fault lasts: longer than a source's timeout, so that callers do fail.
OUTAGE = 1.2
TIMEOUT = "timeout '1s'"
# A small, fixed step keeps the sources busy.
CREATE_TAG = "SELECT segment_create('fleet', step => 5000, max_step => 5000, source => %s)"


@dataclasses.dataclass
class Fault:
    description: str
    begin: Callable[[], object]
    end: Callable[[], object] = lambda: None


class Route(abc.ABC):
    """A way for several servers to share an ID space."""

    name: str
    expression: str  # that draws an ID
    worker: str  # the backend_type of its background worker
    tolerated: tuple[str, ...]  # the SQLSTATEs with which a draw may fail during a fault

    @abc.abstractmethod
    def set_up(self, servers: Sequence[Server], stack: contextlib.ExitStack) -> list[Fault]:
        """Start what coordinates the servers, and return the ways in which that can fail."""


class SourceRoute(Route):
    expression = "segment_next('fleet')"
    worker = "pg_idgen sources"
    tolerated = ("08001",)


class RedisRoute(SourceRoute):
    name = "Redis"

    def set_up(self, servers: Sequence[Server], stack: contextlib.ExitStack) -> list[Fault]:
        redis = stack.enter_context(Redis())
        options = f"{redis.options}, {TIMEOUT}"
        for server in servers:
            server.execute(f"CREATE SERVER r FOREIGN DATA WRAPPER idgen_redis OPTIONS ({options})")
            server.execute(CREATE_TAG, "r")

        def initialize() -> bool:
            with contextlib.suppress(psycopg.errors.SqlclientUnableToEstablishSqlconnection):
                servers[0].execute("SELECT idgen.source_init('fleet')")
                return True
            return False

        wait_until(initialize, "the key")
        return [
            Fault("Redis is killed", redis.kill, redis.start),
            Fault("Redis is frozen", redis.freeze, redis.thaw),
        ]


class HubRoute(SourceRoute):
    name = "two hubs"

    def set_up(self, servers: Sequence[Server], stack: contextlib.ExitStack) -> list[Fault]:
        a, b = (stack.enter_context(Server(tcp=True)) for _ in range(2))
        for remainder, (name, hub) in enumerate({"a": a, "b": b}.items()):
            hub.execute("CREATE EXTENSION pg_idgen")
            hub.execute("SELECT segment_create('fleet', delta => 2, remainder => %s)", remainder)
            for server in servers:
                server.execute(
                    f"""CREATE SERVER {name} FOREIGN DATA WRAPPER idgen_postgres
                        OPTIONS ({hub_options(hub)}, {TIMEOUT})"""
                )
        for server, source in zip(servers, ["a,b", "b,a", "a,b"]):
            server.execute(CREATE_TAG, source)
        return [
            Fault("hub a is killed", a.kill, a.start),
            Fault("hub b is frozen", b.freeze, b.thaw),
            Fault("both hubs crash", _each(a.crash, b.crash), _each(a.start, b.start)),
        ]


def hub_options(hub: Server) -> str:
    """For CREATE SERVER."""
    return f"host '127.0.0.1', port '{hub.port}', dbname '{hub.database}', user 'postgres'"


def _each(*actions: Callable[[], object]) -> Callable[[], object]:
    return lambda: [action() for action in actions]


def _server_faults(servers: Sequence[Server], worker: str) -> list[Fault]:
    def terminate_workers() -> None:
        query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = %s"
        if not any([any(server.column(query, worker)) for server in servers]):
            raise Failure(f'no server has a worker "{worker}"')

    first, second, third = servers
    return [
        Fault("the background workers are terminated", terminate_workers),
        Fault("server 1 is killed", first.kill, first.start),
        Fault("server 2 is frozen", second.freeze, second.thaw),
        Fault("server 3 is restarted", third.stop, third.start),
    ]


class Client:
    """Draws from one server up to a quota, and connects again whenever it has to."""

    def __init__(self, server: Server, route: Route) -> None:
        self.server = server
        self.route = route
        self.ids = array.array("q")
        self.quota = 0
        self.failures = 0

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._draw(stop)
            except psycopg.Error as error:
                # No SQLSTATE is a lost connection, and 57P a server that is stopping or starting.
                if error.sqlstate and not error.sqlstate.startswith(("57P", *self.route.tolerated)):
                    raise
                self.failures += 1
                stop.wait(0.05)

    def _draw(self, stop: threading.Event) -> None:
        query = f"""SELECT string_agg(int8send({self.route.expression}), '')
                    FROM generate_series(1, {BATCH})"""
        # A draw that hangs ends in an error that is not tolerated.
        with self.server.connect(options="-c statement_timeout=60s") as session:
            while not stop.wait(0 if len(self.ids) < self.quota else 0.005):
                if len(self.ids) < self.quota:
                    batch = array.array("q", session.execute(query, binary=True).fetchall()[0][0])
                    if sys.byteorder == "little":
                        batch.byteswap()
                    self.ids.extend(batch)


def count_duplicates(streams: Sequence[Sequence[int]]) -> int:
    """Among rising streams, a slice of values at a time, to spare memory."""
    bounds = sorted({*(id for stream in streams for id in stream[::100_000]), 2**63})
    duplicates = 0
    for low, high in zip(bounds, bounds[1:]):
        ids: list[int] = []
        for stream in streams:
            ids += stream[bisect.bisect_left(stream, low):bisect.bisect_left(stream, high)]
        duplicates += len(ids) - len(set(ids))
    return duplicates


def _have_drawn(clients: Sequence[Client], futures: Sequence["Future[None]"], quota: int) -> bool:
    for future in futures:
        if future.done():
            future.result()
    return all(len(client.ids) >= quota for client in clients)


def draw_through_faults(route: Route, total: int, say: Callable[[str], object] = print) -> int:
    """Draw at least so many IDs, and return how many. Fails on a duplicate, a fall or a hang."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(Server()) for _ in range(3)]
        for server in servers:
            server.execute("CREATE EXTENSION pg_idgen")
        faults = route.set_up(servers, stack) + _server_faults(servers, route.worker)
        clients = [Client(server, route) for server in servers for _ in range(2)]
        share = -(-total // (len(clients) * (len(faults) + 1)))

        pool = stack.enter_context(ThreadPoolExecutor(len(clients)))
        stop = threading.Event()
        stack.callback(stop.set)
        futures = [pool.submit(client.run, stop) for client in clients]

        def allow(quota: int) -> None:
            for client in clients:
                client.quota = quota

        def await_draws(count: int) -> None:
            wait_until(lambda: _have_drawn(clients, futures, count), "the draws", timeout=180)

        for number, fault in enumerate([None, *faults], start=1):
            start, end = (number - 1) * share, number * share
            if fault:
                # It strikes in the middle of some draws, and others are sure to come after it.
                allow(start + share // 2)
                await_draws(start + 2 * BATCH)
                fault.begin()
                try:
                    allow(end)
                    time.sleep(OUTAGE)
                finally:
                    fault.end()
            allow(end)
            await_draws(end)
            drawn = sum(len(client.ids) for client in clients)
            failures = sum(client.failures for client in clients)
            event = fault.description if fault else "all is well"
            say(f"{event:<40}{drawn:>12,} IDs{failures:>6} calls failed so far")

    if not all(all(map(operator.lt, client.ids, client.ids[1:])) for client in clients):
        raise Failure("the IDs of a server did not keep rising")
    if duplicates := count_duplicates([client.ids for client in clients]):
        raise Failure(f"{duplicates} IDs were handed out twice")
    return drawn
