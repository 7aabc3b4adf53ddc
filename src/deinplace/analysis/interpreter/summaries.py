"""What a call of a function does, worked out once for each context and replayed at each call."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.pieces import apart, numbered
from deinplace.analysis.domain.values import (
    ANY,
    AS_GIVEN,
    LIST,
    NO_ATOMS,
    NOTHING,
    OPAQUE,
    ORDER,
    REPEATED,
    SHARED,
    UNSEEN,
    Cell,
    Instance,
    Layer,
    Obj,
    Value,
    join,
    join_all,
)
from deinplace.analysis.facts import Save
from deinplace.analysis.limits import MAX_FIELD_DEPTH
from deinplace.analysis.machine.frame import Argument, Frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.state import Mark, find_twins, merged_saves, without
from deinplace.analysis.machine.summary_store import Summary, Write
from deinplace.analysis.models import containers
from deinplace.records.reasons import ReasonKind


def summarise(frame: Frame, result: Value, parameters: Mapping[str, Value]) -> Summary:
    """Reads what the caller can still see, so that no stale reference outlives the call."""
    state = frame.state
    outside = [obj for obj in state.heap if obj.argument or obj.lasting]
    visible = set(frame.reachable(join(result, Value(objects=frozenset(outside)))))
    for obj, key in list(state.stale):
        if obj is not None and obj in visible and not _is_as_given(frame, obj, key):
            frame.observe((obj, key))
    heap = {obj: cells for obj, cells in state.heap.items() if obj in visible and _matters(frame, obj, cells)}
    cells = [((obj, key), value) for obj, held in heap.items() for key, value in held.items()]
    twins = find_twins([(None, result), *cells], heap, state.kept)
    saved = {
        obj: saves
        for obj, saves in merged_saves(state.saved, twins).items()
        if (obj in visible or obj.argument or obj.lasting) and _may_be_written(frame, obj, saves)
    }

    def relevant(objects: frozenset[Obj]) -> frozenset[Obj]:
        return frozenset(
            obj
            for obj in objects
            if obj.sharing != SHARED
            and obj.depth <= MAX_FIELD_DEPTH
            and (obj.argument or (obj in visible and obj not in twins))
        )

    given = [obj for value in parameters.values() for obj in value.objects if obj.is_buffer]
    return Summary(
        without(result, twins),
        {obj: {key: without(value, twins) for key, value in cells.items()} for obj, cells in heap.items()},
        tuple(write for write in frame.writes if write.event.site or write.obj.depth == 0),
        saved,
        frozenset(twins.get(obj, obj) for obj in frame.tampered if obj in visible or obj.argument),
        Value(NO_ATOMS, relevant(state.kept.objects), relevant(state.kept.doubtful)),
        (*given, *(obj for obj in frame.touched if obj.sharing != SHARED and obj.depth <= MAX_FIELD_DEPTH)),
        _writers(frame, visible, twins),
        frozenset(frame.laid_out_as_given if _may_hand_back_layout(frame, result, heap) else ()),
        {obj: operator for obj, operator in frame.addressed.items() if obj.argument},
        frame.relies_on_given_layout,
        frame.ends_graph,
        frame.switches_grad or frame.yields_without_grad,
        frame.mixes_modes,
    )


def _writers(frame: Frame, visible: set[Obj], twins: Mapping[Obj, Obj]) -> dict[Obj, frozenset[ast.AST]]:
    found: dict[Obj, frozenset[ast.AST]] = {}
    for obj, sites in frame.writers.items():
        if sites and obj in visible and not obj.argument:
            kept = twins.get(obj, obj)
            found[kept] = found.get(kept, frozenset()) | sites
    return found


def _may_hand_back_layout(frame: Frame, result: Value, heap: Mapping[Obj, dict[Hashable, Value]]) -> bool:
    values = [result, *(value for cells in heap.values() for value in cells.values())]
    return bool(frame.laid_out_as_given) and any(value.inherited_layout & AS_GIVEN for value in values)


def _matters(frame: Frame, obj: Obj, cells: dict[Hashable, Value]) -> bool:
    """Whether a caller needs an object's new cells. A built module's fields already allow for settings and layers."""
    if not (isinstance(obj.kind, Instance) and obj.kind.context is not None and obj.home):
        return True
    for key, value in cells.items():
        as_built = frame.reachable(obj.children.get(key, NOTHING))
        if any(inner.is_buffer and inner not in as_built for inner in frame.reachable(value)):
            return True
        if sketches.judged_flags(freeze(frame, value.only(value.objects - as_built))):
            return True
    return False


def _may_be_written(frame: Frame, obj: Obj, saves: frozenset[Save]) -> bool:
    """Whether the judged file may write to a saved tensor. The weights of every layer would swamp a summary."""
    if not (obj.home and obj.home.owner and isinstance(obj.home.owner.kind, Instance | Layer)):
        return True
    target = frame.program.target
    is_near = obj.depth == 1 or obj.home.key in target.written_attributes
    return is_near and any(save.location.path == target.path for save in saves)


def _is_as_given(frame: Frame, obj: Obj, key: Hashable) -> bool:
    """Whether a cell is an argument's, and unchanged. The caller judges those when it replays the write."""
    return obj.argument and key not in frame.state.heap.get(obj, ())


class _Appended(NamedTuple):
    """The key of an entry that a helper adds to its caller's list."""

    call: ast.expr | None
    key: Hashable


def _appended_at(call: ast.expr | None, obj: Obj, cells: dict[Hashable, Value]) -> dict[Hashable, Value]:
    """Returns a list's cells with keys that tell what this call added from what another call of the helper did."""
    if not (obj.kind == LIST and obj.argument):
        return cells
    added: dict[Hashable, Hashable] = {
        key: _Appended(call, key) for key in cells if isinstance(key, ast.Call) and key not in obj.known
    }
    renamed: dict[Hashable, Value] = {added.get(key, key): value for key, value in cells.items()}
    if added and ORDER in cells:
        steps = (step for step in cells[ORDER].atoms if isinstance(step, containers.Step))
        renamed[ORDER] = Value(frozenset(containers.Step(added.get(a, a), added.get(b, b)) for a, b in steps))
    return renamed


class Replay:
    """Applies a summary to the caller's state."""

    def __init__(self, frame: Frame, summary: Summary, arguments: Mapping[str, Argument]) -> None:
        self.frame, self.summary, self.arguments = frame, summary, arguments
        self.resolved: dict[Obj, Value] = {}
        self._shared: dict[Obj, set[bool]] = {}

    def run(self, node: ast.expr | None) -> Value:
        frame, summary = self.frame, self.summary
        frame.program.budget.spend(len(summary.heap) + len(summary.writes))
        result = self.translate(summary.result)
        stores = [
            (self.resolve(obj), key, self.translate(value), obj.children.get(key), value)
            for obj, cells in summary.heap.items()
            for key, value in _appended_at(node, obj, cells).items()
        ]
        saves = [(self.resolve(obj), self._own(obj, of, node)) for obj, of in summary.saved.items()]
        tampered = [self.resolve(obj) for obj in summary.tampered]
        kept = self.translate(summary.kept)
        for obj in summary.kept.doubtful:
            frame.expose(self.resolve(obj).objects, obj.exposed)
        if self._reached_twice({obj for owners, *_ in stores for obj in owners.objects}):
            # The callee took one object for two, and may have read through one name what it stored through the other.
            given = (each.value.buffers for each in self.arguments.values())
            frame.keep(join_all([result, *given, *(value for _, _, value, _, _ in stores)]), doubtful=False)
        for write in summary.writes:
            self._write(write)
        self._follow_layouts()
        if summary.writes:
            frame.may_raise()  # before its result is bound to anything
        for owners, key, value, before, stored in stores:
            frame.program.budget.spend(len(owners.objects) * len(value.objects) // 16)
            replaced = len(owners.objects) == 1 and key != ANY and not isinstance(key, _Appended)
            for owner in owners.objects:
                marks = frame.state.stale.get((owner, key))
                frame.put(owner, key, value, replace=replaced)
                if marks and before and not before.objects.isdisjoint(stored.objects):
                    frame.state.stale[owner, key] = marks
        if summary.ends_graph:
            frame.state.saved.clear()
            frame.ends_graph = True
        frame.program.budget.spend(sum(len(value.objects) * len(of) for value, of in saves) // 16)
        for value, of in saves:
            frame.save_all(value, of)
        frame.tampered.update(obj for value in tampered for obj in value.objects)
        for obj in summary.kept.objects:  # what it may be an alias of is kept as surely
            kept = join(kept, Value(objects=self.resolve(obj).doubtful))
        kept = Value(objects=self._with_contents(kept.objects), doubtful=self._with_contents(kept.doubtful))
        frame.state.kept = join(frame.state.kept, kept)
        frame.written += kept, *(value for _, _, value, _, _ in stores)
        frame.mixes_modes |= summary.mixes_modes
        if summary.switches_grad:
            frame.switch_grad("either")
        return result

    def _follow_layouts(self) -> None:
        """Lets the callee's uses of a layout reach the caller's writes, and the caller's later uses the callee's."""
        frame, summary = self.frame, self.summary
        if summary.relies_on_given_layout:
            frame.rely_on_given_layout()
        for obj, operator in summary.addressed.items():
            frame.address(self.resolve(obj), operator)
        frame.laid_out_as_given |= summary.laid_out_as_given
        for obj, sites in summary.writers.items():
            for own in self.resolve(obj).objects:
                frame.writers.setdefault(own, set()).update(sites)

    def _reached_twice(self, changed: set[Obj]) -> bool:
        """Whether two arguments lead to one of some objects."""
        holders = [given.value for given in self.arguments.values() if not given.value.only_buffers]
        if not changed or len(holders) < 2:
            return False
        reached = [obj for value in holders for obj in changed & self.frame.reachable(value) if not obj.is_buffer]
        return len(reached) > len(set(reached))

    def _with_contents(self, kept: frozenset[Obj]) -> frozenset[Obj]:
        """Adds what the caller has put in them. The callee need not have looked inside what it keeps."""
        holders = frozenset(obj for obj in kept if obj in self.frame.state.heap)
        return kept | self.frame.reachable(Value(objects=holders)) if holders else kept

    def translate(self, value: Value) -> Value:
        if not value.objects and not value.doubtful:
            return value
        sure: set[Obj] = set()
        doubtful: set[Obj] = set()
        piece, traits = None, value.traits
        for obj in value.objects:
            actual = self.resolve(obj)
            traits |= actual.traits & REPEATED
            sure |= actual.objects
            doubtful |= actual.doubtful
            piece = actual.piece if len(value.objects) == 1 else None
        for obj in value.doubtful:
            actual = self.resolve(obj)
            doubtful |= actual.objects | actual.doubtful
        return Value(value.atoms, frozenset(sure), frozenset(doubtful), traits, value.dtype, piece)

    def resolve(self, obj: Obj) -> Value:
        if (value := self.resolved.get(obj)) is None:
            value = self.resolved[obj] = self._resolve(obj)
            self.frame.program.budget.spend(len(value.objects) // 4)
        return value

    def _resolve(self, obj: Obj) -> Value:
        if obj.lasting:
            return Value(objects=frozenset((obj,)))
        if obj.home is None:
            return self._copy(obj)
        parent, key = obj.home
        if parent is None:
            assert isinstance(key, str)
            actual = self.arguments[key].value
        else:
            actual = join_all(self._child(owner, key, obj) for owner in self.resolve(parent).objects)
        if len(actual.objects) > 1:
            same = [other for other in actual.objects if (other.is_buffer if obj.is_buffer else other.kind == obj.kind)]
            return actual.only(same or actual.objects)
        return actual if actual.objects else self._copy(obj)

    def _child(self, owner: Obj, key: Hashable, like: Obj) -> Value:
        frame = self.frame
        if key == ANY and not owner.is_buffer:
            return containers.entries(frame, owner)
        if frame.peek(owner, key) is None and like.home and like.home.owner:
            known = like.home.owner.known.get(key)
            if known and (owner.kind == OPAQUE or isinstance(owner.kind, Layer | Instance)):
                frame.presume(owner, key, known)
        return frame.load(owner, key) or NOTHING

    def _copy(self, obj: Obj) -> Value:
        copy = Obj(obj.kind, obj.sharing)
        copy.shape, copy.known = obj.shape, dict(obj.known)
        if obj.sharing == UNSEEN:
            self.frame.expose([copy], obj.exposed)
        value = self.resolved[obj] = Value(objects=frozenset((copy,)))
        if obj.home is None and not obj.is_buffer and not isinstance(obj.kind, Instance | Layer):
            copy.children = {key: self.translate(inner) for key, inner in obj.children.items() if key not in obj.known}
        return value

    def _write(self, write: Write) -> None:
        frame, target = self.frame, self.resolve(write.obj)
        rebound: list[Cell] = []
        if write.rebound and len(owners := self.resolve(write.rebound.owner).objects) == 1:
            (owner,), key = owners, write.rebound.key
            rebound = containers.rebindable(frame, owner, key) if key == ANY else [(owner, key)]
        frame.written.append(target)
        reached = Value(doubtful=target.objects | target.doubtful, piece=target.piece) if write.doubtful else target
        if write.in_part and not reached.piece:
            reached = reached._replace(piece=numbered(write, 0))
        frame.write(write.event, reached.with_traits(write.manner), rebound)
        for is_sure in self._given_twice(write.obj) if write.event.site else ():
            assert write.event.site
            frame.ledger.facts[write.event.site].source_overlaps = True
            reason = ReasonKind.PASSED_TWICE(at=frame.location)
            frame.record_conflict(Mark(write.event, write.doubtful or not is_sure), reason)

    def _given_twice(self, obj: Obj) -> set[bool]:
        """Returns, for each other argument that may share an object's memory, whether it surely does."""
        if obj not in self._shared:
            target = self.resolve(obj)
            mine = target.objects | target.doubtful
            others = (self.resolve(other) for other in self.summary.touched if other.home != obj.home)
            self._shared[obj] = {
                not target.objects.isdisjoint(value.objects)
                for value in others
                if not (mine.isdisjoint(value.objects) and mine.isdisjoint(value.doubtful))
                and not apart(value.piece, target.piece)
            }
        return self._shared[obj]

    def _own(self, obj: Obj, saves: frozenset[Save], call: ast.expr | None) -> frozenset[Save]:
        """Returns saves of another file's function with the expression at its call that could be copied."""
        if not self.frame.judged or all(save.copyable for save in saves):
            return saves
        if obj.home and obj.home.owner is None and isinstance(obj.home.key, str):
            node, is_result = self.arguments[obj.home.key].node, False
        elif obj.home is None and obj.sharing < UNSEEN and self._is_only_returned(obj):
            node, is_result = call, True
        else:
            return saves
        return frozenset(save if save.copyable else save._replace(copyable=node, is_result=is_result) for save in saves)

    def _is_only_returned(self, obj: Obj) -> bool:
        stored = (value for cells in self.summary.heap.values() for value in cells.values())
        return obj in self.summary.result.objects and not any(obj in value.objects for value in stored)
