"""Views of one tensor that are known not to overlap."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Mapping
from typing import NamedTuple


class Offset(NamedTuple):
    """A multiple of a size, or of one if there is no `unit`."""

    times: int
    unit: Hashable = None


class Piece(NamedTuple):
    """A stretch of one dimension. `whole` names the tensor and the dimension."""

    whole: Hashable
    start: Offset
    end: Offset | None


def numbered(whole: Hashable, position: int) -> Piece:
    return Piece(whole, Offset(position), Offset(position + 1))


def apart(first: Piece | None, second: Piece | None) -> bool:
    if first is None or second is None or first.whole != second.whole:
        return False
    return _precedes(first, second) or _precedes(second, first)


def _precedes(first: Piece, second: Piece) -> bool:
    return first.end is not None and first.end.unit == second.start.unit and first.end.times <= second.start.times


def sliced(node: ast.Subscript, versions: Mapping[str, Hashable], *, is_signed: bool) -> Piece | None:
    """Returns the stretch that `x[..., k : 2 * k]` or `x[:, 1]` takes. `versions` tells a variable's values apart.

    If a bound may be negative, `2 * k` need not lie after `k`, and only equal bounds can be compared.
    """
    items = list(getattr(node.slice, "elts", [node.slice]))
    chosen = [item for item in items if not _takes_all(item)]
    if not isinstance(node.value, ast.Name) or node.value.id not in versions or len(chosen) != 1:
        return None
    (item,) = chosen
    whole = versions[node.value.id], tuple("" if other is item else type(other).__name__ for other in items)
    if not isinstance(item, ast.Slice):
        position = _offset(item, versions)
        return numbered(whole, position.times) if position and position.unit is None else None
    start = _offset(item.lower, versions) if item.lower else Offset(0)
    end = _offset(item.upper, versions) if item.upper else None
    if not start or (item.upper and not end):
        return None
    return Piece(whole, Offset(1, start), end and Offset(1, end)) if is_signed else Piece(whole, start, end)


def _takes_all(item: ast.expr) -> bool:
    if isinstance(item, ast.Slice):
        return not (item.lower or item.upper or item.step)
    return isinstance(item, ast.Constant) and item.value is ...


def _offset(node: ast.expr, versions: Mapping[str, Hashable]) -> Offset | None:
    match node:
        case ast.Constant(int(times)) if not isinstance(times, bool):
            return Offset(times)
        case ast.Name(name) if name in versions:
            return Offset(1, versions[name])
        case ast.Attribute(ast.Name(name), attribute) if name in versions and f".{attribute}" not in versions:
            return Offset(1, (versions[name], attribute))
        case ast.BinOp(ast.Constant(int(times)), ast.Mult(), size) | ast.BinOp(
            size, ast.Mult(), ast.Constant(int(times))
        ):
            offset = _offset(size, versions)
            return offset and Offset(times * offset.times, offset.unit)
    return None
