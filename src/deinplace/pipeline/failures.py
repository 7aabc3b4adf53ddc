"""Keeps an error or an endless analysis in one file from ending the run."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from deinplace.project.errors import InputError, describe
from deinplace.records.results import FileResult

T = TypeVar("T")


def guarded(path: Path, work: Callable[[], T]) -> T | FileResult:
    """Returns what `work` returns or, if it raises, a result that holds the error for `path`."""
    try:
        return work()
    except Exception as error:
        return FileResult(path, error=describe(error))


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raises `InputError` in a block that computes for too long. Needs signals: the main thread, and not Windows."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: object) -> None:
        raise InputError(f"too complex: the analysis passed its limit of {seconds} CPU seconds; please report it")

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
