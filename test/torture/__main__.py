"""Reads the bounds, runs the campaign, and prints its report."""

import collections
import os
import secrets
import shutil
import signal
import sys

from harness import Installation, install
from harness.system import BUILD, Failure

from .campaign import Plan, Report, run_campaign
from .checker import Problem
from .faults import deck_for
from .generators import LOCAL, REGISTERED, REMOTE, STEADY, Generator


def number(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not (text.isascii() and text.isdigit()):
        raise Failure(f'{variable} must be a whole number, not "{text}"')
    return int(text)


def can_draw(installation: Installation, generator: Generator) -> bool:
    module = f"pg_idgen_{generator.needs.split()[0]}"
    if generator.needs == "hub" or any(installation.directory("pkglibdir").glob(f"{module}.*")):
        return True
    print(f"Left out: {generator.name}, since {module} was not built")
    return False


def print_counts(report: Report) -> None:
    print(f"\n{'Generator':28}{'IDs':>14}{'statements':>14}")
    for name, (ids, statements) in report.ids.items():
        print(f"{name:28}{ids:14,}{statements:14,}")
    print(f"\n{'Fault':28}{'times':>14}{'seconds':>14}")
    durations = collections.defaultdict(list)
    for name, began, ended in report.faults:
        durations[name].append((ended - began) / 1e9)
    for name, seconds in sorted(durations.items()):
        print(f"{name:28}{len(seconds):14,}{sum(seconds):14.1f}")
    print(f"\n{'Expected failure':28}{'statements':>14}")
    for outcome, count in sorted(report.failures.items()):
        print(f"{outcome:28}{count:14,}")


def print_problem(problem: Problem, report: Report) -> None:
    print(f"\n{problem.kind.upper()}: {problem.text}")
    if problem.span:
        start, end = problem.span
        print(f"  from {(start - report.began) / 1e9:.3f} s to {(end - report.began) / 1e9:.3f} s")
        begun = [(at, *fault) for at, fault in enumerate(report.faults, 1) if fault[1] <= end]
        # Those within the span, or else the last before it.
        for at, name, began, _ in ([one for one in begun if one[3] >= start] or begun[-1:])[-10:]:
            print(f"  fault {at} at {(began - report.began) / 1e9:.3f} s: {name}")


def main() -> int:
    seed = number("SEED", secrets.randbelow(10**9))
    ids, faults = number("IDS", 0), number("FAULTS", 0)
    seconds = number("SECONDS", 3600 if ids or faults else 60)
    installation = install()
    remote = (*REMOTE, REGISTERED[seed % len(REGISTERED)])
    generators = LOCAL + STEADY + tuple(one for one in remote if can_draw(installation, one))
    plan = Plan(seed, generators, deck_for(generators), seconds, ids, faults, books_invoices=True)
    directory = BUILD / f"torture-{seed}"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)

    print(f"Torturing PostgreSQL {installation.major} with SEED={seed}, for at most {seconds} s")
    report = run_campaign(plan, installation, directory)
    print_counts(report)
    for problem in report.problems:
        print_problem(problem, report)
    total = sum(count for count, _statements in report.ids.values())
    print(f"\ntorture: {total:,} IDs and {len(report.faults):,} faults in {report.seconds:.0f} s, "
          f"{len(report.problems)} problems, SEED={seed}")
    if report.problems:
        print(f"The journal and the servers' logs are in {directory}")
        return 1
    shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
