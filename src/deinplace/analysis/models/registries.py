"""Layers summed up by how they treat their input, in place of following their code at each call.

That is done for a registry of many classes, and for the parts of a layer that lies in another file.
"""

from __future__ import annotations

from collections.abc import Hashable

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import (
    NOTHING,
    SHARED,
    UNSEEN,
    External,
    Flag,
    Layer,
    LayerEffects,
    ReturnsInput,
    Shape,
    Sketch,
    Value,
    fresh,
    join_all,
)
from deinplace.analysis.limits import MANY_CLASSES
from deinplace.analysis.machine.frame import Call, Frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.program import Program
from deinplace.analysis.models import tensors
from deinplace.records.reasons import ReasonKind
from deinplace.symbols.definitions import Class
from deinplace.torchfacts import operators
from deinplace.torchfacts.promotion import MODEL, PRESUMED_MODEL


def summed_up(frame: Frame, callees: list[Hashable], call: Call) -> tuple[Value, list[Hashable]]:
    """Returns the layers that stand for the classes that can be summed up, and the callees that cannot."""
    is_far = not frame.judged and "inplace" not in call.keywords and any(isinstance(item, Class) for item in callees)
    if len(callees) < MANY_CLASSES and not is_far:
        return NOTHING, callees
    by_callee = {callee: _effects_of(frame.program, callee) for callee in callees}
    others = [argument for name, argument in call.keywords.items() if name != "inplace"]
    given = (sketches.contents(freeze(frame, argument.value)) for argument in (*call.positional, *others))
    if not any(by_callee.values()) or any(_must_be_followed(frame, item) for items in given for item in items):
        return NOTHING, callees
    flags = tensors.flags_of(frame, call.keywords.get("inplace"))
    if any(isinstance(callee, Class) and effects for callee, effects in by_callee.items()):
        frame.doubt(flags, ReasonKind.FLAG_TO_MANY_CLASSES())
    layers = (Layer(None, flags, effects=effects) for effects in set(by_callee.values()) if effects)
    return join_all(map(fresh, layers)), [callee for callee, effects in by_callee.items() if effects is None]


def _must_be_followed(frame: Frame, item: Hashable) -> bool:
    """Whether a constructor's argument may make the layer behave otherwise than with its defaults."""
    if isinstance(item, Flag):
        return item.node is not None
    return (
        isinstance(item, Class) and frame.program.classes.is_module(item) and _effects_of(frame.program, item) is None
    )


def _effects_of(program: Program, callee: Hashable) -> LayerEffects | None:
    if isinstance(callee, External) and (operator := operators.layer(callee.dotted)) and not operator.many:
        return LayerEffects(
            ReturnsInput.NEVER if operator.returns == "fresh" else ReturnsInput.SEEN,
            writes="inplace" in operator.parameters,
        )
    if isinstance(callee, Class) and callee.module is not program.target and program.classes.is_module(callee):
        return program.memo.memoised((callee, LayerEffects), lambda: _observed(program, callee), None)
    return None


def _observed(program: Program, cls: Class) -> LayerEffects | None:
    """Returns how a class treats its input, or None if it may keep or share a tensor, or has a judged write."""
    forward = program.classes.method(cls, "forward")
    if forward is None or len(forward.positional) < 2:
        return None
    context = [program.globals.any_argument(forward, parameter) for parameter in forward.parameters]
    context[0] = Sketch(shapes=frozenset({Shape(program.classes.any_instance(cls))}))
    summary = program.summaries.get(forward, tuple(context), "on")
    if summary is None or any(write.event.site for write in summary.writes):
        return None
    own = (None, forward.positional[1].arg)
    result = summary.result
    stored = [obj for cells in summary.heap.values() for value in cells.values() for obj in value.objects]
    returned = result.objects | result.doubtful
    given = {(None, parameter.arg) for parameter in forward.parameters[1:]}
    if any(obj.is_buffer and (obj.home in given or obj in returned) for obj in (*stored, *summary.kept.objects)):
        return None
    if any(not obj.is_buffer or obj.sharing == SHARED or obj.home not in (None, own) for obj in result.objects):
        return None
    writes = any(write.obj.home == own for write in summary.writes)
    surely = any(obj.home == own for obj in result.objects)
    lent = any(obj.home in given or obj in returned for obj in summary.kept.doubtful)
    saved = [obj for obj, saves in summary.saved.items() if all(save.on_every_path for save in saves)]
    perhaps = ReturnsInput.NOT_RULED_OUT if any(obj.home == own for obj in returned) else ReturnsInput.NEVER
    return LayerEffects(
        ReturnsInput.SEEN if surely else perhaps,
        writes,
        unseen=lent or any(obj.sharing == UNSEEN for obj in result.objects),
        saves_result=bool(result.objects) and result.objects <= {*saved},
        keeps_dtype=result.dtype in (None, MODEL, PRESUMED_MODEL),
    )
