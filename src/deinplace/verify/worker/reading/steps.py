"""Compiles a module one top-level statement at a time, so that its definitions can run without its script."""

from __future__ import annotations
import __future__

import ast
import hashlib
import marshal
import os
import re
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from ..process.probe import Probe
from .probes import instrumented
from .sources import SourceFile
from .syntax import DEFINITIONS, IMPORTS, assigned, called_name, is_main_guard, last_line, statements, trains

IMPORT, DEFINE, SCRIPT, RAISE = "import", "define", "script", "raise"
SETS_UP = re.compile(r"_?(register|add|append|extend|insert|update|setattr|setdefault|set_default).*|.*[^_]_")
"""The bare calls that belong to a module's definitions."""


class ModuleStep(NamedTuple):
    """One compiled top-level statement."""

    code: CodeType
    kind: str
    first_line: int
    last_line: int
    binds: tuple[str, ...]
    origin: str
    """For `from ... import`: the module, with its leading dots."""
    imports: bool


_compiled: dict[tuple[str, str], list[ModuleStep]] = {}


def plain_steps(source: SourceFile, folder: str) -> list[ModuleStep]:
    """Returns a file's steps without probes. They are kept in `folder` for the other workers."""
    key = source.path, source.text
    if key not in _compiled:
        stored = os.path.join(folder, hashlib.sha256("\0".join(key).encode(errors="replace")).hexdigest())
        if os.path.exists(stored):
            with open(stored, "rb") as file:
                _compiled[key] = [ModuleStep(*fields) for fields in marshal.loads(file.read())]
        else:
            _compiled[key] = list(_steps(source, ast.parse(source.text, source.path).body))
            os.makedirs(folder, exist_ok=True)
            with open(partial := f"{stored}.{os.getpid()}", "wb") as file:
                marshal.dump([tuple(step) for step in _compiled[key]], file)
            os.replace(partial, stored)
    return _compiled[key]


def probed_steps(source: SourceFile, extra: frozenset[Probe]) -> list[ModuleStep]:
    return list(_steps(source, instrumented(source, extra).body))


def _steps(source: SourceFile, body: list[ast.stmt], flags: int = 0, in_script: bool = False) -> Iterator[ModuleStep]:
    probes: list[ast.stmt] = []
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT  # for notebooks
    for node in body:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and called_name(node.value) == "__hit__":
            probes = [node]
            continue
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            flags |= sum(getattr(__future__, alias.name).compiler_flag for alias in node.names)
        elif isinstance(node, ast.If) and is_main_guard(node) and not node.orelse:
            yield from _steps(source, [*probes, ast.copy_location(ast.Pass(), node), *node.body], flags, in_script=True)
        else:
            for part in _split(node):
                code = compile(ast.Module([*probes, part], []), source.path, "exec", flags, dont_inherit=True)
                origin = "." * part.level + (part.module or "") if isinstance(part, ast.ImportFrom) else ""
                kind = SCRIPT if in_script else _kind(part)
                imports = any(isinstance(inner, IMPORTS) for inner in statements([part], nested=False))
                yield ModuleStep(code, kind, node.lineno, last_line(node), _binds(part), origin, imports)
        probes = []


def _split(node: ast.stmt) -> list[ast.stmt]:
    """Splits an import into one for each name, so that a missing one costs no others."""
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([alias]), node) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), node) for alias in node.names]
    return [node]


def _binds(node: ast.stmt) -> tuple[str, ...]:
    if isinstance(node, DEFINITIONS):
        return (node.name,)
    names = {name for inner in statements([node], nested=False) for name in assigned(inner)}
    return tuple(sorted(name for name in names if not name.startswith(".")))


def _kind(node: ast.stmt) -> str:
    if isinstance(node, IMPORTS):
        return IMPORT
    if isinstance(node, DEFINITIONS):
        return DEFINE
    if isinstance(node, ast.Raise):
        return RAISE
    inner = list(statements([node], nested=False))
    if any(isinstance(each, (*IMPORTS, *DEFINITIONS)) for each in inner) and not is_main_guard(node):
        return DEFINE
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        while isinstance(call, ast.Call) and called_name(call) in ("__made__", "__value__"):
            call = call.args[1]
        if isinstance(call, ast.Call) and not SETS_UP.fullmatch(called_name(call)):
            return SCRIPT
    return SCRIPT if any(isinstance(each, ast.While) for each in inner) or trains(node) else DEFINE
