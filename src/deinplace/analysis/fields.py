"""What fields and globals may hold at any time, given what they were first set to."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from deinplace.analysis import relevance, sketches
from deinplace.analysis.values import (
    ANY,
    BUFFERS,
    DICT,
    LIST,
    MIXED,
    NONE,
    PLAIN,
    SHARED,
    TENSOR,
    Constant,
    Instance,
    Shape,
    Sketch,
)

if TYPE_CHECKING:
    from deinplace.analysis.program import Program


def constructed(program: Program, instance: Instance) -> dict[Hashable, Sketch]:
    constructor = program.method(instance.cls, "__init__")
    if constructor and relevance.is_inherited_from_framework(program, instance.cls, constructor):
        return {}
    blank = Sketch(shapes=frozenset({Shape(Instance(instance.cls, None))}))
    summary = constructor and program.summary(constructor, (blank, *(instance.context or ())), "on")
    if not (constructor and summary):
        return {}
    frame = program.frame(constructor.module)
    frame.state.heap = summary.heap
    itself = (None, constructor.positional[0].arg) if constructor.positional else None
    cells = next((cells for obj, cells in summary.heap.items() if obj.home == itself), {})
    held = [obj for value in cells.values() for obj in value.objects]
    changed = {name for base in program.ancestry(instance.cls) for name in base.reassigned}
    fields = {}
    for key, value in cells.items():
        others_hold = any(obj.home or obj in summary.kept.objects or held.count(obj) > 1 for obj in value.objects)
        sketch = _changeable(sketches.freeze(frame, value), SHARED * others_hold)
        if key in changed:
            sketch = sketch.merged(sketches.UNKNOWN_TENSOR if _may_become_tensor(sketch) else sketches.UNKNOWN)
        is_recast = key in changed and any(key in base.recast for base in program.ancestry(instance.cls))
        fields[key] = sketch._replace(dtype=MIXED) if is_recast else sketch
    return fields


def _may_become_tensor(sketch: Sketch) -> bool:
    return any(shape.kind == TENSOR for shape in sketch.shapes) or sketch == Sketch(NONE.atoms)


def _changeable(sketch: Sketch, sharing: int) -> Sketch:
    """Settings can be reassigned from outside, and lists and dicts of data can be added to."""
    shapes = set()
    for shape in sketch.shapes:
        if shape.kind in BUFFERS:
            shape = shape._replace(sharing=max(shape.sharing, sharing))
        elif shape.kind in (LIST, DICT) and not any(sketches.holds_code(inner) for _, inner in shape.cells):
            cells = dict(shape.cells)
            cells[ANY] = cells.get(ANY, sketches.EMPTY).merged(sketches.UNKNOWN)
            shape = shape._replace(cells=frozenset(cells.items()))
        shapes.add(sketches.interned(shape))
    is_setting = any(isinstance(item, Constant) for item in sketch.atoms)
    return sketch._replace(atoms=sketch.atoms | {PLAIN} if is_setting else sketch.atoms, shapes=frozenset(shapes))


def of_global(sketch: Sketch) -> Sketch:
    shapes = _changeable(sketch, SHARED).shapes
    return sketch._replace(shapes=frozenset(sketches.interned(shape._replace(sharing=SHARED)) for shape in shapes))
