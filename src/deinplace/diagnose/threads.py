"""Follows the user's code onto other threads: those that it starts, and the replicas of `nn.DataParallel`."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ParamSpec, TypeVar

from torch import nn

from deinplace.diagnose.stack import Spot, called_from
from deinplace.diagnose.taps import replaced

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_PARALLEL_APPLY = sys.modules[nn.parallel.parallel_apply.__module__]
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # A loader's worker must not start with the lock held by a thread that it lacks.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def in_turn(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Returns a function that runs on one thread at a time."""

    def locked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with _lock:
            return function(*args, **kwargs)

    return locked


def new_threads(watching: Callable[[], AbstractContextManager[object]]) -> AbstractContextManager[None]:
    """Runs each new thread inside `watching()`, since torch keeps its hooks and modes for each thread."""
    original = threading.Thread.start

    def start(thread: threading.Thread) -> None:
        run, starter = thread.run, sys._getframe(1)
        # Any other starter goes on, and its stack says nothing of the thread's work.
        waiting = [starter if starter.f_globals is vars(_PARALLEL_APPLY) else None]

        def run_watched() -> None:
            del vars(thread)["run"]
            with called_from(waiting.pop()), watching():
                run()

        vars(thread)["run"] = run_watched
        original(thread)

    return replaced(threading.Thread, "start", start)


@contextmanager
def replicas(flags: MutableMapping[nn.Module, Spot]) -> Iterator[None]:
    """Gives a replica its layer's flag, and its error the original as a cause: torch keeps only the text."""
    replicate = nn.Module._replicate_for_data_parallel

    def replicate_with_flag(module: nn.Module) -> Any:
        replica = replicate(module)  # type: ignore[no-untyped-call]
        if type(module).__hash__ is not None and module in flags:
            flags[replica] = flags[module]
        return replica

    class WrapperWithCause(_PARALLEL_APPLY.ExceptionWrapper):  # type: ignore[name-defined,misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self._cause = sys.exc_info()[1]

        def reraise(self) -> None:
            try:
                super().reraise()
            except Exception as error:
                raise error from self._cause

    with (
        replaced(nn.Module, "_replicate_for_data_parallel", replicate_with_flag),
        replaced(_PARALLEL_APPLY, "ExceptionWrapper", WrapperWithCause),
    ):
        yield
