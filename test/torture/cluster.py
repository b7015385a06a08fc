"""The servers under test."""

import contextlib
import functools
import re
import shutil
from pathlib import Path

import psycopg

from harness import Installation, Server, scratch_directory, wait_until
from harness.etcd import Etcd
from harness.redis_server import Redis
from harness.zookeeper import ZooKeeper

from . import invoices
from .checker import Problem
from .generators import MEMBERS, STEADY_SITE, Generator

SETTINGS = {
    # A killed process loses nothing that the kernel holds, so syncs would only slow every restart.
    # That a draw makes one is for test_trace.py to show.
    "fsync": "off",
    # A step of the clock would set these off.
    "wal_sender_timeout": 0,
    "wal_receiver_timeout": 0,
    "log_min_error_statement": "panic",
    "jit": "off",
}
MEMBER_SETTINGS = {
    # Few numbers, so that they pass from server to server.
    "idgen.node_range": "0-3",
    "idgen.registry_timeout": "200ms",
}
SOURCE = "CREATE SERVER {} FOREIGN DATA WRAPPER {} OPTIONS ({}, timeout '300 ms')"
# Faults send SIGKILL, so that is the one signal which may end a process.
CRASH = re.compile(
    r"was terminated by (?:signal (?!9:)|exception).*|PANIC: .*|TRAP: .*|\S+ runtime error: .*"
)


def _execute_patiently(server: Server, statement: str) -> bool:
    """On a busy machine, a source's short timeout can pass without any fault."""
    with contextlib.suppress(psycopg.errors.SqlclientUnableToEstablishSqlconnection):
        server.execute(statement)
        return True
    return False


class Cluster:
    """A primary, at times with a standby; and members, if any generator needs them."""

    def __init__(self, installation: Installation, logs: Path) -> None:
        self.servers: dict[str, Server] = {}  # by site
        self.standby: Server | None = None
        self.crashes: list[Problem] = []
        self.clock_debt = 0.0  # how far the primary's clock is behind the latest it has shown
        self._installation = installation
        self._services = contextlib.ExitStack()
        self._logs = logs
        self._sockets = scratch_directory()

    @property
    def primary(self) -> Server:
        return self.servers["primary"]

    @functools.cached_property
    def redis(self) -> Redis:
        self._services.callback((redis := Redis()).destroy)
        return redis

    @functools.cached_property
    def zookeeper(self) -> ZooKeeper:
        self._services.callback((zookeeper := ZooKeeper()).destroy)
        return zookeeper

    @functools.cached_property
    def etcd(self) -> Etcd:
        self._services.callback((etcd := Etcd(size=3)).destroy)
        return etcd

    def socket(self, site: str) -> Path:
        """A link to the server's directory. Like a virtual address, it follows a failover."""
        return self._sockets / site

    def start(self, generators: tuple[Generator, ...]) -> None:
        creations = [one.create for one in generators if one.sites != STEADY_SITE]
        self._add("primary", {}, [*creations, invoices.SCHEMA])
        if steady := [one.create for one in generators if one.sites == STEADY_SITE]:
            self._add(*STEADY_SITE, {}, steady)
        needs = {one.needs for one in generators}
        settings: dict[str, object] = {}
        statements = []
        if "hub" in needs:
            options = f"host '{self.socket('primary')}', dbname 'postgres', user 'postgres'"
            statements.append(SOURCE.format("hub", "idgen_postgres", options))
        if "redis" in needs:
            statements.append(SOURCE.format("redis", "idgen_redis", self.redis.start().options))
        if "etcd" in needs:
            statements.append(SOURCE.format("etcd", "idgen_etcd", self.etcd.start().options))
        if needs & {"zookeeper", "etcd registry"}:
            registry: ZooKeeper | Etcd = self.zookeeper if "zookeeper" in needs else self.etcd
            registry.start()
            settings = {**MEMBER_SETTINGS, "idgen.node_registry": registry.uri("/ids")}
        statements += [one.create_on_members for one in generators]
        for site in MEMBERS if any(needs) else ():
            identity = {"idgen.node_name": site, "idgen.node_assignment": site.rstrip("12")}
            self._add(site, settings | identity, statements)

    def step_clock(self, seconds: float) -> None:
        self.primary.clock.step(seconds)
        self.clock_debt = max(self.clock_debt - seconds, 0)

    def need_standby(self) -> Server:
        """Only on demand: while there is one, the wait for it would cover for a missing flush."""
        if not self.standby:
            self.standby = self.primary.standby(sync=True, fake_clock=True)
            # Earlier draws did not wait for it.
            self.primary.wait_for_replay(self.standby)
        return self.standby

    def make_standby_asynchronous(self) -> None:
        """From now on only the gaps protect the IDs, so the primary must keep within them."""
        standby = self.need_standby()
        self.primary.execute("SELECT pg_create_physical_replication_slot('standby')")
        standby.configure({"primary_slot_name": "standby"})
        query = "SELECT restart_lsn IS NOT NULL FROM pg_replication_slots"
        wait_until(lambda: self.primary.value(query), "the standby to use its slot")
        self.primary.configure({"idgen.wait_for_slots": "standby"})
        # A statement that is running has not read that setting.
        query = """SELECT pid FROM pg_stat_activity
                   WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""
        earlier = self.primary.column(query)
        with self.primary.connect() as session:
            query = """SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
                       WHERE pid = ANY (%s)"""
            wait_until(lambda: not session.value(query, earlier), "earlier statements to end")
        self.primary.wait_for_replay(standby)
        self.primary.configure({"synchronous_standby_names": None})

    def fail_over(self, admits_clients: bool = True) -> None:
        """The primary has ended."""
        old, new = self.primary, self.need_standby()
        new.clock.set(old.clock.now())
        old.standbys.clear()
        self.standby = None
        self.servers["primary"] = new
        self._retire(old)
        new.promote()
        if "primary_slot_name" in new.settings:
            new.configure({"primary_slot_name": None})
        if admits_clients:
            self._link("primary")

    def close(self) -> None:
        for server in filter(None, [self.standby, *self.servers.values()]):
            self._retire(server)
        self._services.close()

    def _add(self, site: str, settings: dict[str, object], statements: list[str]) -> None:
        server = Server(self._installation, SETTINGS | settings, fake_clock=True)
        self.servers[site] = server.start()
        server.execute("CREATE EXTENSION pg_idgen; CREATE TABLE stored (number bigint, uuid uuid)")
        server.execute("CREATE TABLE outbox (filler text, id bigint, PRIMARY KEY (filler, id))")
        for statement in filter(None, statements):
            wait_until(functools.partial(_execute_patiently, server, statement), statement)
        self._link(site)

    def _link(self, site: str) -> None:
        draft = self._sockets / "draft"
        draft.symlink_to(self.servers[site].directory)
        draft.replace(self.socket(site))

    def _retire(self, server: Server) -> None:
        if server.log_file.exists():
            shutil.copy(server.log_file, self._logs / f"{server.name}.log")
            for line in CRASH.findall(server.log()):
                self.crashes.append(Problem("crash", f"{server.name}.log says: {line}"))
        server.destroy()
