"""The calls that gave lists on Python 2, and the uses that only a list serves."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from deinplace.syntax.code import Code
from deinplace.syntax.layout import Layout

ITERATORS = ("map", "filter", "zip")
VIEWS = ("keys", "values", "items")
_HAVE_OTHER_VIEWS = re.compile(r"sparse|coalesce|nested|pandas")
_LIST_METHODS = ("append", "extend", "insert", "remove", "pop", "sort", "reverse")


def list_maker(node: ast.AST) -> str:
    """Returns the name of what is called, if that gave a list."""
    match node:
        case ast.Call(func=ast.Name(id=name), args=[_, *_]) if name in (*ITERATORS, "range"):
            return name
        case ast.Call(func=ast.Attribute(attr=name), args=[], keywords=[]) if name in VIEWS:
            return name
    return ""


def used_as_lists(code: Code) -> Iterator[ast.Call]:
    """Yields each such call whose result, at once or under the one name that it gets, fails unless it is a list."""
    layout = Layout(code)
    skipped = ("", *VIEWS) if _HAVE_OTHER_VIEWS.search(code.text) else ("",)
    calls = [node for node in ast.walk(code.tree) if isinstance(node, ast.Call) and list_maker(node) not in skipped]
    places: dict[tuple[ast.AST, str], list[ast.Name | ast.Attribute]] = defaultdict(list)
    for node in ast.walk(code.tree) if calls else ():
        if isinstance(node, ast.Name | ast.Attribute):
            places[layout.scope_of(node), ast.unparse(node)].append(node)
    for call in calls:
        uses: list[ast.expr] = [call]
        if isinstance(parent := layout.parents[call], ast.Assign):
            same = places[layout.scope_of(call), ast.unparse(parent.targets[0])]
            reads = [node for node in same if isinstance(node.ctx, ast.Load) and node.lineno > parent.lineno]
            uses += reads if len(reads) == len(same) - 1 else ()
        if any(_fails(use, layout.parents[use], list_maker(call)) for use in uses):
            yield call


def _fails(node: ast.expr, parent: ast.AST, maker: str) -> bool:
    match parent:
        case ast.Subscript(value=owner, slice=index) if owner is node and maker in VIEWS:
            return isinstance(index, ast.Constant | ast.UnaryOp | ast.Slice)
        case ast.Subscript(value=owner, ctx=context) if owner is node:
            return maker != "range" or not isinstance(context, ast.Load)
        case ast.BinOp(op=ast.Add()):
            others = [side for side in (parent.left, parent.right) if side is not node]
            return isinstance(others[0], ast.List | ast.ListComp) or bool(list_maker(others[0]))
        case ast.Attribute(attr=name):
            return name in _LIST_METHODS
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[first, *_]) if first is node:
            makes_array = name in ("array", "asarray") or name.endswith("Tensor")
            return name == "shuffle" or (makes_array and maker != "range") or (name == "len" and maker in ITERATORS)
    return False
