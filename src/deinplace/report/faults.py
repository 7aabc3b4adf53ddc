"""The report of `diagnose`. The traced process prints it too, so the text form needs only the standard library."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

from deinplace.diagnose.faults import Diagnosis, Fault, Place
from deinplace.report.formats import Format, json_document
from deinplace.report.text import BOLD, CYAN, DIM, GREEN, RED, YELLOW, paint
from deinplace.report.wording import count, printable, shown

_WIDTH = 100
_LATER_WRITES_SHOWN = 3


def render(diagnoses: Sequence[Diagnosis], form: Format, remaining: Sequence[Diagnosis] | None = None) -> str:
    """`remaining` is what a run of the repaired code found."""
    from deinplace.report import github, markdown, sarif
    from deinplace.report.notes import Note

    faults = [(fault, diagnosis.rank) for diagnosis in diagnoses for fault in diagnosis.faults]
    notes = [
        Note(fault.cause.name, fault.level, Path(fault.write.path), _sentences(fault, rank), fault.write.line)
        for fault, rank in faults
    ]
    match form:
        case "text":
            return _report(diagnoses, colour=True)
        case "json":
            after = {} if remaining is None else {"remaining": _json_faults(remaining)}
            passes = max((diagnosis.backward_passes for diagnosis in diagnoses), default=0)
            return json_document(faults=_json_faults(diagnoses), backward_passes=passes, **after)
        case "sarif":
            return sarif.sarif(notes, {})
        case "github":
            return github.commands(notes)
        case "markdown":
            entries = (
                f"- {markdown.code(_position(fault.write))} **{fault.level}:** {markdown.prose(note.text)}"
                for (fault, _), note in zip(faults, notes, strict=True)
            )
            return markdown.document(map(summary, diagnoses or [Diagnosis()]), entries)


def as_text(diagnoses: Sequence[Diagnosis]) -> str:
    return _report(diagnoses, colour=False)


def summary(diagnosis: Diagnosis) -> str:
    rank = "" if diagnosis.rank is None else f"Rank {diagnosis.rank}: "
    levels = [fault.level for fault in diagnosis.faults]
    if not levels and not diagnosis.backward_passes:
        return f"{rank}No backward pass ran, so there was nothing to check."
    found = " and ".join(count(levels.count(level), level) for level in ("error", "warning") if level in levels)
    passes = f"{diagnosis.backward_passes} backward pass{'' if diagnosis.backward_passes == 1 else 'es'}"
    ended = " The last error ended the run: more may lie beyond it." * any(f.ended_run for f in diagnosis.faults)
    return f"{rank}{found or 'No faults'} in {passes}.{ended}"


def _report(diagnoses: Sequence[Diagnosis], *, colour: bool) -> str:
    lines = []
    for diagnosis in diagnoses or [Diagnosis()]:
        for fault in diagnosis.faults:
            lines += [*_entry(fault, diagnosis.rank), []]
        lines.append([(summary(diagnosis), BOLD)])
    return "".join(
        "".join(paint(text, style) if colour and style else printable(text) for text, style in line) + "\n"
        for line in lines
    )


def _entry(fault: Fault, rank: int | None) -> Iterator[list[tuple[str, int]]]:
    """Each line as pieces of text with their styles."""
    alarm = RED if fault.level == "error" else YELLOW
    on_rank = "" if rank is None else f" on rank {rank}"
    yield [(f"{fault.level}[{fault.cause.name}]{on_rank}", alarm), (f": {fault.cause.summary}", BOLD)]
    labels = list(_labels(fault))
    margin = " " * max(len(str(place.line)) for place, _ in labels)
    previous = None
    for place, label in labels:
        if previous is None or place.path != previous.path:
            first = fault.write if place.path == fault.write.path else place
            yield [(f"{margin}--> ", DIM), (_position(first), 0)]
        if place != previous:
            yield [(f"{place.line:>{len(margin)}} | ", DIM), (place.text.expandtabs(4), 0)]
        start, end = place.columns or (len(place.text) - len(place.text.lstrip()), len(place.text))
        left, right = _width(place.text[:start]), _width(place.text[:end])
        mark, style = ("^", alarm) if place is fault.write else ("-", CYAN)
        yield [(f"{margin} | ", DIM), (f"{' ' * left}{mark * max(right - left, 1)} {label}", style)]
        previous = place
    for title, text in _footnotes(fault):
        head = f"{margin} = {title}: "
        for n, line in enumerate(
            textwrap.wrap(text, _WIDTH - len(head), break_long_words=False, break_on_hyphens=False)
        ):
            yield [(" " * len(head) if n else head, GREEN if title == "cure" else DIM), (line, 0)]


def _labels(fault: Fault) -> Iterator[tuple[Place, str]]:
    """The lines that tell the story, in the order that it happened."""
    if fault.layer:
        yield fault.layer, "the layer is told to work in place here"
    if fault.saves:
        yield fault.saves[0].place, f"{_saver(fault)} saves a tensor for backward"
    if fault.cause.name == "unseen-write":
        yield fault.write, "backward finds it changed"
    elif fault.ended_run:
        yield fault.write, "PyTorch refuses this write"
    else:
        yield fault.write, f"`{fault.operation}` overwrites it"
    yield from ((place, "this overwrites it again") for place in fault.later_writes[:_LATER_WRITES_SHOWN])
    if fault.backward and fault.cause.training_logic:
        yield fault.backward, "this backward pass needs the old value"


def _footnotes(fault: Fault) -> Iterator[tuple[str, str]]:
    if fault.library:
        path = fault.library.path.rpartition("-packages/")[2]
        yield "note", f"the write is at {path}:{fault.library.line}: {fault.library.text.strip()}"
    others = dict.fromkeys(_position(save.place) for save in fault.saves if save.place != fault.saves[0].place)
    if others:
        yield "note", f"it also overwrites tensors saved at {', '.join(others)}"
    yield "cure", fault.cause.cure


def _saver(fault: Fault) -> str:
    operation = fault.saves[0].operation
    return operation if " " in operation else f"`{operation}`"


def _width(text: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in text.expandtabs(4))


def _position(place: Place) -> str:
    return f"{shown(Path(place.path))}:{place.line}"


def _sentences(fault: Fault, rank: int | None) -> str:
    on_rank = "" if rank is None else f" (rank {rank})"
    saved = f" It was saved by {_saver(fault)} at {_position(fault.saves[0].place)}." if fault.saves else ""
    layer = f" The layer was built at {_position(fault.layer)}." if fault.layer else ""
    return f"{fault.cause.summary}{on_rank}.{saved}{layer} {fault.cause.cure}"


def _json_faults(diagnoses: Sequence[Diagnosis]) -> list[dict[str, Any]]:
    def at(place: Place) -> dict[str, Any]:
        return {"path": shown(Path(place.path)), "line": place.line}

    return [
        {
            "level": fault.level,
            "cause": fault.cause.name,
            "message": fault.cause.summary,
            "write": at(fault.write) | {"op": fault.operation or None},
            "saved_by": at(fault.saves[0].place) | {"op": fault.saves[0].operation} if fault.saves else None,
            "cure": fault.cause.cure,
            "layer": fault.layer and at(fault.layer),
            "library": fault.library and at(fault.library),
            "later_writes": [at(place) for place in fault.later_writes],
            "backward": fault.backward and at(fault.backward),
            "rank": diagnosis.rank,
        }
        for diagnosis in diagnoses
        for fault in diagnosis.faults
    ]
