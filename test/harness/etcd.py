"""A throwaway etcd cluster on loopback."""

import atexit
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from . import system
from .checks import wait_until
from .installation import Installation
from .system import Failure


def has_etcd_module(installation: Installation) -> bool:
    """False where the compiler that goes with this PostgreSQL has no libcurl."""
    return any(installation.directory("pkglibdir").glob("pg_idgen_etcd.*"))


def _environment() -> dict[str, str]:
    """The caller's ETCD_ and ETCDCTL_ settings must not lead a test to a real cluster."""
    return {"PATH": os.environ["PATH"], "ETCDCTL_API": "3"}


class Member:
    """One process of a cluster."""

    def __init__(self, cluster: "Etcd", name: str) -> None:
        self.cluster = cluster
        self.name = name
        self.port = system.free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"{cluster.scheme}://{self.address}"
        self.peer_url = f"http://127.0.0.1:{system.free_port()}"
        self.data = cluster.directory / name
        self.log = cluster.directory / f"{name}.log"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def identity(self) -> list[str]:
        """The options that etcd and a restore have in common."""
        peers = ",".join(f"{member.name}={member.peer_url}" for member in self.cluster.members)
        return [
            f"--name={self.name}",
            f"--data-dir={self.data}",
            f"--initial-advertise-peer-urls={self.peer_url}",
            f"--initial-cluster={peers}",
        ]

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """It does not wait, since a member serves only once it has a quorum."""
        if self.is_running:
            return
        # So that it ends with this process, even if that is killed.
        tether = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        options = [
            f"--listen-peer-urls={self.peer_url}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
        ]
        with open(self.log, "ab") as log:
            self._process = subprocess.Popen(
                [*tether, "etcd", *self.identity, *options, *self.cluster.arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=_environment(),
            )

    def is_serving(self) -> bool:
        if not self.is_running:
            raise Failure(f"etcd exited:\n{self.log.read_text()[-4000:]}")
        return self.cluster.try_command("get", "nothing", member=self).returncode == 0

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def freeze(self) -> None:
        """From now on connections are accepted, by the kernel, and never answered."""
        assert self._process
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        assert self._process
        self._process.send_signal(signal.SIGCONT)


class Etcd:
    """Stopped until start(). As a context manager it starts, and is destroyed on the way out."""

    wrapper = "idgen_etcd"

    def __init__(self, *arguments: str, size: int = 1, scheme: str = "http") -> None:
        if not shutil.which("etcd") or not shutil.which("etcdctl"):
            raise Failure("an etcd cluster needs the packages etcd-server and etcd-client")
        self.directory = system.scratch_directory()
        # A lone member has no peer to wait for, and would only start more slowly.
        haste = ("--heartbeat-interval=10", "--election-timeout=50") if size == 1 else ()
        self.arguments = (*haste, *arguments)
        self.scheme = scheme
        # What etcdctl needs to be let in, such as --user.
        self.credentials: list[str] = []
        self.members = [Member(self, f"member{number}") for number in range(size)]
        atexit.register(self.destroy)

    def __enter__(self) -> "Etcd":
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    @property
    def endpoints(self) -> str:
        """host:port,host:port"""
        return ",".join(member.address for member in self.members)

    @property
    def options(self) -> str:
        """For CREATE SERVER."""
        return f"endpoints '{self.endpoints}'"

    @property
    def is_running(self) -> bool:
        return all(member.is_running for member in self.members)

    def uri(self, path: str) -> str:
        return f"etcd://{self.endpoints}{path}"

    def start(self) -> "Etcd":
        """Starts the members that are not running, and waits until all serve."""
        for member in self.members:
            member.start()
        for member in self.members:
            wait_until(member.is_serving, "etcd to serve", timeout=120)
        return self

    def kill(self) -> None:
        for member in self.members:
            member.kill()

    def freeze(self) -> None:
        for member in self.members:
            member.freeze()

    def thaw(self) -> None:
        for member in self.members:
            member.thaw()

    def destroy(self) -> None:
        atexit.unregister(self.destroy)
        self.kill()
        shutil.rmtree(self.directory, ignore_errors=True)

    def try_command(
        self, *words: object, member: Member | None = None
    ) -> "subprocess.CompletedProcess[str]":
        members = [member] if member else [each for each in self.members if each.is_running]
        options = [f"--endpoints={','.join(each.url for each in members)}", *self.credentials]
        return system.run("etcdctl", *options, *words, check=False, env=_environment())

    def command(self, *words: object, member: Member | None = None) -> str:
        """What etcdctl prints."""
        result = self.try_command(*words, member=member)
        if result.returncode != 0:
            raise Failure(f"etcdctl {words} failed:\n{result.stderr}")
        return result.stdout.strip()

    def get(self, key: str) -> str:
        return self.command("get", "--print-value-only", "--", key)

    def put(self, key: str, value: object) -> None:
        self.command("put", "--", key, value)

    def leader(self) -> Member:
        for report in json.loads(self.command("endpoint", "status", "--write-out=json")):
            if report["Status"].get("leader") == report["Status"]["header"]["member_id"]:
                return next(each for each in self.members if each.url == report["Endpoint"])
        raise Failure("etcd has no leader")

    def snapshot(self) -> Path:
        path = self.directory / "snapshot"
        self.command("snapshot", "save", path, member=self.leader())
        return path

    def restore(self, snapshot: Path) -> None:
        """Replaces every member's data, and starts the cluster again."""
        self.kill()
        for member in self.members:
            shutil.rmtree(member.data)
            self.command("snapshot", "restore", snapshot, *member.identity, member=member)
        self.start()
