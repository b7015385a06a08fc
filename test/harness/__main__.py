"""What the targets in test/targets.mk run."""

import os
import signal
import subprocess
import sys
from typing import Callable

from . import suites
from .server import Server
from .suites import Tally
from .system import Failure

Suite = Callable[[str], Tally]

SUITES: dict[str, list[Suite]] = {
    "test": [suites.unit, suites.regress, suites.cluster],
    "test-unit": [suites.unit],
    "test-regress": [suites.regress],
    "test-cluster": [suites.cluster],
}


def run_suites(chosen: list[Suite]) -> int:
    total = Tally()
    for suite in chosen:
        try:
            total += suite(os.environ.get("TESTS", ""))
        except Failure as failure:
            print(failure)
            total.failed += 1
    print(total)
    return int(total.failed > 0)


def psql() -> int:
    with Server() as server:
        server.execute("CREATE EXTENSION pg_idgen")
        print(f"Until psql ends, the server is at: {server.conninfo()}", file=sys.stderr)
        # Ctrl-C is psql's to handle.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call([server.installation.bin("psql")], env=server.client_environment())


def main(target: str) -> int:
    if target == "psql":
        return psql()
    return run_suites(SUITES[target])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main(sys.argv[1]))
    except Failure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
