"""Results that the analyses of several files can share."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")
UNSHAREABLE = "unshareable"


class Escaped(NamedTuple):
    """A function or class went to code that cannot be seen."""

    item: Hashable


class Blind(NamedTuple):
    """A method was called on an object of unknown type."""

    name: str


Entry = tuple[Any, frozenset[Hashable]]


class Memo:
    """Remembers each result with its trail: the files that it read, and what it noted on the way.

    The judged file is analysed differently, so a result serves the next file only if its trail
    avoids both.
    """

    def __init__(self, shared: dict[Hashable, Entry], avoided: set[Hashable]) -> None:
        self.avoided = avoided | {UNSHAREABLE}
        self.notes: set[Hashable] = set()
        self._shared = shared
        self._own: dict[Hashable, Entry] = {}
        self._trails = [self.notes]
        self._unfinished: dict[Hashable, int] = {}

    def note(self, item: Hashable) -> None:
        self._trails[-1].add(item)

    def get(self, key: Hashable, compute: Callable[[], Result], meanwhile: Result) -> Result:
        """`meanwhile` answers a request for a result that is still being worked out."""
        entry = self._own.get(key)
        if entry is None:
            if key in self._unfinished:
                for trail in self._trails[self._unfinished[key] + 1 :]:
                    trail.add(UNSHAREABLE)
                return meanwhile
            entry = self._shared.get(key)
            if entry is None or not self.avoided.isdisjoint(entry[1]):
                entry = self._compute(key, compute)
            self._own[key] = entry
        self._trails[-1] |= entry[1]
        result: Result = entry[0]
        return result

    def _compute(self, key: Hashable, compute: Callable[[], Result]) -> Entry:
        self._unfinished[key] = len(self._trails)
        self._trails.append(set())
        try:
            entry = compute(), frozenset(self._trails[-1])
        finally:
            self._trails.pop()
            del self._unfinished[key]
        if self.avoided.isdisjoint(entry[1]):
            self._shared[key] = entry
        return entry
