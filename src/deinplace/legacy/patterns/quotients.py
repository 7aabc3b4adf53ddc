"""The divisions of a file."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.legacy.old_file import OldFile

ON_PYTHON_2 = "may have divided two ints, on Python 2"
TRUNCATE = 'rounding_mode="trunc"'
Quotient = ast.BinOp | ast.AugAssign


def quotients(file: OldFile) -> Iterator[tuple[Quotient, ast.expr, ast.expr]]:
    for node in file.nodes:
        match node:
            case ast.BinOp(left, ast.Div(), right) | ast.AugAssign(left, ast.Div(), right):
                yield node, left, right
