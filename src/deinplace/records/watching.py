"""What a watched run of a migrated program showed, and how the runs of one command ended."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from deinplace.records.places import Location, Position


class Seen(NamedTuple):
    """A value that an expression had."""

    kind: str
    """`tensor`, `array`, or the name of its type."""
    dtype: str = ""
    """Without its package, as in `float32`. Of an int: `zero`, if it is. Of a batch normalisation: its `id`."""
    shape: tuple[int, ...] = ()
    grad: bool = False
    items: tuple[Seen, ...] = ()
    """Of a list or a tuple of tensors: one for each rank among them."""

    @property
    def is_tensor(self) -> bool:
        return self.kind == "tensor"

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def is_integral(self) -> bool:
        return self.kind in ("int", "bool") or "int" in self.dtype or self.dtype == "bool"


class Sightings(NamedTuple):
    """The values of one expression."""

    moment: int
    """When it was last evaluated, counted in evaluations."""
    latest: Seen
    every: tuple[Seen, ...]
    """One for each kind, dtype and rank."""


@dataclass(frozen=True)
class WatchedRun:
    status: int = 0
    backward_passes: int = 0
    was_stopped: bool = False
    """It had trained for a while without reaching a new line."""
    error: str = ""
    """The exception that ended it, with its class."""
    raised_at: Location | None = None
    """The innermost line of the project in its traceback."""
    output: str = ""
    """The end of what it printed."""
    sightings: Mapping[Path, Mapping[Position, Sightings]] = field(default_factory=dict)
    lines: Mapping[Path, frozenset[int]] = field(default_factory=dict)
    """The first lines of the statements that it began."""
    raised_by: str = ""
    """The `id` of the object whose method raised."""

    @property
    def failed(self) -> bool:
        return bool(self.status or self.error)


@dataclass(frozen=True)
class CommandResult:
    """How the last run of `--run` ended, with all the edits of a migration."""

    command: str
    runs: int
    backward_passes: int
    was_stopped: bool = False
    error: str = ""
    """Why it still fails, if it does."""
