"""Python's operators and subscripts on abstract values."""

from __future__ import annotations

import ast

from deinplace.analysis.domain import pieces
from deinplace.analysis.domain.values import (
    A_NUMBER,
    A_TEXT,
    ANY,
    ANY_ENTRY,
    ARRAY,
    BARE,
    BY_ARGUMENT,
    DATA_SIZED,
    FRACTION,
    GAPS,
    GRAD,
    LIKELY,
    LIST,
    MAY_BE_TENSOR,
    MAY_BE_ZERO,
    NEGATIVE,
    NONE,
    NOTHING,
    NUMBER,
    OPAQUE,
    OVERLAPPING,
    PRESUMED,
    REPEATED,
    SCALAR,
    SEQUENTIAL,
    SIZES,
    SOME_SIZES,
    SOMETHING_PLAIN,
    STRIDED,
    TENSOR,
    TUPLE,
    UNSEEN,
    Instance,
    Value,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.facts import Save
from deinplace.analysis.machine.frame import Argument, Call, Frame
from deinplace.analysis.models import containers, dtypes, externals, tensors
from deinplace.torchfacts import operators
from deinplace.torchfacts.promotion import BOOL, INTEGERS, LONG, POSITIONS, promoted

METHODS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "bitwise_left_shift",
    ast.RShift: "bitwise_right_shift",
}


def binary(frame: Frame, node: ast.BinOp | ast.AugAssign, left: Argument, right: Argument) -> Value:
    both = join(left.value, right.value)
    result = NOTHING
    is_shown = isinstance(node.op, ast.Mod) or isinstance(left.node, ast.Constant | ast.JoinedStr)
    if left.value.is_text and (is_shown or not right.value.tensor_like):  # keys pass for text
        frame.read_all(both)
        return A_TEXT
    modelled = (LIST, TUPLE, SEQUENTIAL) if isinstance(node.op, ast.Add | ast.Mult) else ()
    if any(not obj.is_buffer and obj.kind not in modelled for obj in both.objects):
        return externals.unknown(frame, Call([left, right]))
    if both.has(*modelled):
        result = _of_sequences(frame, node, left.value, right.value)
        if not (left.value.tensor_like and right.value.tensor_like):
            return result
    if both.tensor_like and (operator := operators.method(METHODS[type(node.op)])):
        computed = tensors.apply(frame, operator, Call([left, right]))
        saved = frame.state.saved.get(next(iter(computed.objects)))
        if saved and isinstance(node, ast.BinOp) and frame.judged:
            frame.state.saved.update(
                dict.fromkeys(computed.objects, frozenset(save._replace(copyable=node) for save in saved))
            )
        result = join(result, computed.with_traits(both.traits & SCALAR if _all_scalar(left, right) else 0, SCALAR))
    elif both.has(ARRAY):
        result = fresh(ARRAY, dtype=both.dtype)
    elif both.has(OPAQUE):
        dtype = promoted(dtypes.of(left.value), dtypes.of(right.value))
        result = fresh(OPAQUE, both.traits & (frame.gradient_trait | DATA_SIZED | STRIDED), dtype)
        if operator := operators.method(METHODS[type(node.op)]):
            as_tensors = [side.value.with_traits(LIKELY) for side in (left, right)]
            result = result.with_traits(dtypes.exactness(operator, Call([left, right]), as_tensors))
        if isinstance(node.op, ast.Add | ast.Mult | ast.BitOr):  # perhaps containers, whose entries the new one shares
            frame.put(next(iter(result.objects)), ANY, both.buffers, replace=False)
    if left.value.atoms and right.value.atoms:
        numbers = both.atoms <= {NUMBER}
        plain = A_NUMBER if numbers else SOME_SIZES if SIZES in both.atoms else SOMETHING_PLAIN
        result = join(result, plain.with_traits(both.traits & (DATA_SIZED | PRESUMED | MAY_BE_TENSOR)))
    return result if both.tensor_like or result is NOTHING else _as_number(node.op, left.value, right.value, result)


def _as_number(op: ast.operator, left: Value, right: Value, result: Value) -> Value:
    """Returns the result of arithmetic on what may be numbers, with whether it may be zero, negative or a float."""
    fraction = FRACTION if isinstance(op, ast.Div) else (left.traits | right.traits) & FRACTION
    if isinstance(op, ast.Add | ast.Pow):
        zero = left.traits & MAY_BE_ZERO & (right.traits if isinstance(op, ast.Add) else MAY_BE_ZERO)
    else:
        zero = (left.traits | right.traits) & MAY_BE_ZERO if isinstance(op, ast.Mult) else MAY_BE_ZERO
    sign = NEGATIVE if isinstance(op, ast.Sub) else (left.traits | right.traits) & NEGATIVE
    return result.with_traits(fraction | zero | sign, MAY_BE_ZERO)


def _all_scalar(*operands: Argument) -> bool:
    return all(operand.value.traits & SCALAR or not operand.value.has(TENSOR) for operand in operands)


def _of_sequences(frame: Frame, node: ast.BinOp | ast.AugAssign, left: Value, right: Value) -> Value:
    kind = TUPLE if left.has(TUPLE) or not join(left, right).has(LIST, SEQUENTIAL) else LIST
    if isinstance(node.op, ast.Add):
        parts = [Argument(left, starred=True), Argument(right, starred=True)]
        return containers.make(frame, SEQUENTIAL if left.has(SEQUENTIAL) else kind, parts, node)
    repeated = left if left.has(LIST, TUPLE, SEQUENTIAL) else right
    copies = containers.make(frame, SEQUENTIAL if repeated.has(SEQUENTIAL) else kind)
    (obj,) = copies.objects
    containers.repeat(frame, obj, node, containers.elements(frame, repeated))
    return copies


def unary(frame: Frame, node: ast.UnaryOp, operand: Value) -> Value:
    if isinstance(node.op, ast.Not):
        frame.ask(operand)
        return SOMETHING_PLAIN
    if isinstance(node.op, ast.UAdd):
        return operand
    if not operand.objects:
        return operand.with_traits(NEGATIVE)
    if not operand.only_buffers:
        return externals.unknown(frame, Call([Argument(operand)]))
    kind = TENSOR if operand.tensor_like else ARRAY if operand.has(ARRAY) else OPAQUE
    traits = operand.traits & (SCALAR | DATA_SIZED | BARE | BY_ARGUMENT | frame.gradient_trait)
    traits |= operand.inherited_layout | (0 if operand.tensor_like else NEGATIVE)
    dtype = dtypes.of(operand)
    return fresh(kind, traits, dtype if isinstance(node.op, ast.Invert) else promoted(dtype, None))


def comparison(frame: Frame, node: ast.Compare, operands: list[Value]) -> Value:
    both = join_all(operands)
    frame.read_all(both)
    if all(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops) or not both.objects:
        return SOMETHING_PLAIN
    if both.tensor_like:
        is_bare = all(each.traits & BARE for each in operands if each.has(TENSOR))
        return fresh(TENSOR, both.traits & (DATA_SIZED | BARE * is_bare), BOOL)
    return fresh(ARRAY if both.has(ARRAY) else OPAQUE, dtype=BOOL)


def subscript(frame: Frame, node: ast.Subscript, owner: Value, parts: list[Argument]) -> Value:
    sliced = isinstance(node.slice, ast.Slice)
    result = NOTHING
    own = owner.buffers
    if own.objects:
        result = _of_buffer(frame, own, parts, sliced=sliced)
        if (own.tensor_like or len(parts) > 1) and own.piece is None and not own.traits & OVERLAPPING:
            is_signed = any(part.value.traits & NEGATIVE for part in parts)
            result = result._replace(piece=pieces.sliced(node, frame.versions, is_signed=is_signed))
        if bounded := [part.node for part in parts if isinstance(part.node, ast.Slice) and _is_bounded(part.node)]:
            result = result.with_traits(DATA_SIZED if any(map(_drops_entries, bounded)) else MAY_BE_ZERO)
    if owner.atoms:
        plain = Value(owner.atoms, traits=owner.traits & DATA_SIZED)
        result = join(result, plain.with_traits(MAY_BE_ZERO) if sliced else containers.view_of(frame, plain))
    for obj in owner.objects - own.objects:
        if isinstance(obj.kind, Instance) and (method := frame.program.classes.method(obj.kind.cls, "__getitem__")):
            key = parts[0] if len(parts) == 1 else Argument(containers.make(frame, TUPLE, parts))
            found = frame.invoke(Value(frozenset({method})), Call([Argument(holding(obj)), key]))
        elif not containers.is_indexable(frame, obj):
            found = externals.unknown(frame, Call([Argument(holding(obj)), *parts]))
        elif sliced:
            kind = SEQUENTIAL if isinstance(obj.kind, Instance) else obj.kind
            found = containers.mapped(frame, holding(obj), lambda entry: entry, kind)
            for copy in found.objects:
                containers.cut(frame, copy, node.slice)
        else:
            found = containers.item(frame, obj, containers.constant_key(node.slice))
            if found is NOTHING and obj.kind == LIST:  # unseen code has filled it, and each read finds the same
                frame.put(obj, ANY, found := fresh(OPAQUE, REPEATED, sharing=UNSEEN), replace=False)
        result = join(result, found)
    return fresh(OPAQUE, sharing=UNSEEN) if result is NOTHING else result


def _is_bounded(part: ast.Slice) -> bool:
    return bool(part.lower or part.upper)


def _drops_entries(part: ast.Slice) -> bool:
    """Whether it takes a count from the length, as `1:` and `:-1` do, and so may leave nothing."""
    if part.upper is None:
        return part.lower is not None and not isinstance(part.lower, ast.UnaryOp)
    return isinstance(part.upper, ast.UnaryOp)


def _of_buffer(frame: Frame, owner: Value, parts: list[Argument], *, sliced: bool) -> Value:
    indexed_by_tensor = any(part.value.has(TENSOR) for part in parts)
    gained = LIKELY if indexed_by_tensor and (not owner.has(ARRAY)) else 0
    if any(part.value.maybe_tensor and part.value.dtype not in INTEGERS for part in parts):
        gained |= MAY_BE_ZERO  # it may be a mask
    save_indices(frame, owner, parts)
    copying = [part.value for part in parts if _copies(part.value)]
    if not copying:
        view = owner if sliced else containers.view_of(frame, owner)
        if len(parts) == 1 and not sliced and owner.has(OPAQUE) and (parts[0].value.is_text or not owner.tensor_like):
            view = view.with_traits(ANY_ENTRY)
        has_axes = any(isinstance(part.node, ast.Slice) or part.value == NONE for part in parts)
        return view.with_traits(gained | (GAPS if len(parts) > 1 or sliced else 0), SCALAR if has_axes else 0)
    masked = DATA_SIZED if any(index.dtype == BOOL for index in copying) else join_all(copying).traits & DATA_SIZED
    traits = owner.traits & (LIKELY | BARE | BY_ARGUMENT | frame.gradient_trait) | masked | gained
    kind = TENSOR if owner.tensor_like else ARRAY if owner.has(ARRAY) else OPAQUE
    # A tensor without dimensions selects a view, as an integer does.
    may_be_view = kind == OPAQUE or all(index.has(TENSOR) and index.dtype not in (BOOL, POSITIONS) for index in copying)
    if not may_be_view:
        return fresh(kind, traits, owner.dtype)
    dtype = LONG if owner.dtype == POSITIONS else owner.dtype  # it may be such a tensor in turn
    return fresh(kind, traits, dtype).with_doubtful(owner.objects | owner.doubtful)


def _copies(index: Value) -> bool:
    """Whether this part of a subscript selects by mask or by a list of positions."""
    if index.atoms or not index.objects:
        return False
    if index.dtype == BOOL and index.only_buffers:
        return True
    is_listed = all(obj.kind in (TENSOR, ARRAY, LIST) for obj in index.objects)
    return is_listed and (index.dtype == BOOL or not index.traits & SCALAR)


def save_indices(frame: Frame, indexed: Value, parts: list[Argument]) -> None:
    if indexed.traits & GRAD and frame.grad != "off":
        for part in parts:
            if part.value.has(TENSOR) and _copies(part.value):
                node, is_firm = part.node if frame.judged else None, tensors.is_shown_to_be_floating(indexed)
                frame.save(part.value, Save("indexing", frame.location, False, node, is_firm, not is_firm))
