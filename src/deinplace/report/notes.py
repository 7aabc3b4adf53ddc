"""A message at a place: what SARIF and GitHub annotations are made of."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from deinplace.project.roots import repositories
from deinplace.records.results import Replacement

Level = Literal["error", "warning", "note"]


class Topic(NamedTuple):
    """What all the notes of one kind are about."""

    name: str
    summary: str
    advice: str


@dataclass(frozen=True)
class Note:
    topic: Topic
    level: Level
    path: Path
    text: str
    line: int | None = None
    column: int | None = None
    replacements: tuple[Replacement, ...] = ()
    contents: bytes | None = None
    """The file as the positions count it, if that may no longer be on the disk."""

    @property
    def repository_path(self) -> Path:
        """The path as code hosts expect it: from the top of the working folder's repository, or else of its own."""
        here, around = Path.cwd(), repositories(self.path.parent)
        tops = [*repositories(here)[:1], *(top for top in around[::-1] if not here.is_relative_to(top)), *around, here]
        return next((self.path.relative_to(top) for top in tops if self.path.is_relative_to(top)), self.path)


def by_importance(notes: Iterable[Note]) -> list[Note]:
    """Returns notes with the errors first, and otherwise in their order. Hosts show only the first ones."""
    return sorted(notes, key=lambda note: get_args(Level).index(note.level))
