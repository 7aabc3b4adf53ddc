"""What calls of the project's functions do, worked out once for each context."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from deinplace.analysis import limits
from deinplace.analysis.domain.values import (
    Context,
    Obj,
    Value,
)
from deinplace.analysis.facts import Save
from deinplace.analysis.machine.budget import Allowance, StepBudget, TooComplex
from deinplace.analysis.machine.ledger import Event
from deinplace.analysis.machine.memo import Memo, Work
from deinplace.symbols.definitions import Function, Module
from deinplace.torchfacts.tables import GradMode


class ArgumentCell(NamedTuple):
    owner: Obj
    key: Hashable


class Write(NamedTuple):
    """A write to memory that the caller handed in."""

    event: Event
    obj: Obj
    manner: int
    """The traits of the reference that it goes through."""
    rebound: ArgumentCell | None
    """Where a rewrite would put the new tensor, if the caller can see that."""
    doubtful: bool
    """It reaches that memory only if code that cannot be seen hands back its input."""
    in_part: bool


@dataclass(frozen=True)
class Summary:
    """What a function does in one context, in terms of stand-ins for its arguments."""

    result: Value
    heap: dict[Obj, dict[Hashable, Value]]
    """The cells that it sets, and that its caller can still see."""
    writes: tuple[Write, ...]
    saved: dict[Obj, frozenset[Save]]
    tampered: frozenset[Obj]
    """What backward may read without autograd checking it."""
    kept: Value
    """What it hands to code that may hold on to it."""
    touched: tuple[Obj, ...]
    """The tensors of its arguments that it may read."""
    writers: dict[Obj, frozenset[ast.AST]]
    """The sites that have written to the tensors which it makes and hands back."""
    laid_out_as_given: frozenset[ast.AST]
    """The sites whose layout, which was a caller's, its results may have."""
    addressed: dict[Obj, str]
    relies_on_given_layout: bool
    ends_graph: bool
    switches_grad: bool
    mixes_modes: bool


class SummaryStore:
    def __init__(
        self,
        target: Module,
        memo: Memo,
        budget: StepBudget,
        summarise: Callable[[Function, Context, GradMode], Summary],
    ) -> None:
        self._target, self._memo, self._budget, self._summarise = target, memo, budget, summarise
        self.abandoned: set[Function] = set()
        """The functions that ran out of steps."""
        self.writing_arguments: list[tuple[Function, Summary]] = []
        """The judged file's functions, in each context in which they write to what they are given."""
        self.declined: set[Function] = set()
        """The judged file's functions that were called in more contexts than their steps allow."""
        self._active: list[tuple[Function, int]] = []
        self._work: defaultdict[Function, set[Work]] = defaultdict(set)

    def can_afford(self, function: Function, context: Context, grad: GradMode) -> bool:
        """Whether there are steps left to follow a call."""
        key = function, context, grad
        if function.module is not self._target:
            return self._budget.may_ask or self._memo.is_paid_for(key)
        if function.name == "__init__":  # its contexts are as many as the classes that are judged
            return True
        if self._memo.has(key) or sum(each.steps for each in self._work[function]) < limits.ALL_CONTEXTS.of(
            function.length
        ):
            return True
        self.declined.add(function)
        return False

    def get(self, function: Function, context: Context, grad: GradMode) -> Summary | None:
        """Returns what a call does, or None if it is recursive or too involved to follow."""
        earlier = [depth for active, depth in self._active if active is function]
        if len(earlier) > 1 or len(self._active) > limits.MAX_CALL_DEPTH:
            self._memo.cut_cycle(earlier[0] if len(earlier) > 1 else 0)
            return None
        self._active.append((function, self._memo.depth + 1))
        work = partial(self._work_out, function, context, grad)
        try:
            entry = self._memo.entry((function, context, grad), work, None, self._allowance(function))
        finally:
            self._active.pop()
        if entry is None:
            return None
        if function.module is self._target:
            self._work[function] |= entry.work
        summary: Summary | None = entry.result
        return summary

    def _allowance(self, function: Function) -> Allowance:
        size = function.length
        if function.module is self._target:
            return Allowance(limits.IN_JUDGED_FUNCTION.of(size), limits.BELOW_JUDGED_FUNCTION.of(size))
        return Allowance(limits.IN_OTHER_FUNCTION.of(size), limits.BELOW_OTHER_FUNCTION.of(size))

    def _work_out(self, function: Function, context: Context, grad: GradMode) -> Summary | None:
        is_judged = function.module is self._target
        if is_judged and function in self.abandoned:
            return None
        self._memo.note(function.module.path)
        try:
            summary = self._summarise(function, context, grad)
        except TooComplex:
            self.abandoned.add(function)
            raise
        if is_judged and summary.writes:
            self.writing_arguments.append((function, summary))
        return summary
