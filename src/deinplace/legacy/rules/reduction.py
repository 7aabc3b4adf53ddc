"""Replaces a loss's two flags by `reduction=`."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.layers import key
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.loss_weights import has_learnt_weights, weighted_outside
from deinplace.legacy.patterns.nodes import argument, is_spread
from deinplace.legacy.rulings import Rulings
from deinplace.syntax.precedence import Precedence, precedence
from deinplace.transforms.cst.arguments import Arguments
from deinplace.transforms.cst.template import with_parts

# A loss's parameters after its inputs, up to the last of the two flags.
_LOSS_PARAMETERS = {
    "size_average reduce": "l1loss mseloss kldivloss kldiv smoothl1loss softmarginloss multilabelmarginloss",
    "weight size_average ignore_index reduce": "nllloss nllloss2d crossentropyloss crossentropy",
    "weight size_average reduce": "bceloss binarycrossentropy bcewithlogitsloss binarycrossentropywithlogits "
    "multilabelsoftmarginloss",
    "margin size_average reduce": "hingeembeddingloss cosineembeddingloss marginrankingloss",
    "p margin weight size_average reduce": "multimarginloss",
    "log_input full size_average eps reduce": "poissonnllloss",
    "margin p eps swap size_average reduce": "tripletmarginloss",
}
_LOSSES = {name: parameters.split() for parameters, names in _LOSS_PARAMETERS.items() for name in names.split()}
_THREE_INPUTS = ("cosineembeddingloss", "marginrankingloss", "tripletmarginloss")
_FLAGS = ("size_average", "reduce")


def _propose(file: OldFile) -> Rulings:
    for call in file.each(ast.Call):
        package, _, name = file.dotted(call.func).rpartition(".")
        if has_learnt_weights(file, call) and weighted_outside(file, call):
            continue
        if package.startswith("torch.nn") and key(name) in _LOSSES and not is_spread(call):
            inputs = 0 if name[0].isupper() else 3 if key(name) in _THREE_INPUTS else 2
            yield from _reduction(file, call, inputs, _LOSSES[key(name)])
    for node in file.each(ast.Attribute):
        if node.attr in _FLAGS:
            yield from _flag_attribute(file, node)


def _reduction(file: OldFile, call: ast.Call, inputs: int, parameters: list[str]) -> Rulings:
    if any(keyword.arg == "reduction" for keyword in call.keywords) or len(call.args) > inputs + len(parameters):
        return
    given = {}
    for position, name in enumerate(parameters, inputs):
        if name in _FLAGS and (node := argument(call, position, name)):
            place = f"{{args[{position}]}}" if position < len(call.args) else f"{{kw[{name}]}}"
            given[name] = node, place if precedence(node) >= Precedence.UNARY else f"({place})"
    if not given or any(isinstance(node, ast.Constant) and node.value is None for node, _ in given.values()):
        return
    if any(file.facts[node].kind == "none" for node, _ in given.values()):
        return

    def choice(name: str, if_set: str, otherwise: str) -> str:
        if name not in given:
            return if_set
        node, text = given[name]
        if isinstance(node, ast.Constant):
            return if_set if node.value else otherwise
        return f"{f'({if_set})' if ' if ' in if_set else if_set} if {text} else {otherwise}"

    reduction = choice("reduce", choice("size_average", '"mean"', '"sum"'), '"none"')
    first = inputs + parameters.index("size_average")
    positions = range(first, len(call.args))
    later = [f"{name}={{args[{at}]}}" for at in positions if (name := parameters[at - inputs]) not in _FLAGS]
    added = later if reduction == '"mean"' else [*later, f"reduction={reduction}"]
    step = Arguments(tuple(map(with_parts, added)), (*positions, *_FLAGS))
    yield file.rewrite(call, step, "uses the flags that `reduction=` replaced")


def _flag_attribute(file: OldFile, node: ast.Attribute) -> Rulings:
    owner = file.facts[node.value]
    bases = owner.ref.outside_bases() if owner.kind == "object" and hasattr(owner.ref, "outside_bases") else []
    inherited = any(base.startswith("torch.nn") and base.endswith("Loss") for base in bases)
    if owner.kind == "layer" or (inherited and f".{node.attr} =" not in file.code.text):
        reason = 'a write was obeyed and is now ignored, and a read raises; use `.reduction`: "mean", "sum" or "none"'
        yield file.report(node, "is no longer an attribute of a loss", reason)


RULE = legacy_rule(
    "legacy-reduction",
    _propose,
    "`size_average=` and `reduce=` become `reduction=`",
    "They are deprecated since PyTorch 0.4.1. `reduce=False` wins over `size_average`.",
    "criterion = nn.MSELoss(size_average=False)",
    *("size_average=False", 'reduction="sum"'),
)
