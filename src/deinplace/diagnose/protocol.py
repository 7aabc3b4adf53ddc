"""The file names and exit statuses that the command and the traced processes share."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from pathlib import Path

LAUNCHER = Path(__file__).with_name("launch.py")
FOLDER = "DEINPLACE_DIAGNOSE_FOLDER"
"""The variable that names the folder where the command leaves a `RunPlan`, and each process what it found."""
PLAN = "plan"
SUFFIX = ".diagnosis"
MEASUREMENTS = ".measurements"
CELLS = "cells"
"""The file with the `Cells` of a notebook."""
OLD_TORCH = "old-torch"
"""The file in which a process leaves the version of a torch that is too old."""
NO_TORCH = 86
INTERRUPTED = 130
PATIENCE = 10
"""How many backward passes a run goes on for, from the one in which it met its last new fault."""
FIRST_PASSES_MEASURED = 50
"""Later passes are measured only from the first fault on."""


@dataclass(frozen=True)
class Experiment:
    """A run that serves a repair. It is seeded and measured."""

    sources: dict[str, bytes] = field(default_factory=dict)
    """What to run in place of some files, by their real paths."""
    diverts_writes: bool = True
    lenient: bool = False
    """Go on past the writes that PyTorch refuses, as far as the next backward pass."""
    passes: int = 0
    """Stop after so many even if no fault shows, and no sooner if one does."""
    measured_from: int = sys.maxsize
    probed: dict[str, frozenset[int]] = field(default_factory=dict)
    """The lines whose expressions are watched."""
    recorded_in: tuple[str, str] | None = None
    """A project's root, and the folder for the calls of its functions, which the verifier replays."""


@dataclass(frozen=True)
class Cell:
    number: int
    lines: range
    """The indices of its lines among those of all cells."""
    may_fail: bool


@dataclass(frozen=True)
class Cells:
    """A notebook as plain Python. Its lines are numbered as in `Notebook.text`."""

    lines: list[str]
    to_run: list[Cell]
    names_its_file: bool
    """Define `__file__`, which a kernel does not. Recorded calls name their classes by it."""


@dataclass(frozen=True)
class RunPlan:
    steps: int = 0
    """Stop after so many backward passes, whatever else holds."""
    experiment: Experiment | None = None
