"""The edits that give today's strict operations the shapes that the old ones accepted."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument, escaped, is_repeatable
from deinplace.legacy.rulings import Ruling, Rulings

_PADDED = "lacks the last dimensions, which `cat` took to be 1"


def dimension_of(file: OldFile, cat: ast.Call) -> int | None:
    dim = argument(cat, 1, "dim")
    if dim is None:
        return 0
    value = dim.value if isinstance(dim, ast.Constant) else file.facts[dim].integer
    return value if isinstance(value, int) and value >= 0 else None


def padded(file: OldFile, cat: ast.Call, rank: int, ranks: Sequence[int | None] = ()) -> Rulings:
    """Gives each piece of a `cat` the rank. `ranks` are those of the pieces that it spells out."""
    pieces = cat.args[0]
    if isinstance(pieces, ast.Tuple | ast.List) and len(ranks) == len(pieces.elts) and None not in ranks:
        for piece, own in zip(pieces.elts, ranks, strict=True):
            if own is not None and own < rank:
                yield file.rewrite(piece, "{self}" + ".unsqueeze(-1)" * (rank - own), _PADDED, raises=True)
        return
    name = file.names.unused("piece", within=file.text(cat))
    least, highest = (dimension_of(file, cat) or 0) + 1, str(rank)
    if rank > least and isinstance(pieces, ast.Name):  # in another call all of them may have a lower rank
        highest = f"max({least}, *map({file.torch}.Tensor.dim, {pieces.id}))"
    shape = f"{name}.shape + (1,) * ({highest} - {name}.dim())"
    # An empty vector joins anything, as it did.
    template = f"[{name}.reshape({shape}) if {name}.numel() else {name} for {name} in {{self}}]"
    yield file.rewrite(pieces, template, f"holds what {_PADDED}", raises=True)


def flattened(file: OldFile, operand: ast.expr, says: str) -> Ruling:
    return file.rewrite(operand, "{self}.reshape(-1)", says, raises=True)


def shaped_like(file: OldFile, operand: ast.expr, model: ast.expr, says: str) -> Ruling:
    """Returns the edit that gives an operand another's shape, if that one can be evaluated twice."""
    if not is_repeatable(model):
        return file.report(operand, says, "give both operands one shape")
    return file.rewrite(operand, f"{{self}}.reshape_as({escaped(file.text(model))})", says)
