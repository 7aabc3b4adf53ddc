"""Adapts the code that needed a reduction's shape of (1,)."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.values import OldValue
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument, escaped, is_repeatable
from deinplace.legacy.patterns.scalars import is_named_loss, under_conversions
from deinplace.legacy.patterns.shapes import dimension_of, padded
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import last_name
from deinplace.transforms.cst.spell_out import SpellOut
from deinplace.transforms.editing.changes import renamed, unaugmented

_LOST = "had shape (1,), and has no dimensions now"
_HIDE_A_DIMENSION = ("sum", "mean", "view", "squeeze", "max", "min")


def _propose(file: OldFile) -> Rulings:
    for call, receiver, _ in file.methods("backward"):
        yield from _seed_gradient(file, call, receiver)
    for node in file.each(ast.AugAssign):
        yield from _accumulation(file, node)
    for call, name in file.functions("cat", "stack"):
        yield from _joined_scalars(file, call, name)
    if file.era == "0.3":
        yield from _lost_dimensions(file)


def _may_be_scalar(value: OldValue) -> bool:
    return value.kind in ("tensor", "unknown") and (value.rank == 0 or (value.single and value.rank is None))


def _joined_scalars(file: OldFile, call: ast.Call, name: str) -> Rulings:
    pieces = file.facts[call.args[0]].leaves() if call.args else []
    spelt = getattr(call.args[0], "elts", ()) if call.args and name == "cat" else ()
    unranked = (under_conversions(piece)[0] for piece in spelt if file.facts[piece].rank is None)
    if not any(map(_may_be_scalar, pieces)) and not any(is_named_loss(file, piece) for piece in unranked):
        return
    if name == "stack":
        method = file.method_on(call)
        if file.era == "0.3" and not (method and method[0] in _HIDE_A_DIMENSION):
            reason = "in 0.3 the result had shape (n, 1), and today it has (n,); add `.unsqueeze(1)` if that matters"
            yield file.report(call, "stacks what had shape (1,)", reason)
    elif dimension_of(file, call) not in (0, None):
        yield from padded(file, call, (dimension_of(file, call) or 0) + 1)
    elif all(piece.rank == 0 for piece in pieces) and isinstance(call.func, ast.Attribute):
        yield file.change(call, f"joins what {_LOST}", renamed(file.code, call.func, "stack"), raises=True)
    else:
        yield file.rewrite(call.args[0], f"{file.torch}.atleast_1d({{self}})", f"holds what {_LOST}", raises=True)


def _seed_gradient(file: OldFile, call: ast.Call, receiver: ast.expr) -> Rulings:
    gradient = argument(call, 0, "gradient")
    if not gradient:
        return
    output, seed = file.facts[receiver], file.facts[gradient]
    says = "has one element, for an output that may have no dimensions now"
    if seed.kind not in ("tensor", "unknown") or seed.rank == 0 or output.kind != "tensor":
        return
    if output.rank == 0:
        yield file.rewrite(gradient, "{self}.reshape(())", says, raises=True)
    elif output.rank is None and seed.single and is_repeatable(receiver) and not file.beside_migrated:
        yield file.rewrite(gradient, f"{{self}}.view_as({escaped(file.text(receiver))})", says)
    elif output.rank is None and seed.single:
        yield file.report(gradient, says, "if the output is a sum or a mean, add `.reshape(())`")


def _accumulation(file: OldFile, node: ast.AugAssign) -> Rulings:
    """Spells out `loss += penalty`, which cannot add a dimension in place."""
    target, value = file.facts[node.target], file.facts[node.value]
    if not (
        _may_be_scalar(target) and value.kind == "tensor" and (value.rank == 1 or (value.single and value.rank is None))
    ):
        return
    if target.rank is None and value.rank is None:
        return
    if not isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.Div):
        return
    if is_repeatable(node.target) and target.dtype != "long":
        yield file.change(
            node,
            f"updates what {_LOST}",
            unaugmented(file.code, node, SpellOut(brackets=_reads_better_in_brackets(node))),
            raises=True,
        )


def _reads_better_in_brackets(node: ast.AugAssign) -> bool:
    """Whether the value is an operation, other than a product that is added or subtracted."""
    return isinstance(node.value, ast.BinOp) and not (
        isinstance(node.op, ast.Add | ast.Sub) and isinstance(node.value.op, ast.Mult | ast.Div | ast.Pow)
    )


def _lost_dimensions(file: OldFile) -> Rulings:
    """Restores the dimension for the methods that need it."""
    for call, receiver, name in file.methods("size", "unsqueeze", "squeeze"):
        value, dim = file.facts[receiver], file.facts[call.args[0]].integer if call.args else None
        if value.kind == "tensor" and value.rank == 0 and (name, dim) in (("size", 0), ("unsqueeze", 1)):
            yield file.rewrite(receiver, "{self}.reshape(1)", _LOST, raises=True)
        elif name == "squeeze" and not call.args and not call.keywords and last_name(receiver) == "nonzero":
            template = "{func}(1)" if value.last == 1 else f"{file.torch}.atleast_1d({{self}})"
            yield file.rewrite(call, template, "kept one dimension when there was one match")


RULE = legacy_rule(
    "legacy-scalar-shape",
    _propose,
    "Uses of a reduction's lost dimension are adapted",
    "Before PyTorch 0.4 a Variable's reduction had shape (1,), so it could be concatenated, updated with a "
    "one-element tensor, or given a one-element gradient.",
    "w = nn.Linear(2, 2).weight\nterms = torch.cat([w.sum(), w.mean()])",
    *("torch.cat", "torch.stack"),
)
