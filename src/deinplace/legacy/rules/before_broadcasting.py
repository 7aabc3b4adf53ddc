"""Restores the shapes of PyTorch 0.1, whose reductions kept their dimension and whose operators did not broadcast."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.kept_dimensions import Reduction
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import is_repeatable
from deinplace.legacy.patterns.pairing import PAIRED, operand_pairs, with_kept_dimension
from deinplace.legacy.patterns.shapes import shaped_like
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import last_name


def _propose(file: OldFile) -> Rulings:
    reductions = [each for each in file.family.reductions(file.code.path) if _is_of_tensor(file, each)]
    if not file.family.before_broadcasting(file.code.path):
        for reduction in reductions:
            yield from _in_undated_file(file, reduction)
        return
    for reduction in reductions:
        yield from with_kept_dimension(file, reduction)
    for _, left, right in operand_pairs(file):
        yield from _paired(file, left, right)


def _is_of_tensor(file: OldFile, reduction: Reduction) -> bool:
    if file.facts[reduction.source].kind == "tensor":
        return True
    only_torch_has = any(last_name(use) in ("expand", "expand_as", "t", "mm", "bmm") for use in reduction.uses)
    return file.facts[reduction.source].kind == "unknown" and (only_torch_has or "numpy" not in file.code.text)


def _in_undated_file(file: OldFile, reduction: Reduction) -> Rulings:
    """Keeps a dimension only where the use would fail without it."""
    rank = file.facts[reduction.source].rank
    names_it = all(isinstance(use, ast.Subscript) or last_name(use).startswith("squeeze") for use in reduction.uses)
    if names_it and rank is not None and reduction.dim == rank - 1 > 0:
        yield from with_kept_dimension(file, reduction)
    elif reduction.dim > 0 and any(last_name(use) in ("expand_as", "repeat") for use in reduction.uses):
        reason = "in PyTorch 0.1 it kept its dimension, so add `keepdim=True`; from 0.2 on it did not"
        yield file.report(reduction.call, "is spread out again", reason)


def _paired(file: OldFile, left: ast.expr, right: ast.expr) -> Rulings:
    """Gives the right operand the left one's shape, where one is a column or a vector and the other need not be."""
    a, b = file.facts[left], file.facts[right]
    is_expanded = any(isinstance(side, ast.Call) and last_name(side).startswith("expand") for side in (left, right))
    if a.single or b.single or is_expanded or not {a.kind, b.kind} <= {"tensor", "unknown"}:
        return
    if (a.rank is not None and a.rank == b.rank) or a.last == b.last == 1:
        return
    is_column = 1 in (a.last, b.last)
    if not (is_column or 1 in (a.rank, b.rank)):
        return
    is_tensor = all(
        value.kind == "tensor" or (isinstance(side, ast.Subscript) and isinstance(side.slice, ast.Tuple))
        for side, value in ((left, a), (right, b))
    ) and (is_column or None not in (a.rank, b.rank))
    if is_tensor and is_repeatable(left):
        yield shaped_like(file, right, left, PAIRED)
    elif is_tensor and (a.rank, a.last) == (2, 1):
        yield file.rewrite(right, "{self}.reshape(-1, 1)", PAIRED)
    elif is_tensor and a.rank == 1:
        yield file.rewrite(right, "{self}.reshape(-1)", PAIRED)
    else:
        yield file.report(right, PAIRED, "today (N, 1) and (N,) broadcast to (N, N); give both operands one shape")


RULE = legacy_rule(
    "legacy-before-broadcasting",
    _propose,
    "Code for PyTorch 0.1 keeps its shapes",
    "Before PyTorch 0.2 a reduction kept its dimension, and an (N, 1) operand was paired with an (N,) one. Files "
    "are taken to be that old if one expands a reduction back in a way that has failed since, and none has `keepdim`.",
    "x = torch.ones(2, 3)\nshares = x / x.sum(1).expand_as(x)",
    *("sum(1)", "sum(1, keepdim=True)"),
)
