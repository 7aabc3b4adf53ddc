"""The steps that the analysis may still take."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from deinplace.analysis.limits import FOR_ONE_FACT

Result = TypeVar("Result")


class TooComplex(Exception):
    """The analysis has run out of its budget."""


class Allowance(NamedTuple):
    """The steps for one piece of work, and those for the results that it asks for."""

    own: int = FOR_ONE_FACT
    below: int = FOR_ONE_FACT


class StepBudget:
    """Each piece of work has an allowance of its own, so the order of requests cannot change a result."""

    def __init__(self) -> None:
        self.restart()

    def spend(self, steps: int = 1) -> None:
        self._own -= steps
        if self._own < 0:
            raise TooComplex

    def charge(self, steps: int) -> None:
        """Counts the cost of a result that was asked for."""
        self._below -= steps

    @property
    def may_ask(self) -> bool:
        return self._below > 0

    @property
    def spent(self) -> int:
        """The steps since the last restart."""
        return sum(Allowance()) - self._own - self._below

    def restart(self) -> None:
        self._own, self._below = Allowance()

    def within(self, allowance: Allowance, compute: Callable[[], Result], fallback: Result) -> tuple[Result, int]:
        """Returns what a function gives, or `fallback` if it runs out of steps, with the steps that it took itself."""
        outer = self._own, self._below
        self._own, self._below = allowance
        try:
            try:
                result = compute()
            except TooComplex:
                result = fallback
            return result, allowance.own - self._own
        finally:
            self._own, self._below = outer
