"""Answers the entries of the to-do list from the dtypes and ranks that a run saw at their sites."""

from __future__ import annotations

import ast
from collections.abc import Callable

from deinplace.legacy.notes import ToDo
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.pairing import PAIRED, operand_pairs
from deinplace.legacy.patterns.quotients import ON_PYTHON_2, TRUNCATE
from deinplace.legacy.patterns.scalars import ITEM, under_conversions
from deinplace.legacy.patterns.shapes import shaped_like
from deinplace.legacy.rulings import Ruling
from deinplace.legacy.witness import Witness
from deinplace.records.watching import Seen
from deinplace.transforms.editing.changes import floored

Answer = Ruling | bool
"""The edit, or whether the site is right as it is."""


def _always(witness: Witness, node: ast.expr, holds: Callable[[Seen], object]) -> bool:
    return bool(values := witness.every(node)) and all(map(holds, values))


def _first(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    if not isinstance(node := entry.node, ast.Subscript):
        return False
    if under_conversions(node.value)[2] and _always(witness, node, lambda value: value.is_tensor and value.rank == 0):
        return file.rewrite(node, ITEM, "was a Python number")
    return _always(witness, node, lambda value: not value.is_tensor or value.rank)


def _element(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    if not isinstance(node := entry.node, ast.Subscript):
        return False
    if _always(witness, node, lambda value: value.is_tensor and value.rank == 0 and value.is_integral):
        return file.rewrite(node, ITEM, "was a Python number")
    return _always(witness, node, lambda value: not value.is_tensor or value.rank or value.grad)


def _reduction(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    return isinstance(entry.node, ast.Call) and _always(witness, entry.node, lambda value: value.grad)


def _operands(file: OldFile, witness: Witness, left: ast.expr, right: ast.expr) -> Answer:
    ranks = [{value.rank if value.is_tensor else None for value in witness.every(side)} for side in (left, right)]
    a, b = witness.latest(left), witness.latest(right)
    if not all(len(own) == 1 for own in ranks):
        return False
    if not (a.is_tensor and b.is_tensor) or a.shape == b.shape:
        return True
    return a.elements == b.elements > 1 and shaped_like(file, right, left, PAIRED)


def _loss(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    arguments = getattr(entry.node, "args", ())
    return len(arguments) > 1 and _operands(file, witness, *arguments[:2])


def _pair(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    pairs = [(left, right) for _, left, right in operand_pairs(file) if right is entry.node]
    return entry.says == PAIRED and bool(pairs) and _operands(file, witness, *pairs[0])


def _sides(node: ast.AST) -> tuple[ast.expr, ast.expr] | None:
    match node:
        case ast.BinOp(left, ast.Div(), right) | ast.AugAssign(left, ast.Div(), right):
            return left, right
    return None


def _has_fractions(witness: Witness, sides: tuple[ast.expr, ast.expr]) -> bool:
    return any(_always(witness, side, lambda value: "float" in value.kind + value.dtype) for side in sides)


def _python_quotient(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    if not (isinstance(node := entry.node, ast.BinOp | ast.AugAssign) and (sides := _sides(node))):
        return False
    is_whole = all(_always(witness, side, lambda value: value.is_integral and not value.is_tensor) for side in sides)
    # A sum that starts at 0 may hold floats in another run.
    if is_whole and entry.says == ON_PYTHON_2 and not _always(witness, sides[0], lambda value: value.dtype == "zero"):
        return file.change(node, "divided two ints on Python 2", floored(file.code, node))
    return _has_fractions(witness, sides)


def _tensor_quotient(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    if not (sides := _sides(entry.node)) or entry.says.startswith("mixes") or file.era == "undated":
        return False
    is_whole = all(_always(witness, side, lambda value: value.is_integral) for side in sides)
    if is_whole and _always(witness, sides[0], lambda value: value.is_tensor and value.rank):
        template = f"{file.torch}.div({{left}}, {{right}}, {TRUNCATE})"
        return isinstance(entry.node, ast.BinOp) and file.rewrite(entry.node, template, "truncated")
    return _has_fractions(witness, sides)


def _index(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    if not isinstance(node := entry.node, ast.expr):
        return False
    if _always(witness, node, lambda value: value.is_tensor and value.dtype == "uint8"):
        return file.rewrite(node, "{self}.bool()", "is a uint8 mask, where bool is needed")
    return _always(witness, node, lambda value: value.dtype != "uint8")


def _complement(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    match entry.node:
        case ast.UnaryOp(operand=mask) if _always(
            witness, mask, lambda value: value.is_tensor and value.dtype == "uint8"
        ):
            return file.rewrite(mask, "{self}.bool()", "was inverted logically")
        case ast.UnaryOp(operand=mask):
            return _always(witness, mask, lambda value: value.dtype != "uint8")
        case ast.BinOp() as difference:
            return bool(witness.every(difference))
    return False


def _sum(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    if not (isinstance(node := entry.node, ast.BinOp) and isinstance(node.op, ast.Add)):
        return False
    if _always(witness, node, lambda value: value.is_tensor and value.dtype == "bool"):
        return file.rewrite(node.left, "{self}.byte()", "is counted, not combined")
    return _always(witness, node, lambda value: not value.is_tensor or value.dtype != "bool")


def _step(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    """An optimizer's step that was expected to make backward raise is cured, if it ran and nothing raised."""
    return entry.raises and isinstance(entry.node, ast.Call) and bool(witness.every(entry.node))


_QUESTIONS: dict[str, Callable[[OldFile, Witness, ToDo], Answer]] = {
    "legacy-scalar-index": _first,
    "legacy-element": _element,
    "legacy-number": _reduction,
    "legacy-loss-shapes": _loss,
    "legacy-before-broadcasting": _pair,
    "legacy-python-division": _python_quotient,
    "legacy-integer-division": _tensor_quotient,
    "legacy-byte-mask": _index,
    "legacy-mask-complement": _complement,
    "legacy-mask-arithmetic": _sum,
    "legacy-step-order": _step,
}


def answer(file: OldFile, witness: Witness, entry: ToDo) -> Answer:
    """Returns what the run says about an entry. One about the era, which no run shows, stays open."""
    if entry.rule not in _QUESTIONS or "era is not known" in entry.reason:
        return False
    found = _QUESTIONS[entry.rule](file, witness, entry)
    return False if isinstance(found, Ruling) and found.reason else found
