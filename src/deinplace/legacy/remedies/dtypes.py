"""Cures the errors of masks that were bytes, and of quotients that were whole."""

from __future__ import annotations

import ast

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.masks import mask_positions
from deinplace.legacy.patterns.quotients import TRUNCATE, quotients
from deinplace.legacy.remedies.remedy import Remedy
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import last_name
from deinplace.legacy.witness import Witness
from deinplace.transforms.editing.changes import floored


def _mask(file: OldFile, witness: Witness) -> Rulings:
    failed = set(witness.unfinished(ast.Call))
    for node, is_certain in mask_positions(file).items():
        if is_certain and failed.intersection(file.ancestors(node)) and witness.latest(node).dtype == "uint8":
            yield file.rewrite(node, "{self}.bool()", "is a uint8 mask, where bool is needed", raises=True)


def _difference(file: OldFile, witness: Witness) -> Rulings:
    for node in witness.unfinished(ast.expr):
        match node:
            case ast.BinOp(ast.Constant(value=1), ast.Sub(), mask) if {e.dtype for e in witness.every(mask)} == {
                "bool"
            }:
                yield file.rewrite(node, "~{right}", "subtracts a bool", raises=True)
            case ast.BinOp(op=ast.Sub()) | ast.UnaryOp(op=ast.USub()):
                for operand in (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)):
                    if {each.dtype for each in witness.every(operand)} == {"bool"}:
                        yield file.rewrite(operand, "{self}.byte()", "was bytes, which wrap round", raises=True)


def _quotient(file: OldFile, witness: Witness) -> Rulings:
    """Makes whole again the quotients of integers that the failed operation was given, directly or by name."""
    given = {part for node in witness.unfinished(ast.expr) for part in ast.walk(node)} or set(witness.expressions())
    names = {last_name(node) for node in given if isinstance(node, ast.Name | ast.Attribute)}
    for node, left, right in quotients(file):
        statement = file.statement_of(node)
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", statement)]
        operands = [witness.every(left), witness.every(right)]
        is_named = any(last_name(part) in names for target in targets for part in getattr(target, "elts", [target]))
        if not (node in given or is_named) or not all(each and all(v.is_integral for v in each) for each in operands):
            continue
        if not any(value.is_tensor for each in operands for value in each):
            if file.names.imports.get("division") != "__future__.division":
                yield file.change(node, "is used where only an int can go", floored(file.code, node), raises=True)
        elif isinstance(node, ast.BinOp):
            yield file.rewrite(node, f"{file.torch}.div({{left}}, {{right}}, {TRUNCATE})", "truncated", raises=True)


_NEEDS_INTEGERS = (
    "'float' object cannot be interpreted|must be integers|of ints|must be int, not float|only integer|non-int of type"
    "|invalid combination of arguments.*float|tensors used as indices|Expected dtype int|scalar types: Long, Int"
)
REMEDIES = (
    Remedy("legacy-byte-mask", "(?i)boolean mask|mask.*bool|BoolTensor for mask|condition to be a bool", _mask),
    Remedy("legacy-mask-complement", "the `-` operator, (with|on) (a|two) bool", _difference),
    Remedy("legacy-integer-division", _NEEDS_INTEGERS, _quotient),
)
