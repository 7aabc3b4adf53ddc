"""Values without identities, which key the summaries of functions and describe fields and globals."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterator
from functools import lru_cache

from deinplace.analysis.domain.values import (
    DEVICE,
    GRAD,
    LIKELY,
    MAY_BE_EXACT,
    MAY_BE_TENSOR,
    NO_OBJECTS,
    NUMBER,
    OPAQUE,
    PLAIN,
    PRESUMED,
    SCALAR,
    SIZES,
    TENSOR,
    TEXT,
    UNSEEN,
    Bound,
    Constant,
    External,
    Flag,
    Home,
    Instance,
    Layer,
    Obj,
    Shape,
    Sketch,
    Value,
)
from deinplace.symbols.definitions import FLAG_NAME, Class, Function
from deinplace.syntax.spelling import annotated, last_name
from deinplace.syntax.trees import walk
from deinplace.torchfacts.promotion import MODEL

EMPTY = Sketch()
NO_SHAPES = EMPTY.shapes
UNKNOWN = Sketch(shapes=frozenset({Shape(OPAQUE)}))
UNKNOWN_TENSOR = UNKNOWN._replace(traits=LIKELY | GRAD, dtype=MODEL)
OUT_OF_SIGHT = Sketch(shapes=frozenset({Shape(OPAQUE, sharing=UNSEEN)}))
_IMPLIED = frozenset({NUMBER, TEXT, SIZES, PLAIN})
_SIZE_NAME = re.compile(r"(^|_)(size|shape)$|^(n|num)_")
_NUMBER_TYPES = frozenset({"int", "float"})


@lru_cache(maxsize=1 << 10)
def without_texts(atoms: frozenset[Hashable]) -> frozenset[Hashable]:
    return frozenset(TEXT if isinstance(item, Constant) and isinstance(item.value, str) else item for item in atoms)


@lru_cache(maxsize=1 << 15)
def interned(shape: Shape) -> Shape:
    """Returns one object for all equal shapes, so that comparing two nested ones need not descend."""
    return shape


@lru_cache(maxsize=1 << 12)
def without_detail(sketch: Sketch) -> Sketch:
    """Lets more calls share a summary. A value of unknown type may already be any number, text or constant."""
    atoms, shapes, traits, dtype = sketch
    kinds = {shape.kind for shape in shapes}
    if kinds == {TENSOR}:
        traits |= LIKELY
    elif kinds == {OPAQUE} and not traits & LIKELY:
        atoms = frozenset(item for item in atoms if not (isinstance(item, Constant) or item in _IMPLIED))
        traits |= SCALAR
    shapes = frozenset(
        interned(shape._replace(cells=frozenset((key, without_detail(inner)) for key, inner in shape.cells)))
        if shape.cells
        else shape
        for shape in shapes
    )
    return Sketch(atoms, shapes, traits, dtype)


@lru_cache(maxsize=1 << 15)
def contents(sketch: Sketch) -> frozenset[Hashable]:
    """Returns every function, class, layer and flag in a sketch, however deep."""
    return frozenset(_contents(sketch))


def _contents(sketch: Sketch) -> Iterator[Hashable]:
    yield from (item for item in sketch.atoms if isinstance(item, Flag | External | Function | Class))
    for kind, cells, _ in sketch.shapes:
        if isinstance(kind, Layer):
            yield from (Layer(None), *kind.flags)
        elif isinstance(kind, Bound):
            yield kind.function
        elif isinstance(kind, Instance):
            yield kind.cls
            for argument in kind.context or ():
                yield from contents(argument)
        for _, inner in cells:
            yield from contents(inner)


def clear_caches() -> None:
    """Empties this module's caches, which would keep the trees of earlier files alive."""
    for cached in (interned, contents, without_detail, without_texts):
        cached.cache_clear()


def holds_code(sketch: Sketch) -> bool:
    return bool(contents(sketch))


def judged_flags(sketch: Sketch) -> list[Flag]:
    return [item for item in contents(sketch) if isinstance(item, Flag) and item.node]


def for_any_caller(function: Function, parameter: ast.arg, default: Sketch | None) -> Sketch:
    """Returns what a parameter may be, going by its annotation, its default and its use."""
    name, scope = parameter.arg, function.scope
    annotation = annotated(parameter.annotation)
    given = default or EMPTY
    exact = 0 if name in scope.floating and not _may_be_embedded(function, name) else MAY_BE_EXACT
    if annotation == "Tensor" or name in scope.tensors:
        presumed = 0 if annotation == "Tensor" else PRESUMED
        return Sketch(given.atoms, frozenset({Shape(TENSOR)}), GRAD | presumed | exact, MODEL)
    if annotation == "device" or name.rpartition("_")[2] == "device":  # as torch's own functions call it
        return given.merged(UNKNOWN._replace(atoms=frozenset({DEVICE})))
    if FLAG_NAME.search(name):
        return given.merged(Sketch(frozenset({Flag(None)})))
    if annotation in _NUMBER_TYPES or name in scope.counts:
        return Sketch(given.atoms | {NUMBER}, traits=given.traits | (0 if annotation else PRESUMED))
    if given.atoms == {NUMBER}:
        return given._replace(traits=given.traits | PRESUMED | MAY_BE_TENSOR)
    if annotation == "bool" or given.atoms in ({Constant(True)}, {Constant(False)}):
        return Sketch(frozenset({PLAIN}))
    if function.name == "__init__" and name in scope.arrays_or_tensors:
        return given.merged(UNKNOWN._replace(traits=exact))
    if function.name == "__init__" or holds_code(given) or annotation == "str" or TEXT in given.atoms:
        return given.merged(UNKNOWN)
    types = set(map(last_name, walk(parameter.annotation))) if parameter.annotation else set()
    if _SIZE_NAME.search(name) or (types & _NUMBER_TYPES and "Tensor" not in types):
        return given.merged(UNKNOWN)
    likely = function.name == "forward" or name in scope.likely_tensors
    unknown = UNKNOWN_TENSOR if likely and not annotation else UNKNOWN._replace(traits=GRAD)
    return given.merged(unknown._replace(traits=unknown.traits | exact))


def _may_be_embedded(function: Function, name: str) -> bool:
    """Whether a layer that a parameter goes to may be an embedding, which takes integers, or hold one."""
    layers = function.scope.layers_given.get(name, ())
    uses = function.module.uses
    return any("emb" in layer.lower() or uses("Embedding") or uses("EmbeddingBag") for layer in layers)


def thaw(sketch: Sketch, home: Home | None, parent: Obj | None = None) -> Value:
    objects = []
    for shape in sketch.shapes:
        obj = Obj(shape.kind, max(shape.sharing, parent.sharing if parent else 0))
        obj.home, obj.shape, obj.known = home, shape, dict(shape.cells)
        if parent:
            obj.depth, obj.argument, obj.lasting = parent.depth + 1, parent.argument, parent.lasting
        else:
            obj.argument = home is not None
        objects.append(obj)
    return Value(sketch.atoms, frozenset(objects), NO_OBJECTS, sketch.traits, sketch.dtype)
