"""Keeps the division of integer tensors whole, as it was until 1.6."""

from __future__ import annotations

import ast
import re

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.values import INTEGRAL, OldValue
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument
from deinplace.legacy.patterns.quotients import TRUNCATE
from deinplace.legacy.rulings import Ruling, Rulings
from deinplace.legacy.signs import last_name
from deinplace.transforms.cst.arguments import Arguments
from deinplace.transforms.cst.augmented_to_call import AugmentedToCall
from deinplace.transforms.editing.changes import floored, unaugmented

_Division = ast.BinOp | ast.AugAssign | ast.Call
_READINGS = f"integer tensors truncated (`torch.div(a, b, {TRUNCATE})`), and floats divide as they do today"
_COUNTING_NAME = re.compile(r"(?i)(^|_)(idx|index|indices|inds?|ids?|len|lens|lengths?|counts?|labels?|pos)$")


def _propose(file: OldFile) -> Rulings:
    for node in file.nodes:
        match node:
            case ast.BinOp(left, ast.Div(), right) | ast.AugAssign(left, ast.Div(), right):
                yield from _division(file, node, left, right)
            case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right) if isinstance(
                op, ast.Mult | ast.Add | ast.Sub
            ):
                yield from _fraction(file, node, file.facts[left], file.facts[right])
    for call, left, right in file.operations("div", "div_"):
        if not argument(call, None, "rounding_mode"):
            yield from _division(file, call, left, right)


def _division(file: OldFile, node: _Division, left: ast.expr, right: ast.expr) -> Rulings:
    """Rewrites a division of integer tensors, and reports one that is only likely to be such."""
    a, b = file.facts[left], file.facts[right]
    tensors = [value for value in (a, b) if value.kind == "tensor"]
    if any(value.dtype == "float" for value in tensors) or any(value.kind == "array" for value in (a, b)):
        return
    counting = a.kind == "tensor" and _COUNTING_NAME.search(last_name(left))
    if "float" in (a.dtype, b.dtype):
        yield from _fraction(file, node, a, b)
    elif tensors and "integer" in file.facts.uses.get(node, ()):
        yield _truncated(file, node, a, b)
    elif tensors and all(_may_have_been_number(file, side) for side in (left, right)):
        if any(value.dtype in (*INTEGRAL, "mixed") for value in tensors):
            reason = f"as Python 3 numbers they divided as they do today; {_READINGS}"
            yield file.report(node, "divides what may have been numbers or tensors", reason)
    elif any(value.dtype in INTEGRAL for value in tensors) and (a.kind != "unknown" or b.rank != 0):
        yield _truncated(file, node, a, b)
    elif counting or any(value.dtype == "mixed" for value in tensors):
        yield file.report(node, "divides a tensor whose dtype is not known", _READINGS)


def _may_have_been_number(file: OldFile, node: ast.expr) -> bool:
    """Whether it may have been a Python number, as a plain tensor's sum or element was in 0.3."""
    value = file.facts[node]
    if value.kind != "tensor":
        return True
    element = isinstance(node, ast.Subscript) and file.facts[node.slice].kind in ("number", "unknown")
    small = value.rank == 0 or (value.rank is None and (element or value.taken_at is not None or value.single))
    return small and value.wrap != "variable" and file.era != "0.4"


def _truncated(file: OldFile, node: _Division, a: OldValue, b: OldValue) -> Ruling:
    if isinstance(node, ast.Call):
        return file.rewrite(node, Arguments((TRUNCATE,)), "truncated", silent=_READINGS)
    raises = "integer" in file.facts.uses.get(node, ())
    if a.natural and b.natural and a.dtype == "long":
        return file.change(node, "truncated", floored(file.code, node), silent=_READINGS, raises=raises)
    if isinstance(node, ast.BinOp):
        template = f"{file.torch}.div({{left}}, {{right}}, {TRUNCATE})"
        return file.rewrite(node, template, "truncated", silent=_READINGS, raises=raises)
    if a.kind == "tensor":
        change = unaugmented(file.code, node, AugmentedToCall("div_", TRUNCATE))
        return file.change(node, "truncated", change, raises=True)
    return file.report(node, "divides by an integer tensor", _READINGS)


def _fraction(file: OldFile, node: ast.expr | ast.stmt, *operands: OldValue) -> Rulings:
    whole = any(value.kind == "tensor" and value.dtype in INTEGRAL for value in operands)
    if whole and any(value.kind == "number" and value.dtype == "float" and value.constant != 1 for value in operands):
        reason = "the number was cut to a whole one and the result stayed an integer tensor; today both are floats"
        yield file.report(node, "mixes an integer tensor with a float", reason)


RULE = legacy_rule(
    "legacy-integer-division",
    _propose,
    "Division of integer tensors truncates again",
    "It truncated until PyTorch 1.6 and gives floats since 1.7. `//` is written only if neither side can be "
    "negative, since it rounds down.",
    "half = torch.LongTensor([-3, 3]) / 2",
    *("torch.LongTensor([-3, 3]) / 2", 'torch.div(torch.LongTensor([-3, 3]), 2, rounding_mode="trunc")'),
)
