"""Tells whether a text has the syntax of Python 2, and has it converted."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from deinplace.legacy.python2.keywords import cure_async
from deinplace.project.source import parsing

_ODD_PRINT = re.compile(r"\bprint\b(?!\(.*\)\s*$)", re.MULTILINE)


@lru_cache(maxsize=256)
def cure_python_2(text: str) -> str:
    """Returns Python 2's statements and literals as Python 3's. Any other text comes back as it is."""
    try:
        with parsing(text):
            if not _prints_as_a_statement(ast.parse(cure_async(text)), text):
                return text
    except SyntaxError:
        pass
    except (ValueError, RecursionError, MemoryError):
        return text
    from deinplace.legacy.python2.conversion import converted

    return converted(text)


def needs_python_2(text: str) -> bool:
    """Whether a text has syntax that only Python 2 ran. A bare `print` is often left behind in a port."""
    return cure_python_2(text).replace("print()", "print") != text.replace("print()", "print")


def _prints_as_a_statement(tree: ast.Module, text: str) -> bool:
    """Whether a `print` still parses, and means something else: `print`, `print >>f, x`, `print (a) % b`."""
    if "print_function" in text or not _ODD_PRINT.search(text):
        return False
    for statement in (node for node in ast.walk(tree) if isinstance(node, ast.Expr)):
        whole = first = statement.value
        if isinstance(first, ast.Tuple) and first.elts:
            first = first.elts[0]
        while isinstance(first, ast.BinOp):
            first = first.left
        is_trailed = isinstance(first, ast.Call) and isinstance(whole, ast.BinOp)
        if getattr(first.func if is_trailed and isinstance(first, ast.Call) else first, "id", "") == "print":
            return True
    return False
