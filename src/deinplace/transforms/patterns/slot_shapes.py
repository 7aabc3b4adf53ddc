"""Shows without a run that a stored value has the shape of a buffer's row."""

from __future__ import annotations

import ast
from enum import IntEnum

from deinplace.analysis.facts import Kind
from deinplace.syntax.spelling import last_name
from deinplace.torchfacts import operators
from deinplace.torchfacts.operators import Operator
from deinplace.torchfacts.writes import RESHAPING
from deinplace.transforms.patterns import indexing, operands
from deinplace.transforms.patterns.regions import Region
from deinplace.transforms.patterns.sizes import ScopeBindings


class _Shape(IntEnum):
    """Elementwise operations give the greatest of their operands' shapes."""

    NUMBER = 0
    SCALAR = 1
    ROW = 2
    UNKNOWN = 3


def has_row_shape(region: Region, target: ast.Subscript, value: ast.expr) -> bool:
    if any(last_name(each) in RESHAPING for each in ast.walk(region.loop)):
        return False
    shape = _shape(region, value, frozenset())
    return shape is _Shape.ROW or (shape is _Shape.SCALAR and operands.has_no_dimensions(region.subject, target))


def _shape(region: Region, node: ast.expr, seen: frozenset[str]) -> _Shape:
    subject = region.subject
    bindings = ScopeBindings.around(subject, region.loop)
    if subject.value(node).is_number:
        return _Shape.NUMBER
    match node:
        case ast.BinOp(left, op, right) if not isinstance(op, ast.MatMult):
            return max(_shape(region, left, seen), _shape(region, right, seen))
        case ast.UnaryOp(ast.USub(), operand):
            return _shape(region, operand, seen)
        case ast.Name(name) if name not in seen and (value := bindings.only_value(name)):
            return _shape(region, value, seen | {name})
        case ast.Subscript() if _is_row(region, bindings, node):
            return _Shape.ROW
        case ast.Call(function, [tensor], []) if operator := operators.function(subject.names.dotted(function) or ""):
            return _of_call(region, operator, tensor, seen)
        case ast.Call(ast.Attribute(tensor, method), [], []) if operator := operators.method(method):
            return _of_call(region, operator, tensor, seen)
    return _Shape.UNKNOWN


def _of_call(region: Region, operator: Operator, tensor: ast.expr, seen: frozenset[str]) -> _Shape:
    """Returns the shape of what an operator makes of one tensor, without options."""
    if operator.name in operands.REDUCTIONS:
        return _Shape.SCALAR if region.subject.value(tensor).is_only(Kind.TENSOR) else _Shape.UNKNOWN
    return _shape(region, tensor, seen) if operator.elementwise else _Shape.UNKNOWN


def _is_row(region: Region, bindings: ScopeBindings, node: ast.Subscript) -> bool:
    """Whether it takes a row of the buffer, or of the tensor whose shape the buffer has."""
    indexed = indexing.parse(region.subject, node)
    rows = [(part.dim, part.kind, part.doubt) for part in indexed.selecting]
    if rows != [(dim, "int", None) for dim in region.dims]:
        return False
    name, like = getattr(indexed.base, "id", ""), region.allocation and region.allocation.like
    is_bound_once = len(bindings.stores[name]) + (name in bindings.parameters) == 1
    return node in region.uses.reads or (isinstance(like, ast.Name) and like.id == name and is_bound_once)
