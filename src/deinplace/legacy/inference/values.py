"""What is known about a value, and what is left of that where two paths meet."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import reduce
from typing import Literal, NamedTuple, TypeVar

Kind = Literal[
    "nothing",  # no value reaches here, so far
    "unknown",
    "none",
    "number",
    "text",
    "tensor",
    "array",
    "sequence",
    "mapping",
    "layer",  # an instance of a torch.nn class; `ref` is the name of the class
    "object",  # an instance of a project class
    "class",
    "function",
    "module",
    "options",  # what `parse_args` gives
    "external",  # anything imported from outside the project; `ref` is its dotted name
]
# A mask was uint8 and is bool today, a byte is uint8 in both, and bits may be either.
# A Python int counts as long, and "mixed" is an integer on some paths only.
Dtype = Literal["float", "long", "byte", "mask", "bits", "mixed"]
# "data" and "made" are plain tensors: taken from a Variable, or built by a factory.
Wrap = Literal["variable", "data", "made"]
BINARY = ("byte", "mask", "bits")
INTEGRAL = ("long", *BINARY)

# Besides these, `OldValue.volatile` may hold the source text of the flag that it depends on.
ALWAYS, SOMETIMES, INHERITED = "True", "?", "^"
_DEEPEST_NESTING = 3
T = TypeVar("T")


class OldValue(NamedTuple):
    """What is known about a value under the old meanings."""

    kind: Kind = "unknown"
    dtype: Dtype | None = None
    rank: int | None = None
    """As it is today: 0 where 0.3 gave shape (1,)."""
    last: int | None = None
    """The size of the last dimension."""
    single: bool = False
    """It has one element, whatever its rank."""
    wrap: Wrap | None = None
    grad: bool = True
    """It may require a gradient."""
    volatile: str = ""
    natural: bool = False
    """It cannot be negative."""
    strided: bool = False
    """It may have a transpose's strides."""
    selected: bool = False
    """It comes from a selection that may be empty."""
    thinned: bool = False
    """It is a reduction that may have taken its last dimension."""
    per_sample: bool = False
    """It may hold a value for each sample, whatever its name suggests."""
    taken_at: ast.AST | None = None
    """Where it was indexed or iterated out of a plain tensor of unknown rank, and so may be a number."""
    constant: object = None
    items: tuple[OldValue, ...] | None = None
    element: OldValue | None = None
    """Of a container whose items are not known one by one. Of a method: its receiver."""
    ref: object = None
    marks: frozenset[ast.AST] = frozenset()
    """Expressions that it stems from, whose rewrite depends on how it is used."""

    @property
    def plain(self) -> bool:
        return self.kind == "tensor" and self.wrap in ("data", "made")

    @property
    def whole_number(self) -> bool:
        return self.kind == "number" and self.dtype == "long"

    @property
    def integer(self) -> int | None:
        return self.constant if isinstance(self.constant, int) else None

    def marked(self, node: ast.AST) -> OldValue:
        return self._replace(marks=self.marks | {node})

    def taken(self, owner: OldValue, node: ast.AST) -> OldValue:
        return self._replace(taken_at=node) if owner.plain and self.kind == "tensor" and self.rank is None else self

    def leaves(self) -> list[OldValue]:
        """Returns everything that a container holds, or else the value itself."""
        if self.kind not in ("sequence", "mapping"):
            return [self]
        return [leaf for part in self.items or (self.element or NOTHING,) for leaf in part.leaves()]

    def contents(self) -> OldValue:
        """Returns any one item of a container."""
        return join_all(self.items) if self.items is not None else self.element or UNKNOWN


NOTHING = OldValue("nothing", grad=False)
UNKNOWN = OldValue()
NONE = OldValue("none", grad=False)
TEXT = OldValue("text", grad=False)
NUMBER = OldValue("number", grad=False)
INT = NUMBER._replace(dtype="long")
COUNT = INT._replace(natural=True)
FLOAT = NUMBER._replace(dtype="float")
TENSOR = OldValue("tensor")
ARRAY = OldValue("array", grad=False)


def literal(constant: object) -> OldValue:
    if isinstance(constant, int | float):
        return (INT if isinstance(constant, int) else FLOAT)._replace(constant=constant, natural=constant >= 0)
    return NONE if constant is None else TEXT._replace(constant=constant)


def tuple_of(items: Iterable[OldValue]) -> OldValue:
    return OldValue("sequence", grad=False, items=tuple(_shallow(item, _DEEPEST_NESTING) for item in items))


def list_of(element: OldValue, kind: Kind = "sequence") -> OldValue:
    return OldValue(kind, grad=False, element=_shallow(element, _DEEPEST_NESTING))


def _shallow(value: OldValue, depth: int) -> OldValue:
    """Bounds nesting, so that loops and recursion settle."""
    if value.items is None and value.element is None:
        return value
    if depth == 0:
        return UNKNOWN
    items = value.items and tuple(_shallow(item, depth - 1) for item in value.items)
    return value._replace(items=items, element=value.element and _shallow(value.element, depth - 1))


def same(first: T, second: T) -> T | None:
    return first if first == second else None


def join_all(values: Iterable[OldValue]) -> OldValue:
    return reduce(join, values, NOTHING)


def join(a: OldValue, b: OldValue) -> OldValue:
    if a == b or b.kind == "nothing":
        return a
    if a.kind == "nothing":
        return b
    for absent, present in ((a, b), (b, a)):
        # A placeholder, or the zero that a sum starts from, takes part in no tensor operation.
        zero = absent.kind == "number" and absent.constant == 0 and present.kind in ("tensor", "unknown")
        if absent.kind == "none" or zero:
            return present._replace(constant=None) if present.kind != "layer" else present
    volatile = a.volatile if a.volatile == b.volatile else SOMETIMES
    wrap: Wrap | None = "made" if {a.wrap, b.wrap} == {"data", "made"} else None
    wrap = a.wrap if a.wrap == b.wrap else wrap
    shared = OldValue(wrap=wrap, grad=a.grad or b.grad, volatile=volatile, marks=a.marks | b.marks)
    shared = shared._replace(per_sample=a.per_sample or b.per_sample)
    if a.kind != b.kind or (a.ref != b.ref and a.kind not in ("layer", "sequence", "text")):
        return shared._replace(strided=a.strided or b.strided)
    items = element = None
    if a.items is not None and b.items is not None and len(a.items) == len(b.items):
        items = tuple(map(join, a.items, b.items))
    elif a.kind in ("sequence", "mapping", "function", "layer"):
        element = join(a.contents(), b.contents())
    return shared._replace(
        kind=a.kind,
        dtype=_join_dtypes(a.dtype, b.dtype),
        rank=same(a.rank, b.rank),
        last=same(a.last, b.last),
        single=a.single and b.single,
        natural=a.natural and b.natural,
        strided=a.strided or b.strided,
        selected=a.selected and b.selected,
        thinned=a.thinned or b.thinned,
        taken_at=same(a.taken_at, b.taken_at),
        constant=same(a.constant, b.constant),
        items=items,
        element=element,
        ref=same(a.ref, b.ref),
    )


def _join_dtypes(a: Dtype | None, b: Dtype | None) -> Dtype | None:
    if a == b:
        return a
    if a in BINARY and b in BINARY:
        return "bits"
    return "mixed" if {a, b} & {"mixed", *INTEGRAL} else None


def volatility(values: Iterable[OldValue]) -> str:
    """Returns the flag of a result. One volatile operand made it volatile."""
    flags = {value.volatile for value in values} - {""}
    if ALWAYS in flags:
        return ALWAYS
    if flags == {INHERITED, SOMETIMES}:
        return INHERITED
    if len(flags) > 1:
        flags -= {INHERITED, SOMETIMES}
        return flags.pop() if len(flags) == 1 else SOMETIMES
    return flags.pop() if flags else ""


def with_volatility(value: OldValue, flags: dict[str, str]) -> OldValue:
    """Returns the value, and all that it holds, with its flags replaced."""
    if value.kind not in ("sequence", "mapping"):
        return value._replace(volatile=flags[value.volatile]) if value.volatile in flags else value
    items = value.items and tuple(with_volatility(item, flags) for item in value.items)
    return value._replace(items=items, element=value.element and with_volatility(value.element, flags))


def flags_of(values: Iterable[OldValue]) -> set[str]:
    return {leaf.volatile for value in values for leaf in value.leaves()} - {""}
