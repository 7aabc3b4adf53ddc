"""Gives a batch normalisation the class that suits the rank of its input."""

from __future__ import annotations

import ast

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import project_defines
from deinplace.legacy.rulings import Ruling
from deinplace.transforms.editing.changes import renamed

CLASSES = {2: "BatchNorm1d", 3: "BatchNorm1d", 4: "BatchNorm2d", 5: "BatchNorm3d"}


def with_class(file: OldFile, call: ast.Call, old: str, new: str) -> Ruling:
    """Returns the edit of a constructor, unless some code tells the two classes apart."""
    says = "is given another rank than its name says, which now raises"
    is_told_apart = any(project_defines(file, f"{name}{after}") for name in (old, new) for after in ")'\",")
    if isinstance(call.func, ast.Attribute) and not is_told_apart:
        return file.change(call, says, renamed(file.code, call.func, new), raises=True)
    return file.report(call, says, f"use `{new}`, also where code tests for the class", raises=True)
