"""Abstract values: what an expression may be, and which memory it may refer to."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Hashable, Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from deinplace.torchfacts.promotion import (
    either,
)

if TYPE_CHECKING:
    from deinplace.analysis.domain.pieces import Piece
    from deinplace.records.places import Location
    from deinplace.symbols.definitions import Class, Function

# Traits. A value has one if it may have it on some path.
GRAD = 1
LEAF = 2  # a leaf that needs a gradient, or a view of one
SPLIT = 4  # an output of `split`, `chunk` or `unbind`
HIDDEN = 8  # reached through `.data`
DETACHED = 16
REPEATED = 32  # of a container's entry: one tensor may stand in several places
FROM_DATA = 64  # its size, or the number itself, comes from data
MAY_BE_ZERO = 8388608  # that is computed, counted or cut in a way that may leave nothing
DATA_SIZED = FROM_DATA | MAY_BE_ZERO
SCALAR = 128  # may have no dimensions, and so index like an integer
LIKELY = 256  # of unknown type, but used or passed as a tensor would be
PRESUMED = 512  # its type is only what a default or a use suggests
BARE = 1024  # on the default device or the CPU, wherever the model is
HOOKED = 2048  # the output of a layer with a full backward hook
OVERLAPPING = 4096  # expanded or unfolded, so that entries share memory
STRIDED = 8192  # laid out otherwise than row by row: transposed, or channels last
MAY_BE_EXACT = 16384  # an argument that may hold integers or bools instead of the model's dtype, or made of such alone
MAY_BE_DEFAULT = 32768  # fractions of such an argument, which then have torch's default dtype
BY_ARGUMENT = MAY_BE_EXACT | MAY_BE_DEFAULT
PERHAPS_NO_LEAF = 65536  # a leaf on some paths only
GAPS = 131072  # a part of a larger tensor, whose entries need not lie side by side
COPY_BY_LAYOUT = 262144  # a copy or a view, depending on how its source is laid out
LEAF_BY_HOOK = 524288  # the output of a layer on which the project may put a hook that makes it a leaf
ACTIVATED = 1048576  # a library's layer that seems to end in an activation which keeps its result
SPARSE = 2097152
ANY_ENTRY = 4194304  # taken from what may be a list or a dict, whose one object stands for all its entries
FRACTION = 16777216  # a number that may be a float
MAY_SKIP = 33554432  # a range whose end may be zero
NEGATIVE = 67108864  # a number that is negated or a difference, or a slice with such a bound
AS_CHOSEN = 134217728  # its mixed dtype is the model's, torch's default, or one that a caller asks for
AS_GIVEN = 268435456  # laid out as a tensor from outside the function is, which may be transposed
MAY_BE_TENSOR = 536870912  # a number only by its default, in whose place a caller may pass a tensor
_ON_EVERY_PATH = SPARSE | AS_CHOSEN  # unlike the others, a value has these only if it has them on every path

# Kinds of object.
TENSOR, ARRAY, OPAQUE = "tensor", "array", "opaque"
LIST, TUPLE, DICT, SEQUENTIAL, PARTIAL, SCOPE = "list", "tuple", "dict", "sequential", "partial", "scope"
BUFFERS = frozenset({TENSOR, ARRAY, OPAQUE})
CONTAINERS = (LIST, TUPLE, DICT, SEQUENTIAL)

# Who else may hold an object.
PRIVATE, UNSEEN, SHARED = 0, 1, 2

# Atoms: values that own no memory.
NUMBER, TEXT = "number", "text"
SIZES = "sizes"  # a shape or a range
DEVICE = "device"
PLAIN = "plain"  # any other Python value that holds no tensor

# Special keys of an object's cells.
ANY, KEYS, ORDER, TARGET = "*", "#keys", "#order", "#target"
ITSELF = "#itself"  # marks an instance whose constructor gives it another name, as a stored method or a hook does


class Constant(NamedTuple):
    value: bool | str | None
    tag: None = None  # as tuples of one field, a constant would equal a `Flag` or an `External`


class Flag(NamedTuple):
    """An `inplace` flag that may be on. It has a node only if it is written in the file being judged."""

    node: ast.expr | None


class External(NamedTuple):
    """A name from outside the project, such as `torch.nn.ReLU` or `builtins.len`."""

    dotted: str


class ReturnsInput(Enum):
    NEVER = auto()
    NOT_RULED_OUT = auto()
    SEEN = auto()


class LayerEffects(NamedTuple):
    """How a layer of unknown class treats its input."""

    returns_input: ReturnsInput = ReturnsInput.NOT_RULED_OUT
    writes: bool = True
    """If its flag is on."""
    unseen: bool = False
    """It hands its input or its result to code that cannot be seen."""
    saves_result: bool = False
    keeps_dtype: bool = True


ANY_EFFECTS = LayerEffects()


class Layer(NamedTuple):
    """One of torch's layers, or with no name a layer that a caller supplies."""

    name: str | None
    flags: frozenset[Flag] = frozenset()
    renormalises: bool = False
    effects: LayerEffects = ANY_EFFECTS


class Instance(NamedTuple):
    """An object of one of the project's classes. A module's fields follow from its constructor's context."""

    cls: Class
    context: tuple[Sketch, ...] | None


class Bound(NamedTuple):
    """A method with its `self`, or a nested function with its scope, in the cell `TARGET`."""

    function: Function


CLOCK = itertools.count()


class Obj:
    """A tensor's storage, a container or an instance. Views of a tensor share one."""

    __slots__ = (
        "argument",
        "children",
        "computed_from",
        "depth",
        "exposed",
        "home",
        "is_buffer",
        "kind",
        "known",
        "lasting",
        "serial",
        "shape",
        "sharing",
    )

    def __init__(self, kind: Hashable, sharing: int = PRIVATE) -> None:
        self.kind = kind
        self.is_buffer = type(kind) is str and kind in BUFFERS  # the kind of an instance is slow to hash
        self.sharing = sharing
        self.serial = next(CLOCK)
        self.home: Home | None = None
        self.depth = 0  # how many fields lie between it and a variable
        self.argument = False  # reached from a parameter
        self.lasting = False  # reached from a global, and so the same in every call
        self.exposed: frozenset[Location] = frozenset()  # where the judged file shares it with unseen code
        self.computed_from: frozenset[Obj] = NO_OBJECTS  # the inputs of a caller's layer that takes several
        self.shape: Shape | None = None
        self.known: dict[Hashable, Sketch] = {}
        self.children: dict[Hashable, Value] = {}

    @property
    def stands_for_many(self) -> bool:
        """Whether it was found among entries that are not told apart, as the layers that a loop has built."""
        if not (self.home and self.home.owner):
            return False
        owner, key = self.home.owner, self.home.key
        return key == ANY or not isinstance(key, int | str) or owner.stands_for_many


Cell = tuple[Obj | None, Hashable]
"""A reference: a key of an object, or with no object a variable's name."""


class Home(NamedTuple):
    """The cell in which a call found an object that is older than it."""

    owner: Obj | None
    key: Hashable


NO_OBJECTS: frozenset[Obj] = frozenset()
NO_ATOMS: frozenset[Hashable] = frozenset()

_new = tuple.__new__  # twice as quick as a named tuple's own constructor, and values are made by the million


class Value(NamedTuple):
    atoms: frozenset[Hashable] = NO_ATOMS
    objects: frozenset[Obj] = NO_OBJECTS
    doubtful: frozenset[Obj] = NO_OBJECTS  # shared only if code that cannot be seen hands back its input
    traits: int = 0
    dtype: str | None = None
    piece: Piece | None = None

    def has(self, *kinds: Hashable) -> bool:
        for obj in self.objects:  # noqa: SIM110  # a generator would double the time of a much used test
            if obj.kind in kinds:
                return True
        return False

    @property
    def buffers(self) -> Value:
        """The part that is, or may be, a tensor or an array."""
        own = [obj for obj in self.objects if obj.is_buffer]
        return self if len(own) == len(self.objects) else self.only(own) if own else NOTHING

    @property
    def only_buffers(self) -> bool:
        for obj in self.objects:  # noqa: SIM110
            if not obj.is_buffer:
                return False
        return True

    @property
    def is_text(self) -> bool:
        texts = (item == TEXT or (isinstance(item, Constant) and isinstance(item.value, str)) for item in self.atoms)
        return bool(self.atoms) and not self.objects and all(texts)

    @property
    def is_inert(self) -> bool:
        """Whether it holds no memory, and nothing of the project's that could be called."""
        return not self.objects and all(isinstance(item, str | Constant | External) for item in self.atoms)

    @property
    def maybe_tensor(self) -> bool:
        return self.has(TENSOR, OPAQUE)

    @property
    def tensor_like(self) -> bool:
        return self.has(TENSOR) or bool(self.traits & LIKELY and self.has(OPAQUE))

    @property
    def inherited_layout(self) -> int:
        """The traits that it hands on to a result which is laid out as it is."""
        for obj in self.objects:
            if obj.argument or obj.kind == OPAQUE:
                return self.traits & STRIDED | AS_GIVEN
        return self.traits & (STRIDED | AS_GIVEN)

    def with_traits(self, added: int, removed: int = 0) -> Value:
        traits = self.traits & ~removed | added
        return _new(Value, (self.atoms, self.objects, self.doubtful, traits, self.dtype, self.piece))

    def with_doubtful(self, objects: frozenset[Obj]) -> Value:
        return _new(Value, (self.atoms, self.objects, objects, self.traits, self.dtype, self.piece))

    def only(self, objects: Iterable[Obj]) -> Value:
        return _new(Value, (NO_ATOMS, frozenset(objects), self.doubtful, self.traits, self.dtype, self.piece))


class Shape(NamedTuple):
    """An object without its identity."""

    kind: Hashable
    cells: frozenset[tuple[Hashable, Sketch]] = frozenset()
    sharing: int = PRIVATE


class Sketch(NamedTuple):
    """A value without identities: the context of a call, or what is known of a field."""

    atoms: frozenset[Hashable] = NO_ATOMS
    shapes: frozenset[Shape] = frozenset()
    traits: int = 0
    dtype: str | None = None

    def merged(self, other: Sketch) -> Sketch:
        traits, dtype = either_traits(self.traits, other.traits), either(self.dtype, other.dtype)
        return Sketch(self.atoms | other.atoms, self.shapes | other.shapes, traits, dtype)


Context = tuple[Sketch, ...]
"""A call's arguments."""


def atom(item: Hashable, traits: int = 0) -> Value:
    return _new(Value, (frozenset((item,)), NO_OBJECTS, NO_OBJECTS, traits, None, None))


def holding(obj: Obj, traits: int = 0, dtype: str | None = None) -> Value:
    return _new(Value, (NO_ATOMS, frozenset((obj,)), NO_OBJECTS, traits, dtype, None))


def fresh(kind: Hashable, traits: int = 0, dtype: str | None = None, sharing: int = PRIVATE) -> Value:
    return holding(Obj(kind, sharing), traits, dtype)


def join(first: Value, second: Value) -> Value:
    if first is second or second is NOTHING:
        return first
    if first is NOTHING:
        return second
    atoms, objects, doubtful, traits, dtype, piece = first
    their_atoms, their_objects, their_doubtful, their_traits, their_dtype, their_piece = second
    if their_atoms:
        atoms = atoms | their_atoms if atoms else their_atoms
    if their_objects:
        objects = objects | their_objects if objects else their_objects
    if their_doubtful:
        doubtful = doubtful | their_doubtful if doubtful else their_doubtful
    if piece and piece != their_piece and (their_objects or their_doubtful):
        piece = None
    if dtype != their_dtype:
        dtype = either(dtype, their_dtype)
    if traits != their_traits:
        traits = either_traits(traits, their_traits)
    return _new(Value, (atoms, objects, doubtful, traits, dtype, piece))


def either_traits(first: int, second: int) -> int:
    """Returns the traits of a value that is one of two."""
    is_mixed = (first ^ second) & LEAF and first & second & GRAD
    return (first | second) & ~((first ^ second) & _ON_EVERY_PATH) | (PERHAPS_NO_LEAF if is_mixed else 0)


def join_all(values: Iterable[Value]) -> Value:
    result = NOTHING
    for value in values:
        result = value if result is NOTHING else join(result, value)
    return result


NOTHING = Value()
NONE, TRUE, FALSE = atom(Constant(None)), atom(Constant(True)), atom(Constant(False))
A_NUMBER, A_TEXT, SOME_SIZES, SOMETHING_PLAIN = atom(NUMBER), atom(TEXT), atom(SIZES), atom(PLAIN)
