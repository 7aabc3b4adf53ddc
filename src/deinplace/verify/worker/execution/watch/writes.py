"""Records what the original overwrites."""

from __future__ import annotations

import itertools
import traceback
from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from ...process.probe import Probe
from .alignment import Slot
from .forms import Form
from .memory import ByteRegion, Sample, storage_key
from .operations import Operation
from .watcher import FOUND, Moment, Origin, Watcher, Window, unseen


class Exposure(NamedTuple):
    """Where a write comes from, and who else may have had its memory."""

    causes: frozenset[Probe]
    """The probes of the statements that were running, and of the `inplace` flags that led to it."""
    receivers: frozenset[Probe]
    """The probes of the statements whose function got the memory from outside."""
    passed_a_layer: bool


@dataclass(eq=False)
class LoggedWrite:
    operator: str
    projection: str
    earlier: int
    """How often the operator had been called in the same moment."""
    origin: Origin
    region: ByteRegion
    before: Sample | None
    """None if the operator does not read its target."""
    after: Sample
    contents: Sample
    """A sample of the whole storage, after the write."""
    form: Form
    probe: Probe
    """The probe of the statement that wrote."""
    exposure: Exposure
    is_read_at_once: bool = False
    """The same statement goes on to read the storage."""

    @property
    def causes(self) -> frozenset[Probe]:
        return self.exposure.causes


class WriteLog(Watcher):  # type: ignore[no-untyped-call]
    """Logs each write of a run, but for those of the `ignored` files."""

    def __init__(self, slots: Mapping[Probe, Slot], ignored: Set[str], sees_construction: bool, wary: bool) -> None:
        super().__init__(slots, sees_construction, wary)
        self._ignored = ignored
        self._passed: set[int] = set()
        self.writes: dict[Moment, list[LoggedWrite]] = {}
        self.first_contents: dict[Origin, Sample] = {}
        """A sample of each storage, before its first write."""
        self.forms: dict[tuple[Hashable, str], Form] = {}
        self.unfollowed: set[Probe] = set()
        """The causes of writes to tensors that have no plain storage."""
        self._flags: frozenset[Probe] = frozenset()
        self._recent: dict[Moment, dict[int, list[LoggedWrite]]] = {}
        """By storage, the unread writes of each statement that is running."""

    def operate(self, operation: Operation) -> Any:
        targets = [each for each in operation.targets if not _copies_itself(operation)]
        if targets and self._ignored and self._is_in_ignored_file():
            targets = []
        if not all(map(storage_key, targets)):
            self.unfollowed |= self._causes()
        targets = [each for each in targets if storage_key(each)]
        before = [None if operation.overwrites else Sample.of(target) for target in targets]
        for key in map(storage_key, targets):
            if self.origins[key] not in self.first_contents:
                self.first_contents[self.origins[key]] = self.blocks[key].contents()
        result = operation.run()
        for key in map(storage_key, operation.reads()) if self._recent and not _copies_itself(operation) else ():
            for write in (write for recent in self._recent.values() for write in recent.pop(key, ())):
                write.is_read_at_once = True
        for target, sample in zip(targets, before):
            self._add(operation, target, sample)
        return result

    def saw_form(self, moment: Hashable, variable: str, label: str, form: Form) -> None:
        self.forms[moment, label] = form

    def consulted(self, flags: frozenset[Probe]) -> None:
        self._flags = flags

    def passed_a_layer(self, value: object) -> None:
        if isinstance(value, (tuple, list, dict)):
            for item in value.values() if isinstance(value, dict) else value:
                self.passed_a_layer(item)
        elif self.windows and isinstance(value, torch.Tensor):
            with unseen():
                self.register(value, FOUND)
                self._passed.add(storage_key(value))

    def opened(self, window: Window) -> None:
        self._flags = frozenset()

    def ended_statement(self, window: Window) -> None:
        self._recent.pop(window.moment, None)

    def _is_in_ignored_file(self) -> bool:
        frames = (frame for frame, _ in traceback.walk_stack(None))
        inner = itertools.takewhile(lambda frame: (hash(frame), frame.f_code) != self.windows[-1].frame, frames)
        return any(frame.f_code.co_filename in self._ignored for frame in inner)

    def _causes(self) -> frozenset[Probe]:
        return self._flags.union(window.probe for window in self.windows)

    def _add(self, operation: Operation, target: torch.Tensor, before: Sample | None) -> None:
        key, window = storage_key(target), self.windows[-1]
        number = self.blocks[key].number
        receivers = (each.probe for each in self.windows if each.probe and number <= each.known_before)
        write = LoggedWrite(
            operation.name,
            operation.projection(),
            window.operators[operation.name],
            self.origins[key],
            ByteRegion.of(target),
            before,
            Sample.of(target),
            self.blocks[key].contents(),
            operation.form_of(target),
            window.probe,
            Exposure(self._causes(), frozenset(receivers), key in self._passed),
        )
        self.writes.setdefault(window.moment, []).append(write)
        self._recent.setdefault(window.moment, {}).setdefault(key, []).append(write)


def _copies_itself(operation: Operation) -> bool:
    """Whether it copies a tensor onto itself, as the last step of `x[i] += v` does."""
    if operation.name != "copy" or len(operation.inputs) != 2:
        return False
    target, source = operation.inputs
    return storage_key(target) == storage_key(source) != 0 and ByteRegion.of(target) == ByteRegion.of(source)
