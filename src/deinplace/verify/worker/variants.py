"""Other recipes near one that runs: unequal lengths, other flags, other ranks."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from .guesses import SIDE
from .recipes import FLOATS, SEQUENCES, TARGET, TENSORS, Place, Spec, size
from .running import Run
from .search import Budget, Searcher

Slot = tuple[Place, int]
"""One length of a recipe: an axis of a tensor, a guessed integer, or the length of a list."""

LENGTHS = (5, 3, 7, 6, 9)
LONG = 11


def _slots(recipe: Spec) -> dict[Slot, int]:
    slots = {}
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
    """Equal lengths hide swapped axes and ragged ends. Lengths that have to agree move together."""
    start = _slots(recipe)

    def moved(base: Spec, slots: list[Slot], length: int) -> Spec | None:
        before = _slots(base)
        old = {before[slot] for slot in slots}

        def follow(attempt: Spec, run: Run) -> Iterator[Spec]:
            left = [slot for slot, now in _slots(attempt).items() if now in old and now == start.get(slot)]
            yield from (_with_length(attempt, [slot], length) for slot in left[::-1])
            yield _with_length(attempt, [slot for slot in left if attempt.at(slot[0]).kind == "size"], length)

        found = searcher.solve(_with_length(base, slots, length), budget.share(budget.work / 3), follow)
        return found[0] if found else None

    def along(base: Spec, axis: int) -> list[Slot]:
        """One axis of every argument that still has its first length there."""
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
    """Inputs that the original may accept as well: with one more axis, a batch of one, or one argument broadcast."""
    tensors = [(place, spec) for place, spec in recipe.tensors() if place[0] != TARGET and spec.value]
    yield recipe.put_all((place, spec.resized(0, 1)) for place, spec in tensors)
    free = [(place, spec) for place, spec in tensors if place not in fixed]
    yield recipe.put_all((place, spec.shaped([2, *spec.value])) for place, spec in free)
    for place, spec in free if len(tensors) > 1 else ():
        if spec.kind in FLOATS:
            yield recipe.put(place, spec.shaped(spec.value[1:]))
