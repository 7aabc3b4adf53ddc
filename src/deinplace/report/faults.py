"""The report of `diagnose`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

from deinplace.records.causes import UNSEEN_WRITE
from deinplace.records.faults import Diagnosis, Fault, SourceLine, TracedSave
from deinplace.records.places import KERNEL
from deinplace.report import markdown
from deinplace.report.cells import cell_name
from deinplace.report.colour import BOLD, CYAN, DIM, GREEN, RED, YELLOW, paint, plain
from deinplace.report.formats import render
from deinplace.report.notes import Note, Topic
from deinplace.report.wording import count, passes, printable, shown

_WIDTH = 100
_LATER_WRITES_SHOWN = 3
_WRITE_TO_VIEW = "an in-place operation on a view"


@dataclass(frozen=True)
class FaultsReport:
    diagnoses: Sequence[Diagnosis]
    remaining: Sequence[Diagnosis] | None = None
    """What a run of the repaired code found."""

    def lines(self) -> Iterator[str]:
        for diagnosis in self.diagnoses or [Diagnosis()]:
            for fault in diagnosis.faults:
                yield from _entry(fault, diagnosis.rank)
                yield ""
            yield paint(_summary(diagnosis), BOLD)

    def data(self) -> dict[str, object]:
        most = max((diagnosis.backward_passes for diagnosis in self.diagnoses), default=0)
        after = {} if self.remaining is None else {"remaining": _json_faults(self.remaining)}
        return {"faults": _json_faults(self.diagnoses), "backward_passes": most, **after}

    def notes(self) -> Iterator[Note]:
        for fault, rank in _ranked(self.diagnoses):
            topic = Topic(fault.cause.name, fault.cause.summary, fault.cause.cure)
            write, text = fault.write, _sentences(fault, rank)
            if write.cell is None:
                yield Note(topic, fault.level, Path(write.path), text, write.line)
            else:  # hosts count the lines of a notebook's JSON
                text = f"Cell {write.cell}, line {write.line}: {text}"
                yield Note(topic, fault.level, Path(write.path), text)

    def markdown_items(self) -> Iterator[str]:
        for fault, rank in _ranked(self.diagnoses):
            position = markdown.code(_position(fault.write))
            yield f"- {position} **{fault.level}:** {markdown.prose(_sentences(fault, rank))}"

    def summary(self) -> Iterator[str]:
        return map(_summary, self.diagnoses or [Diagnosis()])


def as_text(diagnosis: Diagnosis) -> str:
    return plain(render(FaultsReport([diagnosis]), "text"))


def _ranked(diagnoses: Sequence[Diagnosis]) -> Iterator[tuple[Fault, int | None]]:
    return ((fault, diagnosis.rank) for diagnosis in diagnoses for fault in diagnosis.faults)


def _summary(diagnosis: Diagnosis) -> str:
    rank = "" if diagnosis.rank is None else f"Rank {diagnosis.rank}: "
    levels = [fault.level for fault in diagnosis.faults]
    if not levels and not diagnosis.backward_passes:
        return f"{rank}No backward pass ran, so there was nothing to check."
    found = " and ".join(count(levels.count(level), level) for level in ("error", "warning") if level in levels)
    cut_short = any(fault.ended_run for fault in diagnosis.faults)
    ended = " The last error ended the run: more may lie beyond it." if cut_short else ""
    return f"{rank}{found or 'No faults'} in {passes(diagnosis.backward_passes)}.{ended}"


def _entry(fault: Fault, rank: int | None) -> Iterator[str]:
    alarm = RED if fault.level == "error" else YELLOW
    on_rank = "" if rank is None else f" on rank {rank}"
    yield paint(f"{fault.level}[{fault.cause.name}]{on_rank}", alarm) + paint(f": {fault.cause.summary}", BOLD)
    labels = list(_labels(fault))
    margin = " " * max(len(str(place.line)) for place, _ in labels)
    previous = None
    for place, label in labels:
        if previous is None or _home(place) != _home(previous):
            first = fault.write if _home(place) == _home(fault.write) else place
            yield paint(f"{margin}--> ", DIM) + printable(_position(first))
        if place != previous:
            yield paint(f"{place.line:>{len(margin)}} | ", DIM) + printable(place.text.expandtabs(4))
        start, end = place.columns or (len(place.text) - len(place.text.lstrip()), len(place.text))
        left, right = _width(place.text[:start]), _width(place.text[:end])
        mark, style = ("^", alarm) if place is fault.write else ("-", CYAN)
        yield paint(f"{margin} | ", DIM) + paint(f"{' ' * left}{mark * max(right - left, 1)} {label}", style)
        previous = place
    for title, style, text in _footnotes(fault):
        head = f"{margin} = {title}: "
        lines = textwrap.wrap(text, _WIDTH - len(head), break_long_words=False, break_on_hyphens=False)
        for n, line in enumerate(lines):
            yield paint(" " * len(head) if n else head, style) + printable(line)


def _labels(fault: Fault) -> Iterator[tuple[SourceLine, str]]:
    """Yields the lines that had a part in a fault, each with its label, in the order that they ran."""
    if fault.layer:
        yield fault.layer, "the layer is told to work in place here"
    if fault.saves:
        yield fault.saves[0].place, f"{_saver(fault)} saves a tensor for backward"
    if fault.cause == UNSEEN_WRITE:
        yield fault.write, "backward finds it changed"
    elif fault.ended_run:
        yield fault.write, "PyTorch refuses this write"
    else:
        yield fault.write, f"`{fault.operation}` overwrites it"
    yield from ((place, "this overwrites it again") for place in fault.later_writes[:_LATER_WRITES_SHOWN])
    if fault.backward and fault.cause.training_logic:
        yield fault.backward, "this backward pass needs the old value"


def _footnotes(fault: Fault) -> Iterator[tuple[str, int, str]]:
    """Yields the title, the colour and the text of each note under a fault's lines."""
    if fault.library:
        path = Path(fault.library.path).as_posix().rpartition("-packages/")[2]
        yield "note", DIM, f"the write is at {path}:{fault.library.line}: {fault.library.text.strip()}"
    others = dict.fromkeys(_position(save.place) for save in fault.saves if save.place != fault.saves[0].place)
    if others:
        yield "note", DIM, f"it also overwrites tensors saved at {', '.join(others)}"
    yield "cure", GREEN, fault.cause.cure


def _saver(fault: Fault) -> str:
    operation = fault.saves[0].operation
    return f"`{operation}`" if operation else _WRITE_TO_VIEW


def _width(text: str) -> int:
    """Returns the columns that text takes in a terminal."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text.expandtabs(4))


def _home(place: SourceLine) -> tuple[str, int | None]:
    return place.path, place.cell


def _position(place: SourceLine) -> str:
    path = Path(place.path)
    name = shown(path) if place.cell is None else cell_name(path, place.cell)
    return f"{name}, line {place.line}" if path.name == KERNEL else f"{name}:{place.line}"


def _sentences(fault: Fault, rank: int | None) -> str:
    on_rank = "" if rank is None else f" (rank {rank})"
    saved = f" It was saved by {_saver(fault)} at {_position(fault.saves[0].place)}." if fault.saves else ""
    layer = f" The layer was built at {_position(fault.layer)}." if fault.layer else ""
    return f"{fault.cause.summary}{on_rank}.{saved}{layer} {fault.cause.cure}"


def _json_faults(diagnoses: Sequence[Diagnosis]) -> list[dict[str, Any]]:
    def at(place: SourceLine) -> dict[str, Any]:
        cell = {} if place.cell is None else {"cell": place.cell}
        return {"path": shown(Path(place.path)), **cell, "line": place.line}

    def saver(save: TracedSave) -> dict[str, Any]:
        return at(save.place) | {"op": save.operation or _WRITE_TO_VIEW}

    return [
        {
            "level": fault.level,
            "cause": fault.cause.name,
            "message": fault.cause.summary,
            "write": at(fault.write) | {"op": fault.operation or None},
            "saved_by": saver(fault.saves[0]) if fault.saves else None,
            "cure": fault.cause.cure,
            "layer": fault.layer and at(fault.layer),
            "library": fault.library and at(fault.library),
            "later_writes": [at(place) for place in fault.later_writes],
            "backward": fault.backward and at(fault.backward),
            "rank": rank,
        }
        for fault, rank in _ranked(diagnoses)
    ]
