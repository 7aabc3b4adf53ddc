"""Cures the errors of operands whose shapes an old operation accepted."""

from __future__ import annotations

import ast
import math
import re

from deinplace.legacy.kept_dimensions import kept_reductions
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.batch_norm import CLASSES, with_class
from deinplace.legacy.patterns.loss_weights import weighted_outside
from deinplace.legacy.patterns.module_names import labels, undotted
from deinplace.legacy.patterns.nodes import argument, escaped, is_repeatable
from deinplace.legacy.patterns.pairing import PAIRED, operand_pairs, with_kept_dimension
from deinplace.legacy.patterns.shapes import flattened, padded, shaped_like
from deinplace.legacy.remedies.remedy import Remedy
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.witness import Witness
from deinplace.transforms.editing.changes import renamed

_SLOT = re.compile(r"(?:size=|Target sizes: |indexing result of shape |output with shape )\[([\d, ]*)\]")
_STORED = "was stored element by element"


def _kept_dimension(file: OldFile, witness: Witness) -> Rulings:
    """Keeps the dimension of the reduction that the failed operation was given."""
    failed = {*witness.unfinished(ast.Call), *witness.unfinished(ast.Subscript)}
    for reduction in kept_reductions(file.code) if failed else ():
        if witness.latest(reduction.source).is_tensor and failed.intersection(reduction.uses):
            yield from with_kept_dimension(file, reduction)


def _joined(file: OldFile, witness: Witness) -> Rulings:
    for call, operands in witness.calls("cat"):
        dim = argument(call, 1, "dim") or ast.Constant(0)
        if not (operands and isinstance(dim, ast.Constant) and isinstance(dim.value, int)):
            continue
        pieces = operands[0]
        seen = {item.rank for item in witness.latest(pieces).items}
        rank = max([*seen, dim.value + 1])
        each_ranks = [{value.rank for value in witness.every(piece)} for piece in getattr(pieces, "elts", ())]
        is_empty = [witness.latest(piece).shape == (0,) for piece in getattr(pieces, "elts", ())]
        ranks = [
            own.pop() if len(own) == 1 and not empty else None for own, empty in zip(each_ranks, is_empty, strict=True)
        ]
        if seen and seen != {rank} and rank == 1:
            yield file.rewrite(pieces, f"{file.torch}.atleast_1d({{self}})", "holds what had shape (1,)", raises=True)
        elif seen and seen != {rank}:
            yield from padded(file, call, rank, ranks)


def _product(file: OldFile, witness: Witness) -> Rulings:
    for _, operands in witness.calls("dot"):
        if len({witness.latest(operand).elements for operand in operands}) == 1:
            for operand in operands:
                if witness.latest(operand).rank != 1:
                    yield flattened(file, operand, "was flattened by `dot`")


def _stored(file: OldFile, witness: Witness) -> Rulings:
    stores = [(each[0], each[1]) for _, each in witness.calls("copy_") if len(each) > 1]
    if not stores and not any(witness.unfinished(ast.expr)):
        assignments = (each for each in witness.statements if isinstance(each, ast.Assign))
        stores = [(each.targets[0], each.value) for each in assignments if isinstance(each.targets[0], ast.Subscript)]
    found = _SLOT.search(witness.error)
    for target, source in stores:
        slot = [int(size) for size in re.findall(r"\d+", found[1])] if found else witness.latest(target).shape
        value = witness.latest(source)
        if not value.is_tensor or math.prod(slot) != value.elements:
            continue
        if len(slot) == 1:
            yield flattened(file, source, _STORED)
        elif is_repeatable(target):
            yield file.rewrite(source, f"{{self}}.reshape_as({escaped(file.text(target))})", _STORED, raises=True)


def _paired(file: OldFile, witness: Witness) -> Rulings:
    """Pairs the elements of two tensors that cannot be broadcast, as PyTorch did until 0.4."""
    failed: set[ast.AST] = set(witness.unfinished(ast.expr))
    for node, left, right in operand_pairs(file):
        a, b = witness.latest(left), witness.latest(right)
        if isinstance(node, ast.AugAssign) and node in witness.statements and not failed:
            found = _SLOT.search(witness.error)
            a = b._replace(shape=tuple(map(int, re.findall(r"\d+", found[1])))) if found else a
        elif node not in failed:
            continue
        if a.is_tensor and b.is_tensor and a.shape != b.shape and a.elements == b.elements:
            yield shaped_like(file, right, left, PAIRED)


def _loss(file: OldFile, witness: Witness) -> Rulings:
    for call in witness.unfinished(ast.Call):
        values = [witness.latest(operand) for operand in call.args[:2]]
        if [value.is_tensor for value in values] == [True, True] and values[0].elements == values[1].elements:
            yield shaped_like(file, call.args[1], call.args[0], "was paired element by element with the loss's input")


def _loss_weights(file: OldFile, witness: Witness) -> Rulings:
    yield from filter(None, (weighted_outside(file, call) for call in witness.unfinished(ast.Call)))


def _view(file: OldFile, witness: Witness) -> Rulings:
    for call, _ in witness.calls("view", "view_as"):
        if isinstance(call.func, ast.Attribute) and not _may_be_written(file, call):
            change = renamed(file.code, call.func, call.func.attr.replace("view", "reshape"))
            yield file.change(call, "views a result that now keeps a transpose's strides", change, raises=True)


def _may_be_written(file: OldFile, view: ast.expr) -> bool:
    """Whether its function writes to a view, at once or under the name that it gets."""
    parent = file.parents[view]
    names = {ast.unparse(target) for target in parent.targets} if isinstance(parent, ast.Assign) else set()
    uses = [
        node
        for node in ast.walk(file.scope_of(view))
        if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in names
    ]
    for use in (view, *uses):
        match file.parents[use]:
            case ast.Subscript(value=owner, ctx=ast.Store()) | ast.AugAssign(target=owner) if owner is use:
                return True
            case ast.Attribute(attr=name) if name.endswith("_") or name == "data":
                return True
    return False


def _module_name(file: OldFile, witness: Witness) -> Rulings:
    failed = set(witness.unfinished(ast.Call))
    yield from (
        undotted(file, label, call) for label, call in labels(file).items() if call in failed and label in call.args
    )


def _batch_norm(file: OldFile, witness: Witness) -> Rulings:
    rank = re.search(r"got (\d)D", witness.error)
    for call, name in file.functions(*CLASSES.values()):
        if rank and int(rank[1]) in CLASSES and any(each.dtype == witness.raised_by for each in witness.every(call)):
            yield with_class(file, call, name, CLASSES[int(rank[1])])


_MISFIT = r"The expanded size|expand\(|shape mismatch: value|doesn't match the broadcast shape|must match the size"
REMEDIES = (
    Remedy(
        "legacy-before-broadcasting",
        f"{_MISFIT}|Dimension out of range|too many indices|be a matrix|Index tensor must",
        _kept_dimension,
    ),
    Remedy("legacy-ranks", "same number of dimensions|zero-dimensional tensor|Dimension out of range", _joined),
    Remedy("legacy-ranks", "1D tensors expected", _product),
    Remedy("legacy-ranks", _MISFIT, _stored),
    Remedy("legacy-before-broadcasting", _MISFIT, _paired),
    Remedy("legacy-loss-shapes", "Using a target size|Target size .* must be the same", _loss),
    Remedy("legacy-loss-weights", "not differentiable with respect to argument 'weight'", _loss_weights),
    Remedy("legacy-batch-norm", r"expected .*D input \(got", _batch_norm),
    Remedy("legacy-view", "view size is not compatible", _view),
    Remedy("legacy-module-names", "name can.+ contain", _module_name),
)
