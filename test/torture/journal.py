"""The record of what clients received, kept outside the database.

For each generator and client, NAME.ids holds the IDs as they came over the wire, and NAME.calls a
CALL for each statement that gave any.
"""

import dataclasses
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy
from numpy.typing import NDArray

from .generators import Generator


class Call(NamedTuple):
    began: int  # nanoseconds on the monotonic clock, which all processes share
    ended: int
    site: int
    life: int
    connection: int
    ids: int


CALL = numpy.dtype([(name, "=i8") for name in Call._fields])


@dataclasses.dataclass
class History:
    calls: NDArray[Any]
    ids: NDArray[Any]  # those of each call in turn; a row of one or two 64-bit words for each


class Journal:
    """One client's part."""

    def __init__(self, directory: Path, client: str) -> None:
        self._directory = directory
        self._client = client
        self._files: dict[Path, BinaryIO] = {}

    def record(self, generator: Generator, call: Call, ids: bytes) -> None:
        self._file(generator, "ids").write(ids)
        self._file(generator, "calls").write(struct.pack(f"={len(call)}q", *call))

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _file(self, generator: Generator, suffix: str) -> BinaryIO:
        path = self._directory / generator.name / f"{self._client}.{suffix}"
        if path not in self._files:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._files[path] = open(path, "wb")
        return self._files[path]


def read_history(directory: Path, generator: Generator) -> History:
    parts = sorted((directory / generator.name).glob("*.calls"))
    calls = numpy.frombuffer(b"".join(part.read_bytes() for part in parts), CALL)
    ids = numpy.frombuffer(b"".join(part.with_suffix(".ids").read_bytes() for part in parts), ">u8")
    history = History(calls, ids.astype(numpy.uint64).reshape(-1, generator.width // 8))
    assert len(history.ids) == calls["ids"].sum(), f"the journal of {generator.name} is torn"
    return history
