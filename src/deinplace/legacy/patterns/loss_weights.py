"""The calls of `binary_cross_entropy_with_logits` whose weights may need a gradient."""

from __future__ import annotations

import ast

from deinplace.legacy.family import OLD_ERAS
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument, is_spread
from deinplace.legacy.rulings import Ruling

_LOSS = "torch.nn.functional.binary_cross_entropy_with_logits"
_REDUCTIONS = {"none": "", "sum": ".sum()", "mean": ".mean()", "elementwise_mean": ".mean()"}


def has_learnt_weights(file: OldFile, call: ast.Call) -> bool:
    weights = argument(call, 2, "weight")
    if file.era not in OLD_ERAS or file.dotted(call.func) != _LOSS or not weights:
        return False
    return file.facts[weights].kind == "tensor" and file.facts[weights].grad and not file.facts[weights].plain


def weighted_outside(file: OldFile, call: ast.Call) -> Ruling | None:
    """Returns the edit that multiplies the unreduced loss by its weights, if the call spells out how it reduces."""
    if file.dotted(call.func) != _LOSS or is_spread(call) or len(call.args) < 2 or argument(call, 6, "pos_weight"):
        return None
    flags = [argument(call, at, name) for at, name in enumerate(("size_average", "reduce", "reduction"), 3)]
    if not all(flag is None or isinstance(flag, ast.Constant) for flag in flags):
        return None
    averages, reduces, reduction = (getattr(flag, "value", None) for flag in flags)
    reduction = reduction or ("none" if reduces == 0 else "sum" if averages == 0 else "mean")
    weights = "{args[2]}" if len(call.args) > 2 else "{kw[weight]}"
    product = f'{weights} * {{func}}({{args[0]}}, {{args[1]}}, reduction="none")'
    template = f"({product}){_REDUCTIONS[reduction]}" if _REDUCTIONS.get(reduction) else product
    return file.rewrite(call, template, "has weights that may need a gradient, which it now refuses")
