"""What the command and its workers say to each other. Both sides import this module, so it leaves torch alone."""

from __future__ import annotations

import io
import pickle
from dataclasses import dataclass, field
from typing import Any

Span = tuple[int, int]
"""Character offsets in a text."""
Line = tuple[str, int]
"""A path, and a line in it."""
Uses = dict[str, tuple[tuple[str, int], ...]]
"""For a name, the lines of the project that use it, by path."""
BY_NAME, HOOKS, LAYER_BY_LAYER = "a computed name", "a forward hook", "the layers of another's model"
"""Stand in `Uses` for what reaches code without naming it."""
EXPORTED, HANDED_ON, REPLACED = "exported ", "handed on ", "replaced "
"""Go before a name in `Uses`. What is replaced is spelled `Class.part`, with `ANY_CLASS` where that is not known."""
ANY_CLASS = "?"

DIFFERENCES, ERRORS = "differences", "errors"
SMALL_FILE = 12_000
"""Characters. A larger file gets less search, and is likely to have factories that know more than a search finds."""


@dataclass(frozen=True)
class Start:
    """Asks the server for a worker. The worker's connection follows."""

    number: int
    libraries: tuple[str, ...]
    """For the server to import first, if it forks."""


@dataclass(frozen=True)
class Kill:
    """Asks the server to end a worker."""

    number: int


@dataclass(frozen=True)
class Greeting:
    """A worker's first message."""

    torch: str
    """Its version, if it could be imported."""
    has_cuda: bool = False
    """torch was built for CUDA. That does not mean that there is a GPU."""
    failure: str = ""


@dataclass(frozen=True)
class GpuRequest:
    """Asks a worker, in place of a job, whether there is a GPU."""


@dataclass(frozen=True)
class ChangedSpans:
    """Where an edit or a hunk lies in the file under test."""

    old: tuple[Span, ...] = ()
    new: tuple[Span, ...] = ()
    lines: tuple[tuple[str, int], ...] = ()
    """Further lines of the original that have to run, by path."""
    layer_flag: bool = False
    is_proved: bool = False


@dataclass(frozen=True)
class StandIns:
    """What to supply to a file that does not define it. `symbols.stand_ins.Undefined` explains the fields."""

    imports: dict[str, str] = field(default_factory=dict)
    bases: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Job:
    """Asks a worker to find inputs that reach the changes in the original."""

    root: str
    path: str
    texts: dict[str, str]
    """The files that are not to be read from the disk."""
    neighbours: tuple[str, ...]
    """The files that may call into `path`, nearest first."""
    changes: tuple[ChangedSpans, ...]
    seed: int
    device: str
    patient: bool = False
    """Search for longer, and try more inputs."""
    own_edits: bool = False
    """A difference on unusual inputs refuses the tool's own edits. On a user's it only casts doubt."""
    precisions: tuple[str, ...] = ()
    """The other floating types that the project names."""
    uses_autocast: bool = False
    tries_complex: bool = False
    """An edit brings in an operator that has no gradient for complex tensors."""
    uses: Uses = field(default_factory=dict)
    """The uses of the file's names. Only for another's edits, which no analysis has judged."""
    new_text: str | None = None
    """The version that another's edits give."""
    known: bytes = b""
    """The inputs that an earlier job on this file found."""
    captured: str = ""
    """The folder of the arguments that `--run` recorded."""
    fatal: dict[str, str] = field(default_factory=dict)
    """Activities that ended an earlier worker, and how."""
    stand_ins: StandIns = field(default_factory=StandIns)


@dataclass(frozen=True)
class RewriteRequest:
    """Asks the job's worker to compare a new version with the original."""

    texts: dict[str, str | None]
    """None stands for a deleted file."""
    spans: dict[int, tuple[Span, ...]]
    """For each change that is applied, by its place in the job, its spans in the new text."""
    stop_early: bool = True
    glance: str = ""
    """Limits it to the runs that have shown `DIFFERENCES`, or in which the original has `ERRORS`. It proves nothing."""


@dataclass(frozen=True)
class Evidence:
    """What the runs showed about one change."""

    unmet: str = ""
    """Why it does not count as run. Empty if it does."""
    summary: str = ""
    repaired: bool = False
    counterexample: str = ""
    """A difference in a run that executed the change."""
    watched: bool = False
    """Whatever memory it replaces was seen to be dead."""
    forms_compared: bool = False
    suspect: bool = False
    """It is unmet for a reason that runs on another device cannot make up for."""


@dataclass(frozen=True)
class Footing:
    """What a worker's answers rest on, beside the project's files."""

    transient: bool = False
    """A worker was lost, or time or memory ran out."""
    sources: frozenset[str] = frozenset()
    """Imported files outside the project and the interpreter's own folders."""

    def __or__(self, other: Footing) -> Footing:
        return Footing(self.transient or other.transient, self.sources | other.sources)


@dataclass(frozen=True)
class RewriteOutcome:
    """The answer to a `RewriteRequest`."""

    evidence: dict[int, Evidence]
    counterexample: str = ""
    raising: frozenset[int] = frozenset()
    """The runs in which the new version raises an in-place error."""
    missing_imports: tuple[str, ...] = ()
    footing: Footing = Footing()
    device_failure: str = ""
    """Why none of the original's runs that were found on the CPU works on CUDA."""
    spoilt: bool = False
    """The worker can do no more, since a kernel has failed."""


@dataclass(frozen=True)
class PassRequest:
    """Asks the job's worker for the original's `Pass` in each run that reached a change, by the run's number."""


@dataclass(frozen=True)
class Pass:
    """What one run did, forward and backward. `records.expectations.Pass` explains the fields."""

    writes: dict[Line, int]
    recorded: frozenset[Line]
    saves: dict[Line, int]
    ran: frozenset[tuple[int, int]]


@dataclass(frozen=True)
class Activity:
    """Names what a worker is about to run of the user's code, so that a crash can be blamed on it."""

    name: str


@dataclass(frozen=True)
class Found:
    """The answer to a job."""

    known: bytes
    imported: tuple[str, ...]
    """Libraries that the code needed. Later workers start with them loaded."""
    footing: Footing


@dataclass(frozen=True)
class Refusal:
    """No job can be done with these settings."""

    reason: str


@dataclass(frozen=True)
class Loss:
    """The worker ends, as a result of its latest activity."""

    reason: str


class _MessageUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # This package has another name in a worker, where deinplace need not be installed.
        return globals()[name] if module.endswith("worker.messages") else super().find_class(module, name)


def encode(message: object) -> bytes:
    return pickle.dumps(message, protocol=4)


def decode(data: bytes) -> Any:
    return _MessageUnpickler(io.BytesIO(data)).load()
