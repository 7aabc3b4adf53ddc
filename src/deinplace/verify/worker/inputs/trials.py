"""Other ways to make a call that the code itself allows for. They can refute an edit, and never count for it."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator, Set
from typing import Any

from torch import nn

from ..execution.building import resolve, switches
from ..execution.recipes import (
    ALL_INPUTS,
    FLOAT,
    FLOATS,
    INTEGERS,
    SEQUENCES,
    TARGET,
    Place,
    Scenario,
    Setting,
    Spec,
    const,
)
from ..execution.running import Run
from ..messages import Job
from ..process.probe import Probe
from ..reading.signatures import EMPTY, Parameter, callee, parameters
from ..reading.usage import definition, methods, usage_of
from .search import Budget, Searcher

FILE_WORK = {False: 2e5, True: 4e6}
"""By whether the job is patient."""
RUNS_TO_COMPARE = 8
"""What the comparison and the watch of a scenario cost, in forward passes."""
MOST_WORDS = 6
IDENTITY = "torch.nn", "Identity"
EXTREMES = "bfloat16", "float64"


class Trials:
    """Makes scenarios that vary a call, and still hit one of the `changed` probes."""

    def __init__(self, job: Job, changed: Set[Probe]) -> None:
        self._job, self._changed = job, changed
        self._budget = Budget(FILE_WORK[job.patient])
        self._reached: set[Probe] = set()

    def around(self, searcher: Searcher, recipe: Spec, run: Run, helper: bool) -> Iterator[Scenario]:
        """Varies one thing at a time. A patient job goes on from calls that reach new code or have fewer layers."""
        if recipe.kind != "call" or recipe.value is None or self._changed.isdisjoint(run.trace.hits):
            return
        calls = [(recipe, run)]
        self._reached |= run.trace.hits
        for call in calls:
            yield from self._vary(searcher, *call, helper, calls)

    def _vary(
        self, searcher: Searcher, recipe: Spec, run: Run, helper: bool, calls: list[tuple[Spec, Run]]
    ) -> Iterator[Scenario]:
        base, budget, cost = searcher.setting, self._budget.share(self._budget.work / 2), RUNS_TO_COMPARE * run.work
        if self._job.uses_autocast:
            yield Scenario(recipe, base._replace(autocast=True), helper, unusual=True, trial=True)
        if self._job.tries_complex:
            floats = [key for key, spec in recipe.parts if spec.kind in FLOATS]
            for cast in (ALL_INPUTS, *(floats if len(floats) > 1 else ())):
                yield Scenario(
                    recipe, base._replace(precision="complex64", cast=cast), helper, unusual=True, trial=True
                )
        for other, setting in self._candidates(searcher, recipe, run, budget, helper, calls):
            if budget.work < cost:
                return
            budget.spend(cost)
            yield Scenario(other, setting, helper, unusual=True, trial=True)

    def _candidates(
        self, searcher: Searcher, recipe: Spec, run: Run, budget: Budget, helper: bool, calls: list[tuple[Spec, Run]]
    ) -> Iterator[tuple[Spec, Setting]]:
        """Yields the variations of a call, and adds to `calls` those to go on from."""
        base, function, layers = searcher.setting, callee(run.built, recipe.value), _layer_count(run)
        yield from ((recipe, base._replace(precision=name)) for name in self._job.precisions)
        if any("dtype" in each.__code__.co_names for each in _own_code(run.built, function)):
            yield recipe, base._replace(precision="float64")
            floats = [key for key, spec in recipe.parts if spec.kind in FLOATS]
            yield from ((recipe, base._replace(precision="float64", cast=key)) for key in floats if len(floats) > 1)
        yield from ((recipe, base._replace(switch=name)) for name in dict.fromkeys(n for _, n in switches(run.built)))
        yield from ((recipe, base._replace(prelude=name)) for name in _setters(run.built) if name != recipe.value)
        for place, parameter in _arguments(searcher, recipe, function):
            if "dtype" in parameter.name.lower():
                for name in EXTREMES:
                    typed = recipe.put(place, Spec("ref", ("torch", name)))
                    yield from ((typed, base), (typed, base._replace(precision=name)))
            elif "inplace" not in parameter.name.lower().replace("_", ""):
                is_given = len(place) == 1 and not helper
                indices = _other_indices(searcher, recipe.at(place), parameter, run) if is_given else []
                options = [*_options(searcher, recipe, run, place, parameter), *((each, False) for each in indices)]
                for option, is_count in options:
                    if budget.work < RUNS_TO_COMPARE * run.work:
                        return
                    # The other arguments may need other shapes to go with it.
                    patience = 12 if option in indices else 3 if option.kind == FLOAT else 0
                    found = searcher.solve(recipe.put(place, option), budget, patience, keep=place)
                    if found and self._is_worthwhile(found.run, run, is_count):
                        yield found.recipe, base
                        # With fewer layers, a tensor may take a new way through the same code.
                        is_new = not self._reached >= found.run.trace.hits or _layer_count(found.run) < layers
                        if self._job.patient and is_new:
                            self._reached |= found.run.trace.hits
                            calls.append((found.recipe, found.run))
                        if self._job.patient and base.training and recipe.has_state():
                            # Dropout then returns its input, and a second call may write to the first one's result.
                            yield found.recipe, base._replace(training=False, calls=2)

    def _is_worthwhile(self, other: Run, run: Run, is_count: bool) -> bool:
        """Whether a varied run hit a change and gave results, and has fewer layers if a count was lowered."""
        if is_count and _layer_count(other) >= _layer_count(run):
            return False
        is_empty = any(getattr(each, "form", None) and not len(each.values) for each in other.values.values())
        return not (is_empty or self._changed.isdisjoint(other.trace.hits))


def _layer_count(run: Run) -> int:
    layers = run.built.modules() if isinstance(run.built, nn.Module) else ()
    return sum(not isinstance(layer, nn.Identity) for layer in layers)


def _own_code(built: Any, function: Any) -> list[Any]:
    found = [inspect.unwrap(function), *(() if inspect.isroutine(built) else methods(type(built)))]
    return [each for each in found if hasattr(each, "__code__")]


def _setters(built: Any) -> Iterator[str]:
    """Yields an object's own methods that need no argument, and so may be there to change it."""
    for method in () if inspect.isroutine(built) or isinstance(built, type) else methods(type(built)):
        bound = getattr(built, method.__name__, None) if not method.__name__.startswith("_") else None
        if inspect.ismethod(bound) and all(each.default is not EMPTY for each in parameters(bound)):
            yield method.__name__


def _arguments(searcher: Searcher, recipe: Spec, function: Any) -> Iterator[tuple[Place, Parameter]]:
    holders: list[tuple[Place, Any]] = [((), function)]
    holders += [(place, resolve(searcher.world, spec.value)) for place, spec in recipe.walk() if spec.kind == "make"]
    for place, target in holders:
        given = dict(recipe.at(place).parts)
        yield from (((*place, each.key), each) for each in parameters(target) if each.key in given and each.key != "*")


def _other_indices(searcher: Searcher, spec: Spec, parameter: Parameter, run: Run) -> list[Spec]:
    """Returns numbers for a parameter that is only used between brackets, where they do as well as a tensor."""
    usage = usage_of(searcher.world.sources, parameter.function, parameter.name, run.built)
    if usage.roles != {"subscript"} or parameter.annotation:
        return []
    if spec.kind in INTEGERS:
        return [const(1), const(-1)]
    return [const(-1)] if spec.kind in ("const", "size") else []


def _other_words(searcher: Searcher, parameter: Parameter, word: str) -> list[str]:
    """Returns the strings that its file lists beside a parameter's own, or compares the parameter with."""
    sources = searcher.world.sources
    if definition(sources, parameter.function) is None:
        return []
    found: list[str] = []
    for node in ast.walk(sources[inspect.unwrap(parameter.function).__code__.co_filename].tree):
        parts = [*getattr(node, "keys", ()), *getattr(node, "elts", ()), *getattr(node, "comparators", ())]
        words = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
        is_compared = isinstance(node, ast.Compare) and ast.unparse(node.left).endswith(parameter.name)
        found += words if word in words or is_compared else ()
    return [other for other in dict.fromkeys(found) if other != word][:MOST_WORDS]


def _options(
    searcher: Searcher, recipe: Spec, run: Run, place: Place, parameter: Parameter
) -> Iterator[tuple[Spec, bool]]:
    """Yields other values for an argument, each with whether it only makes sense as a number of layers."""
    spec, constructs = recipe.at(place), place[0] == TARGET
    value = parameter.default if spec.kind == "omit" else spec.value if spec.kind in ("const", "size") else EMPTY
    is_guessed = parameter.default is EMPTY and not (constructs or parameter.annotation)
    if is_guessed and spec.kind in ("const", "size", *SEQUENCES):  # only its name, or luck, said that it is no tensor
        yield from ((tensor, False) for _, tensor in recipe.tensors()[:1])
    if value is None:
        guesses = searcher.guesser.options_at(recipe, place, run.built)
        given = [each for each in guesses if each.kind != "omit" and each != const(None)][:2]
        yield from ((each, False) for each in given)
        if any(each.kind == "size" for each in given):
            yield const(1), False
        if any(each.kind == "layer" for each in given):
            yield Spec("make", IDENTITY), False
    elif isinstance(value, bool):
        yield const(not value), False
    elif isinstance(value, str):
        yield from ((const(other), False) for other in _other_words(searcher, parameter, value))
    elif isinstance(value, float) and value in (0.0, 1.0):
        yield const(0.25), False
    elif isinstance(value, int):
        yield from ((const(count), not count) for count in (0, 1) if constructs and count < value)
        if not constructs and value > 1:
            yield const(1), False
        if value and usage_of(searcher.world.sources, parameter.function, parameter.name, run.built).is_tested:
            yield const(0), False
        if value == 1:  # what fills a width of one may have to be broadcast to more
            yield const(2), False
    elif isinstance(value, (list, tuple)):
        yield from ((const(value[:count]), not count) for count in (0, 1) if count < len(value))
    elif spec.kind in SEQUENCES:
        yield from ((spec.repeated(count), not count) for count in (0, 1) if count < len(spec.parts))
    elif spec.kind in ("factory", "ref") or (isinstance(value, type) and issubclass(value, nn.Module)):
        if place != (TARGET,):
            yield Spec("ref", IDENTITY), False
    elif spec.kind == "layer" or (value is not EMPTY and callable(value)):
        yield Spec("make", IDENTITY), False
