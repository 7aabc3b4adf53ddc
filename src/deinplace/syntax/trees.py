"""Iterative walks over a syntax tree."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

BLOCK_FIELDS = ("body", "orelse", "finalbody", "handlers", "cases")
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SIMPLE = frozenset({ast.Assign, ast.Expr, ast.Return, ast.ImportFrom})
_LAST_LINE = attrgetter("end_lineno")


def statements(body: Iterable[ast.AST], *, nested: bool = False) -> Iterator[ast.AST]:
    """Yields each statement of a block in order, and with `nested` those of its functions and classes."""
    pending = list(body)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if type(node) not in _SIMPLE and (nested or not isinstance(node, SCOPES)):
            for field in reversed(BLOCK_FIELDS):
                pending += getattr(node, field, ())[::-1]


def children(node: ast.AST) -> list[ast.AST]:
    """Returns what `ast.iter_child_nodes` yields, in a third of the time, and without `Load` and `Store`."""
    found: list[ast.AST] = []
    if type(node) is not ast.Name and type(node) is not ast.Constant:
        for field in node._fields:
            child = getattr(node, field, None)
            if type(child) is list:
                found += [item for item in child if isinstance(item, ast.AST)]
            elif isinstance(child, ast.AST) and field != "ctx":
                found.append(child)
    return found


def walk(root: ast.AST, lines: Sequence[int] | None = None) -> list[ast.AST]:
    """Returns every node, parents first. Given sorted `lines`, only the statements that touch one of them."""
    nodes = [root]
    for node in nodes:
        if lines is None or not isinstance(node, ast.stmt) or touches(node, lines):
            nodes += children(node)
    return nodes


def position_of(node: ast.AST) -> tuple[int, int, int, int]:
    """Returns the line and column at which a statement or an expression starts, and those at which it ends."""
    assert isinstance(node, ast.stmt | ast.expr)
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


def touches(node: ast.stmt | ast.expr, lines: Sequence[int]) -> bool:
    """Whether a node, with its decorators, spans one of some sorted lines."""
    decorators = getattr(node, "decorator_list", None)
    index = bisect_left(lines, decorators[0].lineno if decorators else node.lineno)
    return index < len(lines) and lines[index] <= (node.end_lineno or node.lineno)


def first_line(node: ast.stmt | ast.expr) -> int:
    decorators = getattr(node, "decorator_list", None)
    line: int = decorators[0].lineno if decorators else node.lineno
    return line


def touching(block: Sequence[ast.stmt], lines: Sequence[int]) -> list[ast.stmt]:
    """Returns the statements of a block that span one of some sorted lines, without looking at each."""
    if len(block) <= len(lines):
        return [node for node in block if touches(node, lines)]
    found: list[ast.stmt] = []
    index = 0
    for line in lines:
        index = bisect_left(block, line, index, key=_LAST_LINE)
        while index < len(block) and first_line(block[index]) <= line:
            found.append(block[index])
            index += 1
    return found


def statements_at(block: Sequence[ast.stmt], line: int) -> Iterator[ast.stmt]:
    """Yields the statements that span a line, outermost first."""
    for node in touching(block, [line]):
        yield node
        for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for field in ("body", "orelse", "finalbody"):
                yield from statements_at(getattr(part, field, ()), line)
