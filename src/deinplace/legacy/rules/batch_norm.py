"""Gives a batch normalisation the class that suits the rank of its input."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import project_defines
from deinplace.legacy.rulings import Rulings
from deinplace.transforms.editing.changes import renamed

_CLASSES = {2: "BatchNorm1d", 3: "BatchNorm1d", 4: "BatchNorm2d", 5: "BatchNorm3d"}


def _propose(file: OldFile) -> Rulings:
    for call, name in file.functions(*_CLASSES.values()) if file.era == "0.3" else ():
        ranks = file.facts.layer_inputs.get(call, set()) - {None} or ({2} if _follows_linear(file, call) else set())
        suitable = {_CLASSES.get(rank or 0, name) for rank in ranks}
        if len(suitable) != 1 or name in suitable:
            continue
        says, new = "is given another rank than its name says, which now raises", suitable.pop()
        is_told_apart = any(project_defines(file, f"{each}{after}") for each in (name, new) for after in ")'\",")
        if isinstance(call.func, ast.Attribute) and not is_told_apart:
            yield file.change(call, says, renamed(file.code, call.func, new), raises=True)
        else:
            yield file.report(call, says, f"use `{new}`, also where code tests for the class", raises=True)


def _follows_linear(file: OldFile, call: ast.Call) -> bool:
    """Whether it normalises, in a `Sequential`, the features that a `Linear` has just made."""
    parent = file.parents[call]
    if not (isinstance(parent, ast.Call) and file.dotted(parent.func) == "torch.nn.Sequential" and call in parent.args):
        return False
    match parent.args[: parent.args.index(call)], call.args:
        case [*_, ast.Call(func=layer, args=[_, features, *_])], [channels, *_]:
            return file.dotted(layer) == "torch.nn.Linear" and ast.unparse(features) == ast.unparse(channels)
    return False


RULE = legacy_rule(
    "legacy-batch-norm",
    _propose,
    "A `BatchNorm` gets the class for its input's rank",
    "Before PyTorch 0.4 the three classes did not check the rank, and computed the same.",
    "net = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm2d(3))",
    *("2d", "1d"),
)
