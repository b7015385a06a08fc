"""What the tests of the node registry share."""

import contextlib
import functools
import signal
from typing import Any, Callable, Iterator

import psycopg
import pytest

from harness import Installation, Server, system, wait_until
from harness.etcd import has_etcd_module
from harness.registry import KINDS, Registry, worker_pid
from harness.zookeeper import has_zookeeper_module

IMPATIENT = "-c idgen.registry_timeout=1s"


@functools.cache
def service_of(kind: str) -> Registry:
    """One of each kind serves all the tests of a process, and ends with it."""
    return Registry(kind)


class Cluster:
    """An empty registry, and servers that have it in their settings."""

    def __init__(self, registry: Registry, new_server: Callable[..., Server]) -> None:
        self.service = registry.service
        self.uri = registry.new_uri()
        self._new_server = new_server

    def member(self, name: str, fake_clock: bool = False, **settings: object) -> Server:
        """A running server, which has not drawn yet. Settings are named without their prefix."""
        settings = {"node_registry": self.uri, "node_name": name, "registry_timeout": "60s",
                    **settings}
        return self._new_server(prefixed(**settings), fake_clock=fake_clock)


MARKS = {"zookeeper": pytest.mark.debian}


@pytest.fixture(params=[pytest.param(kind, marks=MARKS.get(kind, ())) for kind in KINDS])
def cluster(
    request: Any, new_server: Callable[..., Server], installation: Installation
) -> Iterator[Cluster]:
    if request.param == "zookeeper" and not has_zookeeper_module(installation):
        pytest.skip("this PostgreSQL's compiler has no libzookeeper_mt")
    if request.param == "etcd" and not has_etcd_module(installation):
        pytest.skip("this PostgreSQL's compiler has no libcurl")
    registry = service_of(request.param)
    yield Cluster(registry, new_server)
    registry.revive()


# For what does not depend on the store.
on_hub_only = pytest.mark.parametrize("cluster", ["hub"], indirect=True)


def prefixed(**settings: object) -> dict[str, object]:
    return {f"idgen.{name}": value for name, value in settings.items()}


def draw(server: Server, generator: str = "default", **options: str) -> tuple[Any, ...]:
    """The node number and the time of a new ID."""
    query = """SELECT node, created_at
               FROM snowflake_decode(snowflake_nextval(%s), snowflake_layout(%s))"""
    with server.connect(**options) as session:
        return session.row(query, generator, generator)


def number(server: Server, **options: str) -> Any:
    return draw(server, **options)[0]


def refusal(server: Server) -> str | None:
    """The SQLSTATE of a draw that does not wait long, or None."""
    try:
        draw(server, options=IMPATIENT)
    except psycopg.Error as error:
        return error.sqlstate
    return None


def status(server: Server, column: str = "state") -> Any:
    return server.value(f"SELECT {column} FROM idgen.registry_status()")


def await_state(server: Server, state: str) -> None:
    wait_until(lambda: status(server) == state, f"state {state}")


def record(server: Server, node: int, column: str) -> Any:
    return server.value(f"SELECT {column} FROM idgen.nodes WHERE node = %s", node)


def advance(server: Server, interval: str) -> None:
    server.execute(
        "SELECT snowflake_advance('default', snowflake_max(now() + %s::interval))", interval
    )


@contextlib.contextmanager
def frozen_worker(server: Server) -> Iterator[None]:
    pid = worker_pid(server)
    system.send_signal([pid], signal.SIGSTOP)
    try:
        yield
    finally:
        system.send_signal([pid], signal.SIGCONT)
