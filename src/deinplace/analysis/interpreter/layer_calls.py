"""Calls of objects, with what the project's hooks and its changes to a model add to them."""

from __future__ import annotations

from collections.abc import Iterator

from deinplace.analysis.domain.values import (
    ACTIVATED,
    OPAQUE,
    STRIDED,
    UNSEEN,
    Bound,
    Instance,
    Layer,
    Obj,
    Value,
    join_all,
)
from deinplace.analysis.facts import Save
from deinplace.analysis.interpreter import calls, leaves
from deinplace.analysis.machine.frame import Call, Frame
from deinplace.symbols.hooks import EVERY, SOME_CLASS, UNNAMED, hooks_around
from deinplace.symbols.surgery import NO_SURGERY, surgery_around
from deinplace.torchfacts.tables import UNSEEN_ACTIVATION


def invoke(frame: Frame, callee: Value, call: Call) -> Value:
    hooked = frame.program.surroundings.remembered(frame.module, hooks_around)
    layers = (obj for obj in callee.objects if not isinstance(obj.kind, Bound)) if any(hooked) else ()
    names = {name for obj in layers for name in _names_of(frame, obj)}
    if not names.isdisjoint(hooked.inputs):
        frame.keep(join_all(call.values), doubtful=False)
    result = calls.invoke(frame, callee, call)
    if callee.traits & ACTIVATED and callee.only_buffers and frame.grad != "off":
        frame.save(result, Save(UNSEEN_ACTIVATION, frame.location, True, None))
    if not names.isdisjoint(hooked.outputs):
        frame.keep(result, doubtful=False)
    if hooked.leaves and any(_class_name(obj) == "Embedding" for obj in callee.objects):
        result = leaves.of_table(frame, call, result)
    return _after_surgery(frame, callee, call, result)


def _after_surgery(frame: Frame, callee: Value, call: Call, result: Value) -> Value:
    """Returns a layer's result as it is once the project has taken the layer out, or laid its weights out anew."""
    surgery = frame.program.surroundings.remembered(frame.module, surgery_around)
    if surgery == NO_SURGERY:
        return result
    names = [name for obj in callee.objects if (name := _class_name(obj))]
    if any(map(surgery.may_remove, names)):
        given = call.first.value.buffers
        result = result.with_doubtful(result.doubtful | given.objects | given.doubtful)
    has_channels = surgery.has_channels_last and any(name.startswith("Conv") for name in names)
    return result.with_traits(STRIDED) if has_channels else result


def _names_of(frame: Frame, layer: Obj) -> Iterator[str]:
    """Yields each name by which a hook could be put on a layer."""
    yield EVERY
    if isinstance(layer.kind, Instance):
        yield from (f"class {cls.name}" for cls in frame.program.classes.ancestry(layer.kind.cls))
    elif (layer.kind == OPAQUE and layer.sharing == UNSEEN) or (isinstance(layer.kind, Layer) and not layer.kind.name):
        yield SOME_CLASS
    if not layer.home:
        return
    owner, key = layer.home
    if isinstance(key, str) and key.isidentifier():
        yield key
    if not isinstance(key, str) or not key.isidentifier():
        yield UNNAMED
    while owner and owner.home and not (isinstance(owner.home.key, str) and owner.home.key.isidentifier()):
        owner = owner.home.owner
    if owner and owner.home and owner.home.owner:
        yield f"{owner.home.key}.*"
        yield f"{owner.home.key}.{key if isinstance(key, int | str) and key != EVERY else '?'}"


def _class_name(layer: Obj) -> str:
    kind = layer.kind
    if isinstance(kind, Layer):
        return (kind.name or "").rpartition(".")[2]
    return kind.cls.name if isinstance(kind, Instance) else ""
