"""Adds a function to a file, where an old behaviour takes more than an expression to keep."""

from __future__ import annotations

import ast

from deinplace.legacy.old_file import OldFile
from deinplace.syntax.trees import SCOPES
from deinplace.transforms.editing.changes import before
from deinplace.transforms.editing.edits import Change


def defined(file: OldFile, function: str) -> list[Change]:
    """Returns the change that puts a function after the file's first imports, unless the file has it."""
    if function.partition("(")[0] + "(" in file.code.text:
        return []
    body = file.code.tree.body[ast.get_docstring(file.code.tree) is not None :]
    first = next(node for node in body if not isinstance(node, ast.Import | ast.ImportFrom))
    gap = [] if isinstance(first, SCOPES) else [""]
    return [before(file.code, first, [*gap, *function.splitlines(), "", ""])]
