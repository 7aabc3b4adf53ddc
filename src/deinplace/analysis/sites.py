"""Syntax that may write in place. The analysis starts from the definitions that hold some."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.analysis import operators
from deinplace.analysis.definitions import FLAG_NAME, last_name


def is_underscored(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__") and name != "requires_grad_"


def links(call: ast.Call) -> list[ast.Call]:
    """The calls of `x.a_().b_()`, innermost first. None if the last call is not such a method."""
    chain = []
    node: ast.expr = call
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if not (is_underscored(node.func.attr) and operators.method(node.func.attr)):
            break
        chain.append(node)
        node = node.func.value
    return chain[::-1]


def may_write(root: ast.AST) -> bool:
    return any(_may_write(node) for node in _nodes(root))


def _nodes(root: ast.AST) -> Iterator[ast.AST]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        for field in node._fields:
            child = getattr(node, field, None)
            if type(child) is list:
                pending += (item for item in child if isinstance(item, ast.AST) and type(item) not in _LEAVES)
            elif isinstance(child, ast.AST) and type(child) not in _LEAVES:
                pending.append(child)


_LEAVES = frozenset({ast.Name, ast.Constant, ast.Load, ast.Store})


def _may_write(node: ast.AST) -> bool:
    match node:
        case ast.Call(args=arguments):
            name = last_name(node)
            if name.endswith("_"):
                return is_underscored(name) and not ast.unparse(node.func).startswith(("nn.init.", "torch.nn.init."))
            return any(isinstance(argument, ast.Constant) and argument.value is True for argument in arguments)
        case ast.AugAssign(value=value):
            return not isinstance(value, ast.List | ast.Tuple | ast.ListComp | ast.JoinedStr)
        case ast.Subscript(ctx=ast.Store(), slice=index):
            is_named = isinstance(index, ast.Constant) and isinstance(index.value, str)
            return bool(FLAG_NAME.search(str(getattr(index, "value", "")))) if is_named else True
        case ast.keyword(str(name), value):
            is_off = isinstance(value, ast.Constant) and not value.value
            return not is_off and (name in ("out", "max_norm") or bool(FLAG_NAME.search(name)))
        case ast.arg(name):
            return bool(FLAG_NAME.search(name))
        case ast.Dict(keys):
            return any(isinstance(key, ast.Constant) and key.value == "inplace" for key in keys)
    return False
