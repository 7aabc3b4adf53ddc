"""The program's state at one point of a function."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Iterator

from deinplace.analysis.ledger import Event, Save
from deinplace.analysis.values import CLOCK, LIST, NOTHING, Cell, Obj, Value, join

CROWD = 12
Mark = tuple[Event, bool]  # a write that a cell may show, and whether that is only a doubt
Initial = Callable[[Obj, Hashable], Value | None]


class State:
    __slots__ = ("forked", "heap", "kept", "saved", "stale", "variables")

    def __init__(self) -> None:
        self.forked = next(CLOCK)
        self.variables: dict[str, Value] = {}
        self.heap: dict[Obj, dict[Hashable, Value]] = {}  # the inner dicts are replaced, never changed
        self.stale: dict[Cell, frozenset[Mark]] = {}  # references that a rewrite would leave with the old value
        self.saved: dict[Obj, frozenset[Save]] = {}
        self.kept = NOTHING  # what was handed to code that may hold on to it

    def copy(self) -> State:
        other = State()
        other.variables, other.heap = self.variables.copy(), self.heap.copy()
        other.stale, other.saved, other.kept = self.stale.copy(), self.saved.copy(), self.kept
        return other

    def absorb(self, other: State, initial: Initial) -> None:
        """Joins another path's state into this one."""
        for obj in [obj for obj, cells in self.heap.items() if other.heap.get(obj, cells) is not cells]:
            if obj.kind == LIST and obj.home is None and not obj.lasting:
                self._forget_if_dropped(obj, other)
                other._forget_if_dropped(obj, self)
        variables = self.variables
        for name, value in other.variables.items():
            mine = variables.get(name)
            if mine is not value:
                variables[name] = value if mine is None else join(mine, value)
        for obj in [*self.heap, *(obj for obj in other.heap if obj not in self.heap)]:
            ours, theirs = self.heap.get(obj, {}), other.heap.get(obj, {})
            if ours is not theirs:
                self.heap[obj] = {
                    key: join(
                        ours.get(key) or initial(obj, key) or NOTHING, theirs.get(key) or initial(obj, key) or NOTHING
                    )
                    for key in {**ours, **theirs}
                }
        for cell, marks in other.stale.items():
            self.stale[cell] = self.stale.get(cell, marks) | marks
        self._absorb_saved(other)
        self.kept = join(self.kept, other.kept)

    def _forget_if_dropped(self, obj: Obj, other: State) -> None:
        """What a list held on a path that has let go of it says nothing about the path that has not."""
        if not any(obj in value.objects for value in (self.kept, *(value for _, value in self.cells()))):
            is_named = any(obj in value.objects for value in other.variables.values())
            self.heap[obj] = other.heap[obj] if is_named and obj not in self.kept.doubtful else self.heap[obj]

    def _absorb_saved(self, other: State) -> None:
        fork = max(self.forked, other.forked)
        for obj in {**self.saved, **other.saved}:
            ours, theirs = self.saved.get(obj), other.saved.get(obj)
            if ours is not theirs:
                saves = (ours or frozenset()) | (theirs or frozenset())
                existed_on_both = obj.serial < fork or obj.home is not None
                self.saved[obj] = on_some_paths(saves) if existed_on_both and not (ours and theirs) else saves
        self.forked = min(self.forked, other.forked)

    def cells(self) -> Iterator[tuple[Cell, Value]]:
        for name, value in self.variables.items():
            yield (None, name), value
        for obj, cells in self.heap.items():
            for key, value in cells.items():
                yield (obj, key), value

    def compact(self, spared: Container[Obj]) -> None:
        """Lets one tensor stand for all that no reference tells apart, or each iteration would add more."""
        cells = list(self.cells())
        if all(len(value.objects) + len(value.doubtful) <= CROWD for _, value in cells):
            return
        twins = {obj: twin for obj, twin in find_twins(cells, self.heap, self.kept).items() if obj not in spared}
        self.variables = {name: without(value, twins) for name, value in self.variables.items()}
        self.heap = {
            obj: {key: without(value, twins) for key, value in held.items()} for obj, held in self.heap.items()
        }
        self.saved = merged_saves(self.saved, twins)

    def outline(self) -> Hashable:
        """The state without identities. A loop is done once an iteration gives an outline seen before."""
        holders: dict[Obj, set[Hashable]] = {}
        contents: set[Hashable] = set()
        pending: list[tuple[Hashable, Value]] = [*self.variables.items(), (None, self.kept)]
        for obj, cells in self.heap.items():
            if obj.home or obj.lasting:
                holders[obj] = set()
                pending += (((id(obj), key), value) for key, value in cells.items())
        while pending:
            place, value = pending.pop()
            contents.add((place, value.atoms, value.traits, value.dtype))
            for obj in value.objects:
                if obj not in holders:
                    holders[obj] = set()
                    pending += (((obj.kind, key), inner) for key, inner in self.heap.get(obj, {}).items())
                holders[obj].add(place)
            for obj in value.doubtful:
                holders.setdefault(obj, set()).add((place,))
        memory = frozenset(
            (obj if obj.home else obj.kind, frozenset(places), obj in self.saved) for obj, places in holders.items()
        )
        stale = frozenset((obj and obj.kind, key, marks) for (obj, key), marks in self.stale.items())
        return frozenset(contents), memory, stale


def on_some_paths(saves: frozenset[Save]) -> frozenset[Save]:
    return frozenset(save._replace(on_every_path=False) for save in saves)


def conflated(saves: frozenset[Save]) -> frozenset[Save]:
    """Saves that may have nothing to do with the path on which a write lies."""
    return frozenset(save._replace(on_every_path=False, conflated=True) for save in saves)


def find_twins(cells: Iterable[tuple[Hashable, Value]], filled: Container[Obj], kept: Value) -> dict[Obj, Obj]:
    """New tensors and layers that no reference tells apart, each mapped to the one that stands for them."""
    places: dict[Obj, list[Hashable]] = {}
    for place, value in cells:
        for held, sure in ((value.objects, True), (value.doubtful, False)):
            for obj in held:
                if obj.home is None and not obj.lasting and not obj.children and obj not in filled:
                    places.setdefault(obj, []).append((place, sure))
    first: dict[Hashable, Obj] = {}
    twins = {}
    for obj, where in places.items():
        key = obj.kind, obj.shape, obj.sharing, tuple(where), obj in kept.objects, obj in kept.doubtful
        if first.setdefault(key, obj) is not obj:
            twins[obj] = first[key]
    return twins


def without(value: Value, twins: dict[Obj, Obj]) -> Value:
    if not twins or not (value.objects or value.doubtful):
        return value
    return value._replace(
        objects=frozenset(obj for obj in value.objects if obj not in twins),
        doubtful=frozenset(obj for obj in value.doubtful if obj not in twins),
    )


def merged_saves(saved: dict[Obj, frozenset[Save]], twins: dict[Obj, Obj]) -> dict[Obj, frozenset[Save]]:
    merged: dict[Obj, frozenset[Save]] = {}
    standing_for_several = set(twins.values())
    for obj, saves in saved.items():
        owner = twins.get(obj, obj)
        if owner in standing_for_several:
            saves = frozenset(save._replace(conflated=not save.on_every_path) for save in saves)
        merged[owner] = merged.get(owner, frozenset()) | saves
    return merged
