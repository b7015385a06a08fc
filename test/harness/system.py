"""Directories, users and processes."""

import atexit
import contextlib
import fcntl
import functools
import hashlib
import os
import pwd
import re
import shlex
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Iterator

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
JOBS = os.cpu_count() or 1
HELD_PORTS = 200  # more than any test uses, and far fewer files than select() can take

# The caller's libpq settings must not lead a test to a real server, and the variables of the make
# that started us must not reach the builds that we start.
for _name in list(os.environ):
    if re.fullmatch(r"PG[A-Z][A-Z_]*|MAKEFLAGS|MFLAGS|MAKELEVEL|DESTDIR", _name):
        del os.environ[_name]
# The servers' user must be able to read what root installs.
os.umask(0o022)


class Failure(Exception):
    """A step failed, and the message says all that there is to say."""


class Unavailable(Failure):
    """This machine cannot provide that version of a program, or of the extension."""


def run(*command: object, check: bool = True, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Run a program and capture its output, which a failure's message includes."""
    arguments = [str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(arguments, capture_output=True, text=True, errors="replace", **options)
    if check and result.returncode != 0:
        raise Failure(
            f"{shlex.join(arguments)} exited with status {result.returncode}\n"
            f"{result.stdout}{result.stderr}"
        )
    return result


def tracked_files(*arguments: str) -> list[Path]:
    """What "git ls-files" lists, relative to the checkout, less files that were deleted."""
    names = run("git", "ls-files", "-z", *arguments, cwd=ROOT).stdout.split("\0")
    return sorted({Path(name) for name in names if (ROOT / name).is_file()})


def server_user() -> dict[str, Any]:
    """Options for subprocess that run a program as the servers' user: PostgreSQL refuses root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def give_to_server_user(path: Path) -> None:
    if user := server_user():
        os.chown(path, user["user"], user["group"])


def _user_directory() -> Path:
    # Not in the checkout, which the servers' user may be unable to read, and whose path may be too
    # long for a socket.
    path = Path(os.environ.get("IDGEN_TEST_DIR", "/var/tmp"), f"pg_idgen-{os.geteuid()}")
    path.mkdir(parents=True, exist_ok=True)
    if path.is_symlink() or path.stat().st_uid != os.geteuid():
        raise Failure(f"{path} belongs to someone else; set IDGEN_TEST_DIR to another directory")
    return path


def state_directory() -> Path:
    """Where this checkout's installations stay between runs."""
    digest = hashlib.sha256(bytes(ROOT)).hexdigest()[:10]
    path = _user_directory() / f"checkout-{digest}"
    path.mkdir(exist_ok=True)
    return path


@functools.cache
def _run_directory() -> Path:
    path = Path(tempfile.mkdtemp(prefix="run-", dir=_user_directory()))
    path.chmod(0o755)
    # The pipe closes however this process ends. A postmaster that outlives us, because we were
    # killed, finds its lock file gone and stops within a minute.
    janitor = subprocess.Popen(
        ["sh", "-c", 'read -r _; rm -rf "$0"', path], stdin=subprocess.PIPE, start_new_session=True
    )
    atexit.register(janitor.communicate, b"\n")
    return path


def scratch_directory() -> Path:
    """A new directory that the servers' user owns, removed when this process ends."""
    path = Path(tempfile.mkdtemp(prefix="", dir=_run_directory()))
    give_to_server_user(path)
    return path


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    with open(path, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


_held_ports: list[socket.socket] = []


def free_port() -> int:
    """It stays bound, so that the kernel gives it to no other test while its server is down.

    Connections to it are refused until a server, which must set SO_REUSEADDR too, listens there.
    """
    if len(_held_ports) == HELD_PORTS:
        _held_ports.pop(0).close()
    _held_ports.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return int(holder.getsockname()[1])


def _status(pid: int) -> list[str]:
    """State, parent and so on; empty if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []


def children_of(parent: int) -> list[int]:
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return [pid for pid in pids if _status(pid)[1:2] == [str(parent)]]


def is_alive(pid: int) -> bool:
    return _status(pid)[:1] not in ([], ["Z"])


def send_signal(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
