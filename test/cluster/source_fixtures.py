"""What the tests of Redis and etcd as sources share."""

import contextlib
from typing import Any, Callable, Iterator

import pytest

from harness import Installation, wait_until
from harness.etcd import Etcd, has_etcd_module
from harness.redis_server import Redis
from harness.session import Session

MAX = 2**63 - 1
WORKER = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'pg_idgen sources'"


@pytest.fixture
def new_etcd(installation: Installation) -> Iterator[Callable[..., Etcd]]:
    if not has_etcd_module(installation):
        pytest.skip("pg_idgen_etcd was not built")
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Etcd(*arguments, **options))


def add_source(
    db: Session, store: Redis | Etcd, name: str = "r", options: str = "timeout '60s'"
) -> None:
    wrapper = f"FOREIGN DATA WRAPPER {store.wrapper}"
    db.execute(f"CREATE SERVER {name} {wrapper} OPTIONS ({store.options}, {options})")


def add_tag(
    db: Session,
    store: Redis | Etcd,
    tag: str = "t",
    source: str = "r",
    options: str = "step => 100, max_step => 100",
    key: object = 0,
) -> None:
    db.execute(f"SELECT segment_create(%s, source => %s, {options})", (tag, source))
    if key is not None:
        store.put(f"idgen:{tag}", key)


def set_timeout(db: Session, timeout: str, source: str = "r") -> None:
    db.execute(f"ALTER SERVER {source} OPTIONS (SET timeout '{timeout}')")


def draw(db: Session, count: int = 1, tag: str = "t") -> list[int]:
    return db.column("SELECT segment_batch(%s, %s)", tag, count)


def status(db: Session, column: str, tag: str = "t") -> Any:
    return db.value(f"SELECT {column} FROM idgen.segment_status WHERE biz_tag = %s", tag)


def wait_until_blocked(db: Session, session: Session) -> None:
    query = "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = %s"
    pid = session.pid
    wait_until(lambda: db.value(query, pid), "the draw to wait")
