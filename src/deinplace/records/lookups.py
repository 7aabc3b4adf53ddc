"""A question that was put to all files of a project. A result stands while no file's answer to it changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class Lookup(NamedTuple):
    topic: Callable[[Any], Iterable[str]] | None
    """Gives a file's words on some topic. Without one, `word` is a pattern for the file's text."""
    word: str


@dataclass
class Sources:
    """The files that some work read, and the lookups that it made."""

    files: set[Path] = field(default_factory=set)
    lookups: set[Lookup] = field(default_factory=set)
