"""What fields and globals may hold at any time, given what they were first set to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from functools import partial

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import (
    ARRAY,
    DICT,
    ITSELF,
    LEAF,
    LIKELY,
    LIST,
    NONE,
    NUMBER,
    SEQUENTIAL,
    SHARED,
    TENSOR,
    Home,
    Instance,
    Shape,
    Sketch,
    Value,
)
from deinplace.analysis.domain.widening import changeable, with_any_entries
from deinplace.analysis.interpreter import relevance
from deinplace.analysis.interpreter.statements import top_level_frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.program import Program
from deinplace.analysis.machine.summary_store import Summary
from deinplace.symbols.definitions import ANY_PART, Class, Function
from deinplace.torchfacts.promotion import MIXED, MODEL, either


def constructed(program: Program, instance: Instance) -> dict[Hashable, Sketch]:
    constructor = program.classes.method(instance.cls, "__init__")
    if constructor and relevance.is_inherited_from_framework(program, instance.cls, constructor):
        return {}
    blank = Sketch(shapes=frozenset({Shape(Instance(instance.cls, None))}))
    summary = constructor and program.summaries.get(constructor, (blank, *(instance.context or ())), "on")
    if not (constructor and summary):
        return {}
    frame = top_level_frame(program, constructor.module)
    frame.state.heap = summary.heap
    cells = _cells_of_self(constructor, summary)
    held = [obj for value in cells.values() for obj in value.objects]
    inside = {key: frame.reachable(value) for key, value in cells.items()}
    holders = Counter(obj for objects in inside.values() for obj in objects if obj.kind in (TENSOR, ARRAY))
    changed = {name for base in program.classes.ancestry(instance.cls) for name in base.reassigned}
    module, surroundings = instance.cls.module, program.surroundings
    fields, outside = {}, partial(surroundings.is_set_from_outside, module)
    for key, value in cells.items():
        others_hold = any(obj.home or obj in summary.kept.objects or held.count(obj) > 1 for obj in value.objects)
        others_hold |= any(holders[obj] > 1 for obj in inside[key])
        sketch = changeable(freeze(frame, value), SHARED if others_hold else 0)
        if others_hold:
            sketch = _shared(program, sketch, layers_too=any(held.count(obj) > 1 for obj in value.objects))
        if isinstance(key, str) and _is_container_of_code(sketch) and surroundings.has_entries_changed(module, key):
            sketch = with_any_entries(sketch)
        if key in changed or (ANY_PART in changed and sketches.holds_code(sketch)):
            other = sketches.UNKNOWN_TENSOR if _may_become_tensor(sketch) else sketches.UNKNOWN
            sketch = sketch.merged(other._replace(dtype=None))
        elif isinstance(key, str) and (sketches.holds_code(sketch) or NUMBER in sketch.atoms) and outside(key):
            sketch = sketch.merged(sketches.UNKNOWN)
        is_parameter = sketch.dtype == MODEL and sketch.traits & LEAF
        is_set_elsewhere = isinstance(key, str) and _is_tensor(sketch) and not is_parameter and outside(key)
        fields[key] = sketch._replace(dtype=MIXED) if is_set_elsewhere else sketch
    elsewhere = (summary.kept.objects, summary.kept.doubtful, *inside.values())
    if any(obj.home == _home_of_self(constructor) for objects in elsewhere for obj in objects):
        fields[ITSELF] = sketches.EMPTY
    return _with_later_dtypes(program, instance.cls, fields)


def _shared(program: Program, sketch: Sketch, *, layers_too: bool) -> Sketch:
    """Marks the objects of a field that has other names too, so that what is stored in them counts as kept."""

    def marked(shape: Shape) -> Shape:
        if isinstance(shape.kind, Instance):
            is_state = layers_too or not program.classes.is_module(shape.kind.cls)
        else:
            is_state = shape.kind in (LIST, DICT) and not any(sketches.holds_code(inner) for _, inner in shape.cells)
        return sketches.interned(shape._replace(sharing=SHARED)) if is_state else shape

    return sketch._replace(shapes=frozenset(map(marked, sketch.shapes)))


def _with_later_dtypes(program: Program, cls: Class, fields: dict[Hashable, Sketch]) -> dict[Hashable, Sketch]:
    """Adds the dtypes of the tensors that other methods assign."""
    tensors = {key for key, sketch in fields.items() if _is_tensor(sketch) or sketch.traits & LIKELY}
    built = Sketch(shapes=frozenset({Shape(Instance(cls, None), frozenset(fields.items()))}))
    for method in (
        method for base in program.classes.ancestry(cls) for method in base.reassigning if method.takes_self
    ):
        if not (keys := tensors & method.scope.attributes_set):
            continue
        context = (built, *(program.globals.any_argument(method, parameter) for parameter in method.parameters[1:]))
        summary = program.summaries.get(method, context, "on")
        cells = _cells_of_self(method, summary) if summary else dict.fromkeys(keys, Value(dtype=MIXED))
        for key in keys & cells.keys():
            fields[key] = fields[key]._replace(dtype=either(fields[key].dtype, cells[key].dtype))
    return fields


def _cells_of_self(method: Function, summary: Summary) -> dict[Hashable, Value]:
    return next((cells for obj, cells in summary.heap.items() if obj.home == _home_of_self(method)), {})


def _home_of_self(method: Function) -> Home:
    return Home(None, method.positional[0].arg if method.positional else "")


def _is_container_of_code(sketch: Sketch) -> bool:
    return any(shape.kind in (LIST, DICT, SEQUENTIAL) for shape in sketch.shapes) and sketches.holds_code(sketch)


def _is_tensor(sketch: Sketch) -> bool:
    return any(shape.kind == TENSOR for shape in sketch.shapes)


def _may_become_tensor(sketch: Sketch) -> bool:
    return _is_tensor(sketch) or sketch == Sketch(NONE.atoms)
