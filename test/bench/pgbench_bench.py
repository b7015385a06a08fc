"""One row per transaction, each default beside the matching built-in one.

A second table on nextval is the control: its ratio to the first is all noise.
"""

import dataclasses
from functools import partial

from . import NOISE, Bench, alternate
from .inserts_bench import create_tables, names_in

CLIENTS = (1, 2, 8, 32)
# The slowest insert in a thousand is mostly the disk's doing.
TAIL_NOISE = 1.25


@dataclasses.dataclass
class Load:
    microseconds_per_insert: float
    latencies: dict[str, list[int]]  # by table


def _create_tables_with_control(b: Bench) -> dict[str, str]:
    b.db.execute("CREATE TABLE t_control (id bigserial PRIMARY KEY, n int)")
    return create_tables(b) | {"control": "nextval"}


def _pgbench(b: Bench, names: list[str], clients: int, seconds: int) -> Load:
    """Each transaction inserts into one of the tables, picked at random."""
    directory = b.server.directory
    options = ["-n", "-M", "prepared", "-T", seconds, "-c", clients]
    for name in names:
        (directory / name).write_text(f"INSERT INTO t_{name} (n) VALUES (1)")
        options += ["-f", directory / name]
    b.server.run("pgbench", *options, "--log", f"--log-prefix={directory}/latencies")
    (file,) = directory.glob("latencies.*")
    log = [tuple(map(int, line.split())) for line in file.read_text().splitlines()]
    file.unlink()

    # A connection's first insert into a table loads catalogs, which a longer run would dilute.
    first_ends: dict[tuple[int, int], int] = {}
    inserts = []
    for client, _, latency, script, second, microsecond in log:
        end = second * 10**6 + microsecond
        first_ends.setdefault((client, script), end)
        inserts.append((end, names[script], latency))
    warm_at = max(first_ends.values(), default=0)
    warm = [insert for insert in inserts if insert[0] > warm_at]
    if len(warm) < 100 * len(names):  # on a slow machine, connecting took the whole run
        return _pgbench(b, names, clients, seconds * 2)
    latencies = {name: [time for _, table, time in warm if table == name] for name in names}
    return Load((warm[-1][0] - warm_at) / len(warm), latencies)


def bench_throughput(b: Bench) -> None:
    rivals = _create_tables_with_control(b)
    for clients in CLIENTS:
        timers = {name: partial(_pgbench, b, [name], clients, 1) for name in names_in(rivals)}
        runs = alternate(timers, 9)
        for pair in rivals.items():
            ours, theirs = ([run.microseconds_per_insert for run in runs[name]] for name in pair)
            limit = None if "control" in pair else NOISE
            label = f"{clients} clients, time per insert: {' / '.join(pair)}"
            b.ratio(label, ours, theirs, "us", cost=limit)


def _percentile(latencies: list[int], share: float) -> float:
    return sorted(latencies)[int(len(latencies) * share)]


def bench_latency(b: Bench) -> None:
    """All tables in one run, so that each meets the same stalls of the disk."""
    rivals = _create_tables_with_control(b)
    for clients in CLIENTS:
        latencies = _pgbench(b, names_in(rivals), clients, 40).latencies
        for what, share, limit in (("p50", 0.5, NOISE), ("p99.9", 0.999, TAIL_NOISE)):
            for pair in rivals.items():
                ours, theirs = ([_percentile(latencies[name], share)] for name in pair)
                label = f"{clients} clients, {what}: {' / '.join(pair)}"
                b.ratio(label, ours, theirs, "us", cost=None if "control" in pair else limit)
