"""Operators and indexing. A result's dtype is the one it has once the rules have been applied."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from deinplace.legacy.inference.facts import InferredFacts
from deinplace.legacy.inference.values import (
    ARRAY,
    BINARY,
    FLOAT,
    INT,
    INTEGRAL,
    NOTHING,
    NUMBER,
    TEXT,
    UNKNOWN,
    Dtype,
    OldValue,
    Wrap,
    join,
    list_of,
    literal,
    tuple_of,
    volatility,
)

SLICE = OldValue("external", ref="slice")
ELLIPSIS = OldValue("external", ref="Ellipsis")


def derived(*operands: OldValue) -> OldValue:
    """Returns a new tensor of which only the lineage is known."""
    sources = [leaf for operand in operands for leaf in operand.leaves() if leaf.kind in ("tensor", "unknown")]
    wraps = {source.wrap for source in sources}
    # Variables and plain tensors did not mix. A factory's result proves less, in case the file is misdated.
    wrap: Wrap | None = "variable" if "variable" in wraps else "data" if "data" in wraps else None
    if wraps == {"made"}:
        wrap = "made"
    return OldValue("tensor", wrap=wrap, grad=any(source.grad for source in sources), volatile=volatility(sources))


def broadcast(*operands: OldValue) -> OldValue:
    """Returns the result of an elementwise operation, but for its dtype."""
    shaped = [value for value in operands if value.kind in ("tensor", "unknown") and value.rank != 0]
    result = derived(*operands)._replace(strided=any(value.strided for value in operands))
    if not shaped:
        return result._replace(rank=0, single=True)
    ranks = [value.rank for value in shaped if value.rank is not None]
    lasts = {value.last for value in shaped}
    return result._replace(
        rank=max(ranks) if len(ranks) == len(shaped) or max(ranks, default=0) >= 4 else None,
        last=lasts.pop() if len(lasts) == 1 else None,
        single=all(value.single for value in shaped),
        taken_at=shaped[0].taken_at if len(shaped) == 1 else None,
        selected=len(shaped) == 1 and shaped[0].selected,
        per_sample=any(value.per_sample for value in shaped),
    )


def compared(*operands: OldValue) -> OldValue:
    result = broadcast(*operands)
    if result.wrap is None and any(operand.plain for operand in operands):
        result = result._replace(wrap="made")
    return result._replace(dtype="mask", grad=False, natural=True)


def as_number(tensor: OldValue) -> OldValue:
    dtype: Dtype | None = "long" if tensor.dtype in INTEGRAL else "float" if tensor.dtype == "float" else None
    return NUMBER._replace(dtype=dtype, natural=tensor.natural)


def binary(node: ast.AST, op: ast.operator, left: OldValue, right: OldValue, facts: InferredFacts) -> OldValue:
    kinds = {left.kind, right.kind}
    if "nothing" in kinds:
        return NOTHING
    if left.kind == "text":
        return TEXT
    if "sequence" in kinds:
        return _sequence_operation(op, left, right, facts)
    if "tensor" in kinds:
        result = _tensor_operation(op, left, right, facts)
    elif "array" in kinds:
        return ARRAY._replace(rank=0 if {left.rank, right.rank} == {0, None} and "number" in kinds else None)
    elif kinds == {"number"}:
        result = _number_operation(op, left, right)
    else:
        dtype = next((side.dtype for side in (left, right) if side.kind == "unknown" and side.dtype == "float"), None)
        result = broadcast(left, right)._replace(kind="unknown", dtype=dtype)
    if result.dtype == "float" or "float" in (left.dtype, right.dtype):
        return result
    marks = {mark for mark in left.marks | right.marks if not isinstance(mark, ast.Call)}
    if isinstance(op, ast.Div) or (isinstance(op, ast.Sub) and left.constant == 1):
        marks.add(node)
    return result._replace(marks=frozenset(marks)) if not isinstance(op, ast.FloorDiv) else result


def _sequence_operation(op: ast.operator, left: OldValue, right: OldValue, facts: InferredFacts) -> OldValue:
    if isinstance(op, ast.Mult):
        sequence, count = (left, right) if left.kind == "sequence" else (right, left)
        if count.kind == "number":
            facts.use(count, "integer")
        return list_of(sequence.contents()) if count.kind not in ("array", "tensor") else UNKNOWN
    if left.items is not None and right.items is not None and len(left.items + right.items) <= 8:
        return tuple_of(left.items + right.items)
    return list_of(join(left.contents(), right.contents())) if isinstance(op, ast.Add) else UNKNOWN


def _number_operation(op: ast.operator, left: OldValue, right: OldValue) -> OldValue:
    if "float" in (left.dtype, right.dtype):
        return FLOAT
    if isinstance(op, ast.Div) or (isinstance(op, ast.Pow) and not right.natural):
        return NUMBER
    natural = left.natural and right.natural and not isinstance(op, ast.Sub)
    return (INT if left.whole_number and right.whole_number else NUMBER)._replace(natural=natural)


def _tensor_operation(op: ast.operator, left: OldValue, right: OldValue, facts: InferredFacts) -> OldValue:
    if isinstance(op, ast.MatMult):
        return product(left, right)
    if isinstance(op, ast.Div | ast.Pow) or "float" in (left.dtype, right.dtype):
        facts.use(left, "float")
        facts.use(right, "float")
    natural = left.natural and right.natural and not isinstance(op, ast.Sub)
    dtype = _result_dtype(op, left, right)
    result = broadcast(left, right)
    return result._replace(dtype=dtype, natural=natural, grad=result.grad and dtype not in INTEGRAL)


def _result_dtype(op: ast.operator, left: OldValue, right: OldValue) -> Dtype | None:
    """Returns an operation's dtype. Its tensors had to share one, and a number never changed it."""
    dtypes = {value.dtype for value in (left, right) if value.kind == "tensor"} - {None}
    if "float" in dtypes:
        return "float"
    if "mixed" in dtypes or (dtypes and "float" in (left.dtype, right.dtype)):
        return "mixed"
    if not dtypes or "long" in dtypes:
        return "long" if dtypes else None
    numbers = [value for value in (left, right) if value.kind == "number"]
    if isinstance(op, ast.Sub) and left.constant == 1:
        return "mask" if dtypes == {"mask"} else "byte"
    if numbers:
        return "byte" if dtypes == {"byte"} else "long"
    if isinstance(op, ast.Add) or "byte" in dtypes:
        return "byte"
    return "mask" if left.dtype == right.dtype == "mask" else "bits"


def product(left: OldValue, right: OldValue) -> OldValue:
    result = derived(left, right)._replace(dtype="float")
    if left.rank is None or right.rank is None:
        return result
    if 1 in (left.rank, right.rank):
        rank = max(left.rank, right.rank) - 1
        return result._replace(rank=rank, single=rank == 0)
    return result._replace(rank=max(left.rank, right.rank), last=right.last)


def unary(node: ast.UnaryOp, operand: OldValue) -> OldValue:
    if isinstance(node.op, ast.Not):
        return INT
    if isinstance(node.op, ast.USub) and isinstance(operand.constant, int | float):
        return literal(-operand.constant)
    marks = frozenset(mark for mark in operand.marks if not isinstance(mark, ast.Call))
    result = operand._replace(natural=False, constant=None, marks=marks)
    if isinstance(node.op, ast.Invert):
        return result._replace(dtype="mask") if operand.dtype in BINARY else result.marked(node)
    return result


def subscript(
    owner: OldValue, index: OldValue, parts: Sequence[OldValue], facts: InferredFacts, wrapped_era: bool
) -> OldValue:
    """Returns the result of indexing. `parts` are the indices between the commas."""
    if "nothing" in (owner.kind, index.kind):
        return NOTHING
    if owner.kind in ("mapping", "sequence"):
        facts.use_as_number(index)
    if owner.kind == "mapping":
        return owner.contents()
    for part in parts:
        facts.use(part, "integer")
    if owner.kind in ("sequence", "layer"):
        if index.ref == "slice":
            if owner.items is not None and isinstance(index.constant, tuple):
                return owner._replace(items=owner.items[slice(*index.constant)])
            return owner._replace(items=None, element=owner.contents())
        if owner.items and index.integer is not None and -len(owner.items) <= index.integer < len(owner.items):
            return owner.items[index.integer]
        return owner.contents()
    if owner.kind == "text":
        return TEXT._replace(ref=owner.ref)
    if owner.kind == "unknown":
        return OldValue(wrap=owner.wrap, grad=owner.grad, volatile=owner.volatile, strided=owner.strided)
    if owner.kind not in ("tensor", "array"):
        return UNKNOWN
    result = _indexed(owner, parts)
    if result.rank == 0 and (owner.kind == "array" or (wrapped_era and owner.plain) or owner.rank == 0):
        return as_number(owner) if owner.kind == "array" or owner.plain else result
    return result


def _indexed(owner: OldValue, parts: Sequence[OldValue]) -> OldValue:
    result = owner._replace(rank=None, last=None, constant=None, selected=False, thinned=False, taken_at=None)
    if len(parts) == 1 and parts[0].kind == "number" and owner.single and owner.rank is None:
        return result._replace(rank=0)
    advanced = [part for part in parts if part.kind in ("tensor", "sequence", "array")]
    if advanced:
        selected = any(part.dtype in BINARY or part.selected for part in advanced)
        result = result._replace(marks=frozenset(), single=False, selected=selected)
    if owner.rank is None or any(part.kind == "unknown" for part in parts):
        return result
    if sum(part.kind != "none" and part != ELLIPSIS for part in parts) > max(owner.rank, 1):
        return result  # it had more dimensions than was thought
    rank = owner.rank + sum((part.kind == "none") - (part.kind == "number") for part in parts)
    if len(advanced) == 1 and advanced[0].dtype in BINARY and (owner.rank == 1 or advanced[0].rank is not None):
        rank += 1 - (advanced[0].rank or 1)
    elif advanced:
        ranks = [part.rank for part in advanced if part.dtype == "long" and part.rank is not None]
        if len(ranks) < len(advanced):
            return result
        rank += max(1, *ranks) - len(advanced)
    keeps_last = len(parts) < owner.rank and ELLIPSIS not in parts and not advanced
    return result._replace(
        rank=max(rank, 0), last=owner.last if keeps_last else None, single=result.single or rank <= 0
    )


def iterated(value: OldValue, facts: InferredFacts, wrapped_era: bool) -> OldValue:
    """Returns one item of a loop over the value."""
    if value.kind in ("mapping", "object"):
        return UNKNOWN
    return subscript(value, INT, [INT], facts, wrapped_era)
