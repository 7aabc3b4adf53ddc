"""Keeps accidents in the user's code inside the worker. This is no sandbox against code that means harm."""

from __future__ import annotations

import _thread
import contextlib
import logging
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from multiprocessing.connection import wait

import torch

from . import cuda, landlock, tracer
from .landlock import SHARED_MEMORY
from .refusals import Refusals

MEMORY_BYTES = 4 << 30
FILE_BYTES = 256 << 20
TICK_S = 0.25
IDLE_LIMIT_S = 5.0
_NO_MEMORY = re.compile(r"can't allocate|not enough memory|out of memory|_STATUS_ALLOC_FAILED")


def confine(scratch: str, root: str) -> None:
    """Confines this process for good: it may write only below `scratch`. It must have no other thread yet."""
    # Shared tensors and locks are files there, which the kernel cannot tell from those of a project.
    apart = not f"{root}/".startswith(f"{SHARED_MEMORY}/")
    landlock.restrict([scratch, SHARED_MEMORY] if apart else [scratch])
    os.chdir(tempfile.mkdtemp(dir=scratch))
    sys.argv[:] = ["script.py"]
    Refusals(scratch).install()
    vars(time)["sleep"] = lambda seconds: None
    warnings.simplefilter("ignore")
    logging.disable()
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, _watchdog.tick)
        signal.setitimer(signal.ITIMER_REAL, TICK_S, TICK_S)
    else:
        signal.signal(signal.SIGINT, _watchdog.tick)
        threading.Thread(target=_tick_while_the_server_lives, daemon=True).start()
    _cap("RLIMIT_CORE", 0)
    _cap("RLIMIT_FSIZE", FILE_BYTES)


def use_device(device: str) -> None:
    """Starts CUDA if that is the device, and limits the worker's memory. The driver's own does not count."""
    if device == "cuda":
        cuda.start(MEMORY_BYTES)
    _cap("RLIMIT_DATA", MEMORY_BYTES + (_used_bytes() if device == "cuda" else 0))


def _tick_while_the_server_lives() -> None:
    """Does the work of a timer and of a process group, on a system that has neither."""
    server = multiprocessing.parent_process()
    while server and not wait([server.sentinel], TICK_S):
        if _watchdog.deadline:
            _thread.interrupt_main()
    os._exit(1)


def _cap(name: str, limit: int) -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # the system has no such limit, or it is lower already
        import resource

        resource.setrlimit(getattr(resource, name), (limit, limit))


def _used_bytes() -> int:
    """Returns what counts against the limit on memory, or 0 where the system cannot say."""
    if sys.platform != "linux":
        return 0
    with open("/proc/self/statm", "rb") as sizes:
        return int(sizes.read().split()[5]) * os.sysconf("SC_PAGE_SIZE")


@contextlib.contextmanager
def memory_limit(more: int) -> Iterator[None]:
    """Lets the process grow by so many bytes, where the system can say how large it is."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError):
            import resource

            before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            if soft != resource.RLIM_INFINITY and (used := _used_bytes()):
                resource.setrlimit(resource.RLIMIT_DATA, (min(used + more, soft), hard))
                stack.callback(resource.setrlimit, resource.RLIMIT_DATA, before)
        yield


def is_out_of_memory(error: BaseException | None) -> bool:
    is_of_its_kind = isinstance(error, (MemoryError, torch.cuda.OutOfMemoryError))
    return is_of_its_kind or (isinstance(error, RuntimeError) and bool(_NO_MEMORY.search(str(error))))


class _Watchdog:
    """Stops what the count of work cannot see: long native calls, loops in libraries, and waiting."""

    def __init__(self) -> None:
        self.deadline: float | None = None
        self.used = self.idle = 0.0

    def tick(self, *signal_and_frame: object) -> None:
        used = time.process_time()
        self.idle = self.idle + TICK_S if self.deadline and used - self.used < TICK_S / 100 else 0.0
        self.used = used
        if self.deadline and (used > self.deadline or self.idle > IDLE_LIMIT_S):
            raise tracer.current.halt(tracer.TimedOut("it does not finish in time"))


_watchdog = _Watchdog()


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Limits CPU time. The time inside does not count against an enclosing limit."""
    outer, start = _watchdog.deadline, time.process_time()
    _watchdog.deadline = start + seconds
    try:
        yield
    finally:
        _watchdog.deadline = outer and outer + time.process_time() - start
