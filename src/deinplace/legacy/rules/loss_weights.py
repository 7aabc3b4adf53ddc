"""Multiplies a loss by its weights outside the call, where they may need a gradient."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.loss_weights import has_learnt_weights, weighted_outside
from deinplace.legacy.rulings import Rulings


def _propose(file: OldFile) -> Rulings:
    for call in file.each(ast.Call):
        if has_learnt_weights(file, call) and (ruling := weighted_outside(file, call)):
            yield ruling


RULE = legacy_rule(
    "legacy-loss-weights",
    _propose,
    "Weights that need a gradient move out of the loss",
    "Before PyTorch 1.0, `binary_cross_entropy_with_logits` was plain arithmetic, so a focal loss could learn through "
    "its weights. Detaching them would change the gradient.",
    "x = nn.Linear(2, 2).weight\nloss = F.binary_cross_entropy_with_logits(x, torch.ones(2, 2), x.abs())",
    *("F.binary", "(x.abs() * F.binary"),
    *(", x.abs())", ', reduction="none")).mean()'),
)
