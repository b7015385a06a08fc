"""Finds crashes in the servers' logs, since a crash of a worker may fail no statement."""

import re
import threading
from pathlib import Path

from .system import Failure

# Tests send SIGKILL and SIGQUIT. A fault, a failed Assert or a report of UBSan is never meant.
# After its report UBSan exits with status 1, as a worker does when it is told to stop.
CRASH = re.compile(r"was terminated by signal (4|6|7|8|11):|^TRAP: |:\d+: runtime error: ")

_lock = threading.Lock()
_positions: dict[Path, int] = {}  # how far each log has been read
_found: list[str] = []


def _read(log: Path) -> None:
    with open(log, "rb") as file:
        file.seek(_positions[log])
        lines = file.read().decode(errors="replace").splitlines()
        _positions[log] = file.tell()
    _found.extend(filter(CRASH.search, lines))


def watch(log: Path) -> None:
    with _lock:
        _positions[log] = 0


def stop_watching(log: Path) -> None:
    """Call this before the log is removed. What it showed is kept for require_none()."""
    with _lock:
        if log in _positions:
            _read(log)
            del _positions[log]


def require_none() -> None:
    """Fail if a process of any server has crashed since the last call."""
    with _lock:
        for log in _positions:
            _read(log)
        lines = _found.copy()
        _found.clear()
    if lines:
        raise Failure("\n".join(["a server process crashed:", *lines[:20]]))
