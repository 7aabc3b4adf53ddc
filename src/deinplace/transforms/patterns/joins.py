"""Spells a store into one stretch of an axis as a `torch.cat` of that stretch and the rest."""

from __future__ import annotations

import ast
from typing import NamedTuple

from deinplace.transforms.editing.sites import Subject
from deinplace.transforms.patterns.indexing import Part
from deinplace.transforms.patterns.sizes import ScopeBindings


class Stretch(NamedTuple):
    """The entries of an axis that a store replaces, by their bounds. An end of the axis has none."""

    dim: int
    start: str
    stop: str

    @property
    def is_at_an_end(self) -> bool:
        return not (self.start and self.stop)

    def part_of(self, tensor: str) -> str:
        return self._sliced(tensor, self.start, self.stop)

    def joined(self, torch: str, tensor: str, value: str) -> str:
        before = [self._sliced(tensor, "", self.start)] if self.start else []
        after = [self._sliced(tensor, self.stop, "")] if self.stop else []
        return f"{torch}.cat([{', '.join([*before, value, *after])}]{f', dim={self.dim}' if self.dim else ''})"

    def _sliced(self, tensor: str, start: str, stop: str) -> str:
        bounds = f"{start}:{stop}"
        parts = [*[":"] * self.dim, bounds] if self.dim >= 0 else ["...", bounds, *[":"] * (-self.dim - 1)]
        return f"{tensor}[{', '.join(parts)}]"


def stretch(subject: Subject, part: Part) -> Stretch | None:
    """Returns the stretch that an index selects, if the rest of the axis lies on either side whatever its length."""
    node = part.node
    if not isinstance(node, ast.Slice):
        index = _integer(node)
        if index is None:
            return None
        return Stretch(part.dim, str(index or ""), str(index + 1 or ""))
    if node.step:
        return None
    start, stop = (None if _integer(node.lower) == 0 else node.lower), node.upper
    if start and stop:
        first, last = _integer(start), _integer(stop)
        is_ordered = first is not None and last is not None and (0 < first < last or first < last < 0)
        return Stretch(part.dim, str(first), str(last)) if is_ordered else None
    if not (bound := start or stop) or _may_be_none(ScopeBindings.around(subject, bound), bound):
        return None
    return Stretch(part.dim, subject.text(bound), "") if start else Stretch(part.dim, "", subject.text(bound))


def _may_be_none(bindings: ScopeBindings, bound: ast.expr) -> bool:
    """Whether a bound is not computed here. None would put the whole axis on both sides."""
    value = (isinstance(bound, ast.Name) and bindings.only_value(bound.id)) or bound
    is_size = all(not term or "#" in term for term in bindings.sum(bound))
    return not (is_size or isinstance(value, ast.BinOp | ast.UnaryOp))


def steps(torch: str, tensor: str, part: Part) -> str | None:
    """Returns a tensor of the positions that a slice such as `1::2` selects."""
    match part.node:
        case ast.Slice(None | ast.Constant(0 | 1) as start, None, ast.Constant(int(step))):
            return f"{torch}.arange({_integer(start) or 0}, {tensor}.size({part.dim}), {step}, device={tensor}.device)"
    return None


def _integer(node: ast.expr | None) -> int | None:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return -number
    return None
