"""A connection that records every ID it receives, and comes back after every fault."""

import collections
import secrets
import select
import time
import zlib
from pathlib import Path

import psycopg
from psycopg import pq

from .checker import Problem
from .generators import Generator
from .journal import Call, Journal

APPLICATION = "torture"
HANG_SECONDS = 60.0

LOST = "lost connection"
# What faults do to any statement: cancel it, terminate its backend, or end its server.
FAULT_OUTCOMES = ("57014", "57P01", "57P02", LOST)

# The postmaster outlives a backend's crash, but the checkpointer and shared memory do not.
LIFE = """SELECT pid || ' ' || backend_start FROM pg_stat_activity
          WHERE backend_type = 'checkpointer'"""


class Broken(Exception):
    """A promise is broken, and the campaign ends."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.text)
        self.problem = problem


class Client:
    def __init__(self, socket_directory: Path, journal: Journal) -> None:
        self.site = socket_directory.name
        self.failures: collections.Counter[str] = collections.Counter()
        self._conninfo = (
            f"host='{socket_directory}' user=postgres application_name={APPLICATION} "
            f"connect_timeout={HANG_SECONDS:.0f} options='-c client_min_messages=error'"
        )
        self._journal = journal
        self._wire: pq.abc.PGconn | None = None
        self._life = 0
        self._connection = 0

    def connect(self) -> bool:
        """Whether it is connected now, and outside any transaction."""
        if self._wire and self._wire.transaction_status != pq.TransactionStatus.IDLE:
            self.close()
        if self._wire:
            return True
        self._wire = pq.PGconn.connect(self._conninfo.encode())
        self._wire.notice_handler = lambda _notice: None
        self._connection = secrets.randbits(63)
        rows: list[bytes] = []
        if self._wire.status == pq.ConnStatus.OK and self._run(LIFE, rows) and rows:
            self._life = zlib.crc32(rows[0])
            return True
        self.close()
        return False

    def close(self) -> None:
        if self._wire:
            self._wire.finish()
        self._wire = None

    def execute(self, statement: str, may_fail_with: tuple[str, ...] = ()) -> bool:
        """Whether it succeeded."""
        return self._run(statement, [], may_fail_with)

    def draw(self, generator: Generator, query: str) -> tuple[int, bool]:
        """Run a query whose rows hold IDs. Returns how many came, and whether it succeeded."""
        rows: list[bytes] = []
        began = time.monotonic_ns()
        try:
            succeeded = self._run(query, rows, generator.may_fail_with)
        finally:
            ended = time.monotonic_ns()
            ids = b"".join(rows)
            if count := len(ids) // generator.width:
                site = generator.sites.index(self.site)
                call = Call(began, ended, site, self._life, self._connection, count)
                self._journal.record(generator, call, ids)
        if count and not succeeded:
            self.failures["cut short"] += 1
        return count, succeeded

    def _run(self, query: str, rows: list[bytes], may_fail_with: tuple[str, ...] = ()) -> bool:
        if not self._wire:
            return False
        began = time.monotonic_ns()
        try:
            outcome, message = self._exchange(self._wire, query, rows)
        except psycopg.OperationalError:
            outcome, message = LOST, ""
        if outcome == LOST or self._wire.status != pq.ConnStatus.OK:
            self.close()
        if outcome is None:
            return True
        if outcome not in FAULT_OUTCOMES + may_fail_with:
            kind = "hang" if outcome == "hang" else "error"
            text = f"{message} on {self.site}, from: {query}"
            raise Broken(Problem(kind, text, (began, time.monotonic_ns())))
        self.failures[outcome] += 1
        return False

    @staticmethod
    def _exchange(wire: pq.abc.PGconn, query: str, rows: list[bytes]) -> tuple[str | None, str]:
        """Row by row, since libpq otherwise discards the rows of a statement that fails."""
        deadline = time.monotonic() + HANG_SECONDS
        wire.send_query_params(query.encode(), None, result_format=pq.Format.BINARY)
        wire.set_single_row_mode()
        outcome, message = None, ""
        while True:
            while wire.is_busy():
                if not select.select([wire.socket], [], [], max(deadline - time.monotonic(), 0))[0]:
                    return "hang", f"no answer in {HANG_SECONDS:.0f} s"
                try:
                    wire.consume_input()
                except psycopg.OperationalError:
                    return outcome or LOST, message
            result = wire.get_result()
            if result is None:
                return outcome, message
            if result.status == pq.ExecStatus.SINGLE_TUPLE:
                rows.append(bytes(result.get_value(0, 0) or b""))
            elif result.status == pq.ExecStatus.FATAL_ERROR and outcome is None:
                outcome = (result.error_field(pq.DiagnosticField.SQLSTATE) or b"").decode() or LOST
                message = f"{outcome} {result.error_message.decode(errors='replace').strip()}"
