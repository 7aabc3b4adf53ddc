"""Calls that turned Python 2's strings into text, and back."""

from __future__ import annotations

import ast
import re

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument
from deinplace.legacy.rulings import Ruling


def names_utf_8(call: ast.Call) -> bool:
    """Whether a call of `decode` or `encode` names UTF-8, in which Python 3 reads and writes text on most systems."""
    codec = argument(call, 0, "encoding")
    return isinstance(codec, ast.Constant) and bool(re.fullmatch(r"(?i)utf[-_]?8", str(codec.value)))


def undecoded(file: OldFile, call: ast.Call) -> Ruling:
    return file.rewrite(call, "{func.value}", "decodes what is text already", raises=True)
