"""Turns values into sketches, by what memory holds for them now."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from deinplace.analysis.domain.sketches import EMPTY, NO_SHAPES, OUT_OF_SIGHT, holds_code, interned, without_texts
from deinplace.analysis.domain.values import (
    ANY,
    ARRAY,
    AS_GIVEN,
    DICT,
    LIKELY,
    LIST,
    OPAQUE,
    ORDER,
    REPEATED,
    TENSOR,
    TUPLE,
    UNSEEN,
    Instance,
    Obj,
    Shape,
    Sketch,
    Value,
    holding,
)
from deinplace.analysis.limits import MAX_SKETCH_DEPTH
from deinplace.analysis.machine.memory import Memory
from deinplace.records.reasons import ReasonKind
from deinplace.records.verdicts import DoubtKind

Done = dict[tuple[Obj, int], Shape]


def freeze(memory: Memory, value: Value, depth: int = 0, done: Done | None = None) -> Sketch:
    atoms = value.atoms and without_texts(value.atoms)
    if not value.objects:
        return Sketch(atoms, NO_SHAPES, value.traits, value.dtype)
    done = {} if done is None else done
    shapes = set()
    for obj in value.objects:
        if (shape := done.get((obj, depth))) is None:
            shape = done[obj, depth] = _shape(memory, obj, depth, done)
        shapes.add(shape)
    return Sketch(atoms, _fewer(shapes), value.traits & ~AS_GIVEN, value.dtype)  # true of any argument or field


def _fewer(shapes: Collection[Shape]) -> frozenset[Shape]:
    """Merges containers of data that have the same keys, or their number would grow with each call."""
    if len(shapes) < 2:
        return frozenset(shapes)
    merged: dict[Hashable, Shape] = {}
    for shape in shapes:
        is_data = shape.kind in (LIST, TUPLE, DICT) and not any(holds_code(inner) for _, inner in shape.cells)
        key = (shape.kind, shape.sharing, frozenset(name for name, _ in shape.cells)) if is_data else shape
        if (other := merged.setdefault(key, shape)) != shape:
            theirs = dict(other.cells)
            cells = ((name, inner.merged(theirs[name])) for name, inner in shape.cells)
            cells = ((name, inner._replace(shapes=_fewer(inner.shapes))) for name, inner in cells)
            merged[key] = interned(shape._replace(cells=frozenset(cells)))
    return frozenset(merged.values())


def of_argument(memory: Memory, value: Value) -> Sketch:
    """Leaves out what the caller checks for itself, so that more calls share a summary."""
    if len(value.objects) == 1 and value.has(LIST):
        shape = _shape(memory, next(iter(value.objects)), 0, {}, is_argument=True)
        return Sketch(without_texts(value.atoms), frozenset({shape}), value.traits, value.dtype)
    if not value.objects or not value.only_buffers:
        return freeze(memory, value)
    kinds = {obj.kind for obj in value.objects}
    traits = value.traits & ~(REPEATED | AS_GIVEN)
    if value.tensor_like and ARRAY not in kinds and (traits & LIKELY or kinds == {TENSOR}):
        kinds, traits = {TENSOR if TENSOR in kinds else OPAQUE}, traits | LIKELY
    unseen = (
        UNSEEN
        if any(obj.kind == OPAQUE and obj.sharing == UNSEEN for obj in value.objects if not value.tensor_like)
        else 0
    )
    atoms = value.atoms and without_texts(value.atoms)
    return Sketch(atoms, frozenset(Shape(kind, sharing=unseen) for kind in kinds), traits, value.dtype)


def _shape(memory: Memory, obj: Obj, depth: int, done: Done, *, is_argument: bool = False) -> Shape:
    if obj.is_buffer:
        return Shape(obj.kind, sharing=obj.sharing)
    stored = memory.state.heap.get(obj)
    if obj.shape and not stored:
        return obj.shape
    if depth == MAX_SKETCH_DEPTH:
        inside = (inner.kind for inner in memory.reachable(holding(obj)))
        memory.doubt(
            [flag for kind in inside for flag in getattr(kind, "flags", ())],
            ReasonKind.NESTED_TOO_DEEPLY(),
            DoubtKind.UNTESTABLE,
        )
        return Shape(OPAQUE, sharing=UNSEEN)
    memory.program.budget.spend()
    own = stored or {} if obj.shape or isinstance(obj.kind, Instance) else {**obj.children, **(stored or {})}
    cells = {**obj.known, **{key: freeze(memory, value, depth + 1, done) for key, value in own.items()}}
    if isinstance(obj.kind, Instance):  # that is what any field which the class does not show is taken for
        cells = {key: sketch for key, sketch in cells.items() if sketch is not OUT_OF_SIGHT}
    elif obj.kind in (LIST, TUPLE, DICT) and not any(map(holds_code, cells.values())):
        is_empty = is_argument and cells.keys() == {ORDER}  # the callee may add layers, whose order matters
        cells = cells if is_empty else _without_order(cells, repeats=_repeats(own))
    return interned(Shape(obj.kind, frozenset(cells.items()), obj.sharing))


def _repeats(cells: dict[Hashable, Value]) -> bool:
    held = [obj for value in cells.values() for obj in value.objects]
    return len(held) != len(set(held))


def _without_order(cells: dict[Hashable, Sketch], *, repeats: bool) -> dict[Hashable, Sketch]:
    """Returns a container's cells without their order, which only layers need. More calls then share a summary."""
    plain: dict[Hashable, Sketch] = {}
    for key, sketch in cells.items():
        if key != ORDER:
            place = key if isinstance(key, int | str) else ANY
            plain[place] = plain.get(place, EMPTY).merged(
                sketch._replace(traits=sketch.traits | (REPEATED if repeats else 0))
            )
    return plain
