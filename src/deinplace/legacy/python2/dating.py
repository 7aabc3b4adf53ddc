"""Tells which of some connected files ran on Python 2."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Literal

from deinplace.legacy.python2.lists import list_maker, used_as_lists
from deinplace.legacy.python2.names import BUILTINS, DICT_METHODS, IMPORTED_BUILTINS, MODULES, MOVED, is_version_test
from deinplace.syntax.code import Code
from deinplace.syntax.names import imported
from deinplace.syntax.trees import SCOPES

Python2 = Literal["surely", "perhaps", "no"]
Links = Mapping[Path, Collection[Path]]
_ONLY_PYTHON_3 = (ast.JoinedStr, ast.Nonlocal, ast.YieldFrom, ast.MatMult, ast.AnnAssign, ast.Await, ast.NamedExpr)


def dated(codes: Mapping[Path, Code], imports: Links, needs: Links, converted: Collection[Path]) -> dict[Path, Python2]:
    """Returns the answer for each file. `needs` are the imports that always run, and `converted` had the old syntax.

    What needs a file of Python 2 ran on it, and so did all that it imports. A file with a sign of Python 3 did not.
    """
    newer = {path for path, code in codes.items() if path not in converted and _shows_python_3(code)}
    habits = {path for path, code in codes.items() if _prints_several(code)}
    evidence = _Evidence(codes.values())
    homes = {path: set(evidence.homes(code)) for path, code in codes.items()}
    certain = {*converted, *(path for path in codes if "" in homes[path])} - newer
    if not newer and not (habits and evidence.has_script):
        certain |= {path for path in codes if any(map(evidence.may_run, homes[path]))}
    importers = {path: [other for other in codes if path in needs[other]] for path in codes}
    old = _closure(_closure(certain, importers, newer), imports, newer)
    shared = _closure(newer, imports, certain) | (habits - certain - {path for path in codes if homes[path]})
    return {
        path: "surely" if path in old - shared else "perhaps" if path in old or homes[path] else "no" for path in codes
    }


def _closure(start: set[Path], links: Links, barred: Collection[Path]) -> set[Path]:
    found, pending = set(start), list(start)
    while pending:
        new = {path for path in links.get(pending.pop(), ()) if path not in found and path not in barred}
        found |= new
        pending += new
    return found


def _shows_python_3(code: Code) -> bool:
    has_future_print = "print_function" in code.text
    for node in ast.walk(code.tree):
        match node:
            case ast.Call(func=ast.Name(id="super"), args=[]) | ast.Starred(ctx=ast.Store()):
                return True
            case ast.Call(func=ast.Name(id="print"), keywords=[_, *_]) if not has_future_print:
                return True
            case ast.arg(annotation=ast.expr()) | ast.arguments(kwonlyargs=[_, *_]) | ast.keyword(arg="exist_ok"):
                return True
            case _ if isinstance(node, _ONLY_PYTHON_3):
                return True
    return False


def _prints_several(code: Code) -> bool:
    """Whether it has `print(a, b)`, which on Python 2 printed a tuple."""
    calls = (node for node in ast.walk(code.tree) if isinstance(node, ast.Call) and len(node.args) > 1)
    return "print_function" not in code.text and any(getattr(call.func, "id", "") == "print" for call in calls)


class _Evidence:
    """Finds the code that fails on Python 3, and tells whether it may be dead."""

    def __init__(self, codes: Collection[Code]) -> None:
        nodes = [node for code in codes for node in ast.walk(code.tree)]
        names = [node for node in nodes if isinstance(node, ast.Name)]
        self._mentioned = {name.id for name in names} | {n.attr for n in nodes if isinstance(n, ast.Attribute)}
        self._defined = {name.id for name in names if not isinstance(name.ctx, ast.Load)}
        self._defined |= {node.name for node in nodes if isinstance(node, SCOPES)}
        self._defined |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        self._defined |= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
        if "*" in self._defined:
            self._defined |= {"long", "reduce"}  # torch and NumPy have them
        self._modules = {part for code in codes for part in (code.path.stem, code.path.parent.name)}
        self.has_script = bool(self._mentioned & {"__name__", "parse_args"})

    def may_run(self, home: str) -> bool:
        return home in self._mentioned or not self.has_script

    def homes(self, code: Code) -> Iterator[str]:
        """Yields, for each place that needs Python 2, the name by which it is reached, or "" at the top level."""
        pending: list[tuple[ast.AST, str]] = [(code.tree, "")]
        lists = {call for call in used_as_lists(code) if list_maker(call) not in self._defined}
        while pending:
            node, home = pending.pop()
            if isinstance(node, SCOPES) and not (home and (node.name == "forward" or node.name.startswith("__"))):
                home = node.name
            if node in lists or self._needs_python_2(node):
                yield home
            if not is_version_test(node):
                pending += ((child, home) for child in ast.iter_child_nodes(node))

    def _needs_python_2(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(id=name):
                return (name in BUILTINS or name in IMPORTED_BUILTINS) and name not in self._defined
            case ast.Import() | ast.ImportFrom():
                return any(self._is_old(origin) for _, origin in imported(node))
            case ast.Call(func=ast.Attribute(attr=name)) if name in (*DICT_METHODS, "has_key"):
                return name not in self._defined and ast.unparse(node.func) != f"six.{name}"
        return False

    def _is_old(self, origin: str) -> bool:
        top = origin.partition(".")[0]
        return (top in MODULES or (origin in MOVED and top != "collections")) and top not in self._modules
