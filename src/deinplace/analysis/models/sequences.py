"""Calling an `nn.Sequential`, whose layers may stand in several orders."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import (
    ANY,
    LIST,
    NONE,
    NOTHING,
    ORDER,
    SEQUENTIAL,
    TUPLE,
    Instance,
    Obj,
    Value,
    join,
)
from deinplace.analysis.facts import Save
from deinplace.analysis.limits import MAX_LAYERS_IN_ORDER
from deinplace.analysis.machine.frame import Argument, Call, Frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.state import conflated
from deinplace.analysis.models import containers
from deinplace.analysis.models.containers import END, START

_SEQUENCES = (LIST, TUPLE, SEQUENTIAL)


def call(frame: Frame, sequence: Obj, call: Call) -> Value:
    """Calls each layer once for each sort of value that can come to it."""
    following = successors(frame, sequence)
    given = call.first.value
    inputs = given.objects | given.doubtful
    earlier = {obj: frame.state.saved.get(obj, frozenset()) for obj in given.objects}
    pending: list[tuple[Hashable, Value]] = [(START, given)]
    visited: set[Hashable] = set()
    result, skipped = NOTHING, []
    while pending:
        key, value = pending.pop()
        reach, nexts = _reach(frame, value, inputs), following.get(key, [])
        if len(nexts) > 1 and not value.only_buffers:  # a layer that does not run changes no container
            skipped.append(frame.state.copy())
        for after in nexts:
            own = _separate(frame, value, inputs) if len(nexts) > 1 else value
            if after == END:
                result = join(result, own)
            elif (after, reach) not in visited:
                visited.add((after, reach))
                node = call.node if END in following.get(after, ()) else None
                step = Call([Argument(own, call.first.node if key == START else None)], node=node)
                layer = frame.load(sequence, after) or NOTHING
                pending.append((after, own if layer == NONE else frame.invoke(layer, step)))
                if len(nexts) > 1:
                    _mark_new_saves(frame, earlier)
    if skipped:
        frame.resume(frame.live_states() + skipped)
    return result


def successors(frame: Frame, sequence: Obj) -> dict[Hashable, list[Hashable]]:
    following: dict[Hashable, list[Hashable]] = {}
    for before, after in sorted(containers.steps(frame, sequence), key=_place):
        following.setdefault(before, []).append(after)
    return following


def in_order(frame: Frame, value: Value) -> Obj | None:
    """Returns the container, if it has a few layers, and it is known which may follow which."""
    if len(value.objects) != 1 or value.atoms:
        return None
    (obj,) = value.objects
    is_sequence = (
        frame.program.classes.is_container(obj.kind.cls) if isinstance(obj.kind, Instance) else obj.kind in _SEQUENCES
    )
    keys = containers.entry_keys(frame, obj) if is_sequence else []
    if not 1 < len(keys) <= MAX_LAYERS_IN_ORDER or ANY in keys or not frame.peek(obj, ORDER):
        return None
    sketch = freeze(frame, value)
    matters = sketches.holds_code(sketch) if frame.judged else sketches.judged_flags(sketch)
    return obj if matters and len(containers.steps(frame, obj)) <= 2 * MAX_LAYERS_IN_ORDER else None


def _place(key: object) -> str:
    """Sorts steps by their syntax, so that each run takes them in the same order."""
    if isinstance(key, tuple):
        return " ".join(map(_place, key))
    return f"{key.lineno}:{key.col_offset}" if isinstance(key, ast.expr | ast.stmt) else str(key)


def _mark_new_saves(frame: Frame, earlier: dict[Obj, frozenset[Save]]) -> None:
    """Marks the saves that this branch of the order made of the input, which another branch does not have."""
    for obj, saves in earlier.items():
        if new := frame.state.saved.get(obj, frozenset()) - saves:
            frame.state.saved[obj] = saves | conflated(new)


def _separate(frame: Frame, value: Value, inputs: frozenset[Obj]) -> Value:
    """Returns one branch's own copy of what a layer made and nothing else holds."""
    state = frame.state
    held = {obj for _, other in state.cells() for obj in value.objects & (other.objects | other.doubtful)}
    held |= inputs | state.kept.objects | state.kept.doubtful
    copies = {
        obj: Obj(obj.kind, obj.sharing)
        for obj in value.objects - held
        if obj.is_buffer and obj.home is None and not obj.lasting and obj not in state.heap
    }
    for obj, copy in copies.items():
        copy.exposed = obj.exposed
    state.saved.update((copy, state.saved[obj]) for obj, copy in copies.items() if obj in state.saved)
    return value._replace(objects=frozenset(copies.get(obj, obj) for obj in value.objects))


def _reach(frame: Frame, value: Value, inputs: frozenset[Obj]) -> Hashable:
    """Returns a key for who else could see a write to the value."""
    kept, saved = frame.state.kept, frame.state.saved
    held = value.objects | value.doubtful
    return (
        (value.objects & inputs, bool(value.doubtful & inputs)),
        (not held.isdisjoint(kept.objects), not held.isdisjoint(kept.doubtful)),
        max((obj.sharing for obj in held), default=0),
        any(obj.home for obj in held - inputs),
        any(not value.objects.isdisjoint(other.objects) for (owner, _), other in frame.state.cells() if owner),
        any(obj in saved for obj in value.objects),
        value.has(TUPLE, LIST),
    )
