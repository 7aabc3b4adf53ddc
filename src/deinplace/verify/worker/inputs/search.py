"""Finds arguments with which a call runs, by repairing the attempt that got furthest."""

from __future__ import annotations

import contextlib
import functools
import heapq
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..comparing.differences import is_informative
from ..execution.modules import describe
from ..execution.recipes import OMIT, TARGET, Place, Scenario, Setting, Spec
from ..execution.running import Limits, Run, execute
from ..execution.world import World
from ..process import tracer
from ..process.guards import is_out_of_memory, memory_limit
from ..process.probe import STATEMENT
from ..reading.signatures import callee
from .guesses import Guesser
from .repairs import NotFinite, Repairs

COSTLY = 5e4
"""An attempt counts once more for each such amount of work."""
CHEAP = 2e5
"""The work of a run that is worth repeating."""
LONG_GUESS = 32
FATIGUE = 0.04
"""How much of a statement's worth of progress an attempt loses with each repair of it that fails."""


@dataclass
class Budget:
    work: float
    outer: Budget | None = None

    def spend(self, work: float) -> None:
        self.work -= work
        if self.outer:
            self.outer.spend(work)

    def exhaust(self) -> None:
        """Ends this search, and the one that it is a part of, but not the file's."""
        if self.outer:
            self.work = 0
            self.outer.exhaust()

    def share(self, work: float) -> Budget:
        return Budget(work, self)

    def __bool__(self) -> bool:
        return self.work > 0 and (self.outer is None or bool(self.outer))


class Success(NamedTuple):
    """A recipe that runs, and its run."""

    recipe: Spec
    run: Run


@dataclass
class Searcher:
    world: World
    guesser: Guesser
    setting: Setting
    limits: Limits
    strict_lines: frozenset[int] = frozenset()
    obstacle: BaseException | None = field(default=None, init=False)
    """The first error in the statement that no attempt got past."""
    _obstacle_rank: int = field(default=-1, init=False)
    best: Spec | None = field(default=None, init=False)
    made: Spec | None = field(default=None, init=False)
    """The last target that could be built."""
    watch: contextlib.AbstractContextManager[object] = field(default_factory=contextlib.nullcontext, init=False)
    _tolerant: bool = field(default=False, init=False)
    _last: tuple[str, Run] | None = field(default=None, init=False)

    def attempt(self, recipe: Spec, budget: Budget) -> tuple[Spec, Run]:
        """Runs a recipe's forward pass.

        Arguments are guessed once the target exists, since its layers tell their shapes.
        """
        if len(recipe.parts) == 1 and recipe.kind == "call" and recipe.value is not None:
            run = self._forward(recipe._replace(value=None), budget)
            if run.error and not isinstance(run.error, NotFinite):
                return recipe, run
            if not callable(getattr(run.built, recipe.value or "__call__", None)):
                run.error = tracer.Stopped(f"{recipe.at((TARGET,))} cannot be called")
                return recipe, run
            arguments = self.guesser.arguments(callee(run.built, recipe.value), run.built)
            recipe = recipe._replace(parts=(*recipe.parts, *arguments))
        return recipe, self._forward(recipe, budget)

    def solve(self, start: Spec, budget: Budget, patience: int, keep: Place = ()) -> Success | None:
        """Repairs a recipe until it runs, or returns None.

        Lengths of 1 come last: they broadcast, and so get past many errors without being what the code is for.
        """
        for with_ones in (False, True) if patience > 20 else (False,):
            repairs = functools.partial(self._repairs, with_ones, keep)
            if found := self.climb(start, budget, repairs, patience // 2 if with_ones else patience):
                return found
            if isinstance(self.obstacle, tracer.Stopped):
                break
        return None

    def _repairs(self, with_ones: bool, keep: Place, recipe: Spec, run: Run) -> Iterator[Spec]:
        """Yields the repairs of a recipe that keep the argument at `keep`, which is the point of the search."""
        repairs = Repairs(self.world, self.guesser, with_ones, recipe, run)
        return (each for each in repairs if not keep or dict(each.walk()).get(keep, OMIT).kind != "omit")

    def climb(
        self, start: Spec, budget: Budget, repairs: Callable[[Spec, Run], Iterable[Spec]], patience: int
    ) -> Success | None:
        """Returns the first repair that runs, or None after `patience` attempts in a row that get no further."""
        tried: set[str] = set()
        failures: set[tuple[float, str]] = set()
        queue: list[tuple[float, int, float, Iterator[Spec]]] = [(0.0, 0, -1.0, iter([start]))]
        order, furthest, stale = itertools.count(1), -1.0, 0
        while queue and budget and stale <= patience:
            priority, _, reached, candidates = heapq.heappop(queue)
            candidate = next((each for each in candidates if repr(each) not in tried), None)
            if candidate is None:
                continue
            heapq.heappush(queue, (priority + FATIGUE, next(order), reached, candidates))
            tried.add(repr(candidate))
            recipe, run = self.attempt(candidate, budget)
            if run.error is None:
                return Success(recipe, run)
            tried.add(repr(recipe))
            progress = _progress(run)
            stale = 0 if progress > furthest + 0.02 else stale + 1 + int(run.trace.work / COSTLY)
            if progress > furthest:
                furthest, self.best = progress, recipe
            if _statements(run) > self._obstacle_rank or (isinstance(self.obstacle, tracer.TooLarge) and progress):
                self._obstacle_rank, self.obstacle = _statements(run), run.error
            if type(run.error) is not tracer.Stopped and (failure := (progress, describe(run.error))) not in failures:
                # The same complaint with other numbers is worth less each time.
                pattern = re.sub(r"\d+", "", describe(run.error))
                repeats = sum(seen == progress and re.sub(r"\d+", "", text) == pattern for seen, text in failures)
                failures.add(failure)
                more = iter(repairs(recipe, run))
                # Without progress, an attempt waits behind the other repairs of its parent.
                waiting = max(priority + 3 * FATIGUE, -progress) if progress < reached + 0.02 else -progress
                heapq.heappush(queue, (waiting + 0.15 * repeats, next(order), progress, more))
        return None

    def _forward(self, recipe: Spec, budget: Budget) -> Run:
        """Runs a recipe without a backward pass.

        Most attempts fail, and can share one instance. A success is repeated on a new one, if that is cheap.
        """
        scenario, target = Scenario(recipe, self.setting, helper=False), repr(recipe.parts[:1])
        reuse = self._last[1] if self._last and self._last[0] == target and recipe.kind == "call" else None
        while True:
            with self._metered(recipe), self.watch:
                run = execute(
                    self.world,
                    scenario,
                    self.limits,
                    backward=False,
                    tolerant=self._tolerant,
                    strict_lines=self.strict_lines,
                    reuse=reuse,
                )
            budget.spend(run.trace.work)
            if run.raises_in_place and not self._tolerant:
                self._tolerant = True
            elif reuse and reuse.error and run.error is None and run.work < CHEAP:
                reuse = None
            else:
                break
        self.made = self.made if run.built is None else recipe.at((TARGET,))
        self._last = (target, run) if run.built is not None and (run.error or recipe.value is None) else None
        if is_out_of_memory(run.error) and recipe.longest() > LONG_GUESS:
            run.error = tracer.TooLarge("it needs too much memory")
        elif is_out_of_memory(run.error):
            tracer.note_shortage()
        if isinstance(run.error, (tracer.TimedOut, MemoryError)):
            budget.exhaust()
        if run.error is None and not is_informative(run.values):
            run.error = NotFinite("its results are not finite")
        if run.error is None and run.trace.has_empty_weights:
            run.error, run.built = ValueError("a layer has no weights: its width was divided down to 0"), None
        return run

    @contextlib.contextmanager
    def _metered(self, recipe: Spec) -> Iterator[None]:
        """Limits the memory of a recipe with long axes.

        A length that was taken from an error message may be squared, and fill the memory in one operation.
        """
        with contextlib.ExitStack() as stack:
            if recipe.longest() > LONG_GUESS:
                stack.enter_context(memory_limit(self.limits.memory))
                stack.enter_context(tracer.CountingElements())
            yield


def _progress(run: Run) -> float:
    """Scores a failed run by the statements and layers that ran, and by how far its innermost frames had come."""
    own = [frame.progress for frame in run.frames if frame.progress is not None]
    within = sum(0.5 ** (depth + 1) * progress for depth, progress in enumerate(own))
    if isinstance(run.error, tracer.TooLarge):
        return 0.0
    stages = (0 if run.built is None else 3) + (1 if isinstance(run.error, NotFinite) else 0)
    return _statements(run) + min(len(run.trace.finished), 12) + 4 * within + stages


def _statements(run: Run) -> int:
    return sum(name.kind == STATEMENT for name in run.trace.hits)
