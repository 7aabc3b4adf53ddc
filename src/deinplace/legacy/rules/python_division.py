"""Turns Python 2's division of ints into `//`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.values import OldValue
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.quotients import ON_PYTHON_2, quotients
from deinplace.legacy.rulings import Rulings
from deinplace.transforms.editing.changes import floored


def _propose(file: OldFile) -> Rulings:
    if file.names.imports.get("division") == "__future__.division" or file.era == "migrated":
        return
    is_sure, is_likely = file.family.floors_quotients(file.code.path), file.python_2 != "no"
    doubtful = []
    for node, left, right in quotients(file):
        a, b = file.facts[left], file.facts[right]
        if "float" in (a.dtype, b.dtype) or "tensor" in (a.kind, b.kind) or _is_float(left) or _is_float(right):
            continue
        if "integer" in file.facts.uses.get(node, ()) and "array" not in (a.kind, b.kind):
            is_likely = True
            yield file.change(node, "is used where only an int can go", floored(file.code, node), raises=True)
        elif is_sure and _is_whole(a) and _is_whole(b) and not any(_reads_a_list(file, left, right)):
            yield file.change(node, "divided two ints on Python 2", floored(file.code, node))
        elif is_sure:
            yield file.report(node, ON_PYTHON_2, "of two ints it was `//`; with a float or a tensor it stays")
        elif a.whole_number and b.whole_number:
            doubtful.append(node)
    for node in doubtful if is_likely else ():
        reason = "on Python 2, which this file shows signs of, it was `//`; on Python 3 it gives a float"
        yield file.report(node, "divides two ints", reason)


def _is_whole(value: OldValue) -> bool:
    return value.kind in ("number", "array") and value.dtype == "long"


def _is_float(node: ast.expr) -> bool:
    """Whether its text shows it to be one, whatever its other operands are."""
    match node:
        case ast.Constant(value=float()) | ast.Call(func=ast.Name(id="float")):
            return True
        case ast.BinOp(left, _, right):
            return _is_float(left) or _is_float(right)
        case ast.UnaryOp(operand=operand):
            return _is_float(operand)
    return False


def _reads_a_list(file: OldFile, *operands: ast.expr) -> Iterator[bool]:
    """Yields whether each part takes from a list or a dictionary, into which code out of sight may have put floats."""
    for node in (part for operand in operands for part in ast.walk(operand)):
        value = file.facts[node]
        parent = file.parents.get(node)
        is_counted = isinstance(parent, ast.Call) and ast.unparse(parent.func) == "len"
        yield value.kind in ("sequence", "mapping") and value.ref != "Size" and not is_counted


RULE = legacy_rule(
    "legacy-python-division",
    _propose,
    "A quotient of Python 2's ints becomes `//`",
    "Ints divided to an int until Python 3.0. Where it is not sure that the file ran on Python 2, only a quotient "
    "that is used as a size or an index is changed, and the others are listed.",
    "x = torch.ones(4)\nhalf = x[: x.size(0) / 2]",
    *("/", "//"),
)
