"""A question that was put to all files of a project. A result stands while no file's answer to it changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class Lookup(NamedTuple):
    topic: Callable[[Any], Iterable[str]]
    """Gives a file's words on some topic."""
    word: str
    holders: frozenset[Path] = frozenset()
    """The files that answered yes."""
    test: Callable[[Any, str], bool] | None = None
    """What a file that has the word must also pass."""
    path: Path | None = None
    """The one file that was asked, if the others were not."""


@dataclass
class Sources:
    """The files that some work read, and the lookups that it made."""

    files: set[Path] = field(default_factory=set)
    lookups: set[Lookup] = field(default_factory=set)
