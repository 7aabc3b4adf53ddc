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
            if each in written and not _makes_anew(node):
                found += sorted(read.difference(found))
    return found


def givers(function: Function, names: set[str], before: int) -> list[ast.stmt]:
    """Returns the assignments above a line that may give one of some variables the very object of another."""
    held = {each for name in names for each in may_hold(function, name)}
    assignments = (node for node, *_ in _flows(function) if isinstance(node, ast.Assign) and node.lineno < before)
    return [node for node in assignments if _binds(node, held) and not _makes_anew(node)]


def _binds(node: ast.Assign, names: set[str]) -> bool:
    bound = (part for part in own_nodes(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store))
    return any(part.id in names for part in bound)


def _makes_anew(node: ast.stmt) -> bool:
    return isinstance(node, ast.AugAssign) or isinstance(getattr(node, "value", None), ast.BinOp)


def names_at(function: Function, line: int) -> set[str]:
    """Returns the names that the innermost statement at a line mentions."""
    at_line = [read for node, _, read in _flows(function) if node.lineno <= line <= last_line(node)]
    return at_line[-1] if at_line else set()
