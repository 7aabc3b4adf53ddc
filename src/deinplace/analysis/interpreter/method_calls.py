"""Calls of the methods of tensors, containers, modules and the project's own objects."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.sketches import thaw
from deinplace.analysis.domain.values import (
    A_NUMBER,
    A_TEXT,
    ANY,
    ARRAY,
    CONTAINERS,
    DATA_SIZED,
    DICT,
    GRAD,
    LEAF,
    LIKELY,
    LIST,
    NONE,
    NOTHING,
    OPAQUE,
    REPEATED,
    SCALAR,
    SEQUENTIAL,
    SHARED,
    SOMETHING_PLAIN,
    TENSOR,
    UNSEEN,
    External,
    Instance,
    Layer,
    Obj,
    Value,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.interpreter import attributes, calls, construction
from deinplace.analysis.limits import MAX_SKETCH_DEPTH
from deinplace.analysis.machine.frame import Argument, Call, Frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.memo import UntypedCall
from deinplace.analysis.models import containers, dtypes, externals, iterables, tensors
from deinplace.symbols.bindings import spells_a_write
from deinplace.symbols.definitions import ADDING, Class, Function, Package
from deinplace.symbols.dissection import dissects
from deinplace.symbols.scopes import proves_tensor
from deinplace.syntax.spelling import last_name
from deinplace.syntax.trees import walk
from deinplace.torchfacts import operators
from deinplace.torchfacts.promotion import MIXED
from deinplace.torchfacts.writes import is_underscored

_RETURNS_MODULE = frozenset(
    {"to", "cuda", "cpu", "double", "float", "half", "train", "eval", "requires_grad_", "apply"}
)
_CHILDREN = frozenset({"children", "modules"})
_OF_CONTAINERS = ADDING | {"get", "pop", "items", "values", "keys"}


def call_inherited(frame: Frame, instance: Value, after: Class, name: str, call: Call) -> Value:
    """Calls `super().name(...)`."""
    result = NOTHING
    for obj in instance.objects:
        if not isinstance(obj.kind, Instance):
            continue
        if frame.program.classes.method(obj.kind.cls, name, after):
            result = join(
                result, frame.invoke(attributes.of_class(frame, obj.kind.cls, name, holding(obj), after) or NONE, call)
            )
        elif name == "__init__":
            result = construction.initialise_base(frame, holding(obj), call)
        elif name == "forward":
            result = join(result, calls.call_base_layer(frame, obj, call))
    return _call_unseen_method(frame, instance, call) if result is NOTHING else result


def _call_unseen_method(frame: Frame, receiver: Value, call: Call) -> Value:
    """Calls a method that comes from outside the project, and may use whatever its object holds."""
    frame.keep(receiver, doubtful=True)
    result = externals.unknown(frame, call)
    return result.with_doubtful(result.doubtful | frame.may_hand_back(receiver))


def call_method(frame: Frame, receiver: Argument, name: str, call: Call) -> Value:
    owner, result = receiver.value, NOTHING
    others = []
    buffers = owner.only(obj for obj in owner.objects if obj.is_buffer)
    if buffers.objects:
        result = _call_on_tensor(frame, receiver._replace(value=buffers), name, call)
    for obj in owner.objects:
        if not obj.is_buffer:
            if (known := _call_builtin(frame, obj, name, call, surely=len(owner.objects) == 1)) is None:
                others.append(obj)
            else:
                result = join(result, known)
    named = frozenset(item for item in owner.atoms if isinstance(item, External | Package | Class))
    if others or named:
        if name == "apply" and any(
            isinstance(c, Class) and frame.program.classes.is_autograd_function(c) for c in named
        ):
            return _apply_function(frame, named, call)
        result = join(
            result, frame.invoke(attributes.load(frame, Value(named, frozenset(others)), name, called=True), call)
        )
    elif not owner.objects:
        given = join_all(call.values)
        if not (owner.is_text or given.is_inert):  # a plain value may be a list, or an object of a library's
            return externals.unknown(frame, call)
        frame.read_all(given)
        return SOMETHING_PLAIN
    return result


def _apply_function(frame: Frame, classes: frozenset[Hashable], call: Call) -> Value:
    """Calls a custom autograd function. It may hand back an input, and keeps one only as an attribute of `ctx`."""
    forwards = [frame.program.classes.method(item, "forward") for item in classes if isinstance(item, Class)]
    if any(forward is None or forward.scope.attributes_set for forward in forwards):
        return externals.unknown(frame, call)
    backwards = (frame.program.classes.method(item, "backward") for item in classes if isinstance(item, Class))
    if any(backward and spells_a_write(backward.node) for backward in backwards):
        frame.written += call.values  # it may update what it saved, so a copy would not do
    for forward in forwards:
        if forward and forward.mentions("save_for_backward"):
            tensors.save_parameters(frame, forward, call)
    result = tensors.call_supplied(frame, (), call)
    if any(forward and (forward.may_fill_containers or _hands_on(forward)) for forward in forwards):
        frame.keep(join_all([result, *call.values]), doubtful=False)
    return result


def _hands_on(forward: Function) -> bool:
    """Whether a custom `forward` calls something for its effect, other than on its context or on a tensor."""
    context = forward.positional[0].arg if forward.positional else ""
    dropped = (each.value for each in walk(forward.node) if isinstance(each, ast.Expr))
    callees = (each.func for each in dropped if isinstance(each, ast.Call) and not is_underscored(last_name(each)))
    return any(getattr(getattr(callee, "value", None), "id", "") != context for callee in callees)


def _call_on_tensor(frame: Frame, receiver: Argument, name: str, call: Call) -> Value:
    value = receiver.value
    operator = operators.method(name)
    if name in _OF_CONTAINERS and value.has(OPAQUE) and not (operator and value.tensor_like):
        return _call_on_unknown_container(frame, value, name, call)
    has_effect = operator and (operator.returns in ("self", "python") or name in _RETURNS_MODULE)
    if frame.drops(call) and not has_effect:  # a tensor's method would do nothing, so this is some other object's
        operator = None
    if operator and not (value.has(ARRAY) and not value.has(TENSOR, OPAQUE)):
        if is_guess := not (value.tensor_like or proves_tensor(name, call.node)):
            frame.program.memo.note(UntypedCall(name))
            given = join_all(call.values)
            frame.publish(given.only(given.objects if given.tensor_like else ()), doubtful=True)
        frame.is_guessing = is_guess
        result = tensors.apply(frame, operator, call.after(receiver))
        frame.is_guessing = False
        if not is_guess or not result.has(TENSOR):
            return result
        if operator.returns == "fresh":  # perhaps an array's method
            return fresh(OPAQUE, result.traits, result.dtype)
        return result.only(obj for obj in result.objects if obj.kind != TENSOR).with_traits(0, LIKELY)
    if all(obj.kind == ARRAY for obj in value.objects) or name == "astype":
        viewed = frozenset() if name == "copy" else value.objects | value.doubtful
        listed = SOMETHING_PLAIN.with_traits(DATA_SIZED) if name == "tolist" else NOTHING
        return join(fresh(ARRAY, SCALAR, MIXED).with_doubtful(viewed), listed)
    if name == "set_":
        frame.lend_memory(join_all(call.values))
    frame.program.memo.note(UntypedCall(name))
    watched = frame.program.sightings.watched(frame.module, name)
    result = NOTHING if watched is NOTHING else frame.invoke(watched, call)
    if frame.drops(call) and any(obj.argument for obj in value.objects):
        frame.keep(join_all(call.values), doubtful=False)  # a run can only guess at the caller's object
    return join(result, externals.unknown(frame, call.after(receiver)))


def _call_on_unknown_container(frame: Frame, value: Value, name: str, call: Call) -> Value:
    given = join_all(call.values)
    if name in ADDING:
        frame.publish(given, doubtful=name == "add" and not frame.drops(call))
    inside = containers.view_of(frame, value)
    if name in ("items", "keys"):
        return containers.of_many(frame, LIST, iterables.pair(frame, A_TEXT, inside) if name == "items" else A_TEXT)
    if name == "add":
        return fresh(OPAQUE, (value.traits | given.traits) & GRAD)
    return join_all([inside, *call.values[1:]])


def _call_builtin(frame: Frame, obj: Obj, name: str, call: Call, *, surely: bool) -> Value | None:
    """Calls a method that the object has from Python or torch. Returns None if it has no such method."""
    kind, program = obj.kind, frame.program
    if isinstance(kind, Instance):
        if program.classes.method(kind.cls, name) or frame.peek(obj, name):
            return None
        if program.classes.is_container(kind.cls) and (
            found := _call_on_container(frame, obj, name, call, surely=surely)
        ):
            return found
        if program.classes.is_module(kind.cls) and (found := _call_on_module(frame, obj, name, call)):
            return found
        is_inherited = program.classes.class_attribute(kind.cls, name) is None and not attributes.may_have(
            frame, obj, name
        )
        return _call_unseen_method(frame, holding(obj), call) if is_inherited else None
    if kind in CONTAINERS and (found := _call_on_container(frame, obj, name, call, surely=surely)):
        return found
    if (kind in CONTAINERS or isinstance(kind, Layer)) and (found := _call_on_module(frame, obj, name, call)):
        return found
    if name not in frame.keys(obj):
        containers.disturb(frame, obj)
    holds_layers = kind in CONTAINERS and sketches.holds_code(freeze(frame, holding(obj)))
    return None if holds_layers or name in frame.keys(obj) else _call_unseen_method(frame, holding(obj), call)


def _call_on_container(frame: Frame, obj: Obj, name: str, call: Call, *, surely: bool) -> Value | None:
    first = call.first
    key = containers.constant_key(first.node) if first.node else ANY
    last = call.positional[-1].value if call.positional else NOTHING
    is_spread = any(given.starred for given in call.positional)
    if is_spread or (name != "update" and not all(given.value.is_inert for given in call.keywords.values())):
        return None
    match name:
        case "append" | "add":
            containers.append(frame, obj, call.node or ANY, last, surely=surely)
        case "extend":
            containers.extend(frame, obj, last, call.node, surely=surely)
        case "update":
            iterables.update(frame, obj, call, surely=surely)
        case "insert" | "appendleft" | "reverse" | "sort" | "remove":
            containers.append(frame, obj, ANY, last, surely=False)
            containers.shuffle(frame, obj)
        case "setdefault":
            containers.add_key(frame, obj, first.value)
            containers.set_item(frame, obj, key, last if len(call.positional) > 1 else NONE, surely=False)
            return containers.item(frame, obj, key)
        case "get" | "pop" | "popleft":
            if obj.kind != DICT:
                containers.shuffle(frame, obj)
            elif name != "get":
                containers.take_from(frame, obj)
                containers.disturb(frame, obj)
            absent = last if len(call.positional) > 1 else NONE if name == "get" else NOTHING
            present = (
                key == ANY
                or obj.kind != DICT
                or any(each == key or containers.is_computed(each) for each in frame.keys(obj))
            )
            return join(containers.item(frame, obj, key) if present else NOTHING, absent)
        case "values" | "copy":
            return containers.mapped(frame, holding(obj), lambda entry: entry, obj.kind if name == "copy" else LIST)
        case "items":
            keys = containers.dictionary_keys(frame, obj)
            return containers.mapped(frame, holding(obj), lambda entry: iterables.pair(frame, keys, entry))
        case "keys":
            return containers.of_many(frame, LIST, containers.dictionary_keys(frame, obj))
        case "clear":
            containers.take_from(frame, obj)
        case "index" | "count":
            return A_NUMBER
        case _:
            return None
    return NONE


def _call_on_module(frame: Frame, obj: Obj, name: str, call: Call) -> Value | None:
    module = holding(obj)
    if name in _RETURNS_MODULE:
        frame.escape(join_all(call.values), doubtful=True)
        return module
    if name in ("forward", "__call__"):
        return frame.invoke(module, call)
    if name in ("add_module", "register_module", "register_buffer", "register_parameter"):
        arguments = [*call.positional, *call.keywords.values()]
        value = arguments[1].value if len(arguments) > 1 else NOTHING
        if name == "register_buffer" and value.objects:
            frame.keep(value, doubtful=False)
            dtype = dtypes.in_module(value, is_parameter=False)
            value = fresh(TENSOR, dtypes.exactness_as_buffer(value), dtype, SHARED)._replace(atoms=value.atoms)
        if str(key := attributes.name_given(call.first)).isdigit() and int(str(key)) in frame.keys(obj):
            containers.disturb(frame, obj)  # it takes the place of the layer at that position
        attributes.store(frame, module, key, value)
        return NONE
    if name.removeprefix("named_") in (*_CHILDREN, "parameters", "buffers"):
        is_child = name.removeprefix("named_") in _CHILDREN
        each = _children(frame, obj) if is_child else thaw(tensors.PARAMETER, None).with_traits(REPEATED)
        if name.endswith("modules") and frame.function and dissects(frame.function):
            each = _descendants(frame, obj)
        if name.endswith("buffers"):
            each = each.with_traits(0, LEAF)
        if is_child and (obj.kind == SEQUENTIAL or name.endswith("modules")):
            each = join(each, fresh(OPAQUE, sharing=(UNSEEN if name.endswith("modules") else 0)))
        return containers.of_many(frame, LIST, iterables.pair(frame, A_TEXT, each) if "named" in name else each)
    if name == "get_submodule":
        return join(_descendants(frame, obj), fresh(OPAQUE, sharing=UNSEEN))
    if name.startswith("register_") or name in ("zero_grad", "state_dict", "load_state_dict", "reset_parameters"):
        return externals.unknown(frame, call)
    return None


def _children(frame: Frame, module: Obj) -> Value:
    fields = attributes.any_field(frame, module)
    layers = [obj for obj in fields.objects if obj.kind != TENSOR]
    return fields.only(layers).with_traits(0, LIKELY | GRAD | LEAF) if layers else NOTHING


def _descendants(frame: Frame, module: Obj) -> Value:
    found = {module}
    for _ in range(MAX_SKETCH_DEPTH):
        found |= {child for each in found for child in _children(frame, each).objects}
    return Value(objects=frozenset(found))


def is_super(node: ast.expr, function: Function | None) -> bool:
    return bool(function) and isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "super"
