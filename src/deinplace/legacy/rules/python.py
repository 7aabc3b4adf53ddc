"""Replaces the names and methods of Python 2 and of old NumPy by their successors."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import is_builtin, may_be_outside, project_defines, tests_python
from deinplace.legacy.patterns.python_methods import METHODS, in_python_3
from deinplace.legacy.patterns.removal import dropped
from deinplace.legacy.python2.names import BUILTINS, IMPORTED_BUILTINS, MOVED
from deinplace.legacy.rulings import Rulings
from deinplace.transforms.editing.changes import renamed, replaced

RENAMED_IN_NUMPY = {
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "inf"),
    **dict.fromkeys(("NaN", "NAN"), "nan"),
    "float_": "float64",
    "complex_": "complex128",
    "string_": "bytes_",
    "unicode_": "str_",
    "bool8": "bool_",
    "product": "prod",
    "cumproduct": "cumprod",
    "alltrue": "all",
    "sometrue": "any",
    "round_": "round",
    "row_stack": "vstack",
    "mat": "asmatrix",
}
_RENAMED = {f"numpy.{old}": new for old, new in RENAMED_IN_NUMPY.items()} | {"time.clock": "perf_counter"}
_NUMPY_ALIASES = {f"numpy.{name}": name for name in ("float", "int", "complex", "object", "str")}
_NUMPY_ALIASES["numpy.unicode"] = "str"
_ALSO_IN_PACKAGES = ("long", "reduce")
"""A package that is imported with a star may have these."""


def _propose(file: OldFile) -> Rulings:
    for node in file.nodes:
        match node:
            case ast.Attribute(ctx=ast.Load()):
                yield from _attribute(file, node)
            case ast.Name(id=name, ctx=ast.Load()) if name in BUILTINS or name in IMPORTED_BUILTINS:
                yield from _builtin(file, node)
            case ast.Call(func=ast.Attribute() as method) if method.attr in METHODS and not file.dotted(method):
                yield from _python_2_method(file, node, method)
            case ast.Call(args=[_]) if file.dotted(node.func) == "numpy.asscalar":
                yield file.rewrite(node, "{args[0]}.item()", "is gone from NumPy", raises=True)
            case ast.Expr() if _sets_encoding(node) and not tests_python(file, node):
                yield file.change(node, "chose the encoding of Python 2", dropped(file, node), raises=True)


def _sets_encoding(statement: ast.AST) -> bool:
    match statement:
        case ast.Expr(ast.Call(func=ast.Name(id="reload"), args=[ast.Name(id="sys")])):
            return True
        case ast.Expr(ast.Call(func=ast.Attribute(value=ast.Name(id="sys"), attr="setdefaultencoding"))):
            return True
    return False


def _builtin(file: OldFile, node: ast.Name) -> Rulings:
    name, new = node.id, BUILTINS.get(node.id, "")
    if not is_builtin(file, name) or new in file.bound or tests_python(file, node):
        return
    stars = (each for each in file.each(ast.ImportFrom) if each.names[0].name == "*" and not each.level)
    if name in _ALSO_IN_PACKAGES and not all(file.family.resolve(file.code.path, each.module or "") for each in stars):
        return
    if new:
        yield file.change(node, "is Python 2", replaced(file.code, node, new), raises=True)
    elif not _sets_encoding(file.statement_of(node)):
        file.needs(f"from {IMPORTED_BUILTINS[name]} import {name}")
        yield file.change(node, "has to be imported", replaced(file.code, node, name), raises=True)


def _attribute(file: OldFile, node: ast.Attribute) -> Rulings:
    dotted = file.dotted(node)
    if not (dotted in _RENAMED or dotted in MOVED or dotted in _NUMPY_ALIASES) or tests_python(file, node):
        return
    home, _, name = MOVED.get(dotted, "").rpartition(".")
    if new := _RENAMED.get(dotted):
        yield file.change(node, f"is now `{new}`", renamed(file.code, node, new), raises=True)
    elif home == dotted.rpartition(".")[0]:
        yield file.change(node, f"is now `{name}`", renamed(file.code, node, name), raises=True)
    elif home and home != "builtins":
        if home.startswith("urllib"):
            file.needs(f"import {home}")
        submodule = home.partition(".")[2]
        yield file.rewrite(node, f"{{value}}.{submodule}.{name}", f"is now in `{home}`", raises=True)
    elif (builtin := name or _NUMPY_ALIASES[dotted]) in file.bound:
        yield file.report(node, "is gone", f"use Python's own `{builtin}`", raises=True)
    else:
        yield file.rewrite(node, builtin, f"is now Python's own `{builtin}`", raises=True)


def _python_2_method(file: OldFile, call: ast.Call, method: ast.Attribute) -> Rulings:
    name = method.attr
    is_pythons = file.facts[method.value].kind in ("mapping", "sequence")
    if not (may_be_outside(file, call) or file.python_2 != "no") or file.facts[method].kind == "function":
        return
    if tests_python(file, call) or not (ruling := in_python_3(file, call)):
        return
    if is_pythons or not project_defines(file, f"def {name}("):
        yield ruling
    else:
        reason = f"the project defines `{name}` too; on one of Python's own objects, use its Python 3 form"
        yield file.report(call, "may be Python 2", reason)


RULE = legacy_rule(
    "legacy-python",
    _propose,
    "A name of Python 2 or of old NumPy gets its successor",
    "Python 3.0 dropped `xrange`, `unicode`, `has_key`, `iteritems` and `.next()` (a loader's iterator kept it until "
    "PyTorch 1.13), and Python 3.10 `collections.Iterable`. NumPy 1.24 dropped `np.float`, and 2.0 `np.Inf`.",
    "steps = list(xrange(3))",
    *("xrange", "range"),
)
