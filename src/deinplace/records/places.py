"""Places in a file, and replacements of its text."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

KERNEL = "__kernel__.ipynb"
"""The name of the notebook, never saved, whose cell N is what IPython ran as `In[N]`."""


@dataclass(frozen=True, order=True)
class Location:
    """A line of a file's `Code.text`, counted from 1. The path is absolute."""

    path: Path
    line: int


class Span(NamedTuple):
    """The characters `start:end` of a file's `Code.text`."""

    start: int
    end: int


class Position(NamedTuple):
    """Where a syntax node lies, as `ast` and Python's code objects count."""

    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Splice:
    """Replaces the characters `start:end` of a text."""

    start: int
    end: int
    replacement: str
