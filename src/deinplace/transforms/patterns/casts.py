"""Says when a functional form may lose the dtype, device or layout that a write kept."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from deinplace.analysis.facts import ExprFacts, Kind, Purpose
from deinplace.records.reasons import Doubt, Reason, ReasonKind
from deinplace.records.verdicts import DoubtKind
from deinplace.symbols.definitions import Module
from deinplace.syntax.spelling import is_self, last_name, names_in
from deinplace.syntax.trees import walk
from deinplace.torchfacts import operators, promotion
from deinplace.torchfacts.operators import Operator
from deinplace.torchfacts.promotion import (
    BOOL,
    EXACT,
    FACTORY,
    INTEGERS,
    MIXED,
    MODEL,
    PRESUMED_MODEL,
    settled,
)
from deinplace.transforms.editing.sites import Site, Subject
from deinplace.transforms.patterns.sizes import ScopeBindings

_MAKE_COMPLEX = ("fft", "stft", "view_as_complex", "complex", "eig", "eigvals")
_WORK_ON_COMPLEX = ("complex64", "complex128", "cfloat", "cdouble", "conj", "imag", "polar")
MAKE_REAL = frozenset(
    {"abs", "absolute", "angle", "real", "imag", "norm", "vector_norm", "matrix_norm", "std", "var", "dist"}
    | {"svd", "svdvals", "eigh", "eigvalsh", "slogdet"}
)
_PRECISIONS = ("double", "half", "bfloat16", "float16", "float64", "autocast")
# Their results have their operand's shape, and are laid out row by row whatever it was.
MAKE_CONTIGUOUS = frozenset(
    {"masked_fill", "masked_scatter", "tril", "triu", "cumsum", "cumprod", "renorm", "mvlgamma", "rrelu"}
)
WIDENING = frozenset({"sum", "nansum", "prod", "cumsum", "cumprod"})
"""They make int64 of any integers or bools, and accumulate in the dtype that they are asked for."""
LARGEST_HALF = 65504


def may_promote(subject: Subject, target: ast.expr, operand: ExprFacts, *nodes: ast.expr) -> bool:
    """Whether `target + operand` may have another dtype than `target`. `nodes` spell the operand."""
    mine, theirs = subject.value(target).dtype, operand.dtype
    if operand.may_be_given_a_tensor and mine not in EXACT and promotion.may_promote(mine, MODEL):
        return True
    if nodes and all(_follows(subject, node, target) for node in nodes):
        return False
    if operand.tensor_like and theirs not in EXACT and subject.habits.has_autocast:
        return True
    is_widened = any(last_name(part) in WIDENING for node in nodes for part in walk(node))
    if (theirs in INTEGERS or (is_widened and operand.may_hold_integers)) and _may_hold_integers(subject, target):
        return True  # its own integers may be narrower
    if _may_bring_wider_integers(subject, target, operand, nodes):
        return True
    if nodes and all(_is_made_of(node, target) for node in nodes):
        return False
    if operand.may_have_default_dtype and mine != FACTORY and not _has_same_arguments(subject, target, nodes):
        return True
    is_probably_number = not operand.tensor_like and theirs == MODEL
    return promotion.may_promote(mine, theirs) and not (is_probably_number and mine in INTEGERS)


def is_shown_to_differ(site: Site, target: ExprFacts, operand: ExprFacts) -> bool:
    """Whether a cast in training code rests on two known origins or on the file's precisions, and not on a doubt."""
    subject = site.subject
    is_known = all(each.has_tracked_dtype and each.dtype not in (MIXED, PRESUMED_MODEL) for each in (target, operand))
    differ = is_known and promotion.may_promote(target.dtype, operand.dtype)
    is_shown = differ or subject.module.remembered(_names_a_precision)
    return site.facts.purpose is Purpose.TRAINING and target.dtype not in EXACT and is_shown


def _names_a_precision(module: Module) -> bool:
    return takes_any(module.code.tree, _PRECISIONS)


def _may_bring_wider_integers(
    subject: Subject, target: ast.expr, operand: ExprFacts, nodes: Iterable[ast.expr]
) -> bool:
    """Whether an operand comes from another argument than its target, and nothing shows either to be floating."""
    if not (operand.may_always_hold_integers and subject.value(target).may_always_hold_integers):
        return False
    behind = ScopeBindings.around(subject, target).parameters_behind
    return _may_hold_integers(subject, target) and not all(behind(node) <= behind(target) for node in nodes)


def _has_same_arguments(subject: Subject, target: ast.expr, nodes: Iterable[ast.expr]) -> bool:
    """Whether a target has its dtype from the very arguments that some expressions come from."""
    bindings = ScopeBindings.around(subject, target)
    theirs = {name for node in nodes for name in bindings.parameters_behind(node)}
    return subject.value(target).follows_an_argument and theirs == bindings.parameters_behind(target)


def _follows(subject: Subject, node: ast.expr, target: ast.expr) -> bool:
    """Whether an expression is made of numbers, and of tensors that it casts to the target's own dtype."""
    match node:
        case ast.BinOp(left, op, right) if not isinstance(op, ast.MatMult):
            return _follows(subject, left, target) and _follows(subject, right, target)
        case ast.Call(ast.Attribute(_, "to" | "type" | "type_as"), args, keywords):
            given = [*args, *(keyword.value for keyword in keywords if keyword.arg == "dtype")]
            return any(ast.unparse(each).removesuffix(".dtype") == ast.unparse(target) for each in given)
    return not subject.value(node).may_be(Kind.OBJECT)


def _is_made_of(node: ast.expr, target: ast.expr) -> bool:
    """Whether an expression only applies methods that keep a floating dtype to the target, with literal arguments."""
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        operator, given = operators.method(node.func.attr), [*node.args, *(each.value for each in node.keywords)]
        is_literal = not any(isinstance(part, ast.Name) for each in given for part in walk(each))
        if not (operator and operator.dtype in ("same", "float") and is_literal):
            return False
        node = node.func.value
    return ast.unparse(node) == ast.unparse(target)


def conversion(subject: Subject, buffer: ast.expr, stored: ExprFacts, like: str, node: ast.expr | None = None) -> str:
    """Returns the call, if any, that does to a tensor what storing it in `buffer` does.

    `like` names a tensor of the buffer's kind, and `node` spells the stored one.
    """
    if may_move(subject, buffer, stored):
        return f".to({like})"
    if _may_hold_integers(subject, buffer):  # it cuts fractions off, and wraps what is too large
        is_cast = isinstance(node, ast.Call) and _follows(subject, node, buffer)
        is_same = is_cast or bool(node and _stays_whole(subject, node, buffer))
    else:
        is_same = have_one_dtype(subject, buffer, stored) and not _may_be_real_part(subject, buffer, node)
        is_same = is_same or bool(node and _follows(subject, node, buffer))
    return "" if is_same else f".to({like}.dtype)"


def have_one_dtype(subject: Subject, buffer: ast.expr, stored: ExprFacts) -> bool:
    mine, theirs = (settled(value.dtype) for value in (subject.value(buffer), stored))
    return mine == theirs != MIXED and (mine in EXACT or not subject.habits.has_autocast)


def _may_hold_integers(subject: Subject, buffer: ast.expr) -> bool:
    return subject.value(buffer).may_hold_integers and last_name(buffer) not in subject.names_in_scope(buffer).floating


def _stays_whole(subject: Subject, node: ast.expr, buffer: ast.expr) -> bool:
    """Whether it only adds and multiplies a buffer's entries, or those of the argument that the buffer is like."""
    match node:
        case ast.BinOp(ast.Constant(int()), ast.Add() | ast.Sub() | ast.Mult(), other) | ast.BinOp(
            other, ast.Add() | ast.Sub() | ast.Mult(), ast.Constant(int())
        ):  # a number would make integers of the argument's bools
            return _stays_whole(subject, other, buffer) and last_name(buffer) in names_in(other)
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right):
            return _stays_whole(subject, left, buffer) and _stays_whole(subject, right, buffer)
        case ast.Subscript(ast.Name(name)):
            return name in (last_name(buffer), _model_of(ScopeBindings.around(subject, buffer), last_name(buffer)))
    return False


def _model_of(bindings: ScopeBindings, name: str) -> str | None:
    """Returns `x`, for a variable that is only bound to `torch.zeros_like(x)` or its kin."""
    match bindings.only_value(name):
        case ast.Call(ast.Attribute(attr=maker), [ast.Name(model)], []) if maker.endswith("_like"):
            return None if bindings.stores.get(model) else model
    return None


def _may_be_real_part(subject: Subject, buffer: ast.expr, node: ast.expr | None) -> bool:
    """Whether a buffer has the dtype of an argument, which may be complex, and the stored value is then real."""
    if node is None or subject.value(buffer).dtype not in (MODEL, PRESUMED_MODEL):
        return False
    bindings, seen, pending = ScopeBindings.around(subject, buffer), {last_name(buffer)}, [node]
    while pending:
        for part in walk(pending.pop()):
            match part:
                case ast.Attribute(owner, name) if name in MAKE_REAL and not is_self(owner):
                    return True
                case ast.Call(ast.Name(name)) if name in MAKE_REAL:
                    return True
            if isinstance(part, ast.Name) and part.id not in seen:
                seen.add(part.id)
                pending += bindings.values(part.id)
    return False


def may_move(subject: Subject, buffer: ast.expr, stored: ExprFacts) -> bool:
    """Whether a store may have to copy its value or its index from another device.

    Code that names no device still runs on a GPU if its buffers follow its inputs, but hardly if they do not.
    """
    follows_inputs = not subject.value(buffer).is_on_default_device
    is_apart = follows_inputs == stored.is_on_default_device
    return stored.tensor_like and is_apart and (follows_inputs or subject.habits.has_devices)


def dtype_doubt(subject: Subject, target: ast.expr, operand: ExprFacts) -> Reason | None:
    """Returns a doubt if the two have one dtype only as far as can be presumed."""
    both = subject.value(target).dtype, operand.dtype
    is_presumed = PRESUMED_MODEL in both and operand.tensor_like and both[1] not in EXACT
    return ReasonKind.OTHER_DTYPE() if is_presumed else None


def fills_with(subject: Subject, buffer: ast.expr, number: ast.expr | None) -> bool:
    """Whether a fill takes a number as a store does. It refuses one that overflows, as a half may."""
    literal = number.operand if isinstance(number, ast.UnaryOp) else number
    match literal:
        case ast.Constant(int(size) | float(size)) if size <= LARGEST_HALF:
            return True
        case ast.Call(ast.Name("float"), [ast.Constant(str(word))]) if word.lower().strip("+-") in ("inf", "nan"):
            return True
        case ast.Attribute(attr="inf" | "nan"):
            return True
        case ast.Attribute(ast.Call(ast.Attribute(attr="finfo"), [ast.Attribute(owner, "dtype")])):
            if ast.unparse(owner) == ast.unparse(buffer):
                return True
    value = subject.value(buffer)
    return value.has_tracked_dtype and settled(value.dtype) in (FACTORY, BOOL, "float32")


def keeps_layout(twin: Operator) -> bool:
    return (
        twin.elementwise or twin.returns != "fresh" or twin.name == "index_put"
    ) and twin.name not in MAKE_CONTIGUOUS


def layout_doubt(sites: Iterable[Site]) -> Doubt | None:
    """Returns the doubt of a form whose result need not be laid out as the written tensor was."""
    signs = max(
        site.facts.may_be_strided + (site.facts.layout_is_used or _may_have_channels_last(site)) for site in sites
    )
    kind = DoubtKind.UNTESTABLE if signs > 1 else DoubtKind.FORM
    return Doubt(ReasonKind.OTHER_LAYOUT(), kind) if signs else None


def view_doubt(site: Site) -> Reason | None:
    """Returns the doubt of a result that is laid out as its operands are, which a caller may have transposed."""
    is_viewed = takes_any(site.subject.scope_of(site.node), ("view", "view_as", "as_strided", "view_as_complex"))
    return ReasonKind.OTHER_LAYOUT() if is_viewed else None


def written_view_doubt(sites: Iterable[Site]) -> Doubt | None:
    """Returns the doubt of a form that gives a view, if two later writes reach it.

    A view that gains a gradient through one of its parts still counts as a leaf, and refuses the next write.
    """
    own = {site.node: site.facts.other_writers for site in sites}
    later = {writer for writers in own.values() for writer in writers} - own.keys()
    return Doubt(ReasonKind.VIEW_IS_WRITTEN()) if len(later) > 1 or None in later else None


def _may_have_channels_last(site: Site) -> bool:
    """Whether the project may have converted the model, which a test run does not do."""
    return site.facts.may_be_strided and site.subject.habits.has_channels_last


def array_doubt(site: Site, target: ast.expr) -> Doubt | None:
    """Returns the doubt of a form that only a tensor takes, where a caller may as well pass a NumPy array."""
    subject, value = site.subject, site.subject.value(target)
    is_layer = getattr(subject.scope_of(target), "name", "") == "forward"
    if is_layer or site.facts.likely_error or value.may_be(Kind.TENSOR) or not value.follows_an_argument:
        return None
    is_shown = not subject.names_in_scope(target).tensors.isdisjoint(_names_behind(subject, target))
    return None if is_shown else Doubt(ReasonKind.MAY_BE_ARRAY())


def _names_behind(subject: Subject, tensor: ast.expr) -> set[str]:
    return {last_name(tensor), *ScopeBindings.around(subject, tensor).parameters_behind(tensor)}


def works_on_complex(subject: Subject, node: ast.expr) -> bool:
    """Whether a tensor may be complex, going by its origin, its file and its users. A run need not show it.

    `select_scatter` and `slice_scatter` have no gradient for such a tensor.
    """
    words = (*_MAKE_COMPLEX, *_WORK_ON_COMPLEX)
    if subject.value(node).dtype in (MIXED, PRESUMED_MODEL) and subject.habits.names_any(*_MAKE_COMPLEX):
        return True
    is_in_file = subject.module.remembered(_shows_complex)
    return (
        is_in_file
        or subject.habits.is_used_beside(subject.top_level_name(node), words)
        or subject.habits.imports_any_that_takes(_MAKE_COMPLEX)
    )


def takes_any(root: ast.AST, attributes: tuple[str, ...]) -> bool:
    return any(getattr(node, "attr", "") in attributes for node in walk(root))


def _shows_complex(module: Module) -> bool:
    words = {*_MAKE_COMPLEX, *_WORK_ON_COMPLEX}
    return any(
        getattr(node, "attr", "") in words or (isinstance(node, ast.Constant) and isinstance(node.value, complex))
        for node in walk(module.code.tree)
    )


def keeps_dtype(site: Site) -> bool:
    """Whether the plain form needs a cast to give the dtype that the write kept."""
    assert isinstance(site.node, ast.AugAssign)
    return may_promote(site.subject, site.node.target, site.subject.value(site.node.value), site.node.value)
