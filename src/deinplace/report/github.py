"""Writes notes as workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from deinplace.report.notes import Level, Note, by_importance
from deinplace.report.wording import count, listed, printable, shown

SHOWN_OF_A_LEVEL = 10
"""GitHub's limit for a step. The rest appear only in the log."""
_COMMANDS: dict[Level, str] = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def commands(notes: Iterable[Note]) -> str:
    ordered = by_importance(notes)
    lines = list(map(_command, ordered))
    numbers = Counter(note.level for note in ordered)
    if any(number > SHOWN_OF_A_LEVEL for number in numbers.values()):
        first_notice = len(ordered) - numbers["note"]
        numbers["note"] += 1  # the one that tells of the rest
        more = [
            count(number - SHOWN_OF_A_LEVEL, f"more {_COMMANDS[level]}")
            for level, number in numbers.items()
            if number > SHOWN_OF_A_LEVEL
        ]
        text = f"GitHub shows {SHOWN_OF_A_LEVEL} annotations of each level. This step's log has {listed(more)}."
        lines.insert(first_notice, f"::notice title=deinplace::{text}\n")
    return "".join(lines)


def _command(note: Note) -> str:
    file, title = shown(note.repository_path), f"deinplace ({note.topic.name})"
    values = {"file": file, "line": note.line, "col": note.column, "title": title}
    properties = ",".join(f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in values.items() if value)
    message = "\n".join(map(printable, note.text.split("\n"))).translate(_IN_MESSAGE)
    return f"::{_COMMANDS[note.level]} {properties}::{message}\n"
