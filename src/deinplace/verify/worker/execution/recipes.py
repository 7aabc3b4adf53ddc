"""A call described as plain data, from which either version can build its own arguments."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

Place = tuple[Any, ...]
"""The keys that lead from a recipe to one of its parts."""

FLOAT, FROZEN, UNIT, POSITIVE = FLOATS = ("float", "frozen", "unit", "positive")
"""Normal, normal without a gradient, in (0, 1), and above zero."""
INDEX, BINARY, COUNT, ORDER = INTEGERS = ("index", "binary", "count", "order")
"""0 to 2, 0 or 1, 1 to 3, and a permutation."""
MASK = "mask"
TENSORS = (*FLOATS, *INTEGERS, MASK)
SIZED = (*TENSORS, "size")
SEQUENCES = ("list", "tuple")
TARGET = "self"
ALL_INPUTS = "all inputs"


class Spec(NamedTuple):
    """A value to build.

    A tensor's `value` is its shape. That of `ref` and `make` is a module or file and a name in it, and the parts
    of `make` are arguments. A recipe is a `call`, whose value is a method's name and whose first part is its
    target, or a `script`. An argument's key starts with `=` if it must be passed by keyword, and `*` is the key
    of further positional ones.
    """

    kind: str
    value: Any = None
    parts: tuple[tuple[Any, Spec], ...] = ()

    def at(self, place: Place) -> Spec:
        return dict(self.parts)[place[0]].at(place[1:]) if place else self

    def put(self, place: Place, new: Spec) -> Spec:
        if not place:
            return new
        parts = dict(self.parts)
        parts[place[0]] = parts.get(place[0], OMIT).put(place[1:], new)
        return self._replace(parts=tuple(parts.items()))

    def put_all(self, changes: Iterable[tuple[Place, Spec]]) -> Spec:
        for place, new in changes:
            self = self.put(place, new)
        return self

    def walk(self, place: Place = ()) -> Iterator[tuple[Place, Spec]]:
        yield place, self
        for key, part in self.parts:
            yield from part.walk((*place, key))

    def tensors(self) -> list[tuple[Place, Spec]]:
        return [(place, spec) for place, spec in self.walk() if spec.kind in TENSORS]

    def has_state(self) -> bool:
        return any(spec.kind in ("make", "pickled") for _, spec in self.walk())

    def callee(self) -> tuple[Any, ...]:
        """Returns what a recipe runs, whatever its arguments."""
        return self.value, dict(self.parts).get(TARGET, OMIT).value

    def unit_lengths(self) -> int:
        return sum(spec.value.count(1) for _, spec in self.tensors())

    def longest(self) -> int:
        """Returns the largest of the lengths that were guessed."""
        guessed = (
            spec.value if spec.kind in TENSORS else [spec.value] for _, spec in self.walk() if spec.kind in SIZED
        )
        return max((length for lengths in guessed for length in lengths), default=0)

    def shaped(self, shape: Iterable[int]) -> Spec:
        return self._replace(value=tuple(shape))

    def resized(self, axis: int, length: int) -> Spec:
        return self.shaped(length if each == axis % len(self.value) else old for each, old in enumerate(self.value))

    def repeated(self, length: int) -> Spec:
        """Returns this sequence cut to a length, or extended with its last item."""
        return sequence((self.parts[min(n, len(self.parts) - 1)][1] for n in range(length)), self.kind)

    def __str__(self) -> str:
        parts = [(str(key).lstrip("="), part) for key, part in self.parts if part.kind != "omit" and key != TARGET]
        named = ", ".join(f"{key}={part}" for key, part in parts)
        if self.kind in TENSORS:
            return f"{'bool' if self.kind == MASK else 'int64' if self.kind in INTEGERS else 'float'}{list(self.value)}"
        if self.kind in SEQUENCES:
            return f"[{', '.join(str(part) for _, part in parts)}]"
        if self.kind in ("const", "size"):
            return repr(self.value)[:40]
        if self.kind == "ref":
            return str(self.value[1])
        if self.kind == "make":
            return f"{self.value[1]}({textwrap.shorten(named, 160, placeholder=' ...')})"
        if self.kind == "call":
            target = self.at((TARGET,))
            method = f".{self.value}" if self.value else ""
            return str(target) if self.value is None else f"{target}{method}({named})"
        if self.kind == "script":
            return f"the top-level code with {named}" if named else "the top-level code"
        return f"{self.kind}({named})" if named else f"<{self.value[1] if self.kind == 'pickled' else self.kind}>"


OMIT = Spec("omit")


def const(value: object) -> Spec:
    return Spec("const", value)


def size(value: int) -> Spec:
    """Returns the spec of an integer that was guessed, and that the search may change."""
    return Spec("size", value)


def sequence(items: Iterable[Spec], kind: str = "list") -> Spec:
    return Spec(kind, None, tuple(enumerate(items)))


class Setting(NamedTuple):
    """How a recipe is run."""

    training: bool = True
    calls: int = 1
    """How many calls come before the one backward pass."""
    data: str = "normal"
    """Or `small` (with masks that select nothing), `large`, or `transposed` in memory."""
    seed: int = 0
    device: str = "cpu"
    shake_weights: bool = True
    precision: str = ""
    """The dtype of floating inputs and layers, if not the default."""
    cast: str = ""
    """The one argument that gets that dtype, or `ALL_INPUTS`, if the layers do not."""
    autocast: bool = False
    switch: str = ""
    """A boolean attribute that is turned over in each layer that has it."""
    prelude: str = ""
    """A method that is called first."""

    def __str__(self) -> str:
        words = [
            "train mode" if self.training else "eval mode",
            "two calls" if self.calls > 1 else "",
            f"{self.data} values" if self.data != "normal" else "",
            f"{self.cast.lstrip('=')} in {self.precision}".lstrip() if self.precision else "",
            "autocast" if self.autocast else "",
            f"`{self.switch}` turned over" if self.switch else "",
            f"after `{self.prelude}()`" if self.prelude else "",
            f"seed {self.seed}",
            self.device,
        ]
        return ", ".join(filter(None, words))


class Scenario(NamedTuple):
    recipe: Spec
    setting: Setting
    helper: bool
    """The target has callers in the project, so what it does to its arguments matters only through them."""
    unusual: bool = False
    """The original accepts these inputs, but may never be given the like."""
    trial: bool = False
    """It can show a difference, but does not count as evidence."""

    def __str__(self) -> str:
        return f"{self.recipe} in {self.setting}"
