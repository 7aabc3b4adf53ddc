"""Gives a batch normalisation the class that suits the rank of its input."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.batch_norm import CLASSES, with_class
from deinplace.legacy.rulings import Rulings


def _propose(file: OldFile) -> Rulings:
    for call, name in file.functions(*CLASSES.values()) if file.era == "0.3" else ():
        ranks = file.facts.layer_inputs.get(call, set()) - {None} or ({2} if _follows_linear(file, call) else set())
        suitable = {CLASSES.get(rank or 0, name) for rank in ranks}
        if len(suitable) == 1 and name not in suitable:
            yield with_class(file, call, name, suitable.pop())


def _follows_linear(file: OldFile, call: ast.Call) -> bool:
    """Whether it normalises, in a `Sequential`, the features that a `Linear` has just made."""
    match _layer_before(file, call), call.args:
        case ast.Call(func=layer, args=[_, features, *_]), [channels, *_]:
            return file.dotted(layer) == "torch.nn.Linear" and ast.unparse(features) == ast.unparse(channels)
    return False


def _layer_before(file: OldFile, layer: ast.Call) -> ast.expr | None:
    parent = file.parents[layer]
    if not (isinstance(parent, ast.Call) and layer in parent.args[1:]):
        return None
    if file.dotted(parent.func) == "torch.nn.Sequential":
        return parent.args[parent.args.index(layer) - 1]
    block = file.block_of(statement := file.statement_of(layer))
    match parent.func, block[: block.index(statement)]:
        case ast.Attribute(owner, "add_module"), [*_, ast.Expr(ast.Call(method, [_, earlier]))]:
            is_in_order = file.facts[owner].ref == "Sequential" and ast.dump(method) == ast.dump(parent.func)
            return earlier if is_in_order else None
    return None


RULE = legacy_rule(
    "legacy-batch-norm",
    _propose,
    "A `BatchNorm` gets the class for its input's rank",
    "Before PyTorch 0.4 the three classes did not check the rank, and computed the same.",
    "net = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm2d(3))",
    *("2d", "1d"),
)
