"""Follows a run statement by statement and operation by operation, and names things alike in both versions."""

from __future__ import annotations

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ...process.probe import NOWHERE, Probe
from ...process.weights import tensor_methods
from ..labels import VARIABLE, Label
from .alignment import Slot
from .effects import Effects
from .forms import Form, forms_in, look_up
from .memory import Block, Plain, storage_key
from .operations import Operation

EXPORTS = ("tolist", "numpy", "data_ptr", "untyped_storage", "__dlpack__")
"""The methods that reach a tensor's bytes without an operator."""
FOUND = ""
"""Stands for the operator of a storage that was there before the watch began."""


class Moment(NamedTuple):
    """One execution of a slot."""

    key: Hashable
    call: int
    """Which call from the harness it lies in. Each counts anew, so that a mismatch in one does not reach the next."""
    number: int
    changed: bool


class Origin(NamedTuple):
    """Names a storage by where it was made."""

    moment: Moment
    operator: str
    size: int
    number: int


@dataclass
class Window:
    """A moment that has begun, and has not ended."""

    moment: Moment
    probe: Probe = NOWHERE
    frame: tuple[int, CodeType] | None = None
    """Not the frame itself, which would keep its variables alive. Its hash, since `id` runs the audit hooks."""
    known_before: int = 0
    """How many storages there were when its function was called."""
    operators: Counter[str] = field(default_factory=Counter)
    origins: Counter[tuple[str, int]] = field(default_factory=Counter)


class Watcher(TorchDispatchMode):
    """Tracks a run's statements, operations and storages.

    Subclasses say what to do at each event. A `wary` watch also notes what no analysis has ruled out, since the edits
    are another's.
    """

    def __init__(self, slots: Mapping[Probe, Slot], sees_construction: bool, wary: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.sees_construction, self.wary = sees_construction, wary
        self.effects = Effects()
        self.windows: list[Window] = []
        self.blocks: dict[int, Block] = {}
        self.origins: dict[int, Origin] = {}
        self.made: dict[Origin, Block] = {}
        self._slots = slots
        self._first_probes: dict[CodeType, Probe] = {}
        self._counts: Counter[Hashable] = Counter()
        self._calls = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would take seconds to import

    def operate(self, operation: Operation) -> Any:
        raise NotImplementedError

    def saw_form(self, moment: Hashable, variable: str, label: str, form: Form) -> None:
        raise NotImplementedError

    def ran(self, operation: Operation) -> None: ...

    def opened(self, window: Window) -> None: ...

    def reached(self, probe: Probe, frame: FrameType) -> None: ...

    def ended_statement(self, window: Window) -> None: ...

    def closed(self, window: Window) -> None: ...

    def exported(self, tensor: torch.Tensor, method: str, result: object, lasting: bool) -> None: ...

    def consulted(self, flags: frozenset[Probe]) -> None: ...

    def passed_a_layer(self, value: object) -> None: ...

    def hold(self, values: Mapping[Label, Any]) -> None:
        """Keeps what the caller would still have after the call."""

    @contextlib.contextmanager
    def watching(self, given: Iterable[object]) -> Iterator[None]:
        """Watches one call from the harness, which is given these arguments."""
        self._calls += 1
        self._counts.clear()
        self._open(Window(self._moment(Slot("a call"))))
        for value in given:
            self.register(value, FOUND)
        copies = torch.autograd.graph.saved_tensors_hooks(_unseen_copy, lambda copy: copy)  # so autograd holds nothing
        with copies, tensor_methods(**{name: self._reporting(name) for name in EXPORTS}), self:
            yield
        with unseen():
            self._close_above(-1)

    def finish(self, results: Mapping[Label, Any]) -> None:
        """Notes the forms of the results, while the caller still has them."""
        for label, value in results.items():
            self._see(value, "the end", label.name if label.subject is VARIABLE else "", str(label))

    def statement(self, probe: Probe, frame: FrameType) -> None:
        if not self.windows:
            return
        slot, own = self._slots.get(probe) or Slot(probe), (hash(frame), frame.f_code)
        with unseen():
            outer = self._innermost(frame.f_back)
            self._close_above(outer + 1)
            last = self.windows[-1]
            if slot.shared and last.moment.key == slot.key and len(self.windows) > outer + 1:
                self.ended_statement(last)
                last.probe, last.frame = probe, own
                self.reached(probe, frame)
                return
            first = self._first_probes.setdefault(frame.f_code, probe)
            # A second call may get the address of the first one's frame, and starts where that did.
            goes_on = last.frame == own and probe != first
            known_before = last.known_before if goes_on else len(self.blocks)
            self._close_above(outer)
            self._open(Window(moment := self._moment(slot), probe, own, known_before))
            self.reached(probe, frame)
            for variable in slot.variables:
                self._see(look_up(frame, variable), moment, variable, f"`{variable}`")

    def returning(self, value: object, frame: FrameType) -> None:
        """Notes the form of the value that a changed `return` has computed."""
        slot = self._slots.get(self.windows[self._innermost(frame)].probe) if self.windows else None
        if slot and slot.returns:
            with unseen():
                self._see(value, self._moment(Slot((slot.returns,))), slot.returns, "the value returned")

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            self._close_above(self._innermost(sys._getframe(1)))
            operation = Operation(func, args, kwargs or {})
            if torch._C._current_graph_task_id() != -1:  # a backward pass, whose own writes follow from the graph
                result = operation.run()
                self.ran(operation)
                return result
            for tensor in operation.inputs:
                self.register(tensor, operation.name if operation.name == "lift_fresh" else FOUND)
            window = self.windows[-1]
            result = self._operate_warily(operation, window) if self.wary else self.operate(operation)
            window.operators[operation.name] += 1
            for tensor in operation.outputs:
                self.register(tensor, operation.name)
            return result

    def _operate_warily(self, operation: Operation, window: Window) -> Any:
        def is_local(tensor: torch.Tensor) -> bool:
            return self.blocks[storage_key(tensor)].number > window.known_before

        note = self.effects.expect(operation, window.probe, window.operators[operation.name], is_local)
        result = self.operate(operation)
        note()
        return result

    def register(self, tensor: Any, operator: str) -> None:
        if (key := storage_key(tensor)) and key not in self.blocks:
            block, window = Block(tensor, 0 if operator == FOUND else len(self.blocks) + 1), self.windows[-1]
            window.origins[operator, block.size] += 1
            origin = Origin(window.moment, operator, block.size, window.origins[operator, block.size])
            self.blocks[key], self.origins[key], self.made[origin] = block, origin, block

    def _see(self, value: object, moment: Hashable, variable: str, name: str) -> None:
        for label, form in forms_in(value, name):
            self.saw_form(moment, variable, label, form)

    def _moment(self, slot: Slot) -> Moment:
        self._counts[slot.key] += 1
        return Moment(slot.key, self._calls, self._counts[slot.key], slot.changed)

    def _innermost(self, frame: FrameType | None) -> int:
        """Returns the position of the window that a frame runs in."""
        positions = {window.frame[0]: n for n, window in enumerate(self.windows) if window.frame}
        while frame and positions:
            if (n := positions.get(hash(frame))) and self.windows[n].frame == (hash(frame), frame.f_code):
                return n
            frame = frame.f_back
        return 0

    def _open(self, window: Window) -> None:
        self.windows.append(window)
        self.opened(window)

    def _close_above(self, position: int) -> None:
        while len(self.windows) > position + 1:
            self.ended_statement(self.windows[-1])
            self.closed(self.windows[-1])
            self.windows.pop()

    def _reporting(self, name: str) -> Callable[..., Any]:
        method = getattr(torch.Tensor, name)

        def reported(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
            with unseen():
                self._close_above(self._innermost(sys._getframe(1)))
                self.register(tensor, FOUND)
                result = method(tensor, *args, **kwargs)
                by_torch = sys._getframe(1).f_globals.get("__name__", "").startswith("torch.")  # as for `deepcopy`
                self.exported(tensor, name, result, lasting=name == "numpy" or not (name == "tolist" or by_torch))
            return result

        return reported


@contextlib.contextmanager
def unseen() -> Iterator[None]:
    """Hides the watch's own operations from it."""
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        yield


def _unseen_copy(tensor: torch.Tensor) -> torch.Tensor:
    with unseen():
        return Plain.clone(tensor.detach())
