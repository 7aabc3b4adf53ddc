"""The report of `verify`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Literal

from deinplace.report import github, markdown, sarif
from deinplace.report.formats import Format, json_document
from deinplace.report.notes import Note
from deinplace.report.summary import missing_imports
from deinplace.report.text import BOLD, GREEN, RED, YELLOW, paint
from deinplace.report.wording import count, printable, shown

if TYPE_CHECKING:
    from deinplace.verify import Comparison

_STYLES = {"different": RED, "not-run": YELLOW, "repaired": GREEN, "equal": GREEN}
_LEVELS: dict[str, Literal["error", "warning"]] = {"different": "error", "not-run": "warning"}


def exit_status(comparisons: Sequence[Comparison]) -> int:
    runs = {each.run for each in comparisons}
    return 1 if "different" in runs else 3 if "not-run" in runs else 0


def summary(comparisons: Sequence[Comparison]) -> Iterator[str]:
    runs = Counter[str](each.run for each in comparisons)
    parts = ", ".join(f"{runs[run]} {run}" for run in _STYLES if runs[run])
    yield f"{count(len(comparisons), 'change')}: {parts}." if comparisons else "No code has changed."
    yield from missing_imports([name for each in comparisons for name in each.missing_imports])


def render(comparisons: Sequence[Comparison], form: Format) -> str:
    notes = (
        Note(each.run, _LEVELS.get(each.run, "note"), each.path, f"{each.run}: {each.detail}", each.line)
        for each in comparisons
    )
    match form:
        case "text":
            return "".join(
                f"{paint(_position(each), BOLD)}: {paint(each.run, _STYLES[each.run])}: {printable(each.detail)}\n"
                for each in comparisons
            )
        case "json":
            return json_document(comparisons=[asdict(each) | {"path": shown(each.path)} for each in comparisons])
        case "sarif":
            return sarif.sarif(notes, {})
        case "github":
            return github.commands(notes)
        case "markdown":
            entries = (
                f"- {markdown.code(_position(each))} **{each.run}**: {markdown.prose(each.detail)}"
                for each in comparisons
            )
            return markdown.document(summary(comparisons), entries)


def _position(comparison: Comparison) -> str:
    return f"{shown(comparison.path)}:{comparison.line}"
