"""Finds repeats and breaks of order in a generator's history."""

import dataclasses
import uuid
from typing import Any, Iterator

import numpy
from numpy.typing import NDArray

from .generators import Generator, Order
from .journal import History

Array = NDArray[Any]


@dataclasses.dataclass(frozen=True)
class Problem:
    kind: str  # repeat, order, missed, hole, hang, error, crash, stuck or short
    text: str
    span: tuple[int, int] | None = None  # the monotonic times between which its cause lies


class Checker:
    """Counts each kind of problem, and describes one instance. A position is an index of an ID."""

    def __init__(self, generator: Generator, history: History) -> None:
        self._generator = generator
        self._calls = history.calls
        self._ids = history.ids
        self._keys = _sort_keys(history.ids)
        self._lasts = numpy.cumsum(self._calls["ids"]) - 1
        self._firsts = self._lasts - self._calls["ids"] + 1

    def problems(self) -> Iterator[Problem]:
        yield from self._repeats()
        if self._generator.order:
            yield from self._disorder_within_calls()
            yield from self._disorder_between_calls(self._generator.order)

    def _repeats(self) -> Iterator[Problem]:
        keys = numpy.sort(self._keys)
        repeated = keys[1:][keys[1:] == keys[:-1]]
        if len(repeated):
            twins = numpy.flatnonzero(self._keys == repeated[0])
            first, second = sorted(twins, key=lambda at: int(self._call_of(at)["began"]))[:2]
            yield self._problem("repeat", f"{len(repeated)} IDs came again", first, second)

    def _disorder_within_calls(self) -> Iterator[Problem]:
        falls = self._keys[1:] <= self._keys[:-1]
        falls[self._lasts[:-1]] = False
        if count := numpy.count_nonzero(falls):
            at = int(falls.argmax())
            yield self._problem("order", f"IDs fell {count} times within a statement", at, at + 1)

    def _disorder_between_calls(self, order: Order) -> Iterator[Problem]:
        """A call's first ID must be above the last of each call that had ended when it began."""
        by_scope = numpy.lexsort((self._calls["ended"], self._calls[order.value]))
        scopes = self._calls[order.value][by_scope]
        count, example = 0, (0, 0)
        for calls in numpy.split(by_scope, numpy.flatnonzero(scopes[1:] != scopes[:-1]) + 1):
            firsts, lasts = self._firsts[calls], self._lasts[calls]
            highest = numpy.maximum.accumulate(self._keys[lasts])
            over = numpy.searchsorted(self._calls["ended"][calls], self._calls["began"][calls])
            low = numpy.flatnonzero((over > 0) & (self._keys[firsts] <= highest[over - 1]))
            if len(low) and not count:
                example = lasts[self._keys[lasts[:over[low[0]]]].argmax()], firsts[low[0]]
            count += len(low)
        if count:
            yield self._problem("order", f"{count} statements began below an earlier one", *example)

    def _call_of(self, position: int) -> Any:
        return self._calls[numpy.searchsorted(self._lasts, position)]

    def _problem(self, kind: str, summary: str, earlier: int, later: int) -> Problem:
        text = f"{self._generator.name}: {summary}; {self._show(earlier)}, then {self._show(later)}"
        span = int(self._call_of(earlier)["began"]), int(self._call_of(later)["ended"])
        return Problem(kind, text, span)

    def _show(self, position: int) -> str:
        words = [int(word) for word in self._ids[position]]
        value = words[0] if len(words) == 1 else uuid.UUID(int=words[0] << 64 | words[1])
        return f"{value} on {self._generator.sites[self._call_of(position)['site']]}"


def _sort_keys(ids: Array) -> Array:
    """A number for each ID that compares as the ID does: itself, or the rank of a wide one."""
    if ids.shape[1] == 1:
        return ids[:, 0]
    order = numpy.lexsort((ids[:, 1], ids[:, 0]))
    ranks = numpy.zeros(len(ids), numpy.uint64)
    ordered = ids[order]
    ranks[order[1:]] = numpy.cumsum((ordered[1:] != ordered[:-1]).any(axis=1))
    return ranks
