"""The clients' processes, and what they ask for."""

import collections
import contextlib
import dataclasses
import enum
import multiprocessing
import os
import random
import signal
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Iterator

from . import invoices
from .checker import Problem
from .client import Broken, Client
from .generators import STEP_1, Generator
from .journal import Journal

# Batches of generators that give this many at once are held to this pace, which bounds the journal
# and leaves time for single rows.
BULK = 50_000
IDS_PER_SECOND = 280_000
IDS_PER_ROW = 1000

processes = multiprocessing.get_context("fork")


class Mode(enum.IntEnum):
    """A commit flushes the log and awaits the standby, which covers for a draw that did not."""

    ORDINARY = 0
    NO_COMMITS = 1
    REFILLS = 2  # no commits either, and the primary's clients do nothing but refill


@dataclasses.dataclass
class Outcome:
    failures: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    problems: list[Problem] = dataclasses.field(default_factory=list)


def rows_query(generator: Generator, count: object, rng: random.Random) -> str:
    calls = f"SELECT {generator.draw} FROM generate_series(1, {{n}})"
    return rng.choice((calls, *generator.batches)).format(n=count)


def small_query(generator: Generator, rng: random.Random) -> str:
    match rng.randrange(10):
        case 0:
            column = "number" if generator.width == 8 else "uuid"
            return f"INSERT INTO stored ({column}) VALUES ({generator.draw}) RETURNING {column}"
        case 1 | 2 | 3:
            return rows_query(generator, rng.randint(2, 40), rng)
    return f"SELECT {generator.draw}"


def large_query(generator: Generator, rng: random.Random) -> str:
    """Packs IDs into rows that each fill the server's send buffer, so they leave as they come."""
    count = rng.randint(1, generator.most)
    # Naming the outer row makes the subquery run again for each.
    ids = rows_query(generator, f"{min(count, IDS_PER_ROW)} + 0 * part", rng)
    send = "int8send" if generator.width == 8 else "uuid_send"
    return (
        f"SELECT (SELECT string_agg({send}(id), '') FROM ({ids}) ids (id)) "
        f"FROM generate_series(1, {max(count // IDS_PER_ROW, 1)}) part"
    )


class Workload:
    """A process for each entry of `sockets`, from start() to stop()."""

    def __init__(
        self,
        seed: int,
        generators: tuple[Generator, ...],
        sockets: list[Path],
        journal: Path,
        books_invoices: bool,
    ) -> None:
        self._books_invoices = books_invoices
        self._seed = seed
        self._generators = generators
        self._sockets = sockets
        self._journal = journal
        # Each has one writer, so none needs a lock.
        self._ids = processes.RawArray("q", len(sockets))
        self._transactions = processes.RawArray("q", len(sockets))
        self._is_stopping = processes.RawArray("b", 1)
        self._is_leisurely = processes.RawArray("b", 1)
        self._mode = processes.RawArray("b", 1)
        self._clients: list[tuple[multiprocessing.process.BaseProcess, Connection]] = []

    @property
    def ids(self) -> int:
        return int(sum(self._ids))

    @property
    def is_intact(self) -> bool:
        return all(process.is_alive() for process, _pipe in self._clients)

    def start(self) -> None:
        for number in range(len(self._sockets)):
            ours, theirs = processes.Pipe(duplex=False)
            process = processes.Process(target=self._serve, args=(number, theirs), daemon=True)
            process.start()
            theirs.close()
            self._clients.append((process, ours))

    def stop(self) -> list[Outcome]:
        """Every call ends or counts as hung, so this returns."""
        self._is_stopping[0] = True
        outcomes = [pipe.recv() for _process, pipe in self._clients]
        self.kill()
        return outcomes

    def kill(self) -> None:
        for process, _pipe in self._clients:
            process.kill()
            process.join()
        self._clients = []

    def let_run(self, site: str, transactions: int, at_most: float) -> None:
        """Wait until the clients of a site have ended so many more transactions with IDs."""

        def count() -> int:
            done = zip(self._sockets, self._transactions)
            return sum(int(number) for socket, number in done if socket.name == site)

        goal, deadline = count() + transactions, time.monotonic() + at_most
        while count() < goal and time.monotonic() < deadline and self.is_intact:
            time.sleep(0.005)

    @contextlib.contextmanager
    def mode(self, mode: Mode) -> Iterator[None]:
        self._mode[0] = mode
        yield
        self._mode[0] = Mode.ORDINARY

    @contextlib.contextmanager
    def at_leisure(self) -> Iterator[None]:
        """Leave most of the processor to a server that is being made or started."""
        self._is_leisurely[0] = True
        yield
        self._is_leisurely[0] = False

    def _serve(self, number: int, pipe: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        parent, began = os.getppid(), time.monotonic()
        rng = random.Random(f"{self._seed} client {number}")
        journal = Journal(self._journal, str(number))
        client = Client(self._sockets[number], journal)
        outcome = Outcome(client.failures)
        try:
            while not self._is_stopping[0] and os.getppid() == parent:
                is_behind = self.ids < (time.monotonic() - began) * IDS_PER_SECOND
                succeeded = client.connect() and self._transact(number, client, rng, is_behind)
                is_hurried = succeeded and not self._is_leisurely[0]
                time.sleep(rng.uniform(0, 0.01 if is_hurried else 0.1))
                if rng.random() < 0.002:
                    client.close()
        except Broken as broken:
            outcome.problems.append(broken.problem)
        journal.close()
        pipe.send(outcome)

    def _book(self, client: Client, rng: random.Random) -> bool:
        for statement in ("BEGIN", *invoices.statements(rng)):
            if not client.execute(statement, invoices.MAY_FAIL_WITH):
                return False
        commits = self._mode[0] == Mode.ORDINARY and rng.random() < 0.8
        return client.execute("COMMIT" if commits else "ROLLBACK")

    def _transact(self, number: int, client: Client, rng: random.Random, is_behind: bool) -> bool:
        if self._books_invoices and client.site == "primary" and rng.random() < 0.2:
            return self._book(client, rng)
        generators = [one for one in self._generators if client.site in one.sites]
        is_explicit = self._mode[0] != Mode.ORDINARY or rng.random() < 0.5
        if is_explicit and not client.execute("BEGIN"):
            return False
        # The transaction's other statements make it commit after later ones.
        for generator in (one for one in generators if one.settled and rng.random() < 0.3):
            query = f"INSERT INTO outbox VALUES ('{generator.name}', {generator.draw}) RETURNING id"
            if not client.draw(generator, query)[1]:
                return False
        received = 0
        for _ in range(rng.randint(1, 4) if is_explicit else 1):
            generator = rng.choice(generators)
            is_large = is_behind if generator.most >= BULK else rng.random() < 0.03
            if self._mode[0] == Mode.REFILLS and STEP_1 in generators:
                generator, is_large = STEP_1, True
            query = (large_query if is_large else small_query)(generator, rng)
            count, succeeded = client.draw(generator, query)
            received += count
            if not succeeded:
                break
        self._ids[number] += received
        self._transactions[number] += received > 0
        if is_explicit:
            commits = self._mode[0] == Mode.ORDINARY and rng.random() < 0.5
            client.execute("COMMIT" if commits else "ROLLBACK")
        return succeeded
