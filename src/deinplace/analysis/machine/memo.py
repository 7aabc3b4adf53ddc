"""Results that the analyses of several files can share."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from deinplace.analysis.machine.budget import Allowance, Result, StepBudget
from deinplace.symbols.definitions import Class, Function


class Escaped(NamedTuple):
    """A function or class went to code that cannot be seen."""

    item: Hashable


class UntypedCall(NamedTuple):
    """A method was called on an object of unknown type."""

    name: str


class Unread(NamedTuple):
    """An instance of this class went to a call that there were no steps left to follow."""

    cls: Class
    tag: None = None  # as a tuple of one field, it would equal an `Escaped`


class Work:
    """What went into one result, apart from the results that it asked for."""

    __slots__ = ("resolved", "steps")

    def __init__(self) -> None:
        self.steps = 0
        self.resolved: dict[ast.AST, bool] = {}
        """For each callee and attribute that was evaluated, whether it was always known what it belongs to."""

    def note_use(self, node: ast.AST, is_known: bool) -> None:
        self.resolved[node] = is_known and self.resolved.get(node, True)


class Entry(NamedTuple):
    result: Any
    trail: frozenset[Hashable]
    work: frozenset[Work]
    """All that went into it. Whoever asks for it pays for each piece once, even if it is now only looked up."""


_FOR_A_FACT = Allowance()


class Memo:
    """Remembers each result with its trail: the files that it read, and what it noted on the way.

    The judged file is analysed differently, so a result serves the next file only if its trail
    avoids both.
    """

    def __init__(self, shared: dict[Hashable, Entry], avoided: set[Hashable], budget: StepBudget) -> None:
        self.avoided, self._budget = avoided, budget
        self.notes: set[Hashable] = set()
        self._shared = shared
        self._own: dict[Hashable, Entry] = {}
        self._trails = [self.notes]
        self._merged: list[set[int]] = [set()]  # the entries whose trails each trail already holds
        self._paid: list[set[Work]] = [set()]
        self.work = Work()
        """That of the result at hand. Outside any, it takes in the uses of all that were asked for."""
        self._inside_cycle: set[int] = set()
        self._unfinished: dict[Hashable, int] = {}

    def note(self, item: Hashable) -> None:
        self._trails[-1].add(item)

    def note_escape(self, items: Iterable[Hashable]) -> None:
        """Notes that the functions and classes among some items went to code that cannot be seen."""
        self._trails[-1].update(Escaped(item) for item in items if isinstance(item, Function | Class))

    @property
    def depth(self) -> int:
        """How many results are being worked out."""
        return len(self._trails) - 1

    def cut_cycle(self, depth: int) -> None:
        """Notes that a recursive request went unanswered. Results inside the cycle then serve no other file."""
        self._inside_cycle.update(range(depth + 1, self.depth + 1))

    def memoised(self, key: Hashable, compute: Callable[[], Result], unknown: Result) -> Result:
        """Returns the result for `key`, computed once, or `unknown` if that is too involved or under way."""
        entry = self.entry(key, compute, unknown, _FOR_A_FACT)
        result: Result = entry.result if entry else unknown
        return result

    def has(self, key: Hashable) -> bool:
        return key in self._own

    def is_paid_for(self, key: Hashable) -> bool:
        """Whether the work at hand has asked for a result before."""
        return id(self._own.get(key)) in self._merged[-1]

    def entry(self, key: Hashable, compute: Callable[[], Any], unknown: Any, allowance: Allowance) -> Entry | None:
        """Returns the entry for `key`, computed once. While it is being worked out, there is none."""
        entry = self._own.get(key)
        if entry is None:
            if key in self._unfinished:
                self.cut_cycle(self._unfinished[key])
                return None
            entry = self._shared.get(key)
            if entry is None or not self.avoided.isdisjoint(entry.trail):
                entry = self._compute(key, compute, unknown, allowance)
            self._own[key] = entry
        if id(entry) not in self._merged[-1]:
            self._merged[-1].add(id(entry))
            self._trails[-1] |= entry.trail
            if unpaid := entry.work - self._paid[-1]:
                self._paid[-1] |= unpaid
                self._budget.charge(sum(each.steps for each in unpaid))
                for use in () if self.depth else (use for each in unpaid for use in each.resolved.items()):
                    self.work.note_use(*use)
        return entry

    def _compute(self, key: Hashable, compute: Callable[[], Any], unknown: Any, allowance: Allowance) -> Entry:
        self._trails.append(set())
        self._merged.append(set())
        self._paid.append(set())
        depth = self._unfinished[key] = self.depth
        outer, self.work = self.work, Work()
        try:
            result, self.work.steps = self._budget.within(allowance, compute, unknown)
            self._paid[-1].update([self.work] if self.work.steps or self.work.resolved else ())
            entry = Entry(result, frozenset(self._trails[-1]), frozenset(self._paid[-1]))
            if depth not in self._inside_cycle and self.avoided.isdisjoint(entry.trail):
                self._shared[key] = entry
        finally:
            self.work = outer
            self._trails.pop()
            self._merged.pop()
            self._paid.pop()
            self._inside_cycle.discard(depth)
            del self._unfinished[key]
        return entry
