"""Alternating measurements, and the table of their medians."""

import dataclasses
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Mapping, Sequence, TypeVar

from harness import Server, Session

T = TypeVar("T")
# Does some work, and returns its cost in nanoseconds per ID.
Timer = Callable[[], float]

EMPTY = "pg_trigger_depth()"
NEXTVAL = "nextval('yardstick')"
# The ratio up to which a cost counts as no worse.
NOISE = 1.05

SETTINGS = {
    "jit": "off",
    "max_parallel_workers_per_gather": 0,
    "max_parallel_maintenance_workers": 0,
    "shared_buffers": "512MB",
    "work_mem": "256MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "4GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
    "max_locks_per_transaction": 256,
}


def alternate(runs: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """Take turns, in the opposite order every other round, so that drift favours none."""
    results: dict[str, list[T]] = {name: [] for name in runs}
    for number in range(rounds):
        for name in reversed(results) if number % 2 else results:
            results[name].append(runs[name]())
    return results


def calls_query(expression: str, count: int) -> str:
    """One call per row, with the least around it: no aggregate, table or tuplestore, no output."""
    return f"SELECT {expression}, generate_series(1, {count}) OFFSET {count}"


@dataclasses.dataclass
class Result:
    label: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def is_met(self) -> bool | None:
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least

    def __str__(self) -> str:
        target = ""
        if self.is_met is not None:
            bound = f"<= {self.at_most}" if self.at_most is not None else f">= {self.at_least}"
            target = f"{bound:<8}{'met' if self.is_met else 'MISSED'}"
        figure = f"{self.value:8.2f} {self.unit:<9}"
        return f"{self.label:<66}{figure} {target:<15}{self.detail}".rstrip()


class Bench:
    """What a case is given: a new database with the extension and the sequence "yardstick"."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.major = server.installation.major
        self.db = server.connect()
        self.db.execute("CREATE SEQUENCE yardstick")
        self.results: list[Result] = []
        self.chart: dict[str, float] = {}  # costs of calls, as multiples of the empty one

    # Timers

    def statement(
        self, query: str, ids: int, before: str = "", session: Session | None = None
    ) -> Timer:
        """A statement that handles so many IDs. What comes before it each time is not timed."""
        connection = session or self.db

        def timer() -> float:
            if before:
                connection.execute(before)
            start = time.perf_counter_ns()
            connection.execute(query)
            return (time.perf_counter_ns() - start) / ids

        return timer

    def calls(
        self,
        expression: str,
        count: int = 500_000,
        before: str = "",
        session: Session | None = None,
    ) -> Timer:
        """Calls of a function. The planner would fold an immutable one with constant arguments."""
        (session or self.db).execute(calls_query(expression, 10_000))
        return self.statement(calls_query(expression, count), count, before, session)

    def concurrent_calls(self, expression: str, connections: int, total: int) -> Timer:
        """Calls shared among connections that run at once; the cost is elapsed time per ID."""
        count = total // connections
        sessions = [self.server.connect() for _ in range(connections)]
        timers = [self.calls(expression, count, session=session) for session in sessions]

        def timer() -> float:
            start = time.perf_counter_ns()
            with ThreadPoolExecutor(connections) as pool:
                for future in [pool.submit(one) for one in timers]:
                    future.result()
            return (time.perf_counter_ns() - start) / (count * connections)

        return timer

    # Results

    def report(
        self,
        label: str,
        value: float,
        unit: str,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        detail: str = "",
    ) -> float:
        self.results.append(Result(label, value, unit, at_most, at_least, detail))
        print(self.results[-1])
        return value

    def ratio(
        self,
        label: str,
        ours: Sequence[float],
        theirs: Sequence[float],
        unit: str = "ns",
        *,
        cost: float | None = None,
        speed: float | None = None,
    ) -> float:
        """Report the median ratio of paired costs, or with a target for speed, its inverse."""
        ratios = sorted(b / a if speed else a / b for a, b in zip(ours, theirs, strict=True))
        detail = f"{statistics.median(ours):.1f} / {statistics.median(theirs):.1f} {unit}"
        if len(ratios) > 1:
            detail += f" ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        value, kind = statistics.median(ratios), "x speed" if speed else "x cost"
        return self.report(label, value, kind, at_most=cost, at_least=speed, detail=detail)

    def compare(
        self,
        label: str,
        ours: Timer,
        theirs: Timer,
        *,
        cost: float | None = None,
        speed: float | None = None,
        rounds: int = 9,
    ) -> float:
        """The target: ours has at most `cost` times their cost, or `speed` times their speed."""
        costs = alternate({"ours": ours, "theirs": theirs}, rounds)
        return self.ratio(label, costs["ours"], costs["theirs"], cost=cost, speed=speed)
