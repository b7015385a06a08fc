"""A tag with a source against a local one, once their steps have adapted to the load."""

import shutil

from harness import Server
from harness.fleet import hub_options
from harness.redis_server import Redis, has_redis_module

from . import Bench

CALLS = 3_000_000  # several ranges at the largest step, so that each round pays for its refills


def _compare(b: Bench, label: str) -> None:
    remote, local = (b.calls(f"segment_next('{tag}')", CALLS) for tag in ("remote", "local"))
    remote()
    local()
    b.compare(f"a tag on {label} / a local tag", remote, local, cost=1.1, rounds=11)


def _create_tags(b: Bench, wrapper: str, options: str) -> None:
    b.db.execute(
        f"""CREATE SERVER s FOREIGN DATA WRAPPER {wrapper} OPTIONS ({options});
            SELECT segment_create('remote', source => 's'), segment_create('local')"""
    )


def bench_redis_source(b: Bench) -> None:
    if not (has_redis_module(b.server.installation) and shutil.which("redis-server")):
        print("A tag on Redis is left out: it needs redis-server and hiredis.")
        return
    with Redis() as redis:
        _create_tags(b, "idgen_redis", redis.options)
        b.db.execute("SELECT idgen.source_init('remote')")
        _compare(b, "Redis")


def bench_hub_source(b: Bench) -> None:
    with Server(b.server.installation, tcp=True) as hub:
        hub.execute("CREATE EXTENSION pg_idgen; SELECT segment_create('remote')")
        _create_tags(b, "idgen_postgres", hub_options(hub))
        _compare(b, "a hub")
