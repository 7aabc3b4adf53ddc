"""What was a Python number, or had shape (1,), and has no dimensions since 0.4."""

from __future__ import annotations

import ast
import re
from typing import Literal

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import own_nodes
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import LOSS_NAME, last_name

ITEM = "{self}.item()"
_CONVERTERS = ("builtins.float", "builtins.int", "builtins.bool", "builtins.range", "builtins.xrange")
_PER_ITEM = re.compile(r"(?i)per_|each|sample|element|token|word|row")


def served_as_number(file: OldFile, node: ast.expr) -> bool:
    return "number" in file.facts.uses.get(node, ())


def make_number(file: OldFile, node: ast.expr) -> Rulings:
    """Appends `.item()`, unless a tensor serves as well."""
    if not tensor_will_do(file, node) and not file.method_on(node):
        yield file.rewrite(node, ITEM, "was a Python number")


def tensor_will_do(file: OldFile, node: ast.expr) -> bool:
    """Whether a tensor with no dimensions is used up at once, just as the number was."""
    parent, facts = file.parents[node], file.facts
    match parent:
        case ast.Expr():
            return True
        case ast.If(test=test) | ast.While(test=test) | ast.IfExp(test=test) | ast.Assert(test=test):
            return test is node
        case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()]):
            return facts[parent].kind == "tensor" or tensor_will_do(file, parent)
        case ast.BoolOp():
            return tensor_will_do(file, parent)
        case ast.UnaryOp(op=ast.Not()) | ast.Slice() | ast.comprehension():
            return True
        case ast.Call():
            return file.dotted(parent.func) in _CONVERTERS
        case ast.Subscript(value=owner):
            return facts[owner].kind == "sequence" and facts[node].dtype == "long"
        case ast.BinOp(left=left, right=right):
            other = facts[right if left is node else left]
            return other.kind == "tensor" and bool(other.rank) and other.dtype == "float"
    return False


def under_conversions(node: ast.expr) -> tuple[ast.expr, str, bool]:
    """Returns what is under `.data.cpu().numpy()`, its place in a template, and whether that left the graph."""
    place, left_graph = "value", False
    while True:
        match node:
            case ast.Attribute(attr="data"):
                node, place, left_graph = node.value, f"{place}.value", True
            case ast.Call(func=ast.Attribute(value=inner, attr="cpu" | "numpy" | "detach" as name), args=[]):
                node, place, left_graph = inner, f"{place}.func.value", left_graph or name == "numpy"
            case _:
                return node, place, left_graph


def takes_first(file: OldFile, node: ast.Subscript) -> bool:
    """Whether this reads `[0]` of a tensor, or of an array that was made from one."""
    if not (isinstance(node.ctx, ast.Load) and isinstance(node.slice, ast.Constant) and node.slice.value == 0):
        return False
    owner, inner = file.facts[node.value], file.facts[under_conversions(node.value)[0]]
    return owner.kind in ("tensor", "array") and (
        inner.kind in ("tensor", "unknown") or (inner.kind == "array" and owner.rank == 0)
    )


def scalar_indexed(file: OldFile, node: ast.Subscript) -> Literal["scalar", "single", "losses", "perhaps"] | None:
    """Returns what a `[0]` indexes: a scalar, a vector of one element, one loss or several, or perhaps a scalar."""
    if not takes_first(file, node):
        return None
    owner, (inner, _, left_graph) = file.facts[node.value], under_conversions(node.value)
    if owner.rank == 0 or (owner.rank is None and (owner.single or (left_graph and _is_differentiated(file, inner)))):
        return "scalar"
    if owner.rank is None and left_graph and is_named_loss(file, inner):
        return "losses" if owner.per_sample else "scalar"
    if owner.rank == 1 and owner.single and left_graph and not file.method_on(node):
        return "single"
    used_further = isinstance(file.parents[node], ast.Attribute | ast.Subscript)
    return "perhaps" if owner.rank is None and (left_graph or owner.thinned) and not used_further else None


def is_named_loss(file: OldFile, node: ast.expr) -> bool:
    name = last_name(node)
    return bool(LOSS_NAME.search(name)) and not _PER_ITEM.search(name) and not file.beside_migrated


def _is_differentiated(file: OldFile, node: ast.expr) -> bool:
    text = ast.unparse(node)
    return any(
        isinstance(call, ast.Call) and not call.args and ast.unparse(call.func) == f"{text}.backward"
        for call in own_nodes(file.scope_of(node).body)
    )
