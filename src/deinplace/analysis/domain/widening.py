"""Widens the sketch of a field or a global to all that it may become later."""

from __future__ import annotations

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import (
    ANY,
    BUFFERS,
    DICT,
    LIST,
    ORDER,
    PLAIN,
    SEQUENTIAL,
    SHARED,
    Constant,
    Shape,
    Sketch,
)


def changeable(sketch: Sketch, sharing: int) -> Sketch:
    """Returns a sketch that allows for settings being reassigned, and for lists and dicts of data growing."""
    shapes = set()
    for shape in sketch.shapes:
        if shape.kind in BUFFERS:
            shape = shape._replace(sharing=max(shape.sharing, sharing))
        elif shape.kind in (LIST, DICT) and not any(sketches.holds_code(inner) for _, inner in shape.cells):
            shape = with_unknown_entry(shape)
        shapes.add(sketches.interned(shape))
    is_setting = any(isinstance(item, Constant) for item in sketch.atoms)
    return sketch._replace(atoms=sketch.atoms | {PLAIN} if is_setting else sketch.atoms, shapes=frozenset(shapes))


def of_global(sketch: Sketch, *, is_changed: bool) -> Sketch:
    """Returns what a global may hold at any time. `is_changed` says that a function adds or replaces its entries."""
    shapes = (with_unknown_entry(shape) if is_changed else shape for shape in changeable(sketch, SHARED).shapes)
    return sketch._replace(shapes=frozenset(sketches.interned(shape._replace(sharing=SHARED)) for shape in shapes))


def with_unknown_entry(shape: Shape) -> Shape:
    if shape.kind not in (LIST, DICT):
        return shape
    cells = dict(shape.cells)
    cells[ANY] = cells.get(ANY, sketches.EMPTY).merged(sketches.UNKNOWN)
    return shape._replace(cells=frozenset(cells.items()))


def with_any_entries(sketch: Sketch) -> Sketch:
    """Returns a container of layers or functions of which any may come first, or be one that is not seen."""
    shapes = set()
    for shape in sketch.shapes:
        if shape.kind in (LIST, DICT, SEQUENTIAL):
            cells = {key: inner for key, inner in shape.cells if key != ORDER}
            cells[ANY] = cells.get(ANY, sketches.EMPTY).merged(sketches.OUT_OF_SIGHT)
            shape = sketches.interned(shape._replace(cells=frozenset(cells.items())))
        shapes.add(shape)
    return sketch._replace(shapes=frozenset(shapes))
