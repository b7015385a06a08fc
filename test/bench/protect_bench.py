"""What protected sequences cost a statement, beside a server without the library."""

import re
from functools import partial

from harness import Server

from . import NOISE, Bench, alternate
from .framework import SETTINGS


def _microseconds_per_insert(server: Server) -> float:
    output = server.pgbench("INSERT INTO t DEFAULT VALUES", "-M", "prepared", "-t", 3000)
    return 1e6 / float(re.findall(r"tps = ([\d.]+)", output)[0])


def bench_insert(b: Bench) -> None:
    """Commits do not wait for the disk, which would hide any difference."""
    settings = SETTINGS | {"synchronous_commit": "off"}
    preloading = settings | {"shared_preload_libraries": "pg_idgen"}
    with (
        Server(b.server.installation, settings) as plain,
        Server(b.server.installation, preloading) as protected,
    ):
        servers = {"plain": plain, "protected": protected}
        for server in servers.values():
            server.database = "bench"
            server.create_database("bench", extension=server is protected)
            server.execute("CREATE TABLE t (id bigserial, n bigint GENERATED ALWAYS AS IDENTITY)")
        protected.execute("SELECT idgen.protect_sequences()")
        timers = {name: partial(_microseconds_per_insert, on) for name, on in servers.items()}
        costs = alternate(timers, rounds=61)
    b.ratio("pgbench: protected / plain", costs["protected"], costs["plain"], "us", cost=NOISE)
