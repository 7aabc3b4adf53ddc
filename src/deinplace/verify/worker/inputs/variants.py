"""Other recipes near one that runs: unequal lengths, other flags, other ranks."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..execution.recipes import FLOAT, FLOATS, MASK, SEQUENCES, TARGET, TENSORS, UNIT, Place, Spec, size
from ..execution.running import Run
from .guesses import SIDE
from .search import Budget, Searcher

Slot = tuple[Place, int]
"""One length of a recipe: an axis of a tensor, a guessed integer, or the length of a list."""

LENGTHS = (5, 3, 7, 6, 9)
LONG = 11
BROADCASTING = ("add", "sub", "mul", "div", "where", "masked_fill", "and", "or")


def _slots(recipe: Spec) -> dict[Slot, int]:
    slots: dict[Slot, int] = {}
    for place, spec in recipe.walk():
        if spec.kind in TENSORS:
            slots |= {(place, axis): length for axis, length in enumerate(spec.value)}
        elif spec.kind == "size":
            slots[place, 0] = spec.value
        elif spec.kind == "list" and place[0] != TARGET and len(spec.parts) == SIDE:
            slots[place, 0] = SIDE
    return slots


def _with_length(recipe: Spec, slots: list[Slot], length: int) -> Spec:
    for place, axis in sorted(slots, key=lambda slot: -len(slot[0])):  # items before their list
        spec = recipe.at(place)
        new = (
            size(length)
            if spec.kind == "size"
            else spec.repeated(length)
            if spec.kind in SEQUENCES
            else spec.resized(axis, length)
        )
        recipe = recipe.put(place, new)
    return recipe


def uneven(searcher: Searcher, recipe: Spec, budget: Budget) -> Iterator[Spec]:
    """Yields recipes with unequal lengths, since equal ones hide swapped axes and ragged ends.

    Lengths that have to agree move together.
    """
    start = _slots(recipe)

    def moved(base: Spec, slots: list[Slot], length: int) -> Spec | None:
        before = _slots(base)
        old = {before[slot] for slot in slots}

        def follow(attempt: Spec, run: Run) -> Iterator[Spec]:
            left = [slot for slot, now in _slots(attempt).items() if now in old and now == start.get(slot)]
            yield from (_with_length(attempt, [slot], length) for slot in left[::-1])
            yield _with_length(attempt, [slot for slot in left if attempt.at(slot[0]).kind == "size"], length)

        found = searcher.climb(_with_length(base, slots, length), budget, follow, patience=16)
        return found.recipe if found else None

    def along(base: Spec, axis: int) -> list[Slot]:
        """Returns one axis of every argument that still has its first length there."""
        free = [slot for slot, now in _slots(base).items() if now == start.get(slot) and now in (SIDE, 2 * SIDE)]
        given = [(place, each) for place, each in free if place[0] != TARGET and base.at(place).kind != "size"]
        return [(place, each) for place, each in given if each == axis]

    current = recipe
    for axis, length in zip(range(5), LENGTHS):
        if slots := along(current, axis):
            current = moved(current, slots, length + (start[slots[0]] - SIDE)) or current
    for length, (slot, now) in zip(itertools.cycle(LENGTHS[::-1]), _slots(current).items()):
        if now == SIDE == _slots(current).get(slot) and current.at(slot[0]).kind == "size":
            current = moved(current, [slot], length) or current
    if current != recipe:
        yield current
    for axis in (0, 1):
        if (slots := along(recipe, axis)) and (long := moved(recipe, slots, LONG)):
            yield long


def reshaped(recipe: Spec, fixed: set[Place]) -> Iterator[Spec]:
    """Yields inputs that the original may accept too: an axis more or fewer, a batch of one, an argument broadcast."""
    tensors = [(place, spec) for place, spec in recipe.tensors() if place[0] != TARGET and spec.value]
    yield recipe.put_all((place, spec.resized(0, 1)) for place, spec in tensors)
    free = [(place, spec) for place, spec in tensors if place not in fixed]
    yield recipe.put_all((place, spec.shaped([2, *spec.value])) for place, spec in free)
    yield recipe.put_all((place, spec.shaped(spec.value[1:])) for place, spec in free if len(spec.value) > 2)
    yield from broadcast(recipe, fixed)
    numbers = [(key,) for key, spec in recipe.parts if spec.kind == "const" and isinstance(spec.value, float)]
    yield recipe.put_all((place, Spec(UNIT, ())) for place in numbers)  # a rate or a scale may be learned
    scalars = [(place, spec) for place, spec in recipe.tensors() if not spec.value and place[0] != TARGET]
    if scalars:  # a store drops the axis of `torch.randn(1)`, and `torch.stack` keeps it
        yield recipe.put_all((place, spec.shaped([1])) for place, spec in scalars)


def broadcast(recipe: Spec, fixed: set[Place]) -> Iterator[Spec]:
    """Yields the recipe with each floating argument in turn without its first axis, and with one entry there."""
    tensors = [(place, spec) for place, spec in recipe.tensors() if place[0] != TARGET and spec.value]
    for place, spec in tensors if len(tensors) > 1 else ():
        if spec.kind in FLOATS and place not in fixed:
            yield recipe.put(place, spec.shaped(spec.value[1:]))
            yield recipe.put(place, spec.resized(0, 1))


class _Broadcasts(TorchFunctionMode):
    """Notes the places where a tensor is stretched to the rank of another."""

    def __init__(self) -> None:
        super().__init__()
        self.places: set[tuple[object, int]] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "").strip("_")
        if name == "setitem" and isinstance(args[2], torch.Tensor):
            stretched = args[2].dim() < args[0][args[1]].dim()
        else:
            stretched = (
                name in BROADCASTING and len({each.dim() for each in args if isinstance(each, torch.Tensor)} - {0}) > 1
            )
        if stretched:
            frame = sys._getframe(1)
            self.places.add((frame.f_code, frame.f_lasti))
        return func(*args, **kwargs or {})


def with_tensors(searcher: Searcher, recipe: Spec, budget: Budget) -> tuple[Spec, Run] | None:
    """Tries tensors in a call that has only numbers, where `a += b` says nothing of what it does to tensors."""
    numbers = [(key,) for key, spec in recipe.parts if spec.kind in ("size", "const")]
    for places in [numbers, *([place] for place in numbers)] if numbers and not recipe.tensors() else ():
        changed = recipe.put_all((place, Spec(FLOAT, (SIDE, SIDE))) for place in places)
        found, run = searcher.attempt(changed, budget)
        if run.error is None:
            return found, run
    return None


def natural(searcher: Searcher, recipe: Spec, run: Run, fixed: set[Place], budget: Budget) -> tuple[Spec, Run]:
    """Returns the recipe with the ranks that need least broadcasting. The first that run often owe that to it."""

    def oddness(candidate: Spec) -> int:
        searcher.watch = watcher = _Broadcasts()
        searcher.attempt(candidate, budget)
        searcher.watch = contextlib.nullcontext()
        ranks = {
            kind: [len(spec.value) for _, spec in candidate.tensors() if spec.kind == kind] for kind in (FLOAT, MASK)
        }
        coarse_masks = sum(max(0, max(ranks[FLOAT], default=0) - 1 - rank) for rank in ranks[MASK])
        return len(watcher.places) + coarse_masks + candidate.unit_lengths()

    least = oddness(recipe)
    for place, _ in [pair for pair in recipe.tensors() if pair[0] not in fixed] * 2:
        spec = recipe.at(place) if place in dict(recipe.tensors()) else None
        if not (least and budget and spec):
            continue
        shapes = [(*spec.value, SIDE), (SIDE, *spec.value), tuple(SIDE if n == 1 else n for n in spec.value)]
        for shape in dict.fromkeys(shape for shape in shapes if shape != spec.value and len(shape) <= 4):
            found = searcher.solve(recipe.put(place, spec.shaped(shape)), budget, patience=8)
            if found and found.run.trace.hits >= run.trace.hits and (odd := oddness(found.recipe)) < least:
                least, (recipe, run) = odd, found
                break
    return recipe, run
