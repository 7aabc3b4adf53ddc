"""`a += b` becomes `a = a + b`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import cast

import libcst as cst

from deinplace.records import Rule, Splice
from deinplace.transforms.sites import Rewrite, Site, edit
from deinplace.transforms.syntax import VALUE, StatementRewriter, fill, parenthesised

RULE = Rule(
    "augmented-assignment",
    "`a += b` and its kin become `a = a + b`.",
    "On a tensor, `+=` overwrites memory that backward may need. The plain form makes a new tensor. "
    "Where the code shows that the dtypes may differ, the result is cast, since `+=` keeps the target's dtype.",
    before="""\
import torch


def sharpen(x):
    p = torch.softmax(x, dim=-1)
    p *= 1 + x
    return p
""",
    after="""\
import torch


def sharpen(x):
    p = torch.softmax(x, dim=-1)
    p = p * (1 + x)
    return p
""",
)

# Python's binary operators, from the loosest to the tightest.
_LEVELS = (
    ("BitOr",),
    ("BitXor",),
    ("BitAnd",),
    ("LeftShift", "RightShift"),
    ("Add", "Subtract"),
    ("Multiply", "Divide", "FloorDivide", "Modulo", "MatrixMultiply"),
    ("Power",),
)
_PRECEDENCE = {name: level for level, names in enumerate(_LEVELS) for name in names}
_LOOSER = (cst.IfExp, cst.BooleanOperation, cst.Comparison, cst.Lambda, cst.Tuple, cst.Yield, cst.NamedExpr)


def as_binary(node: cst.AugAssign) -> cst.BinaryOperation:
    """`a + b` for `a += b`, spaced as the statement was."""
    name = type(node.operator).__name__.removesuffix("Assign")
    operand = node.value
    binds_loosely = isinstance(operand, _LOOSER) or (
        isinstance(operand, cst.UnaryOperation) and isinstance(operand.operator, cst.Not)
    )
    if isinstance(operand, cst.BinaryOperation):
        binds_loosely = _PRECEDENCE[type(operand.operator).__name__] <= _PRECEDENCE[name]
    operator = getattr(cst, name)(whitespace_before=_spacing(node), whitespace_after=_operator(node).whitespace_after)
    return cst.BinaryOperation(node.target, operator, parenthesised(operand) if binds_loosely else operand)


def _operator(node: cst.AugAssign) -> cst.AddAssign:
    """Every such operator has the fields of `+=`, though their base class does not declare them."""
    return cast(cst.AddAssign, node.operator)


def _spacing(node: cst.AugAssign) -> cst.SimpleWhitespace:
    return cst.SimpleWhitespace("" if _operator(node).whitespace_before.empty else " ")


class AugmentedToBinary(StatementRewriter):
    def __init__(self, *, keep_dtype: bool) -> None:
        super().__init__()
        self.keep_dtype = keep_dtype

    def visit_AugAssign(self, node: cst.AugAssign) -> bool:
        return False

    def leave_AugAssign(self, original_node: cst.AugAssign, updated_node: cst.AugAssign) -> cst.Assign:
        value: cst.BaseExpression = as_binary(updated_node)
        if self.keep_dtype:
            value = fill(f"{VALUE}.to(_TARGET_.dtype)", **{VALUE: value, "_TARGET_": updated_node.target})
        before = cst.ensure_type(_operator(updated_node).whitespace_before, cst.SimpleWhitespace)
        return cst.Assign([cst.AssignTarget(updated_node.target, before, _spacing(updated_node))], value)


def keeps_dtype(site: Site) -> bool:
    """Whether the plain form needs a cast to give the dtype that the write kept."""
    assert isinstance(site.node, ast.AugAssign)
    subject = site.subject
    return subject.may_promote(subject.value(site.node.target), subject.value(site.node.value))


def rewrites(sites: Sequence[Site]) -> Iterator[Rewrite]:
    for site in sites:
        if isinstance(site.node, ast.AugAssign):
            yield _rewrite(site, site.node)


def _rewrite(site: Site, node: ast.AugAssign) -> Rewrite:
    subject, casts = site.subject, keeps_dtype(site)
    if not site.rewritable or (site.facts.unbound and not isinstance(node.target, ast.Name)):
        return Rewrite((site,), reason="no single reference could take the new tensor")
    if not subject.is_pure(node.target):
        return Rewrite((site,), reason="its target would be evaluated twice")
    if casts and subject.value(node.target).atoms:
        return Rewrite((site,), reason="the target starts as a number, and the dtypes may differ")
    overlap = "its operand may be a view of the target" if site.facts.source_overlaps and _is_view(node) else ""
    splice = Splice(*site.code.span(node), AugmentedToBinary(keep_dtype=casts))
    return Rewrite((site,), (edit([site], [splice], overlap),))


def _is_view(node: ast.AugAssign) -> bool:
    return not isinstance(node.value, ast.Name)
