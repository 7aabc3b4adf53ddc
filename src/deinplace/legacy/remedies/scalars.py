"""Cures the errors of what was a number, or had shape (1,)."""

from __future__ import annotations

import ast

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument
from deinplace.legacy.patterns.scalars import ITEM, under_conversions
from deinplace.legacy.patterns.shapes import shaped_like
from deinplace.legacy.remedies.remedy import Remedy
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.witness import Witness

_LOST = "had shape (1,), and has no dimensions now"


def _is_scalar(witness: Witness, node: ast.expr) -> bool:
    value = witness.latest(node)
    return value.is_tensor and value.rank == 0


def _index(file: OldFile, witness: Witness) -> Rulings:
    for node in witness.unfinished(ast.Subscript):
        owner, (_, place, left_graph) = witness.latest(node.value), under_conversions(node.value)
        if owner.kind not in ("tensor", "array") or owner.rank or ast.unparse(node.slice) not in ("0", "-1"):
            continue
        ranks = {each.rank for each in witness.every(node.value)}
        is_number = (left_graph or not owner.grad) and not isinstance(file.parents[node], ast.Attribute)
        if ranks == {0}:
            template = f"{{{place}}}.item()" if is_number else "{value}"
        elif ranks == {0, 1}:
            template = "{value}.reshape(-1)[{slice}]" + (".item()" if is_number else "")
        else:
            continue
        yield file.rewrite(node, template, "indexes a tensor that has no dimensions now", raises=True)


def _dimension(file: OldFile, witness: Witness) -> Rulings:
    """Gives the one dimension back to a tensor whose length is asked for, or that is looped over."""
    operands = [each[0] for _, each in witness.calls("len", "size", "list", "enumerate", "unsqueeze") if each]
    operands += [each.iter for each in witness.statements if isinstance(each, ast.For)]
    operands += [clause.iter for node in witness.expressions() for clause in getattr(node, "generators", ())]
    for operand in operands:
        if _is_scalar(witness, operand):
            yield file.rewrite(operand, f"{file.torch}.atleast_1d({{self}})", _LOST, raises=True)


def _key(file: OldFile, witness: Witness) -> Rulings:
    for node in witness.unfinished(ast.Subscript):
        keys = [node.slice, *getattr(node.slice, "elts", ())]
        keys += node.slice.args if isinstance(node.slice, ast.Call) and ast.unparse(node.slice.func) == "str" else ()
        for key in keys:
            if all(each.is_tensor and not each.rank for each in witness.every(key)) and _is_scalar(witness, key):
                yield file.rewrite(key, ITEM, "is used as only a Python number could be", raises=True)


def _rounded(file: OldFile, witness: Witness) -> Rulings:
    for _, (operand, *_) in witness.calls("round"):
        if _is_scalar(witness, operand):
            yield file.rewrite(operand, ITEM, "was a Python number", raises=True)


def _seed_gradient(file: OldFile, witness: Witness) -> Rulings:
    for call, (output, *_) in witness.calls("backward"):
        seed, result = argument(call, 0, "gradient"), witness.latest(output)
        if seed and seed is not output and result.is_tensor and witness.latest(seed).elements == result.elements:
            if result.rank == 0:
                yield file.rewrite(seed, "{self}.reshape(())", f"is the gradient of what {_LOST}", raises=True)
            else:
                yield shaped_like(file, seed, output, "needed only as many elements as the output")


REMEDIES = (
    Remedy(
        "legacy-scalar-index", "invalid index of a 0-dim|too many indices for (array|tensor of dimension 0)", _index
    ),
    Remedy("legacy-scalar-shape", r"0-d tensor|tensor has no dimensions|range of \[-1, 0\], but got 1", _dimension),
    Remedy("legacy-element", r"KeyError: .*tensor\(", _key),
    Remedy("legacy-number", "Tensor doesn't define __round__", _rounded),
    Remedy("legacy-scalar-shape", "Mismatch in shape: grad_output", _seed_gradient),
)
