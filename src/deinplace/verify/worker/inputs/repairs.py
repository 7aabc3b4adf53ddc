"""Small changes to a recipe that failed, the most promising first."""

from __future__ import annotations

import ast
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..execution.building import resolve
from ..execution.recipes import (
    BINARY,
    COUNT,
    FLOAT,
    FLOATS,
    FROZEN,
    INDEX,
    INTEGERS,
    MASK,
    ORDER,
    POSITIVE,
    SEQUENCES,
    TARGET,
    TENSORS,
    UNIT,
    Place,
    Spec,
    const,
    sequence,
    size,
)
from ..execution.running import Run
from ..execution.world import World
from ..process import tracer
from ..reading.flows import feeding, names_at
from ..reading.signatures import callee, parameters
from ..reading.syntax import Function, last_line
from ..reading.usage import STANDARD_LAYERS, Usage, definition
from .guesses import SIDE, Guesser, taken_by

LONGEST = 4096
LARGE_BATCH = 50_000
DEPTH = re.compile(r"depth|layers|blocks|repeat|epochs|steps|iter")
NUMBER = re.compile(r"(?<![\w.])(?<!dimension )(?<!dim )(?<!mat)(\d+)(?![\d.]*[dD]\b)|(?<=\dx)(\d+)")
INNER_LENGTHS = re.compile(r"multiplied \(\d+x(\d+) and (\d+)x")
KINDS_BY_MESSAGE = [
    (r"not finite|NaN|[Dd]omain|positive|between 0 and 1|constraint|probability", [UNIT, POSITIVE]),
    (r"requires grad|require grad|graph leaves", [FROZEN]),
    (r"[Bb]ool|~|bitwise", [MASK]),
    (r"Long|long|int64|[Ii]nteger|indices|Int\b", [INDEX, COUNT, MASK]),
    (r"Float|floating|float", [FLOAT]),
    (r"out of (range|bounds)|smaller than", [BINARY, COUNT, ORDER]),
]
ABOUT_RANK = re.compile(r"Dimension |dimensions|\d-?[dD]\b|unpack|too many|dims|matri(x|ces)|0-dim|tuple index|unsized")
ASKS_FOR_ONE = re.compile(r"to have 1 channels|and 1x\d|[Ee]xpected 1\b(?!D)|contain 1 elements|== 1\b")
ASKS_FOR_SCALAR = re.compile(r"(size=|shape )\[\]")
ABOUT_TYPE = re.compile(r"TypeError|AttributeError|KeyError|NotImplemented|[Uu]n(known|supported)|Invalid|ambiguous")
TOO_SMALL = re.compile(r"too small|can't be greater|smaller than|more than 1 value|out of (range|bounds)|Padding size")


class NotFinite(Exception):
    """Stands for a run that raised nothing and gave NaN."""


class Repairs:
    def __init__(self, world: World, guesser: Guesser, with_ones: bool, recipe: Spec, run: Run) -> None:
        self._with_ones = with_ones
        self._world, self._guesser, self._recipe = world, guesser, recipe
        self._built, self._error, self._is_deep = run.built, run.error, len(run.trace.finished) > 20
        self._message = f"{type(run.error).__name__}: {run.error}"[:600]
        self._frames = run.frames

    def __iter__(self) -> Iterator[Spec]:
        if isinstance(self._error, tracer.TooLarge):
            return self._smaller()
        if isinstance(self._error, tracer.TimedOut):
            return iter(())
        if isinstance(self._error, (tracer.Unavailable, NameError)):
            return itertools.chain(self._supplied(), self._other_guesses(self._suspects(), None))
        repairs = map(_with_small_batch, self._all())
        if self._with_ones or ASKS_FOR_ONE.search(self._message):
            return repairs
        most_ones = self._recipe.unit_lengths()
        return (each for each in repairs if each.unit_lengths() <= most_ones)

    def _all(self) -> Iterator[Spec]:
        suspects = self._suspects()
        parts = [pair for place in suspects for pair in self._recipe.at(place).walk(place)]
        tensors = [(place, spec) for place, spec in parts if spec.kind in TENSORS]
        about_type, about_rank = ABOUT_TYPE.search(self._message), ABOUT_RANK.search(self._message)
        yield from self._supplied()
        yield from self._for_layer(tensors)
        yield from self._kinds(tensors[:4])
        if ASKS_FOR_SCALAR.search(self._message):
            yield from (self._recipe.put(place, spec.shaped(())) for place, spec in tensors)
        if about_type:
            yield from self._other_guesses(suspects[:3], 5)
        if TOO_SMALL.search(self._message) or (
            tensors and len(tensors[0][1].value) > 3 and "must match" in self._message and self._is_deep
        ):
            yield from self._larger(tensors)
        numbers, ranks = self._numbers(parts), self._ranks(tensors)
        yield from _interleaved(*((ranks, numbers) if about_rank else (numbers, ranks)))
        yield from _interleaved(
            self._wider(), self._larger(tensors), self._other_guesses(suspects, None), self._lengths(parts)
        )
        yield from self._other_guesses([place for place, _ in parts if place not in suspects], 4)
        for (place, spec), kind in itertools.product(tensors, (FLOAT, INDEX, MASK, UNIT)):
            yield self._recipe.put(place, spec._replace(kind=kind))

    def _suspects(self) -> list[Place]:
        """Returns the places of the arguments, those first that feed the line that failed."""
        recipe, ordered = self._recipe, list[Place]()
        target = dict(recipe.parts).get(TARGET)
        names: set[str] = set()
        near: list[str] = []
        if target is None or self._built is not None:
            keys = [key for key, _ in recipe.parts if key != TARGET]
            function = callee(self._built, recipe.value) if target and recipe.value is not None else None
            near, unread = self._feeding(function, set()), self._unread(function)
            keys = [key for key in keys if key.lstrip("=") not in unread]
            names = {name for name in near if name.startswith(".")}
            ordered += [(key,) for key in _sorted_by(keys, near)]
        if target is not None and target.kind == "make":
            made = resolve(self._world, target.value)
            near = self._feeding(made.__init__ if isinstance(made, type) else made, names)  # type: ignore[misc]
            ordered += [(TARGET, key) for key in _sorted_by([key for key, _ in target.parts], near)]
        named = set(re.findall(r"\w+", self._message))
        if "NoneType" in named:  # something was built only for an argument that is left out
            return sorted(
                ordered, key=lambda place: recipe.at(place).kind != "omit" or place[-1].lstrip("=") not in near
            )
        return sorted(ordered, key=lambda place: recipe.at(place).kind == "omit" and place[-1].lstrip("=") not in named)

    def _feeding(self, function: Any, otherwise: set[str]) -> list[str]:
        node = definition(self._world.sources, function)
        if node is None:
            return []
        line = self._failing_line(node)
        return feeding(node, names_at(node, line) if line else otherwise, line or last_line(node))

    def _unread(self, function: Any) -> set[str]:
        """Returns the parameters that a function had not come to when it failed."""
        node = definition(self._world.sources, function)
        line = node and self._failing_line(node)
        if not (node and line):
            return set()
        begun = (each for statement in node.body if statement.lineno <= line for each in ast.walk(statement))
        read = {each.id for each in begun if isinstance(each, ast.Name)}
        return set() if "locals" in read else {each.arg for each in (*node.args.args, *node.args.kwonlyargs)} - read

    def _failing_line(self, node: Function) -> int | None:
        lines = (frame.line for frame in self._frames if frame.function == node.name)
        return next((line for line in lines if node.lineno <= line <= last_line(node)), None)

    def _supplied(self) -> Iterator[Spec]:
        """Adds the variable, the attribute or the key that was missing."""
        missing = re.search(r"'(\w+)'(?: is not defined)?$", self._message)
        name = getattr(self._error, "variable", "") or (missing[1] if missing else "")
        wanted = {"script": (tracer.Unavailable, NameError), "config": AttributeError, "dict": KeyError}
        for place, spec in self._recipe.walk() if name else ():
            if isinstance(self._error, wanted.get(spec.kind, ())) and name not in dict(spec.parts):  # type: ignore[arg-type]
                if spec.kind == "script":
                    guesses = self._guesser.for_script(spec.value, name)
                else:
                    guesses = self._guesser.named(name, constructing=self._built is None or spec.kind == "config")
                yield from (self._recipe.put((*place, name), guess) for guess in guesses[:2])

    def _for_layer(self, tensors: list[tuple[Place, Spec]]) -> Iterator[Spec]:
        """Gives a standard layer the input that it takes, where it refused something of an argument's shape."""
        for frame in self._frames:
            if isinstance(frame.layer, STANDARD_LAYERS):
                same = (place for place, spec in tensors if spec.value == frame.given)
                yield from (self._recipe.put(place, taken_by(frame.layer, Usage())) for place in same)

    def _kinds(self, tensors: list[tuple[Place, Spec]]) -> Iterator[Spec]:
        for pattern, kinds in KINDS_BY_MESSAGE:
            for kind in kinds if re.search(pattern, self._message) else ():
                family = (
                    FLOATS if kind in (UNIT, POSITIVE, FROZEN) else INTEGERS if kind in (BINARY, ORDER) else TENSORS
                )
                changes = [(place, spec._replace(kind=kind)) for place, spec in tensors if spec.kind in family]
                yield from (self._recipe.put(*change) for change in changes)
                if family is FLOATS:
                    floats = (pair for pair in self._recipe.tensors() if pair[1].kind in FLOATS)
                    yield self._recipe.put_all((place, spec._replace(kind=kind)) for place, spec in floats)

    def _other_guesses(self, places: list[Place], most: int | None) -> Iterator[Spec]:
        def guesses(place: Place) -> Iterator[Spec]:
            options = self._guesser.options_at(self._recipe, place, self._built)
            yield from (self._recipe.put(place, option) for option in options[:most])

        return _interleaved(*map(guesses, places))

    def _numbers(self, parts: list[tuple[Place, Spec]]) -> Iterator[Spec]:
        """Sets a length to what the message says was expected, or scales it to that."""
        found = list(dict.fromkeys(int(a or b) for a, b in NUMBER.findall(self._message)))[:7]
        pairs = [(got, wanted) for got in found for wanted in found if got != wanted and got and wanted]
        if "out of bounds" in self._message and found and found[-1]:
            pairs = [(found[-1], max(found[0] + 1, SIDE)), (found[-1], 2 * found[0] + 2), *pairs]
        if inner := INNER_LENGTHS.search(self._message):
            yield from self._resized(parts, [pair for pair in pairs if pair == (int(inner[1]), int(inner[2]))])
        yield from self._resized(parts, pairs)

    def _resized(self, parts: list[tuple[Place, Spec]], pairs: list[tuple[int, int]]) -> Iterator[Spec]:
        """Yields the changes that may turn the first number of a pair into the second."""
        lengths = [
            (place, spec, axis)
            for place, spec in parts
            if spec.kind in TENSORS
            for axis in reversed(range(len(spec.value)))
        ]
        for (place, spec, axis), (got, wanted) in itertools.product(lengths, pairs):
            if spec.value[axis] + wanted - got == SIDE and spec.value[axis] != got:  # one part of a `cat`
                yield self._recipe.put(place, spec.resized(axis, SIDE))
        for (got, wanted), (place, spec) in itertools.product(pairs, parts) if "must match" in self._message else ():
            if spec == size(got) and got < wanted and place[0] == TARGET:  # a shortcut needs the width of its branch
                yield without_arguments(self._recipe.put(place, size(wanted)))
        for place, spec, axis in lengths:
            for got, wanted in pairs:
                if spec.value[axis] == got and wanted <= LONGEST:
                    yield self._recipe.put(place, spec.resized(axis, wanted))
                    if len(spec.value) > 3 and axis == len(spec.value) - 1 and spec.value[-2] == got:
                        yield self._recipe.put(place, spec.resized(-1, wanted).resized(-2, wanted))
        for got, wanted in pairs:
            same = [(place, spec) for place, spec in parts if spec == size(got)]
            yield from (self._recipe.put(place, size(wanted)) for place, _ in same)
            yield from (
                self._recipe.put(p, s.repeated(wanted))
                for p, s in parts
                if s.kind in SEQUENCES and len(s.parts) == got and wanted < 9
            )
            tensors = [(place, spec) for place, spec in parts if spec.kind in TENSORS and got in spec.value[-1:]]
            if len(tensors) > 1 and wanted <= LONGEST:
                yield self._recipe.put_all((place, spec.resized(-1, wanted)) for place, spec in tensors)
        for (place, spec, axis), (got, wanted) in itertools.product(lengths, pairs):
            length = spec.value[axis]
            if wanted > got and length * wanted % got == 0 and length * wanted // got <= LONGEST:
                yield self._recipe.put(place, spec.resized(axis, length * wanted // got))
            side = length * math.sqrt(wanted / got)
            if axis == len(spec.value) - 1 > 2 and side == int(side) and 0 < side <= 512:
                yield self._recipe.put(place, spec.resized(-1, int(side)).resized(-2, int(side)))
        for (place, spec, axis), (got, wanted) in itertools.product(lengths, pairs):
            if 0 < spec.value[axis] + wanted - got <= 64:
                yield self._recipe.put(place, spec.resized(axis, spec.value[axis] + wanted - got))

    def _ranks(self, tensors: list[tuple[Place, Spec]]) -> Iterator[Spec]:
        def together(step: int) -> Spec:
            return self._recipe.put_all(
                (place, _reranked(spec, step)[0]) for place, spec in tensors if _reranked(spec, step)
            )

        for steps in ((1, -1), (2, -2), (3,)):
            for (place, spec), step in itertools.product(tensors, steps):
                yield from (self._recipe.put(place, other) for other in _reranked(spec, step))
            yield from map(together, steps)

    def _larger(self, tensors: list[tuple[Place, Spec]]) -> Iterator[Spec]:
        for factor in (2, 4, 10, 8, 28):
            images = [(place, spec) for place, spec in tensors if len(spec.value) > 2]
            yield self._recipe.put_all(
                (p, s.shaped([s.value[0] if factor < 8 else 2, s.value[1], *(factor * n for n in s.value[2:])]))
                for p, s in images
            )
        for axis in (0, 1, -1):
            wide = [(place, spec) for place, spec in tensors if len(spec.value) > max(axis, 0)]
            yield self._recipe.put_all((place, spec.resized(axis, 2 * spec.value[axis])) for place, spec in wide)

    def _wider(self) -> Iterator[Spec]:
        """Multiplies the guessed widths, which code often divides by a number of heads or groups, or by a reduction."""
        for factor in (2, 4, 8, 16, 3, 6):
            sizes = [
                (place, size(spec.value * factor))
                for place, spec in self._recipe.walk()
                if spec.kind == "size" and spec.value >= SIDE
            ]
            if sizes and (target := self._recipe.put_all(sizes)):
                yield without_arguments(target)

    def _lengths(self, parts: list[tuple[Place, Spec]]) -> Iterator[Spec]:
        for place, spec in parts:
            if spec.kind in SEQUENCES and spec.parts:
                yield from (self._recipe.put(place, spec.repeated(length)) for length in (2, 3, 1, 4, 5))
            elif spec.kind == "size":
                yield from (self._recipe.put(place, size(length)) for length in (1, 2, 3, 2 * spec.value))
                yield self._recipe.put(place, sequence([spec] * 2, "tuple"))
            elif spec.kind in TENSORS:
                for axis, length in itertools.product(reversed(range(len(spec.value))), (1, 2, 3)):
                    yield self._recipe.put(place, spec.resized(axis, length))

    def _smaller(self) -> Iterator[Spec]:
        """Overrides large defaults."""
        target = dict(self._recipe.parts).get(TARGET)
        if target is None:
            return
        made, place = (resolve(self._world, target.value), (TARGET,)) if target.kind == "make" else (self._built, ())
        given = dict(self._recipe.at(place).parts)
        defaults = {each.key: each.default for each in parameters(made) if given.get(each.key, const(0)).kind == "omit"}
        for width in (32, 48):
            small = {key: shrunk(key, value, width) for key, value in defaults.items()}
            changes = [((*place, key), const(value)) for key, value in small.items() if value != defaults[key]]
            yield without_arguments(self._recipe.put_all(changes)) if place else self._recipe.put_all(changes)


def shrunk(name: str, value: Any, width: int) -> Any:
    """Returns a smaller value for a depth, a width or a number of classes."""
    deep = DEPTH.search(name)
    if isinstance(value, (list, tuple)) and all(type(each) is int for each in value):
        wide = value and min(value) >= 64 and not deep
        return type(value)(each // 4 if wide else shrunk(name, each, width) if deep else each for each in value)
    if type(value) is not int:
        return value
    if deep:
        return min(value, 2)
    if "heads" in name:
        return min(value, 2)
    return (
        min(value, 2 * width if re.search("im(g|age)|input_size|resolution", name) else width) if value > 64 else value
    )


def without_arguments(recipe: Spec) -> Spec:
    """Drops a call's arguments, which are better guessed again after its target has changed."""
    return (
        recipe._replace(parts=recipe.parts[:1])
        if recipe.kind == "call" and recipe.parts[0][1].kind == "make"
        else recipe
    )


def _with_small_batch(recipe: Spec) -> Spec:
    """Cuts a large batch to two, if there is one argument. With several it is unclear which axes are the batch."""
    if recipe.kind == "call" and len(given := [pair for pair in recipe.parts if pair[1].kind in TENSORS]) == 1:
        [(key, spec)] = given
        if len(spec.value) > 2 and spec.value[0] == SIDE and math.prod(spec.value) > LARGE_BATCH:
            return recipe.put((key,), spec.resized(0, 2))
    return recipe


def _reranked(spec: Spec, step: int) -> list[Spec]:
    shape = spec.value
    if not 0 <= len(shape) + step <= 5:
        return []
    if step > 0:
        return [
            spec.shaped(
                [*shape[:1], *[SIDE] * step, *shape[1:]][-len(shape) - step :]
                if len(shape) > 1
                else [*[SIDE] * step, *shape]
            ),
            spec.shaped([*shape, *[SIDE] * step]),
        ]
    return [spec.shaped(shape[:step]), spec.shaped(shape[-step:])]


def _sorted_by(keys: list[str], names: list[str]) -> list[str]:
    return sorted(keys, key=lambda key: names.index(key.lstrip("=")) if key.lstrip("=") in names else len(names))


def _interleaved(*streams: Iterable[Spec]) -> Iterator[Spec]:
    return (spec for group in itertools.zip_longest(*streams) for spec in group if spec is not None)
