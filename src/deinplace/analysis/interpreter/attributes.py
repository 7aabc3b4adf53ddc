"""Loading and storing the attributes of abstract values."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable
from functools import lru_cache

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import (
    A_NUMBER,
    ACTIVATED,
    ANY,
    BARE,
    CONTAINERS,
    DATA_SIZED,
    DEVICE,
    DICT,
    GRAD,
    HIDDEN,
    LEAF,
    LIKELY,
    MAY_BE_EXACT,
    NONE,
    NOTHING,
    NUMBER,
    OPAQUE,
    PARTIAL,
    SEQUENTIAL,
    SHARED,
    SOME_SIZES,
    SOMETHING_PLAIN,
    SPLIT,
    STRIDED,
    TARGET,
    TENSOR,
    TUPLE,
    UNSEEN,
    Bound,
    Constant,
    External,
    Instance,
    Layer,
    Obj,
    Sketch,
    Value,
    atom,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.interpreter.functions import call_function
from deinplace.analysis.limits import MANY_CLASSES, MAX_ALTERNATIVES, MAX_UNKNOWN_DEPTH
from deinplace.analysis.machine.frame import Argument, Call, Frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.models import containers, dtypes, externals, tensors
from deinplace.records.reasons import ReasonKind
from deinplace.records.verdicts import DoubtKind
from deinplace.symbols.activations import activated_layers
from deinplace.symbols.definitions import Class, Function, Package
from deinplace.syntax.spelling import prefix_of
from deinplace.syntax.texts import pattern_of
from deinplace.torchfacts import operators
from deinplace.torchfacts.tables import METADATA, canonical

_OF_THIS_TENSOR = frozenset({"grad", "_version", "_base"})  # a new tensor would have its own
_LAYERS = atom(External("torch.nn"))
VIEWS = frozenset({"T", "mT", "H", "mH", "real", "imag"})


def load(frame: Frame, owner: Value, name: str, *, called: bool = False) -> Value:
    result = NOTHING
    buffers = []
    for obj in owner.objects:
        if obj.is_buffer:
            buffers.append(obj)
        else:
            result = join(result, _of_object(frame, obj, name))
    if buffers:
        result = join(_of_tensor(frame, owner.only(buffers), name), result)
    for item in owner.atoms:
        if isinstance(item, External):
            result = join(result, _external_member(item.dotted, name))
        elif isinstance(item, Package):
            result = join(result, frame.program.globals.member(item, name))
        elif isinstance(item, Class):
            result = join(result, of_class(frame, item, name, NOTHING) or fresh(OPAQUE, sharing=SHARED))
        elif isinstance(item, Function):  # its attributes are a place to keep things
            frame.program.memo.note_escape([item])
            result = join(result, fresh(OPAQUE, sharing=SHARED))
        elif item != Constant(None) and not called:
            result = join(result, A_NUMBER if item == NUMBER else SOMETHING_PLAIN)
    if name == "device":
        return join(result, atom(DEVICE))
    return result


@lru_cache(maxsize=1 << 12)
def _external_member(owner: str, name: str) -> Value:
    return atom(External(canonical(f"{owner}.{name}")))


def _of_tensor(frame: Frame, value: Value, name: str) -> Value:
    if name == "shape":
        return SOME_SIZES.with_traits(value.traits & DATA_SIZED)
    if name == "device":
        return atom(DEVICE, value.traits & BARE)
    if name in METADATA or name == "requires_grad":
        return SOMETHING_PLAIN._replace(dtype=dtypes.of(value) if name == "dtype" else None)
    if name == "data":
        return value.with_traits(HIDDEN | LIKELY, GRAD | LEAF | SPLIT)
    if name in VIEWS:
        return value.with_traits(STRIDED)
    if name in _OF_THIS_TENSOR:
        frame.keep(value, doubtful=False)
        return fresh(TENSOR, 0, value.dtype, SHARED)
    if operators.method(name) and name not in ("values", "indices"):
        frame.keep(value, doubtful=not value.tensor_like)  # a bound method holds its tensor
    result = value if name in ("values", "indices") else NOTHING
    if len(value.objects) > MAX_ALTERNATIVES or any(obj.depth >= MAX_UNKNOWN_DEPTH for obj in value.objects):
        frame.read_all(value)
        return join(result, fresh(OPAQUE, value.traits & GRAD, sharing=UNSEEN).with_doubtful(frame.tensors_in(value)))
    for obj in value.objects:
        obj.known.setdefault(name, sketches.UNKNOWN._replace(traits=value.traits & (GRAD | MAY_BE_EXACT)))
        result = join(result, frame.load(obj, name) or NOTHING)
    if value.has(TENSOR) and not operators.method(name):  # whoever attached it may still hold it
        result = join(result, fresh(OPAQUE, sharing=SHARED))
    # A field of what unseen code made may be one of that code's inputs.
    result = result.with_doubtful(result.doubtful | value.doubtful).with_traits(value.traits & LIKELY)
    return join(result, frame.program.sightings.watched(frame.module, name))


def _of_object(frame: Frame, obj: Obj, name: str) -> Value:
    kind = obj.kind
    if isinstance(kind, Instance):
        return _of_instance(frame, obj, kind.cls, name)
    if isinstance(kind, Layer) and name.startswith("_"):  # such as `_buffers`, another way to its fields
        return externals.unknown(frame, Call([Argument(holding(obj))]))
    if isinstance(kind, Layer):
        frame.doubt(kind.flags if name == "inplace" else (), ReasonKind.FLAG_IS_TESTED(), DoubtKind.UNTESTABLE)
        is_tensor = "weight" in name or "bias" in name
        return tensors.parameter_of(frame, obj, name) if is_tensor else _unknown_field(frame, obj, name)
    if kind == TUPLE and name in ("values", "indices"):
        return containers.item(frame, obj, int(name == "indices"))
    if kind == PARTIAL and name == "func":
        return frame.load(obj, TARGET) or NOTHING
    if kind == PARTIAL and name == "keywords":
        keywords = Obj(DICT)
        frame.state.heap[keywords] = {k: frame.load(obj, k) or NOTHING for k in frame.keys(obj) if k != TARGET}
        return holding(keywords)
    if name == "_modules":
        containers.disturb(frame, obj)
    found = containers.item(frame, obj, name) if kind in CONTAINERS else NOTHING
    if name in frame.keys(obj) or sketches.holds_code(freeze(frame, found)):
        return found
    return externals.unknown(frame, Call([Argument(holding(obj))]))  # such as a bound `append`


def _unknown_field(frame: Frame, obj: Obj, name: str, sketch: Sketch = sketches.UNKNOWN) -> Value:
    frame.presume(obj, name, sketch)
    return frame.load(obj, name) or NOTHING


def _of_instance(frame: Frame, obj: Obj, cls: Class, name: str) -> Value:
    if frame.program.classes.intercepts(cls, name):
        return externals.unknown(frame, Call([Argument(holding(obj))]))
    if (value := frame.load(obj, name)) is not None:
        if value.atoms:
            value = _overridden(frame, obj, cls, name, value)
        elif value.tensor_like and obj in frame.state.heap:
            value = join(value, _stored_under_any_name(frame, obj, cls, name).buffers)
        is_activated = frame.judged and (cls.node, name) in cls.module.remembered(activated_layers).fields
        return value.with_traits(ACTIVATED) if is_activated else value
    if (value := of_class(frame, cls, name, holding(obj))) is not None:
        return (
            _overridden(frame, obj, cls, name, value)
            if any(isinstance(item, str | Constant) for item in value.atoms)
            else value
        )
    if name == "training":
        return SOMETHING_PLAIN
    if name == "__class__":
        return atom(cls)
    if name in ("_modules", "__dict__"):
        fields = containers.of_many(frame, DICT, any_field(frame, obj))
        next(iter(fields.objects)).sharing = SHARED  # what is stored in it is stored in the object
        if name == "__dict__":  # and so any field may be another tensor from now on
            frame.keep(holding(obj), doubtful=False)
        return fields
    if inherited := frame.peek(obj, TARGET):
        return load(frame, inherited, name)
    unnamed = containers.entries(frame, obj, [key for key in frame.keys(obj) if not isinstance(key, str) or key == ANY])
    if unnamed is not NOTHING:
        return unnamed
    if may_have(frame, obj, name):
        return _unknown_field(frame, obj, name, sketches.UNKNOWN_TENSOR)
    value = _unknown_field(frame, obj, name, sketches.OUT_OF_SIGHT)
    if frame.program.classes.is_module(cls) and not frame.program.classes.method(cls, "__getattr__"):
        return value
    frame.read_all(holding(obj))  # an inherited property, or `__getattr__`, may give any field
    return value.with_doubtful(frame.tensors_in(holding(obj)))


def _overridden(frame: Frame, obj: Obj, cls: Class, name: str, default: Value) -> Value:
    """Adds what may have replaced a field's default: a store under a computed name, or anyone who holds the object."""
    default = join(default, _stored_under_any_name(frame, obj, cls, name))
    is_setting = not frame.program.classes.is_module(cls) and any(isinstance(item, Constant) for item in default.atoms)
    return join(default, SOMETHING_PLAIN) if is_setting else default


def _stored_under_any_name(frame: Frame, obj: Obj, cls: Class, name: str) -> Value:
    """Returns what has been stored under a computed name that may be this one."""
    computed = [] if frame.program.classes.is_container(cls) else filter(containers.is_computed, frame.keys(obj))
    matching = [key for key in computed if not isinstance(key, ast.expr) or name.startswith(prefix_of(key))]
    return containers.entries(frame, obj, matching)


def may_have(frame: Frame, obj: Obj, name: str) -> bool:
    """Whether an instance may have been given the attribute after its construction, or under a computed name."""
    assert isinstance(obj.kind, Instance)
    program, cls = frame.program, obj.kind.cls
    is_set = any(name in base.reassigned for base in program.classes.ancestry(cls))
    is_set |= program.surroundings.is_set_from_outside(cls.module, name) and not program.classes.has_unseen_base(cls)
    return is_set or any(not isinstance(key, str) or key == ANY for key in frame.keys(obj))


def of_class(frame: Frame, cls: Class, name: str, instance: Value, after: Class | None = None) -> Value | None:
    method = frame.program.classes.method(cls, name, after)
    if method is None:
        value = frame.program.classes.class_attribute(cls, name)
        functions = [item for item in value.atoms if isinstance(item, Function)] if value else []
        if functions and instance is not NOTHING:
            return join_all(frame.new(Bound(function), {TARGET: instance}) for function in functions)
        return value
    if "classmethod" in method.decorators:
        return frame.new(Bound(method), {TARGET: atom(cls)})
    if instance is NOTHING or "staticmethod" in method.decorators:
        return atom(method)
    if not {"property", "cached_property"}.isdisjoint(method.decorators):
        return call_function(frame, method, Call([Argument(instance)]))
    return frame.new(Bound(method), {TARGET: instance})


def any_field(frame: Frame, obj: Obj, prefix: str = "") -> Value:
    """Returns what `getattr` with a computed name, or iterating a module's children, may give."""
    keys = (key for key in frame.keys(obj) if not isinstance(key, str) or key == ANY or key.startswith(prefix))
    values = [frame.load(obj, key) or NOTHING for key in keys]
    return join_all(value.only(value.objects) for value in values if value.objects)


def store(frame: Frame, owner: Value, name: Hashable, value: Value) -> None:
    for obj in owner.objects:
        if obj.kind == TENSOR or (obj.kind == OPAQUE and name in ("data", "grad")):
            frame.keep(join(value, owner), doubtful=False)
            frame.lend_memory(value if name == "data" else NOTHING)
            continue
        if obj.kind == OPAQUE:  # if it is a tensor, a new one would lack the attribute
            frame.state.kept = join(frame.state.kept, holding(obj))
        if isinstance(obj.kind, Instance) and isinstance(name, str):
            if setter := frame.program.classes.setter(obj.kind.cls, name):
                call_function(frame, setter, Call([Argument(holding(obj)), Argument(value)]))
                continue
            if frame.program.classes.intercepts(obj.kind.cls, name):
                frame.publish(value, doubtful=False)
        surely = len(owner.objects) == 1
        registers = obj.kind == SEQUENTIAL or (
            isinstance(obj.kind, Instance) and frame.program.classes.is_container(obj.kind.cls)
        )
        is_layer = any(isinstance(o.kind, Layer | Instance) or o.kind == SEQUENTIAL for o in value.objects)
        if registers and is_layer and frame.peek(obj, name) is None:
            containers.append(frame, obj, name, value, surely=surely)
        else:
            frame.put(obj, name, value, replace=surely and isinstance(name, str))
    if not owner.objects:
        frame.publish(value, doubtful=False)


def name_given(argument: Argument) -> Hashable:
    """Returns the key for an attribute that is named by an expression."""
    names = [item.value for item in argument.value.atoms if isinstance(item, Constant) and isinstance(item.value, str)]
    return names[0] if len(names) == len(argument.value.atoms) == 1 else argument.node or ANY


def call_reflection(frame: Frame, name: str, call: Call) -> Value:
    """Calls `getattr` or `setattr`."""
    owner, key = call.positional[0].value, name_given(call.positional[1])
    last = call.positional[2].value if len(call.positional) > 2 else NOTHING
    if name == "setattr":
        store(frame, owner, key, last)
        return NONE
    given = call.positional[1].value
    names = [item.value for item in given.atoms if isinstance(item, Constant) and isinstance(item.value, str)]
    if names and len(names) == len(given.atoms) and not given.objects:
        optional = last is not NOTHING and all(isinstance(obj.kind, Instance) for obj in owner.objects)
        if optional and owner.objects and all(_is_absent(frame, obj, name) for obj in owner.objects for name in names):
            return join(last, fresh(OPAQUE))
        return join_all([*(load(frame, owner, name) for name in names), last])
    if owner == _LAYERS:
        return join(last, _layers_named(frame, call.positional[1].node))
    if len(owner.objects) > MAX_ALTERNATIVES:
        return externals.unknown(frame, call)
    found = join_all(any_field(frame, obj, prefix_of(call.positional[1].node)) for obj in owner.objects)
    modules_only = found.objects and not found.has(OPAQUE) and not owner.atoms
    other = fresh(OPAQUE, sharing=UNSEEN).with_doubtful(frame.tensors_in(owner.buffers))
    return join_all([found, last, NOTHING if modules_only else other])


def _layers_named(frame: Frame, name: ast.expr | None) -> Value:
    """Returns the classes of `torch.nn` that a computed name may spell. `Module` stands for any of them."""
    pattern = pattern_of(name, frame.function.node if frame.function else frame.module.code.tree)
    names = [each for each in operators.layer_names() if re.fullmatch(pattern, each)]
    return join_all(
        _external_member("torch.nn", each) for each in (names if 0 < len(names) < MANY_CLASSES else ["Module"])
    )


def _is_absent(frame: Frame, obj: Obj, name: str) -> bool:
    assert isinstance(obj.kind, Instance)
    ancestry = frame.program.classes.ancestry(obj.kind.cls)
    return frame.peek(obj, name) is None and not any(name in (*c.bindings, *c.reassigned) for c in ancestry)
