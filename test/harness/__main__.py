"""What the targets in test/targets.mk run."""

import os
import signal
import subprocess
import sys
from functools import partial
from typing import Callable

from . import crashes
from .demo import demo
from .demo_cluster import demo_cluster
from .dist import write_archive
from .lint import lint
from .server import Server
from .suites import Tally, cluster, fuzz, regress, unit
from .system import ROOT, Failure

VERSIONS = ("14", "15", "16", "17", "18")

SUITES: dict[str, list[Callable[[str], Tally]]] = {
    "test": [unit, regress, cluster],
    "test-unit": [unit],
    "test-regress": [regress],
    "test-cluster": [cluster],
    "test-sanitize": [partial(unit, flavor="address"), partial(unit, flavor="thread")],
    "test-versions": [
        partial(suite, version=version) for version in VERSIONS for suite in (regress, cluster)
    ],
    "fuzz": [fuzz],
    "lint": [lint],
}


def run_suites(target: str) -> int:
    selection = os.environ.get("FILES" if target == "lint" else "TESTS", "")
    if selection and target in ("test", "test-versions"):
        raise Failure("TESTS needs one kind of test: test-unit, test-regress or test-cluster")
    total = Tally()
    for suite in SUITES[target]:
        try:
            total += suite(selection)
            crashes.require_none()
        except Failure as failure:
            print(failure)
            total.failed += 1
    print(total if target.startswith("test") else f"{target}: {total}")
    return int(total.failed > 0)


def psql() -> int:
    with Server() as server:
        server.execute("CREATE EXTENSION pg_idgen")
        print(f"Until psql ends, the server is at: {server.conninfo()}", file=sys.stderr)
        # Ctrl-C is psql's to handle.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call([server.installation.bin("psql")], env=server.client_environment())


def main(target: str) -> int:
    match target:
        case "psql":
            return psql()
        case "demo":
            demo(os.environ.get("FROM", ""))
        case "demo-cluster":
            demo_cluster()
        case "dist":
            print(write_archive(ROOT))
        case _:
            return run_suites(target)
    crashes.require_none()
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main(sys.argv[1]))
    except Failure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
