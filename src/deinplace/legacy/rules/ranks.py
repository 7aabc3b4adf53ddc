"""Adapts `cat`, `dot` and stores, which went by numbers of elements where they now go by ranks."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.values import OldValue
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import makers, own_nodes
from deinplace.legacy.patterns.scalars import under_conversions
from deinplace.legacy.patterns.shapes import dimension_of, flattened, padded
from deinplace.legacy.rulings import Rulings

_STORED = "was stored element by element"


def _propose(file: OldFile) -> Rulings:
    if file.era == "0.4":
        return
    for call, _ in file.functions("cat"):
        yield from _joined(file, call)
    for _, *operands in file.operations("dot"):
        yield from _product(file, *operands)
    for node in file.each(ast.Assign):
        if isinstance(target := node.targets[0], ast.Subscript) and len(node.targets) == 1:
            yield from _stored(
                file, file.facts[target.value], _slot_rank(file, target), node.value, _ends_in_one(file, target)
            )
    for call, receiver, _ in file.methods("copy_"):
        if call.args:
            owner = file.facts[receiver]
            yield from _stored(file, owner, owner.rank, call.args[0], owner.last == 1)


def _joined(file: OldFile, call: ast.Call) -> Rulings:
    if not call.args or (dim := dimension_of(file, call)) is None:
        return
    pieces = call.args[0]
    is_spelt = isinstance(pieces, ast.Tuple | ast.List)
    values = [
        file.facts[each] for each in (pieces.elts if isinstance(pieces, ast.Tuple | ast.List) else _added(file, pieces))
    ]
    ranks = [None if value.selected or value.kind != "tensor" else value.rank for value in values]
    ranks = ranks or [file.facts[pieces].contents().rank]
    known = {rank for rank in ranks if rank is not None}
    if not known or 0 in known:  # what lost its one dimension has a rule of its own
        return
    if len(known) > 1 or min(known) <= dim or (not is_spelt and _may_lose_column(values)):
        yield from padded(file, call, max(*known, dim + 1), ranks if is_spelt else ())


def _may_lose_column(values: list[OldValue]) -> bool:
    """Whether one piece is a column and another is a reduction of unknown rank, which may lack that dimension."""
    return any(value.last == 1 and value.rank for value in values) and any(
        value.rank is None and value.per_sample for value in values
    )


def _added(file: OldFile, pieces: ast.expr) -> list[ast.expr]:
    """Returns what its function puts into the list of that name."""
    found: list[ast.expr] = []
    for node in own_nodes(file.scope_of(pieces).body) if isinstance(pieces, ast.Name) else ():
        match node:
            case ast.Assign([ast.Name(id=name)], ast.List(elts=items)) if name == ast.unparse(pieces):
                found += items
            case ast.Call(ast.Attribute(ast.Name(id=name), "append"), [item]) if name == ast.unparse(pieces):
                found.append(item)
    return found


def _product(file: OldFile, left: ast.expr, right: ast.expr) -> Rulings:
    values = file.facts[left], file.facts[right]
    call = file.parents[right]
    is_torch = isinstance(call, ast.Call) and bool(file.dotted(call.func))
    ranks = {value.rank for value in values}
    may_be_matrix = bool(ranks - {None, 1}) or (ranks == {None} and not file.beside_migrated)
    if (is_torch or values[0].kind == "tensor") and may_be_matrix:
        for operand, value in zip((left, right), values, strict=True):
            if value.rank != 1:
                yield flattened(file, operand, "was flattened by `dot`")


def _slot_rank(file: OldFile, target: ast.Subscript) -> int | None:
    rank = file.facts[target.value].rank
    indices = target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
    if rank is None or not all(isinstance(each, ast.Slice) or file.facts[each].kind == "number" for each in indices):
        return None
    return rank - sum(not isinstance(each, ast.Slice) for each in indices)


def _ends_in_one(file: OldFile, target: ast.Subscript) -> bool:
    """Whether the last dimension of a slot has size 1."""
    owner = file.facts[target.value]
    indices = target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
    if len(indices) != owner.rank:
        return owner.last == 1
    match indices[-1]:
        case ast.Slice(ast.expr() as lower, ast.expr() as upper, None):
            return ast.unparse(upper) == f"{ast.unparse(lower)} + 1"
    return isinstance(indices[-1], ast.Slice) and owner.last == 1


def _stored(file: OldFile, owner: OldValue, slot: int | None, source: ast.expr, ends_in_one: bool) -> Rulings:
    value = file.facts[source]
    if owner.kind != "tensor" or value.kind != "tensor" or not slot or value.single:
        return
    is_column = value.last == 1 or any(
        "keepdim=True" in ast.unparse(maker) for maker in makers(file, under_conversions(source)[0])
    )
    if slot == 1 and value.rank != 1 and (is_column or value.rank):
        yield flattened(file, source, _STORED)
    elif value.last == 1 and value.rank == slot + 1:
        yield file.rewrite(source, "{self}.squeeze(-1)", _STORED, raises=True)
    elif slot == 2 and value.rank == 1 and ends_in_one:
        yield file.rewrite(source, "{self}.unsqueeze(1)", _STORED, raises=True)


RULE = legacy_rule(
    "legacy-ranks",
    _propose,
    "The operands of `cat`, `dot` and a store get the ranks that these need",
    "Before PyTorch 0.4, `cat` took missing last dimensions to be 1, `dot` flattened its operands, and a store "
    "needed only the right number of elements.",
    "table = torch.zeros(3, 2)\ntable[:, 0] = torch.ones(3, 1)",
    *("ones(3, 1)", "ones(3, 1).reshape(-1)"),
)
