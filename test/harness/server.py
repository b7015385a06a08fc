"""A throwaway PostgreSQL server."""

import atexit
import contextlib
import itertools
import shutil
import signal
import subprocess
import weakref
from pathlib import Path
from typing import Any, Mapping

import psycopg
from psycopg import sql

from . import crashes, system
from .checks import wait_until
from .clock import Clock
from .installation import Installation, install
from .session import Session
from .system import Failure

Settings = Mapping[str, object]

SUPERUSER = "postgres"
DEFAULT_SETTINGS: Settings = {
    "shared_buffers": "32MB",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_line_prefix": "%m [%p] ",
    "wal_retrieve_retry_interval": "100ms",
    "wal_keep_size": "256MB",
}
STOP_SIGNALS = {"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}

_numbers = itertools.count(1)


def _initial_data(installation: Installation) -> Path:
    """The result of initdb, which is slow enough to keep."""
    data = installation.home / "initdb/data"
    with system.locked(installation.home / "lock"):
        if not data.exists():
            data.parent.mkdir(exist_ok=True)
            system.give_to_server_user(data.parent)
            draft = data.with_name("draft")
            shutil.rmtree(draft, ignore_errors=True)
            options = ["-U", SUPERUSER, "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
            if installation.major >= 18:
                options.append("--no-data-checksums")  # as before 18: pg_upgrade needs a match
            system.run(installation.bin("initdb"), *options, draft, cwd="/", **system.server_user())
            draft.rename(data)
    return data


class Server:
    """Stopped until start(). As a context manager it starts, and is destroyed on the way out."""

    def __init__(
        self,
        installation: Installation | None = None,
        settings: Settings | None = None,
        *,
        tcp: bool = False,
        fake_clock: bool = False,
        copy_of: "Server | None" = None,
    ) -> None:
        self.installation = installation or install()
        self.name = f"server{next(_numbers)}"
        self.directory = system.scratch_directory()
        self.data = self.directory / "data"
        self.log_file = self.directory / "log"
        self.host = str(self.directory)  # of the socket; with tcp, 127.0.0.1 works too
        self.port = system.free_port() if tcp else 5432
        self.database = "postgres"  # where connections and programs go by default
        self.settings = {**DEFAULT_SETTINGS, **(settings or {})}
        self.environment: dict[str, str] = {}  # added to the postmaster's
        self.standbys: list[Server] = []
        self._tcp = tcp
        self._clock = Clock(self.directory / "clock") if fake_clock else None
        self._postmaster: subprocess.Popen[bytes] | None = None
        self._was_killed = False
        self._sessions: weakref.WeakSet[Session] = weakref.WeakSet()
        atexit.register(self.destroy)

        self.log_file.touch()
        crashes.watch(self.log_file)
        if copy_of:
            self.database = copy_of.database
            options = ["--checkpoint=fast", "--no-sync", "--no-manifest"]
            copy_of.run("pg_basebackup", "-D", self.data, *options, as_server_user=True)
        else:
            system.run("cp", "-a", _initial_data(self.installation), self.data)
        self._write_settings()

    def __enter__(self) -> "Server":
        return self if self.is_running else self.start()

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    # Life and death

    @property
    def is_running(self) -> bool:
        return self._postmaster is not None and self._postmaster.poll() is None

    @property
    def pid(self) -> int:
        assert self._postmaster and self.is_running, f"{self.name} is not running"
        return self._postmaster.pid

    def start(self) -> "Server":
        assert not self.is_running, f"{self.name} is already running"
        environment = self.installation.environment() | self.environment
        if self._clock:
            environment |= self._clock.environment()
        with open(self.log_file, "ab") as log:
            self._postmaster = subprocess.Popen(
                [self.installation.bin("postgres"), "-D", self.data],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env=environment,
                start_new_session=True,
                **system.server_user(),
            )
        self._was_killed = False
        self.wait_until_ready()
        return self

    def wait_until_ready(self) -> None:
        """Wait until connections are accepted, as after a backend's crash."""

        def is_ready() -> bool:
            if not self.is_running:
                raise Failure(f"{self.name} exited:\n{self.log()[-4000:]}")
            status = psycopg.pq.PGconn.ping(self.conninfo(dbname="postgres").encode())
            return status == psycopg.pq.Ping.OK

        wait_until(is_ready, f"{self.name} to accept connections", timeout=120)

    def stop(self, mode: str = "fast") -> None:
        if self._postmaster and self.is_running:
            self.thaw()
            self._postmaster.send_signal(STOP_SIGNALS[mode])
            wait_until(lambda: not self.is_running, f"{self.name} to stop", timeout=120)

    def crash(self) -> None:
        """An immediate shutdown: WAL that is still in the server's buffers is lost."""
        self.stop("immediate")

    def kill(self) -> None:
        """SIGKILL for the postmaster and all its children."""
        pids = self._freeze()
        system.send_signal(pids, signal.SIGKILL)
        self._was_killed = True
        wait_until(lambda: not self.is_running and not any(map(system.is_alive, pids)), "the kill")

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def freeze(self) -> None:
        """Suspend every process of the server, as if the machine hung."""
        self._freeze()

    def _freeze(self) -> list[int]:
        # The postmaster goes first, so that no child appears after we have listed them.
        system.send_signal([self.pid], signal.SIGSTOP)
        children = system.children_of(self.pid)
        system.send_signal(children, signal.SIGSTOP)
        return [self.pid, *children]

    def thaw(self) -> None:
        system.send_signal([*system.children_of(self.pid), self.pid], signal.SIGCONT)

    def destroy(self) -> None:
        """End the server and its standbys, and remove their files."""
        atexit.unregister(self.destroy)
        for standby in self.standbys:
            standby.destroy()
        if self._was_killed:
            # Only a postmaster can release the shared memory that a killed one left.
            with contextlib.suppress(Failure, OSError):
                self.start()
        try:
            self.crash()
        except TimeoutError:
            self.kill()
        self._was_killed = False
        self.close_sessions()
        crashes.stop_watching(self.log_file)
        shutil.rmtree(self.directory, ignore_errors=True)

    @property
    def clock(self) -> Clock:
        assert self._clock, "create the server with fake_clock=True"
        return self._clock

    # Settings and the log

    def configure(self, settings: Settings) -> None:
        """Change postgresql.conf (None removes a setting), and reload if the server runs."""
        self.settings.update(settings)
        self._write_settings()
        if self.is_running:
            self.reload()

    def reload(self) -> None:
        """Return once the postmaster has read its files and signalled its children."""
        with self.connect(dbname="postgres") as session:
            query = "SELECT pg_conf_load_time()"
            before = session.value(query)
            system.send_signal([self.pid], signal.SIGHUP)
            if not (self._clock and self._clock.is_stopped):
                wait_until(lambda: session.value(query) != before, "the reload")
        # The postmaster accepts this only when it is done with the signal.
        self.wait_until_ready()

    def _write_settings(self) -> None:
        address = {
            "listen_addresses": "127.0.0.1" if self._tcp else "",
            "port": self.port,
            "unix_socket_directories": self.host,
            "cluster_name": self.name,
        }
        lines = []
        for name, value in (self.settings | address).items():
            if value is not None:
                quoted = str(value).replace("\\", "\\\\").replace("'", "''")
                lines.append(f"{name} = '{quoted}'\n")
        (self.data / "postgresql.conf").write_text("".join(lines))

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    # Connections

    def conninfo(self, **options: Any) -> str:
        defaults = dict(host=self.host, port=self.port, user=SUPERUSER, dbname=self.database)
        return psycopg.conninfo.make_conninfo("", **(defaults | options))

    def connect(self, **options: Any) -> Session:
        """A session in autocommit mode. Options are libpq's: user, dbname, options and so on."""
        session = Session.connect(self.conninfo(**options), autocommit=True, prepare_threshold=None)
        assert isinstance(session, Session)
        self._sessions.add(session)
        return session

    def close_sessions(self) -> None:
        for session in list(self._sessions):
            session.close()

    def execute(self, query: str, *parameters: object) -> None:
        """Run in a connection of its own, as do value(), column() and rows()."""
        with self.connect() as session:
            session.execute(query, parameters or None)

    def value(self, query: str, *parameters: object) -> Any:
        with self.connect() as session:
            return session.value(query, *parameters)

    def column(self, query: str, *parameters: object) -> list[Any]:
        with self.connect() as session:
            return session.column(query, *parameters)

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self.connect() as session:
            return session.rows(query, *parameters)

    def create_database(self, name: str, extension: bool = True) -> None:
        with self.connect(dbname="postgres") as session:
            session.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        if extension:
            with self.connect(dbname=name) as session:
                session.execute("CREATE EXTENSION pg_idgen")

    # Programs

    def client_environment(self) -> dict[str, str]:
        return self.installation.environment() | {
            "PGHOST": self.host,
            "PGPORT": str(self.port),
            "PGUSER": SUPERUSER,
            "PGDATABASE": self.database,
        }

    def run(
        self, program: str, *arguments: object, as_server_user: bool = False, **options: Any
    ) -> "subprocess.CompletedProcess[str]":
        """Run one of PostgreSQL's programs against this server. Options: check, input, timeout."""
        options = {"cwd": self.directory, "env": self.client_environment(), **options}
        user = system.server_user() if as_server_user else {}
        return system.run(self.installation.bin(program), *arguments, **user, **options)

    def psql(self, script: str, *arguments: object) -> str:
        """Run a script to its first error; the output is bare unless arguments are given."""
        options = ["-X", "-q", "-v", "ON_ERROR_STOP=1", *(arguments or ["-At"])]
        return self.run("psql", *options, input=script).stdout

    def pgbench(self, script: str, *arguments: object) -> str:
        return self.run("pgbench", "-n", "-f", "-", *arguments, input=script).stdout

    def pg_dump(self, *arguments: object) -> str:
        return self.run("pg_dump", *arguments).stdout

    def upgrade_from(self, old: "Server", *arguments: str) -> None:
        """Run pg_upgrade into this server. Both are stopped."""
        options = ["--no-sync"] if self.installation.major >= 15 else []
        self.run(
            "pg_upgrade", *options, *arguments, "-b", old.installation.bindir, "-d", old.data,
            "-D", self.data, as_server_user=True,
            env=self.installation.environment() | {"PGUSER": SUPERUSER},
        )

    # Snapshots of a stopped server

    def snapshot(self) -> Path:
        copy = system.scratch_directory() / "data"
        system.run("cp", "-a", self.data, copy)
        return copy

    def roll_back(self, snapshot: Path, in_place: bool) -> None:
        """In place is as by a block device: the file by which we know a directory stays itself."""
        kept = "PG_VERSION" if in_place else ""
        system.run("rm", "-rf", *(path for path in self.data.iterdir() if path.name != kept))
        system.run("cp", "-a", *(one for one in snapshot.iterdir() if one.name != kept), self.data)

    # Replication

    def standby(
        self, settings: Settings | None = None, *, sync: bool = False, **options: Any
    ) -> "Server":
        """A running, streaming standby; with sync, this server's commits wait for it."""
        inherited = self.settings | {"synchronous_standby_names": None} | dict(settings or {})
        standby = Server(self.installation, inherited, copy_of=self, **options)
        self.standbys.append(standby)
        (standby.data / "standby.signal").touch()
        standby.configure({"primary_conninfo": self.conninfo(application_name=standby.name)})
        standby.start()
        if sync:
            self.configure({"synchronous_standby_names": standby.name})
        query = """SELECT count(*) FROM pg_stat_replication
                   WHERE application_name = %s AND state = 'streaming' AND sync_state = %s"""
        state = "sync" if sync else "async"
        wait_until(lambda: self.value(query, standby.name, state), "the standby to stream")
        if sync:
            # Commits wait only once the checkpointer has read the setting, and it reads before it
            # takes a request.
            self.execute("CHECKPOINT")
        return standby

    def wait_for_replay(self, standby: "Server") -> None:
        """Wait until the standby has applied all that this server has flushed."""
        position = self.value("SELECT pg_current_wal_flush_lsn()::text")
        with standby.connect(dbname="postgres") as session:
            query = "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn"
            wait_until(lambda: session.value(query, position), "the standby to catch up")

    def promote(self) -> None:
        with self.connect(dbname="postgres") as session:
            session.execute("SELECT pg_promote(wait => false)")
            wait_until(lambda: not session.value("SELECT pg_is_in_recovery()"), "the promotion")
