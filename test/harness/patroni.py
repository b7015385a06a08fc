"""A throwaway Patroni cluster of two, on loopback."""

import contextlib
import json
import shutil
import signal
import subprocess
from typing import Any

import psycopg

from . import crashes, system
from .checks import wait_until
from .etcd import Etcd
from .installation import Installation
from .server import SUPERUSER
from .session import Session
from .system import Failure

SCOPE = "ids"


class Member:
    """A Patroni and its PostgreSQL. Changes to `configuration` count from start() or reload()."""

    def __init__(self, name: str, installation: Installation, etcd: Etcd, dcs: Any) -> None:
        self.name = name
        self.directory = system.scratch_directory()
        self.port = system.free_port()
        self.log_file = self.directory / "log"
        # The caller's PATRONI_ settings must not lead a test to a real cluster.
        self._environment = {"PATH": installation.environment()["PATH"]}
        self._process: subprocess.Popen[bytes] | None = None
        address, api = f"127.0.0.1:{self.port}", f"127.0.0.1:{system.free_port()}"
        self.configuration: dict[str, Any] = {
            "scope": SCOPE,
            "name": name,
            "etcd3": {"hosts": etcd.endpoints},
            "restapi": {"listen": api, "connect_address": api},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                "dcs": {"loop_wait": 1, "postgresql": {"use_pg_rewind": True}, **dcs},
                "initdb": ["no-sync", "no-locale", "data-checksums", {"encoding": "UTF8"}],
            },
            "postgresql": {
                "listen": address,
                "connect_address": address,
                "bin_dir": str(installation.bindir),
                "data_dir": str(self.directory / "data"),
                "pgpass": str(self.directory / "pgpass"),
                "authentication": {
                    "superuser": {"username": SUPERUSER},
                    "replication": {"username": "replicator", "password": "unused"},
                },
                "pg_hba": [f"host {to} all 127.0.0.1/32 trust" for to in ("all", "replication")],
                "basebackup": ["no-sync", {"checkpoint": "fast"}],
                "parameters": {
                    "unix_socket_directories": str(self.directory),
                    "shared_buffers": "32MB",
                    # A killed process loses nothing that the kernel holds.
                    "fsync": "off",
                },
            },
        }
        self.log_file.touch()
        crashes.watch(self.log_file)

    def start(self) -> None:
        with open(self.log_file, "ab") as log:
            self._process = subprocess.Popen(
                ["patroni", self._write_configuration()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env=self._environment,
                **system.server_user(),
            )

    def reload(self) -> None:
        assert self._process
        self._write_configuration()
        self._process.send_signal(signal.SIGHUP)

    def _write_configuration(self) -> str:
        file = self.directory / "patroni.yml"
        file.write_text(json.dumps(self.configuration))
        return str(file)

    def crash(self) -> None:
        """Ends both at once, as when the machine fails."""
        if not self._process:
            return
        self._process.kill()
        self._process.wait()
        self._process = None
        with contextlib.suppress(FileNotFoundError, IndexError):
            postmaster = int((self.directory / "data/postmaster.pid").read_text().split()[0])
            # Its children go by SIGKILL, so that a frozen one sends nothing more. The postmaster
            # gets SIGQUIT, so that it releases its shared memory.
            system.send_signal([postmaster], signal.SIGSTOP)
            system.send_signal(system.children_of(postmaster), signal.SIGKILL)
            system.send_signal([postmaster], signal.SIGQUIT)
            system.send_signal([postmaster], signal.SIGCONT)
            wait_until(lambda: not system.is_alive(postmaster), f"{self.name} to end")

    def connect(self) -> Session:
        return _connect([self])

    def ask(self, query: str) -> Any:
        """The query's value, or None while PostgreSQL takes no connections."""
        if not self._process or self._process.poll() is not None:
            raise Failure(f"{self.name} is not running:\n{self.log_file.read_text()[-4000:]}")
        with contextlib.suppress(psycopg.OperationalError), self.connect() as session:
            return session.value(query)
        return None


def _connect(members: list[Member], **options: Any) -> Session:
    session = Session.connect(
        host=",".join("127.0.0.1" for _ in members),
        port=",".join(str(member.port) for member in members),
        user=SUPERUSER,
        autocommit=True,
        **options,
    )
    assert isinstance(session, Session)
    return session


class Patroni:
    """Stopped until start(). `dcs` is added to Patroni's dynamic configuration."""

    def __init__(self, installation: Installation, **dcs: object) -> None:
        if not shutil.which("patroni"):
            raise Failure("a Patroni cluster needs the packages patroni and python3-etcd")
        self.etcd = Etcd()
        self.members = [Member(name, installation, self.etcd, dcs) for name in ("node1", "node2")]
        self.leader, self.standby = self.members
        self._is_synchronous = bool(dcs.get("synchronous_mode"))

    def start(self) -> None:
        self.etcd.start()
        self.leader.start()
        wait_until(lambda: self.leader.ask("SELECT true"), "the first member", timeout=120)
        self.start_standby()

    def start_standby(self) -> None:
        self.standby.start()
        query = f"""SELECT count(*) FROM pg_stat_replication
                    WHERE application_name = '{self.standby.name}' AND state = 'streaming'"""
        wait_until(lambda: self.leader.ask(query), "the standby to stream", timeout=120)
        if self._is_synchronous:
            wait_until(lambda: self.standby.name in self.etcd.get(f"/service/{SCOPE}/sync"),
                       "Patroni to choose a synchronous standby")

    def connect(self, **options: Any) -> Session:
        """To whichever member takes writes, as an application would."""
        return _connect(self.members, target_session_attrs="read-write", **options)

    def stall_replication(self) -> None:
        """The standby gets all that was flushed so far, and then no more. It stays connected."""
        position = self.leader.ask("SELECT pg_current_wal_flush_lsn()::text")
        query = f"SELECT pg_last_wal_replay_lsn() >= '{position}'"
        wait_until(lambda: self.standby.ask(query), "the standby to catch up")
        sender = self.leader.ask(
            f"SELECT pid FROM pg_stat_replication WHERE application_name = '{self.standby.name}'")
        system.send_signal([sender], signal.SIGSTOP)

    def fail_over(self) -> None:
        """Ends the leader, and waits until Patroni has promoted the standby."""
        self.leader.crash()
        # What etcd would do once the leader's lease had run out, half a minute later.
        for key in (f"members/{self.leader.name}", "leader"):
            self.etcd.command("del", f"/service/{SCOPE}/{key}")
        self.leader, self.standby = self.standby, self.leader
        wait_until(lambda: self.leader.ask("SELECT NOT pg_is_in_recovery()"), "the promotion")

    def close(self) -> None:
        for member in self.members:
            member.crash()
            crashes.stop_watching(member.log_file)
            print(f"Log of {member.name}:", member.log_file.read_text(errors="replace")[-5000:])
            shutil.rmtree(member.directory, ignore_errors=True)
        self.etcd.destroy()
