"""A registry of many layer classes, summed up as the few ways in which they treat their input.

Following each of forty activations through each call would cost more than the rest of the analysis.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from deinplace.analysis import operators, sketches, tensors
from deinplace.analysis.definitions import Class
from deinplace.analysis.frame import Call, Frame
from deinplace.analysis.values import (
    BUFFERS,
    NOTHING,
    PRIVATE,
    Conduct,
    External,
    Layer,
    Shape,
    Sketch,
    Value,
    fresh,
    join_all,
)

if TYPE_CHECKING:
    from deinplace.analysis.program import Program

MANY = 10


def summed_up(frame: Frame, callees: list[Hashable], call: Call) -> tuple[Value, list[Hashable]]:
    """The layers that stand for the classes that can be summed up, and the callees that cannot."""
    if len(callees) < MANY:
        return NOTHING, callees
    others = [argument for name, argument in call.keywords.items() if name != "inplace"]
    given = (sketches.freeze(frame, argument.value) for argument in (*call.positional, *others))
    if any(sketches.judged_flags(sketch) or _holds_own_class(frame, sketch) for sketch in given):
        return NOTHING, callees
    conducts = {callee: _conduct(frame.program, callee) for callee in callees}
    flags = tensors.flags_of(frame, call.keywords.get("inplace"))
    if any(isinstance(callee, Class) and conduct for callee, conduct in conducts.items()):
        frame.doubt(flags, "the flag may go to any of many classes")
    layers = (Layer(None, flags, conduct=conduct) for conduct in set(conducts.values()) if conduct)
    return join_all(map(fresh, layers)), [callee for callee, conduct in conducts.items() if conduct is None]


def _holds_own_class(frame: Frame, sketch: Sketch) -> bool:
    return any(isinstance(item, Class) and item.module is frame.program.target for item in sketches.contents(sketch))


def _conduct(program: Program, callee: Hashable) -> Conduct | None:
    if isinstance(callee, External) and (operator := operators.layer(callee.dotted)) and not operator.many:
        return Conduct("never" if operator.returns == "fresh" else "may", writes="inplace" in operator.parameters)
    if isinstance(callee, Class) and callee.module is not program.target and program.is_module(callee):
        return program.memo.get((callee, Conduct), lambda: _observed(program, callee), None)
    return None


def _observed(program: Program, cls: Class) -> Conduct | None:
    """None if the class may hold on to a tensor, hand out its own, or has a write of the judged file in it."""
    forward = program.method(cls, "forward")
    if forward is None or len(forward.positional) < 2:
        return None
    context = [program.any_argument(forward, parameter) for parameter in forward.parameters]
    context[0] = Sketch(shapes=frozenset({Shape(program.any_instance(cls))}))
    summary = program.summary(forward, tuple(context), "on")
    if summary is None or any(write.event.site for write in summary.writes):
        return None
    own = (None, forward.positional[1].arg)
    result = summary.result
    stored = [obj for cells in summary.heap.values() for value in cells.values() for obj in value.objects]
    held = [obj for obj in (*stored, *summary.kept.objects, *summary.kept.doubtful) if obj.kind in BUFFERS]
    returned = result.objects | result.doubtful
    if any(obj.home == own or obj in returned for obj in held):
        return None
    if any(obj.kind not in BUFFERS or obj.sharing != PRIVATE or obj.home not in (None, own) for obj in result.objects):
        return None
    writes = any(write.obj.home == own for write in summary.writes)
    surely = any(obj.home == own for obj in result.objects)
    hands_back = "may" if surely and not writes else "perhaps" if any(obj.home == own for obj in returned) else "never"
    return Conduct(hands_back, writes)
