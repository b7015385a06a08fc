"""Runs clients and faults side by side, and then the checker."""

import collections
import contextlib
import dataclasses
import time
from pathlib import Path

import psycopg

from harness import Installation, wait_until
from harness.system import Failure

from . import invoices
from .checker import Checker, Problem
from .client import HANG_SECONDS, Broken, Client
from .cluster import Cluster
from .faults import Fault, Scene, schedule
from .generators import Generator
from .journal import Journal, read_history
from .outbox import Reader
from .workload import Workload

CLIENTS = {"primary": 10, "steady": 0}
CLIENTS_OF_MEMBER = 2


@dataclasses.dataclass(frozen=True)
class Plan:
    seed: int
    generators: tuple[Generator, ...]
    deck: tuple[Fault, ...]
    seconds: float  # the most that it takes
    ids: int = 0  # with either of these, it ends once it has both
    faults: int = 0
    books_invoices: bool = False


@dataclasses.dataclass
class Report:
    began: int = 0
    seconds: float = 0
    ids: dict[str, tuple[int, int]] = dataclasses.field(default_factory=dict)  # and statements
    faults: list[tuple[str, int, int]] = dataclasses.field(default_factory=list)  # from, to
    failures: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    problems: list[Problem] = dataclasses.field(default_factory=list)


def run_campaign(plan: Plan, installation: Installation, directory: Path) -> Report:
    """The directory gets the servers' logs, and the journal."""
    report = Report()
    with contextlib.closing(Cluster(installation, directory)) as cluster:
        cluster.start(plan.generators)
        _torture(plan, cluster, directory / "journal", report)
    report.problems += cluster.crashes
    for generator in plan.generators:
        history = read_history(directory / "journal", generator)
        report.ids[generator.name] = len(history.ids), len(history.calls)
        report.problems += Checker(generator, history).problems()
    return report


def _torture(plan: Plan, cluster: Cluster, directory: Path, report: Report) -> None:
    sockets = [
        cluster.socket(site)
        for site in cluster.servers
        for _ in range(CLIENTS.get(site, CLIENTS_OF_MEMBER))
    ]
    workload = Workload(plan.seed, plan.generators, sockets, directory, plan.books_invoices)
    with contextlib.ExitStack() as stack:
        stack.callback(workload.kill)
        workload.start()
        journal = stack.enter_context(contextlib.closing(Journal(directory, "faults")))
        clients = {site: Client(cluster.socket(site), journal) for site in cluster.servers}
        scene = Scene(cluster, workload, plan.generators, clients, journal)
        readers = [Reader(cluster.socket("primary"), one) for one in plan.generators if one.settled]
        for reader in readers:
            stack.callback(reader.stop)
            reader.start()
        report.began = time.monotonic_ns()
        try:
            _inject_faults(plan, scene, report)
            _draw_once_more(scene)
            report.problems += [problem for reader in readers for problem in reader.problems()]
            if plan.books_invoices:
                report.problems += invoices.problems(cluster.socket("primary"))
        except Broken as broken:
            report.problems.append(broken.problem)
        except (Failure, TimeoutError, psycopg.Error) as error:
            now = time.monotonic_ns()
            report.problems.append(Problem("stuck", str(error), (now, now)))
            if cluster.standby and cluster.standby.is_running:
                cluster.standby.thaw()
        report.seconds = (time.monotonic_ns() - report.began) / 1e9
        for outcome in workload.stop():
            report.failures += outcome.failures
            report.problems += outcome.problems


def _inject_faults(plan: Plan, scene: Scene, report: Report) -> None:
    deadline = time.monotonic() + plan.seconds
    has_goal = plan.ids or plan.faults
    for fault, scene.rng in schedule(plan.seed, plan.deck):
        scene.workload.let_run("primary", scene.rng.randint(20, 120), at_most=10)
        is_done = scene.workload.ids >= plan.ids and len(report.faults) >= plan.faults
        if not scene.workload.is_intact or has_goal and is_done:
            return
        if time.monotonic() > deadline:
            break
        began = time.monotonic_ns()
        try:
            fault(scene)
        finally:
            report.faults.append((fault.__name__.replace("_", " "), began, time.monotonic_ns()))
    if has_goal:
        report.problems.append(Problem("short", f"the goal was not met in {plan.seconds:.0f} s"))


def _draw_once_more(scene: Scene) -> None:
    """With all well again, no generator may go on failing."""
    scene.cluster.step_clock(scene.cluster.clock_debt + 60)
    for generator in scene.generators:
        for client in (scene.clients[site] for site in generator.sites):
            wait_until(
                lambda: client.connect() and client.draw(generator, f"SELECT {generator.draw}")[1],
                f"an ID from {generator.name} on {client.site} after the last fault",
                timeout=HANG_SECONDS,
            )
