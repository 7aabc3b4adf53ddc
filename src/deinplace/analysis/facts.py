"""What the analysis says of a file: who can see each write, and what each expression may be."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, IntFlag, auto
from typing import NamedTuple

from deinplace.records.places import Location
from deinplace.records.reasons import Doubt, Reason
from deinplace.records.verdicts import Static
from deinplace.symbols.definitions import Module
from deinplace.symbols.habits import Habits


class Save(NamedTuple):
    """A tensor that an operation keeps for backward."""

    operation: str
    location: Location
    is_result: bool
    copyable: ast.expr | None
    """An expression of the judged file whose `.clone()` would give backward a tensor of its own."""
    on_every_path: bool = True
    conflated: bool = False
    """The tensor stands for several, of which this one may not be the saved one."""


class Purpose(Enum):
    """What the project uses the function around a write for."""

    TRAINING = auto()
    INFERENCE = auto()
    """Some caller has gradients off, or loads data, and none trains."""
    NOT_SHOWN = auto()
    """It is a library's, and nothing in that library trains through it."""


@dataclass
class SiteFacts:
    """What is known of one write. The analysis fills it in over every path and context, and the rules only read it."""

    on_tensor: bool = False
    on_other: bool = False
    """The target may be a list, an array or an object of the project's own."""
    recorded: bool = False
    """Autograd records the write in some context."""
    operand_tracked: bool = False
    unbound: bool = False
    """There is no reference that a rewrite could assign the new tensor to."""
    deliberate: bool = False
    is_flag: bool = False
    purpose: Purpose = Purpose.TRAINING
    broke_a_run: bool = False
    is_beside_the_point: bool = False
    """The faults of a real run are to be cured, and it is none of them."""
    unread: Reason | None = None
    """Why the analysis gave up on the code around it. Nothing else that is known of the write is then complete."""
    may_be_strided: bool = False
    """The target or the operand may be transposed, or have its channels last."""
    may_have_gaps: bool = False
    """The target may be a part of a larger tensor. A new tensor has no gaps."""
    layout_is_used: bool = False
    """Later code relies on how the written tensor is laid out in memory."""
    forward_error: Reason | None = None
    """What it writes to, if autograd refuses that at once."""
    is_on_floats: bool = False
    """In some context it is on a tensor, and not only on a library's arguments, which may as well hold integers."""
    leaf_sources: set[ast.Call] = field(default_factory=set)
    """The calls in its function that gave the tensor, if a hook may make that a leaf."""
    beyond_runs: bool = False
    """The error needs a hook or a caller that a run on guessed inputs lacks, so no such run rules it out."""
    on_leaf: bool = False
    off_leaf: bool = False
    """On some path the target needs a gradient, and is no leaf."""
    obstacles: set[Reason] = field(default_factory=set)
    doubts: set[Doubt] = field(default_factory=set)
    hazards: set[Save] = field(default_factory=set)
    suspects: set[Save] = field(default_factory=set)
    """Saves that may lie on other paths than the write."""
    may_be_saved_unseen: bool = False
    """Code that cannot be seen has had the tensor, and may have saved it for backward."""
    places: set[Location] = field(default_factory=set)
    rebinds: set[ast.Expr] = field(default_factory=set)
    """Of a flag: calls whose result is thrown away, and must go to their argument once it is off."""
    stops_mutating: set[str] = field(default_factory=set)
    source_overwritten: bool = False
    """Of a store: the stored tensor is written later."""
    source_overlaps: bool = False
    """The operand may be a view of the target."""
    source_is_other_view: bool = False
    """It may be a slice or a transpose of the target, and not only the same tensor under another name."""
    other_writers: set[ast.AST | None] = field(default_factory=set)
    """The sites that later write to the same tensor."""

    @property
    def static(self) -> Static:
        return "unsafe" if self.obstacles else "unknown" if self.doubts or self.unread else "safe"

    @property
    def may_raise(self) -> bool:
        return bool(self.hazards or self.suspects or self.forward_error)

    @property
    def raises_if_trained(self) -> bool:
        is_refused = self.forward_error is not None and (self.is_on_floats or self.on_leaf or self.broke_a_run)
        return bool(self.hazards) or is_refused

    @property
    def likely_error(self) -> bool:
        is_at_once = self.on_leaf and self.purpose is Purpose.NOT_SHOWN  # it needs no backward pass
        return self.raises_if_trained and (self.broke_a_run or is_at_once or self.purpose is Purpose.TRAINING)

    @property
    def needs_finding(self) -> bool:
        """Whether the write likely raises, or autograd records it and it is not deliberate."""
        may_matter = self.recorded or self.may_raise or bool(self.unread)
        return self.likely_error or (may_matter and not (self.deliberate or self.on_other))


class Kind(IntFlag):
    """What an expression may be."""

    NOTHING = 0
    TENSOR = auto()
    ARRAY = auto()
    UNKNOWN = auto()
    """An object of unknown type, which may well be a tensor."""
    LIST = auto()
    OTHER_OBJECT = auto()
    NUMBER = auto()
    TRUE = auto()
    FALSE = auto()
    SETTING = auto()
    """A plain value that anyone may have changed."""
    OTHER_PLAIN = auto()

    BUFFER = TENSOR | ARRAY | UNKNOWN
    OBJECT = BUFFER | LIST | OTHER_OBJECT
    NUMERIC = NUMBER | TRUE | FALSE
    PLAIN = NUMERIC | SETTING | OTHER_PLAIN
    """It owns no memory."""


@dataclass(frozen=True)
class ExprFacts:
    """What an expression was seen to be, on any path."""

    kinds: Kind
    dtype: str | None
    """By name or by origin, as `torchfacts.promotion` has them. None if it is no tensor."""
    has_tracked_dtype: bool
    """The dtype comes from operations that were followed, and not only from its being an input."""
    tensor_like: bool
    """It is a tensor, or is used as one."""
    needs_gradient: bool
    is_presumed: bool
    """Its type is only what a default or a use suggests."""
    may_be_given_a_tensor: bool
    """It is a number only by a default."""
    is_shared: bool
    """It lives on elsewhere, as state or in a caller."""
    is_sized_by_data: bool
    may_be_zero: bool
    """Of a number, or of a tensor's sizes."""
    is_on_default_device: bool
    may_be_scalar: bool
    may_be_an_input: bool
    """Code that cannot be seen made it, and may have handed back what it was given."""
    may_hold_integers: bool
    """It is an argument that need not be floating, or is made of such alone."""
    may_always_hold_integers: bool
    """No caller in the project shows it to be floating either."""
    may_have_default_dtype: bool
    """It holds fractions of such an argument."""

    def may_be(self, kinds: Kind) -> bool:
        return bool(self.kinds & kinds)

    def is_only(self, kinds: Kind) -> bool:
        return bool(self.kinds) and self.kinds in kinds

    @property
    def plain_kinds(self) -> Kind:
        return self.kinds & Kind.PLAIN

    @property
    def maybe_tensor(self) -> bool:
        return self.may_be(Kind.TENSOR | Kind.UNKNOWN)

    @property
    def is_number(self) -> bool:
        return self.is_presumed_number and not self.is_presumed

    @property
    def is_presumed_number(self) -> bool:
        return self.is_only(Kind.NUMERIC)

    @property
    def may_have_a_shape(self) -> bool:
        return self.may_be_given_a_tensor or not self.is_presumed_number

    @property
    def follows_an_argument(self) -> bool:
        """Whether it has its dtype from arguments that nothing shows to be floating tensors."""
        return self.may_hold_integers or self.may_have_default_dtype


@dataclass(frozen=True)
class FileFacts:
    module: Module
    habits: Habits
    sites: Mapping[ast.AST, SiteFacts]
    of: Callable[[Sequence[ast.AST]], ExprFacts]
    """Returns what any of some expressions may be."""
    stored: Mapping[ast.AST, ExprFacts]
    """What each store writes."""
    written_midway: Set[int]
    """Lines on which an operand is written between its evaluation and its use."""
    uncopyable: Collection[tuple[ast.AST, bool]]
    """Arguments (False) that their call writes to or hands on, and results (True) that others hold too."""
    copy_doubts: Mapping[ast.AST, Doubt]
    """Why a copy of an expression may not act as the tensor itself does."""
    catching: Collection[ast.AST]
    """The `with` statements that may swallow an exception."""

    @property
    def has_findings(self) -> bool:
        return any(site.on_tensor and site.needs_finding for site in self.sites.values())
