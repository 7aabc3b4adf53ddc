"""Gives one shape to the operands of the losses that asked only for equal numbers of elements."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.layers import UNREDUCED, key
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import escaped, is_repeatable, makers
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import last_name

_BROADCASTING_LOSSES = ("mseloss", "l1loss", "smoothl1loss")
_STRICT_LOSSES = ("bceloss", "binarycrossentropy")


def _propose(file: OldFile) -> Rulings:
    for call in file.each(ast.Call):
        yield from _paired_loss(file, call)


def _paired_loss(file: OldFile, call: ast.Call) -> Rulings:
    callee = file.facts[call.func]
    name = (
        key(str(callee.ref).rpartition(".")[2])
        if callee.kind == "layer" or ".functional." in file.dotted(call.func)
        else ""
    )
    silent = name in _BROADCASTING_LOSSES
    if len(call.args) < 2 or not (name in _STRICT_LOSSES or (silent and file.era == "0.3")):
        return
    first, second = call.args[:2]
    a, b = file.facts[first], file.facts[second]
    if (a.rank is not None and a.rank == b.rank) or (a.last == b.last == 1 and None in (a.rank, b.rank)):
        return
    # A `gather` that feeds a loss picks one value for each row, and keeps a dimension for it.
    picks = any(last_name(maker) == "gather" for side in (first, second) for maker in makers(file, side))
    hinted = picks or 1 in (a.last, b.last, a.rank, b.rank)
    evident = None not in (a.rank, b.rank) or (hinted and not file.beside_migrated)
    if not evident:
        if silent:
            reason = (
                "(N, 1) and (N,) were paired up, and today broadcast to (N, N); if the shapes can differ, use "
                "`input.view_as(target)`"
            )
            yield file.report(call, "has operands whose ranks are not known", reason)
        return
    unreduced = callee.constant == UNREDUCED or file.facts[call].rank != 0
    moved, model = (second, first) if unreduced or not is_repeatable(second) else (first, second)
    says = "was paired element by element with the loss's other operand"
    if is_repeatable(model):
        yield file.rewrite(moved, f"{{self}}.view_as({escaped(file.text(model))})", says)
    elif unreduced:
        yield file.report(call, "has operands of different shapes", "give the target the input's shape")
    else:
        for operand in (first, second):
            if file.facts[operand].rank != 1:
                yield file.rewrite(operand, "{self}.reshape(-1)", says)


RULE = legacy_rule(
    "legacy-loss-shapes",
    _propose,
    "A loss's operands are given one shape",
    "An (N, 1) input was paired with an (N,) target. `mse_loss` and its kin broadcast them to (N, N) since "
    "PyTorch 1.0, and `binary_cross_entropy` raises since 1.7.",
    "target = torch.ones(3)\nloss = F.mse_loss(nn.Linear(2, 1)(torch.ones(3, 2)), target)",
    *("(3, 2))", "(3, 2)).view_as(target)"),
)
