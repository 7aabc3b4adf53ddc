"""Cuts the three channels of a `Normalize` to one, for grey images."""

from __future__ import annotations

import ast

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.rulings import Rulings


def with_one_channel(file: OldFile, step: ast.expr, *, is_only_for_grey: bool) -> Rulings:
    """Yields the edits of a step that is a `Normalize`. One value serves colour images too, if the three are alike."""
    if not (isinstance(step, ast.Call) and file.dotted(step.func) == "torchvision.transforms.Normalize"):
        return
    arguments = (*step.args, *(keyword.value for keyword in step.keywords))
    triples = [each for each in arguments if isinstance(each, ast.Tuple | ast.List) and len(each.elts) == 3]
    if is_only_for_grey or all(len(set(map(ast.dump, each.elts))) == 1 for each in triples):
        for values in triples:
            yield file.rewrite(values, "({elts[0]},)", "has three channels, for images with one", raises=True)
