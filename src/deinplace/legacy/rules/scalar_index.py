"""Rewrites `loss.data[0]`, and any other `[0]` of what has lost its one dimension."""

from __future__ import annotations

import ast
import re

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.values import INTEGRAL
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.scalars import scalar_indexed, served_as_number, takes_first, under_conversions
from deinplace.legacy.rulings import Rulings

_NEEDS_NUMBER = re.compile(r"builtins\.(float|int|round)$|math\.")


def _propose(file: OldFile) -> Rulings:
    for node in file.each(ast.Subscript):
        if takes_first(file, node):
            yield from _first(file, node)


def _first(file: OldFile, node: ast.Subscript) -> Rulings:
    owner, (inner, place, left_graph) = file.facts[node.value], under_conversions(node.value)
    item, indexed = f"{{{place}}}.item()", scalar_indexed(file, node)
    if indexed == "scalar":
        says = "indexes a tensor that has no dimensions now"
        numeric = left_graph or owner.plain or owner.kind == "array" or (owner.wrap is None and owner.dtype in INTEGRAL)
        if numeric and not isinstance(file.parents[node], ast.Attribute):
            yield file.rewrite(node, item, says, raises=True)
        elif not left_graph:
            yield file.rewrite(node, "{value}", says, raises=True)
        return
    if indexed == "losses":
        yield file.rewrite(
            node, f"{file.torch}.atleast_1d({{{place}}})[0].item()", "was the first of one loss or several"
        )
        return
    needs_number = _needs_number(file, node) or served_as_number(file, node)
    if owner.rank is None and owner.thinned and not needs_number:
        yield file.rewrite(node.value, f"{file.torch}.atleast_1d({{self}})", "kept a dimension even for a vector")
    known = file.facts[inner].kind == "tensor" or file.facts[inner].wrap == "variable"
    if indexed == "single":
        yield file.rewrite(node, item, "was a Python number")
    elif indexed and needs_number and known and not file.beside_migrated:
        yield file.rewrite(node, f"{{{place}}}.flatten()[0].item()", "was a Python number")
    elif indexed:
        reason = "of a loss or a vector it was a number, so write `.item()`; of a matrix it is a row, and stays"
        yield file.report(node, "indexes a tensor whose rank is not known", reason)


def _needs_number(file: OldFile, node: ast.expr) -> bool:
    parent = file.parents[node]
    if isinstance(parent, ast.Call):
        return bool(_NEEDS_NUMBER.match(file.dotted(parent.func)))
    siblings = parent.elts if isinstance(parent, ast.Tuple) else [node]
    match file.parents[parent] if isinstance(parent, ast.Tuple) else parent:
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod()):
            kinds = [kind for kind in re.findall(r"%[-+ #\d.]*(.)", text) if kind != "%"]
            return len(kinds) == len(siblings) and kinds[siblings.index(node)] in "dfeg"
    return False


RULE = legacy_rule(
    "legacy-scalar-index",
    _propose,
    "`loss.data[0]` becomes `loss.item()`",
    "Since PyTorch 0.4 a loss or a full reduction has no dimensions, and since 1.0 indexing it raises. "
    "Of a matrix, `.data[0]` is a row and stays.",
    "loss = nn.Linear(2, 2).weight.sum()\nvalue = loss.data[0]",
    *("loss.data[0]", "loss.item()"),
)
