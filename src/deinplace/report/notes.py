"""A message at a place: what SARIF and GitHub annotations are made of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from deinplace.project.walking import find_repository
from deinplace.report.wording import shown, status
from deinplace.results import Finding, Outcome, Replacement


@dataclass(frozen=True)
class Note:
    rule: str
    level: Literal["error", "warning", "note"]
    path: Path
    text: str
    line: int | None = None
    column: int | None = None
    replacements: tuple[Replacement, ...] = ()

    @property
    def repository_path(self) -> str:
        """Code hosts count paths from the top of the repository."""
        return shown(self.path, find_repository(Path.cwd()))


def outcome_notes(outcome: Outcome) -> Iterator[Note]:
    yield from (Note("file-error", "error", file.path, file.error) for file in outcome.failures)
    yield from map(_finding_note, outcome.findings)


def _finding_note(finding: Finding) -> Note:
    level: Literal["error", "warning", "note"] = (
        "error" if finding.likely_error else "warning" if finding.fixable else "note"
    )
    text = f"{finding.message}\n{status(finding)}"
    if finding.cell is not None:  # hosts count the lines of a notebook's JSON
        return Note(finding.rule, level, finding.path, f"Cell {finding.cell}, line {finding.line}: {text}")
    return Note(finding.rule, level, finding.path, text, finding.line, finding.column, finding.replacements)
