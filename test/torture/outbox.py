"""A reader that polls a table by ID while the clients fill it, and must miss no row."""

import threading
import time
from pathlib import Path

import psycopg

from .checker import Problem
from .client import APPLICATION
from .generators import Generator

POLL = "SELECT id FROM outbox WHERE filler = '{}' AND id > %s AND id <= {} ORDER BY id"


class Reader:
    """It polls from start() to problems(), and comes back after every fault."""

    def __init__(self, socket: Path, generator: Generator) -> None:
        self._conninfo = f"host='{socket}' user=postgres application_name={APPLICATION}"
        self._generator = generator
        self._seen = [0]
        self._is_stopping = threading.Event()
        self._errors: list[psycopg.Error] = []
        self._thread = threading.Thread(target=self._poll, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._is_stopping.set()

    def problems(self) -> list[Problem]:
        """A failover may have taken away rows that it read, which is no problem."""
        self.stop()
        self._thread.join()
        with psycopg.connect(self._conninfo) as session:
            query = POLL.format(self._generator.name, "%s")
            stored = {id for (id,) in session.execute(query, (0, self._seen[-1]))}
        problems = [Problem("error", f"the reader got: {error}") for error in self._errors]
        if missed := sorted(stored - set(self._seen)):
            text = f"the reader missed {len(missed)} of {len(stored)} rows, first {missed[0]}"
            problems.append(Problem("missed", text))
        if not stored:
            problems.append(Problem("stuck", "the reader got no row"))
        return problems

    def _poll(self) -> None:
        query = POLL.format(self._generator.name, self._generator.settled)
        while not self._is_stopping.wait(0.05) and not self._errors:
            try:
                with psycopg.connect(self._conninfo, autocommit=True) as session:
                    while not self._is_stopping.is_set():
                        self._seen += [id for (id,) in session.execute(query, self._seen[-1:])]
                        time.sleep(0.005)
            except psycopg.OperationalError:
                pass  # a fault has cancelled the query, or ended the connection
            except psycopg.Error as error:
                self._errors.append(error)
