"""The spellings of a write by a method, which the analysis and the rules both need."""

from __future__ import annotations

import ast

from deinplace.torchfacts import operators

RESHAPING = frozenset({"t_", "transpose_", "squeeze_", "unsqueeze_", "swapaxes_", "swapdims_", "resize_", "resize_as_"})


def is_underscored(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__") and name != "requires_grad_"


def scattered_back(node: ast.expr) -> ast.expr | None:
    """Returns `x`, for a view such as `x.diagonal()` whose new value one call can put back."""
    match node:
        case ast.Call(ast.Attribute(base, "diagonal" | "select")):
            return base
    return None


def links(call: ast.Call) -> list[ast.Call]:
    """Returns the calls of `x.a_().b_()`, innermost first. None if the last call is not such a method."""
    chain = []
    node: ast.expr = call
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if not (is_underscored(node.func.attr) and operators.method(node.func.attr)):
            break
        chain.append(node)
        node = node.func.value
    return chain[::-1]
