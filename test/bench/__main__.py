"""Finds the cases, runs them on each version, and draws the chart."""

import importlib
import os
import signal
import sys
from pathlib import Path
from typing import Callable

from harness import ROOT, Server, Unavailable, install
from harness.system import Failure

from .chart import draw
from .framework import SETTINGS, Bench

CHART = ROOT / "docs/performance.svg"


def find_cases(words: list[str]) -> dict[str, Callable[[Bench], None]]:
    cases = {}
    for file in sorted(Path(__file__).parent.glob("*_bench.py")):
        for name, case in vars(importlib.import_module(f"bench.{file.stem}")).items():
            title = f"{file.stem.removesuffix('_bench')}.{name.removeprefix('bench_')}"
            if name.startswith("bench_") and (not words or any(word in title for word in words)):
                cases[title] = case
    if not cases:
        raise Failure(f"no benchmark matches {words}")
    return cases


def run_case(server: Server, case: Callable[[Bench], None]) -> Bench:
    server.database = "bench"
    server.create_database("bench")
    bench = Bench(server)
    case(bench)
    server.close_sessions()
    server.database = "postgres"
    server.execute("DROP DATABASE bench (FORCE)")
    return bench


def main() -> None:
    words = os.environ.get("TESTS", "").split()
    cases = find_cases(words)
    is_chosen = os.environ.get("PG") or os.environ.get("PG_CONFIG")
    charts: dict[str, dict[str, float]] = {}
    verdicts = []
    for version in [""] if is_chosen else ["15", "18"]:
        try:
            installation = install(version)
        except Unavailable as reason:
            print(f"Left out: {reason}")
            continue
        with Server(installation, SETTINGS) as server:
            heading = f"PostgreSQL {installation.major}"
            print(f"\n{heading} on {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
            print("Columns: median, target, verdict, ours / theirs (lowest to highest ratio)")
            for title, case in cases.items():
                print(f"\n[{title}]")
                bench = run_case(server, case)
                charts.setdefault(heading, {}).update(bench.chart)
                verdicts += [result.is_met for result in bench.results]
    if not charts:
        raise Failure("No server to measure; select one with PG or PG_CONFIG.")
    print(f"\n{verdicts.count(True)} targets met, {verdicts.count(False)} missed")
    if len(charts) > 1 and all(charts.values()):
        CHART.write_text(draw(charts))
        print(f"Drew {CHART}")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
