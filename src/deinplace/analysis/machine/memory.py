"""Reading and writing abstract memory.

A rewrite rebinds one reference where the original wrote memory. So a write marks every other
reference to that memory as stale, and the rewrite is unsafe if a stale reference is read.
"""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable

from deinplace.analysis.domain.pieces import apart
from deinplace.analysis.domain.sketches import thaw
from deinplace.analysis.domain.values import (
    ANY,
    ANY_ENTRY,
    AS_GIVEN,
    COPY_BY_LAYOUT,
    DICT,
    GRAD,
    HIDDEN,
    ITSELF,
    KEYS,
    LIKELY,
    LIST,
    NO_ATOMS,
    NOTHING,
    OPAQUE,
    ORDER,
    SCOPE,
    SHARED,
    UNSEEN,
    Cell,
    Flag,
    Home,
    Instance,
    Obj,
    Sketch,
    Value,
    join,
)
from deinplace.analysis.facts import Save
from deinplace.analysis.machine.ledger import Event
from deinplace.analysis.machine.program import Program
from deinplace.analysis.machine.state import Mark, State
from deinplace.analysis.machine.summary_store import ArgumentCell, Write
from deinplace.records.places import Location
from deinplace.records.reasons import Doubt, Reason, ReasonKind
from deinplace.records.verdicts import DoubtKind
from deinplace.symbols.definitions import Module


class Memory(ABC):
    def __init__(self, program: Program, module: Module) -> None:
        self.program, self.module = program, module
        self.ledger = program.ledger
        self.judged = module is program.target
        self.state = State()
        self.line = 1
        self.simulated = False  # it stands for a caller outside the project
        self.notes_exposure = True
        self.pending: list[Value] = []  # operands that are evaluated and not yet used
        self.attempts: list[State] = []  # for each enclosing `try`, every state from which it may raise
        self.writes: dict[Write, None] = {}
        self.written: list[Value] = []  # what calls have written to or kept, and so must not be given a copy of
        self.touched: dict[Obj, None] = {}  # cells of the arguments that were read
        self.tampered: set[Obj] = set()
        self.writers: dict[Obj, set[ast.AST]] = {}
        self.laid_out_as_given: set[ast.AST] = set()  # the sites so far whose tensor a caller may have transposed
        self.relies_on_given_layout = False
        self.addressed: dict[Obj, str] = {}  # by which operator
        self.stored: dict[Obj, list[tuple[ast.AST, bool]]] = {}  # stores, by their source (True) or target

    @property
    def location(self) -> Location:
        return self.module.location(self.line)

    def may_raise(self) -> None:
        """Notes that a handler may go on from the present state."""
        for attempt in self.attempts:
            attempt.absorb(self.state, self.initial)

    # Cells

    def initial(self, obj: Obj, key: Hashable) -> Value | None:
        """Returns what a cell held before this call."""
        if (value := obj.children.get(key)) is None:
            sketch = obj.known.get(key)
            if sketch is None and isinstance(obj.kind, Instance):
                sketch = self.program.fields(obj.kind).get(key)
            if sketch is None:
                return None
            value = obj.children[key] = thaw(sketch, Home(obj, key), obj)
        return value

    def presume(self, obj: Obj, key: Hashable, sketch: Sketch) -> None:
        """Describes a field that no followed code has set. If the object is new, whoever set it may still hold it."""
        if isinstance(obj.kind, Instance) and not (obj.home or obj.lasting) and sketch.traits & LIKELY:
            sketch = sketch._replace(shapes=frozenset(shape._replace(sharing=SHARED) for shape in sketch.shapes))
        obj.known.setdefault(key, sketch)

    def peek(self, obj: Obj, key: Hashable) -> Value | None:
        cells = self.state.heap.get(obj)
        return cells[key] if cells and key in cells else self.initial(obj, key)

    def load(self, obj: Obj, key: Hashable) -> Value | None:
        value = self.peek(obj, key)
        if self.state.stale:
            self.observe((obj, key))
        if value and obj.argument:
            for child in value.objects:
                if child.argument and child.is_buffer:
                    self.touched[child] = None
        return value

    def keys(self, obj: Obj) -> list[Hashable]:
        fields = self.program.fields(obj.kind) if isinstance(obj.kind, Instance) else {}
        cells = {**fields, **obj.known, **obj.children, **self.state.heap.get(obj, {})}
        return [key for key in cells if key not in (ORDER, KEYS, ITSELF)]

    def put(self, obj: Obj, key: Hashable, value: Value, *, replace: bool) -> None:
        if not obj.is_buffer and obj.stands_for_many:  # the others keep what they had, and may be given the same
            replace = False
            self.keep(Value(objects=self.tensors_in(value)), doubtful=False)
        if replace:
            self.state.stale.pop((obj, key), None)
        else:
            value = join(self.peek(obj, key) or NOTHING, value)
        self.state.heap[obj] = {**self.state.heap.get(obj, {}), key: value}
        if obj.sharing and key != ORDER:
            self.publish(value, doubtful=obj.sharing == UNSEEN)
        elif obj.kind in (LIST, DICT) and (obj in self.state.kept.objects or obj in self.state.kept.doubtful):
            self.keep(value, doubtful=obj not in self.state.kept.objects)

    def reachable(self, value: Value) -> frozenset[Obj]:
        """Returns the objects that a value holds, as far as this call has looked into them."""
        heap = self.state.heap
        seen = {*value.objects, *value.doubtful}
        pending = list(seen)
        while pending:
            obj = pending.pop()
            cells = obj.children | heap[obj] if obj in heap else obj.children
            for inner in cells.values():
                for held in inner.objects, inner.doubtful:
                    if not held <= seen:
                        pending += held - seen
                        seen |= held
        self.program.budget.spend(len(seen) // 32)
        return frozenset(seen)

    def tensors_in(self, value: Value) -> frozenset[Obj]:
        """Returns the tensors and arrays that a value may be or hold. Settings and layers of unknown type are none."""
        found = set(value.doubtful)
        seen: set[Obj] = set()
        pending = [value]
        while pending:
            value = pending.pop()
            may_be_data = value.traits & (LIKELY | GRAD)
            found.update(obj for obj in value.objects if obj.is_buffer and (may_be_data or obj.kind != OPAQUE))
            found.update(value.doubtful if value.tensor_like else ())
            for obj in value.objects - seen:
                seen.add(obj)
                pending += (obj.children | self.state.heap.get(obj, {})).values()
        self.program.budget.spend(len(seen) // 32)
        return frozenset(found)

    def may_hand_back(self, value: Value) -> frozenset[Obj]:
        """Returns the memory that unseen code may return, given a value. Parameters and buffers are left to a run."""
        return frozenset(obj for obj in self.tensors_in(value) if obj.sharing != SHARED)

    # Reads

    def observe(self, cell: Cell, *, only_shape: bool = False) -> None:
        for mark in self.state.stale.get(cell, ()):
            self.program.budget.spend()
            if mark.event.reshapes or not only_shape:
                self.record_conflict(mark, _stale_read(cell, self.location))

    def read_all(self, value: Value) -> None:
        """Reads all that a value holds."""
        if self.state.stale and (cells := [(obj, key) for obj, key in self.state.stale if obj]):
            self.program.budget.spend(len(cells) // 32)
            owners = self.reachable(value)
            for obj, key in cells:
                if obj in owners:
                    self.observe((obj, key))

    def ask(self, value: Value) -> None:
        """Asks for a value's truth or length, for which an object's own method may read all that it holds."""
        if self.state.stale:
            self.read_all(Value(objects=frozenset(obj for obj in value.objects if isinstance(obj.kind, Instance))))

    def keep(self, value: Value, *, doubtful: bool) -> None:
        """Hands a value to code that may hold on to it."""
        if value.objects or value.doubtful:
            self.read_all(value)
            objects = self.reachable(value)
            kept = Value(doubtful=objects) if doubtful else Value(objects=objects)
            self.state.kept = join(self.state.kept, kept)
            self.written.append(kept)
            if doubtful:
                self.expose(objects)

    def expose(self, objects: Iterable[Obj], places: frozenset[Location] = frozenset()) -> None:
        """Notes the lines that share some objects with unseen code. A run has to pass them to tell what it keeps."""
        is_noted = self.judged and self.notes_exposure and not self.simulated
        places = places or frozenset([self.location] if is_noted else ())
        for obj in objects if places else ():
            if obj.is_buffer and not obj.lasting:
                obj.exposed |= places

    def publish(self, value: Value, *, doubtful: bool) -> None:
        """Lets go of a value: code that is not followed may keep what it holds, and call it."""
        self.keep(value, doubtful=doubtful)
        self.escape(value, doubtful=True)

    @abstractmethod
    def escape(self, value: Value, *, doubtful: bool) -> None:
        """Hands a value to code that cannot be seen, which may call it."""

    def record_conflict(self, mark: Mark, reason: Reason) -> None:
        """Adds an obstacle to the write, or a doubt if the alias is uncertain.

        Whether unseen code hands back its input depends on its settings and data, so no run clears that doubt.
        """
        event, doubtful = mark
        assert event.site is not None
        facts = self.ledger.facts[event.site]
        if doubtful:
            facts.doubts.add(Doubt(ReasonKind.MAY_BE(cause=reason)))
        else:
            facts.obstacles.add(reason)

    def doubt(self, flags: Collection[Flag], reason: Reason, kind: DoubtKind = DoubtKind.HOLDER) -> None:
        for flag in flags:
            if flag.node is not None:
                self.ledger.facts[flag.node].doubts.add(Doubt(reason, kind))

    # Writes

    def save(self, value: Value, save: Save) -> None:
        self.save_all(value, frozenset((save,)))

    def save_all(self, value: Value, saves: frozenset[Save]) -> None:
        saved = self.state.saved
        for obj in value.objects:
            if obj.is_buffer:
                saved[obj] = saved[obj] | saves if obj in saved else saves
                if obj in self.tampered:
                    self._tamper_with(obj)

    def lend_memory(self, value: Value) -> None:
        """Gives the memory to another tensor, whose writes autograd does not count as this one's."""
        for obj in value.objects:
            self._tamper_with(obj)

    def _tamper_with(self, obj: Obj) -> None:
        """Backward may read what an uncounted write leaves in it, so a copy cannot be saved in its place."""
        self.tampered.add(obj)
        self.ledger.uncopyable.update((s.copyable, s.is_result) for s in self.state.saved.get(obj, ()) if s.copyable)

    def write(self, event: Event, target: Value, rebound: Collection[Cell] = ()) -> None:
        """Overwrites `target`, and marks as stale each reference to it but the `rebound` ones, which a rewrite sets."""
        sure = frozenset(obj for obj in target.objects if obj.is_buffer)
        every = sure | {obj for obj in target.doubtful if obj.is_buffer}
        if target.piece:  # `nn.Identity` takes one argument, and a layer whose result is cut up is no other no-op
            every -= {source for obj in sure for source in obj.computed_from} - sure
        hidden, manner = bool(target.traits & HIDDEN), target.traits & (HIDDEN | COPY_BY_LAYOUT)
        exported = _exported(rebound)
        for obj in every:
            if obj.argument and obj not in sure and obj.depth and event.site:
                self.record_conflict(Mark(event, True), ReasonKind.PART_OF_ARGUMENT())
            elif obj.argument and (obj in sure or event.site):
                self.writes[Write(event, obj, manner, exported, obj not in sure, bool(target.piece))] = None
            for site, is_source in self.stored.get(obj, ()):
                if is_source:
                    self.ledger.facts[site].source_overwritten = True
                else:
                    self.ledger.facts[site].other_writers.add(event.site)
            for site in self.writers.get(obj, ()):
                self.ledger.facts[site].other_writers.add(event.site)
                if hidden:
                    self.ledger.facts[site].doubts.add(Doubt(ReasonKind.LATER_HIDDEN_WRITE()))
            for site in self.writers.get(obj, ()) if target.traits & COPY_BY_LAYOUT else ():
                if site is not event.site:
                    self._write_by_layout(site)
            if hidden and obj in self.state.saved:
                self._tamper_with(obj)
            elif event.site and obj in self.tampered:
                self.record_conflict(Mark(event, True), ReasonKind.UNCHECKED_BACKWARD())
            self.writers.setdefault(obj, set()).update([event.site] if event.site else ())
        if self.judged and any(_overlap(v, target, sure, every) or _both_given(v, target) for v in self.pending):
            self.ledger.written_midway.add(self.line)
        if event.site is None:
            return
        if target.inherited_layout & AS_GIVEN:
            self.laid_out_as_given.add(event.site)
        if not hidden:
            facts = self.ledger.facts[event.site]
            # The parts of what unseen code returns may be tensors of their own, and not pieces of one.
            is_part = target.piece and any(obj.kind == OPAQUE and obj.sharing == UNSEEN for obj in sure)
            is_one_tensor = target.tensor_like and not (is_part or target.traits & ANY_ENTRY)
            for save in (save for obj in sure for save in self.state.saved.get(obj, ())):
                # With several paths to the tensor and several to the save, the two may never meet.
                is_firm = save.on_every_path or (len(sure) == 1 and not save.conflated)
                (facts.hazards if is_firm and is_one_tensor else facts.suspects).add(save)
        self._check_holders(event, target, sure, every)
        self.program.budget.spend(len(self.state.heap) // 8)
        homes = ((obj.home, self.peek(obj.home.owner, obj.home.key)) for obj in every if obj.home and obj.home.owner)
        owners: list[Obj] = []
        for cell, value in [*self.state.cells_holding(every), *homes]:
            owner, _ = cell
            if not value or cell in rebound or owner in every:
                continue
            if overlap := _overlap(value, target, sure, every):
                self.state.stale[cell] = self.state.stale.get(cell, frozenset()) | {Mark(event, overlap == UNSEEN)}
                owners += [owner] if owner else []
        if owners:
            self._show_to_other_names(owners)

    def _show_to_other_names(self, owners: list[Obj]) -> None:
        """Reads the stale cells of objects that code which is not followed can reach at any time."""
        kept = self.state.kept.objects | self.state.kept.doubtful
        changed = {*owners, *self.state.heap}
        with_fields = (obj for obj in changed if isinstance(obj.kind, Instance) or obj.kind == SCOPE)
        held = (obj for obj in with_fields if obj in kept or self._holds_itself(obj))
        self.read_all(Value(objects=frozenset(held)))

    def _holds_itself(self, obj: Obj) -> bool:
        return isinstance(obj.kind, Instance) and ITSELF in self.program.fields(obj.kind)

    def rely_on_given_layout(self) -> None:
        """Notes that what is computed here depends on how a tensor from outside the function is laid out."""
        self.relies_on_given_layout = True
        for site in self.laid_out_as_given:
            self.ledger.facts[site].layout_is_used = True

    def address(self, value: Value, operator: str) -> None:
        """Notes that an operator counts on a tensor's place in its memory."""
        for obj in value.objects:
            self.addressed[obj] = operator
            for site in self.writers.get(obj, ()):
                self.ledger.facts[site].doubts.add(Doubt(ReasonKind.ADDRESSED(operator)))

    def _write_by_layout(self, site: ast.AST) -> None:
        """Notes that a write reaches an earlier site's tensor, or a copy of it, depending on that tensor's layout."""
        earlier = self.ledger.facts[site]
        earlier.layout_is_used |= earlier.may_be_strided or site in self.laid_out_as_given
        if earlier.may_have_gaps:
            earlier.doubts.add(Doubt(ReasonKind.COPY_BY_LAYOUT()))

    def _check_holders(self, event: Event, target: Value, sure: frozenset[Obj], every: frozenset[Obj]) -> None:
        assert event.site
        facts, kept = self.ledger.facts[event.site], self.state.kept
        for obj in every:
            is_lent = obj in kept.doubtful
            facts.may_be_saved_unseen |= is_lent or (obj.kind == OPAQUE and not obj.argument)
            if obj.sharing == SHARED:
                self.record_conflict(Mark(event, obj not in sure), ReasonKind.LIVES_ELSEWHERE())
            elif obj in kept.objects:
                self.record_conflict(Mark(event, obj not in sure), ReasonKind.KEPT())
            elif is_lent or obj.sharing == UNSEEN:
                reason = ReasonKind.GIVEN_TO_UNSEEN() if is_lent else ReasonKind.MADE_BY_UNSEEN()
                facts.doubts.add(Doubt(reason, DoubtKind.HOLDER, tuple(sorted(obj.exposed))))
        for value in self.pending:
            held = value if value.only_buffers else self._flattened(value)
            if overlap := _overlap(held, target, sure, every):
                self.record_conflict(Mark(event, overlap == UNSEEN), ReasonKind.STALE_OPERAND(at=self.location))

    def _flattened(self, value: Value) -> Value:
        return Value(NO_ATOMS, self.reachable(value) - value.doubtful, value.doubtful)

    def note_store(self, site: ast.AST, target: Value, source: Value) -> None:
        for objects, is_source in ((target.objects, False), (source.objects | source.doubtful, True)):
            for obj in objects:
                if (site, is_source) not in (stores := self.stored.setdefault(obj, [])):
                    stores.append((site, is_source))


def _exported(rebound: Iterable[Cell]) -> ArgumentCell | None:
    """Returns the cell of an argument that a rewrite would assign to. Several become any cell of their owner."""
    cells = [ArgumentCell(obj, key) for obj, key in rebound if obj and obj.argument]
    return None if not cells else cells[0] if len(cells) == 1 else ArgumentCell(cells[0].owner, ANY)


def _overlap(value: Value, target: Value, sure: frozenset[Obj], every: frozenset[Obj]) -> int:
    if apart(value.piece, target.piece):
        return 0
    if not sure.isdisjoint(value.objects):
        return SHARED
    return 0 if every.isdisjoint(value.objects) and every.isdisjoint(value.doubtful) else UNSEEN


def _both_given(*values: Value) -> bool:
    """Whether each is a tensor from outside the call, so that a caller may have made them one."""
    return all(value.tensor_like and any(obj.argument or obj.lasting for obj in value.objects) for value in values)


def _stale_read(cell: Cell, at: Location) -> Reason:
    obj, key = cell
    if not isinstance(key, str) or not key.isidentifier():
        return ReasonKind.STALE_ENTRY(at=at)
    kind = ReasonKind.STALE_ATTRIBUTE if obj and isinstance(obj.kind, Instance) else ReasonKind.STALE_VARIABLE
    return kind(key, at=at)
