"""The faults that the tracer finds. They are pickled for the command's process, so they hold no tensors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from deinplace.records.causes import Cause
from deinplace.records.places import Location, Position


@dataclass(frozen=True)
class SourceLine:
    """A line that ran, with its text. Only its place counts for equality."""

    path: str
    line: int
    text: str = field(default="", compare=False)
    columns: tuple[int, int] | None = field(default=None, compare=False)
    """The characters of `text` that were running, where Python tells."""
    position: Position | None = field(default=None, compare=False)
    cell: int | None = None
    """Set only for a report. `line` then counts from the top of this cell."""


@dataclass(frozen=True)
class TracedSave:
    """Where autograd kept a tensor for backward, and for which operation."""

    place: SourceLine
    operation: str | None
    """None for an in-place operation on a view, whose name autograd does not keep."""


@dataclass(frozen=True)
class Fault:
    """A write that broke backward in a traced run, with the other lines that had a part in it."""

    level: Literal["error", "warning"]
    """An error where PyTorch raises, a warning where the gradient is silently wrong."""
    cause: Cause
    write: SourceLine
    """The innermost line of the user's own code."""
    operation: str = ""
    saves: tuple[TracedSave, ...] = ()
    """Empty when forward itself raised."""
    library: SourceLine | None = None
    """The line that wrote, when it is not the user's."""
    layer: SourceLine | None = None
    """The line that told the layer to write."""
    later_writes: tuple[SourceLine, ...] = ()
    backward: SourceLine | None = None
    ended_run: bool = False
    """PyTorch raises at the write itself."""

    def relocated(self, move: Callable[[SourceLine], SourceLine]) -> Fault:
        """Returns the fault with each line of the user's replaced."""
        return replace(
            self,
            write=move(self.write),
            saves=tuple(replace(save, place=move(save.place)) for save in self.saves),
            layer=self.layer and move(self.layer),
            later_writes=tuple(map(move, self.later_writes)),
            backward=self.backward and move(self.backward),
        )


@dataclass
class Diagnosis:
    """The faults of one process, in the order that they showed."""

    faults: list[Fault] = field(default_factory=list)
    backward_passes: int = 0
    rank: int | None = None


@dataclass(frozen=True)
class KnownFault:
    """A write that was seen to break backward in a real run."""

    write: Location
    saved: Location | None
    layer_lines: tuple[Location, ...] = ()
    """The call that built the layer which wrote."""
