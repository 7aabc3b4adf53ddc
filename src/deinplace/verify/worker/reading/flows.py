"""Which names of a function feed which."""

from __future__ import annotations

import ast
import functools

from .syntax import Function, assigned, last_line, mentions, own_nodes, statements


@functools.cache
def _flows(function: Function) -> list[tuple[ast.stmt, set[str], set[str]]]:
    return [(node, assigned(node), mentions(own_nodes(node))) for node in statements(function.body)]


def feeding(function: Function, names: set[str], before: int) -> list[str]:
    """Returns the names that the given ones may come from, nearest first."""
    found = sorted(names)
    for name in found:
        for node, written, read in _flows(function):
            if name in written and node.lineno <= before:
                found += sorted(read.difference(found))
    return found


def may_hold(function: Function, name: str) -> list[str]:
    """Returns the names whose very object a variable may be given, itself included. Arithmetic makes a new one."""
    found = [name]
    for each in found:
        for node, written, read in _flows(function):
            is_new = isinstance(node, ast.AugAssign) or isinstance(getattr(node, "value", None), ast.BinOp)
            if each in written and not is_new:
                found += sorted(read.difference(found))
    return found


def names_at(function: Function, line: int) -> set[str]:
    """Returns the names that the innermost statement at a line mentions."""
    at_line = [read for node, _, read in _flows(function) if node.lineno <= line <= last_line(node)]
    return at_line[-1] if at_line else set()
