"""One file's failure, ours included, must not end the run."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from deinplace.project.errors import describe
from deinplace.results import FileResult

T = TypeVar("T")


def guarded(path: Path, work: Callable[[], T]) -> T | FileResult:
    try:
        return work()
    except Exception as error:
        return FileResult(path, error=describe(error))
