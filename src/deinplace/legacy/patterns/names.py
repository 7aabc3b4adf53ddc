"""Whether an old name is there on purpose, or is the project's own."""

from __future__ import annotations

import ast

from deinplace.legacy.family import OLD_ERAS
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.python2.names import is_version_test


def tests_python(file: OldFile, node: ast.AST) -> bool:
    """Whether the node is under a test of the version, and so is old on purpose."""
    return any(map(is_version_test, file.ancestors(node)))


def is_builtin(file: OldFile, name: str) -> bool:
    """Whether a name is left to Python: the file neither binds nor imports it."""
    imported = {alias.asname or alias.name for alias in file.each(ast.alias)}
    if name in file.bound or name in imported:
        return False
    return not ("*" in imported and any(project_defines(file, text) for text in (f"{name} =", f"def {name}(")))


def project_defines(file: OldFile, text: str) -> bool:
    codes = map(file.family.code, file.family.component(file.code.path))
    return any(code and text in code.text for code in codes)


def may_be_outside(file: OldFile, call: ast.Call) -> bool:
    """Whether a call is of something in torch, or in an old file of a method that may not be the project's."""
    if dotted := file.dotted(call.func):
        return dotted.startswith("torch.")
    return file.era in OLD_ERAS and isinstance(call.func, ast.Attribute) and file.facts[call.func].kind != "function"


def callee_name(file: OldFile, call: ast.Call) -> str:
    """Returns the last part of the callee's outside name, or else the method's name."""
    return file.dotted(call.func).rpartition(".")[2] or getattr(call.func, "attr", "")
