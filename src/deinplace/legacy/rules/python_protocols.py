"""Keeps the iteration, truth and ordering that went by other names on Python 2."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import is_builtin, tests_python
from deinplace.legacy.patterns.nodes import is_repeatable
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import last_name
from deinplace.transforms.cst.arguments import Arguments
from deinplace.transforms.cst.template import with_parts
from deinplace.transforms.editing.changes import after

_RENAMED = {"next": "__next__", "__nonzero__": "__bool__", "__div__": "__truediv__", "__rdiv__": "__rtruediv__"}
_IGNORED = {"__cmp__": "define `__eq__` and `__lt__`", "__getslice__": "handle slices in `__getitem__`"}


def _propose(file: OldFile) -> Rulings:
    for cls in file.each(ast.ClassDef):
        yield from _methods(file, cls)
    for call in file.each(ast.Call):
        if last_name(call.func) in ("cmp", "sorted", "sort") and not tests_python(file, call):
            yield from _comparison(file, call)


def _methods(file: OldFile, cls: ast.ClassDef) -> Rulings:
    methods = {node.name: node for node in cls.body if isinstance(node, ast.FunctionDef)}
    for name, method in methods.items():
        if name in _IGNORED and file.python_2 == "surely":
            yield file.report(method, "is no longer called", _IGNORED[name])
        elif name in _RENAMED and _RENAMED[name] not in file.text(cls) and _is_called_for(file, cls, name, methods):
            alias = after(file.code, method, [f"{_RENAMED[name]} = {name}"])
            yield file.change(method, f"is now called `{_RENAMED[name]}`", alias, raises=name == "next")


def _is_called_for(file: OldFile, cls: ast.ClassDef, name: str, methods: dict[str, ast.FunctionDef]) -> bool:
    if name != "next":
        return file.python_2 == "surely"
    is_own_iterator = "__iter__" in methods and ast.unparse(methods["__iter__"].body[-1]) == "return self"
    may_inherit = any(ast.unparse(base) != "object" for base in cls.bases)
    return (is_own_iterator and not may_inherit) or (file.python_2 == "surely" and len(methods[name].args.args) == 1)


def _comparison(file: OldFile, call: ast.Call) -> Rulings:
    keywords = {keyword.arg for keyword in call.keywords}
    if isinstance(call.func, ast.Name) and call.func.id == "cmp":
        if is_builtin(file, "cmp") and len(call.args) == 2 and all(map(is_repeatable, call.args)):
            template = "int({args[0]} > {args[1]}) - int({args[0]} < {args[1]})"
            yield file.rewrite(call, template, "is Python 2", raises=True)
    elif "cmp" in keywords and "key" not in keywords and file.facts[call.func].kind != "function":
        file.needs("import functools")
        step = Arguments((with_parts("key=functools.cmp_to_key({kw[cmp]})"),), ("cmp",))
        yield file.rewrite(call, step, "sorts by a comparison, as Python 2 could", raises=True)


RULE = legacy_rule(
    "legacy-python-protocols",
    _propose,
    "A special method of Python 2 gets its new name too",
    "Python 3.0 calls `__next__`, `__bool__` and `__truediv__`, and sorts only by a key.",
    "class Ones:\n    def __iter__(self):\n        return self\n\n    def next(self):\n        return 1",
    *("return 1", "return 1\n    __next__ = next"),
)
