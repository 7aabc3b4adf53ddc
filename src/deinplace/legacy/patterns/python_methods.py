"""The Python 3 forms of the methods that Python 2's dictionaries and iterators had."""

from __future__ import annotations

import ast

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.python2.names import DICT_METHODS
from deinplace.legacy.rulings import Ruling
from deinplace.transforms.editing.changes import renamed

METHODS = (*DICT_METHODS, "next", "has_key")


def in_python_3(file: OldFile, call: ast.Call) -> Ruling | None:
    """Returns the edit of such a call, whose receiver is taken to be one of Python's own objects."""
    match call:
        case ast.Call(func=ast.Attribute(attr=name) as method, args=[], keywords=[]) if name in DICT_METHODS:
            return file.change(call, "is Python 2", renamed(file.code, method, DICT_METHODS[name]), raises=True)
        case ast.Call(func=ast.Attribute(attr="has_key"), args=[key]) if not isinstance(key, ast.Starred):
            return file.rewrite(call, "{args[0]} in {func.value}", "is Python 2", raises=True)
        case ast.Call(func=ast.Attribute(attr="next"), args=[], keywords=[]) if "tarfile" not in file.names.imports:
            names = (*file.each(ast.Name), *file.each(ast.arg))
            is_shadowed = any(
                getattr(node, "arg", "") == "next" or (getattr(node, "id", "") == "next" and _is_stored(node))
                for node in names
            ) or any(getattr(node, "name", "") == "next" for node in file.code.tree.body)
            template = "{func.value}.__next__()" if is_shadowed else "next({func.value})"
            return file.rewrite(call, template, "is Python 2", raises=True)
    return None


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)
