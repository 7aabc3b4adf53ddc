"""Why a write is reported, left or doubted. Reasons are data, and `Reason.sentence` alone turns them into words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, unique
from pathlib import Path

from deinplace.records.places import Location
from deinplace.records.verdicts import DoubtKind

UNPARSED = 0
"""The line of a `Location` in a file that does not parse."""


@unique
class ReasonKind(Enum):
    """Each kind, with its wording. Calling one gives a `Reason`.

    `{name}`, `{other}` and `{cause}` are the reason's fields. `{line}`, `{on_line}` and `{file_line}` spell its place.
    """

    # What a finding says of its write
    RAISED = "{name} raised in a run: {cause}"
    LIKELY_TO_RAISE = "{name} is likely to raise: {cause}"
    RAISES_IF_TRAINED = "{name} is in place; we cannot tell whether a gradient flows through it. If one does, {cause}"
    HARMLESS = "{name} is in place, but cannot raise"
    MAY_BE_HARMFUL = "{name} is in place; we cannot tell whether it raises"
    STATED = "{name}"
    """A migration rule's own words, which stand beside its code."""

    # Why a write raises
    REFUSED = "it writes to {cause}"
    OVERWRITES_RESULT = "it overwrites the result that {name} ({line}) keeps for backward"
    OVERWRITES_OPERAND = "it overwrites a tensor that {name} ({line}) keeps for backward"
    ENDS_WITH_EDIT = "the error went away with its edit"

    # What autograd refuses to write to
    LEAF = "a leaf that needs a gradient"
    ONE_OF_MANY_VIEWS = "one of several views that one call returned"
    HOOKED_OUTPUT = "the output of a layer that has a backward hook"
    LEAF_BY_HOOK = "the output of a layer, which a hook in the project makes a leaf that needs a gradient"
    OUT_ARGUMENT = "`out=`, which autograd does not support"
    UNBATCHED_BUFFER = "a buffer that `vmap` may not have batched"

    # Who else sees a write
    MAY_BE = "it may be that {cause}"
    STALE_VARIABLE = "`{name}` shares its memory and is used {on_line}"
    STALE_ATTRIBUTE = "the attribute `{name}` shares its memory and is used {on_line}"
    STALE_ENTRY = "an entry of a container shares its memory and is used {on_line}"
    STALE_OPERAND = "the expression {on_line} uses the tensor again after the write"
    PASSED_TWICE = "line {at.line} of {at.path.name} passes the tensor in twice"
    PART_OF_ARGUMENT = "the tensor is a part of an argument, or of its object's state"
    PART_OF_STATE = "the tensor is a part of its object's state"
    LIVES_ELSEWHERE = "the tensor lives on elsewhere, as state or in a caller"
    KEPT = "the tensor went to a hook or other code that can keep it"
    GIVEN_TO_UNSEEN = "code that cannot be seen was given the tensor, and may still hold it"
    MADE_BY_UNSEEN = "code that cannot be seen made the tensor, and may still hold it"
    CALLERS_SEE = "callers of `{name}` see the change to their `{other}`"
    CALLER_MAY_SEE = "a caller of `{name}` may see the change to its `{other}`"
    STRANGER_MAY_CALL = "{file_line} may call `{name}` and see the change to its `{other}`"
    STRANGER_MAY_HOLD = "{file_line} may hold on to the tensor in `{name}`"
    STRANGER_MAY_TAKE_APART = "{file_line} may call the layers of `{name}` one by one"
    STRANGER_MAY_EXTRACT = "{file_line} may take the tensors from inside a model, after they are overwritten"
    STRANGER_MAY_EXTEND = "{file_line} may extend `{name}` in a way that relies on the write"

    # What a write has to do with autograd and with memory
    THROUGH_DATA = "it goes through `.data`, to stay hidden from autograd"
    GRADIENTS_OFF = "it is written with gradients off, where a new tensor would lose its history"
    GRADIENTS_MAY_BE_OFF = "a context manager or a decorator may have switched gradients off"
    LATER_HIDDEN_WRITE = "a later write is hidden from autograd, and may reach what it saves"
    UNCHECKED_BACKWARD = "backward reads the tensor without autograd checking it"
    EXPANDED = "entries of an expanded tensor may share memory"
    COPY_BY_LAYOUT = "a later write goes to a copy of this slice, and would reach a whole tensor"
    ADDRESSED = "`{name}` counts on the tensor's place in its memory"

    # Where an `inplace` flag goes
    FLAG_IS_TESTED = "the project's own code acts on the flag"
    FLAG_TO_UNSEEN_CODE = "the flag goes to code that cannot be seen"
    FLAG_TO_UNSEEN_FUNCTION = "the function that takes the flag cannot be seen"
    FLAG_TO_UNSEEN_LAYER = "the layer that takes the flag cannot be seen"
    FLAG_TO_MANY_CLASSES = "the flag may go to any of many classes"

    # Where the analysis ran out
    GAVE_UP = "the analysis gave up on {name}, which is too long or too involved to follow"
    GAVE_UP_ON_USER = "the analysis gave up on {name}, which may use it"
    TOO_MANY_USERS = "it has too many users to follow them all"
    TOO_MANY_SUBCLASSES = "`{name}` has too many subclasses to follow them all"
    NESTED_TOO_DEEPLY = "its layer is nested too deeply to follow"

    # Why a rule offers no edit, or only a cure
    NO_REFERENCE = "no single reference could take the new tensor"
    NO_EXACT_FORM = "it has no exact out-of-place form"
    IMPURE_TARGET = "its target would be evaluated twice"
    IMPURE_INDEX = "its index would be evaluated twice, or out of order"
    IMPURE_FLAG = "the flag's expression does more than give a value"
    RESULT_IS_DROPPED = "a call's result is thrown away, and the flag may be off there"
    STARTS_AS_NUMBER = "the target starts as a number, and the dtypes may differ"
    READS_OWN_ENTRIES = "it may read entries that it has just written"
    COPIES_IN_LOOP = "its functional form would copy the whole tensor at each step of the loop"
    TOO_MANY_SCATTERS = "so many scatters would be slower, and harder to read"
    NESTED_SCATTERS = "its functional form would nest too many scatters"
    EXPORTED_TO_ONNX = "the project exports to ONNX, whose older exporter lacks the scatters"
    PART_OF_CHAIN = "the rest of its chain of calls has to stay in place"
    PART_OF_LAYER = "the write is a part of what the layer does"

    # How a new tensor may differ from the written one
    MAY_BROADCAST = "the stored value may not have its slot's shape"
    LEADING_ONES = "the stored value may have more dimensions than its slot"
    OTHER_DTYPE = "code that cannot be seen may have made a tensor of another dtype"
    VIEW_IS_WRITTEN = "the new tensor would be a view, which autograd may refuse to overwrite after a write to its part"
    OTHER_LAYOUT = "the new tensor may be laid out otherwise in memory, which `view` relies on"
    MAY_BE_ARRAY = "nothing shows that it is a tensor, and not a NumPy array"
    MAY_BE_GIVEN_SPARSE = "a caller may pass a sparse tensor, whose product would be sparse too"
    MAY_BE_SPARSE = "the operand may be sparse, and the product then is too"
    HAS_FALLBACK = "a handler relies on the write's raising an error"
    OPERAND_OVERLAPS = "its operand may be a view of the target"
    ARGUMENT_OVERLAPS = "an operand may be a view of the target"
    OTHER_INDEX_KIND = "`{name}` may be another kind of index"
    INDEX_MAY_BE_NO_INTEGER = "`{name}` may not be an integer"
    NAMED_INDEX_MAY_BE_WIDE = "`{name}` may have more than one dimension"
    INDEX_MAY_BE_WIDE = "an index may have more than one dimension"
    INDEX_MAY_BE_SCALAR = "an index may have no dimensions"
    MASK_MAY_BE_WIDE = "the mask may span several dimensions"
    MAY_BE_SCALAR = "the tensor may have no dimensions"
    MAY_BE_NO_MATRIX = "the tensor may have more than two dimensions"
    DRAWS_OTHER_NUMBERS = "a tensor with gaps draws other numbers"
    COMPARISON_LEAVES_GRAPH = "the result of a comparison leaves the graph"
    OUT_MAY_RESIZE = "`out=` may resize its tensor"
    COPY_MAY_SHARE = "the result that is copied may share its memory with an argument of the call"
    COPY_MAY_BE_NO_TENSOR = "what is copied may be no tensor"
    VALUE_MAY_NEED_GRADIENT = "the value that it writes may need a gradient, which a frozen parameter would pass on"
    MAY_BE_NO_LEAF = "the tensor may be no leaf, and then its gradient passes through the write"

    # Why an edit was refused
    UNSETTLED = "{cause}, and no run has settled that"
    UNTESTABLE = "{cause}, and no run can rule that out"
    DIFFERENT = "the rewrite gave a different result"
    DIFFERENT_THOUGH_SAFE = "the rewrite gave a different result (the analysis called it safe; please report this)"
    RAN_WITHOUT_ERROR = "it ran without an error, and this edit is only made to cure one"
    NO_ERROR_EXPECTED = "no error is expected here, and this edit is only made to cure one"
    HEAVY_AND_UNRUN = "its functional form needs a cast or a scatter, which working code gets only after a run"
    ERROR_NOT_SEEN = "its cure would copy all that a statement saves, and no run has shown the error"
    OUT_OF_BOUNDS = "the edit would span cells, or touch a magic or an ignored statement"
    UNPRINTABLE = "the code here is too long, or spaced too oddly, to be rewritten with the rest of it left as it is"

    # What a person can do
    USE_NO_GRAD = "if the write is wanted, put it under `torch.no_grad()`"
    USE_SLICING = "take the piece by slicing or `narrow`, which may be written to"
    USE_CLONE = "give backward a copy of its own, with `.clone()` where the tensor is used"

    def __call__(
        self, name: str = "", other: str = "", *, at: Location | None = None, cause: Reason | None = None
    ) -> Reason:
        return Reason(self, name, other, at, cause)


@dataclass(frozen=True)
class Reason:
    kind: ReasonKind
    name: str = ""
    other: str = ""
    at: Location | None = None
    cause: Reason | None = None

    def sentence(self, home: Path, own_line: Callable[[int], str] = "line {}".format) -> str:
        """Returns the words for a reader of the file `home`, whose lines `own_line` spells."""
        cause = self.cause.sentence(home, own_line) if self.cause else ""
        places = _spellings(self.at, home, own_line) if self.at else {}
        return self.kind.value.format(name=self.name, other=self.other, cause=cause, at=self.at, **places)


def _spellings(at: Location, home: Path, own_line: Callable[[int], str]) -> dict[str, str]:
    elsewhere = f"{at.path.name}, which does not parse" if at.line == UNPARSED else f"{at.path.name}, line {at.line}"
    if at.path != home or at.line == UNPARSED:
        return {"line": elsewhere, "on_line": f"in {elsewhere}", "file_line": f"{elsewhere},"}
    return {"line": own_line(at.line), "on_line": f"on {own_line(at.line)}", "file_line": f"{elsewhere},"}


@dataclass(frozen=True)
class Doubt:
    """A gap in the proof that an edit is safe."""

    reason: Reason
    kind: DoubtKind = DoubtKind.UNTESTABLE
    must_run: tuple[Location, ...] = ()
    """Lines, beside the edited ones, that a run must execute to settle it."""
