"""Keeps accidents in the user's code inside the worker. This is no sandbox: native code can get round it."""

from __future__ import annotations

import contextlib
import logging
import os
import resource
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from . import tracer

MEMORY_BYTES = 4 << 30
FILE_BYTES = 256 << 20
TICK_S = 0.25
IDLE_LIMIT_S = 5.0

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
CHANGES_FILES = {
    "os.chmod": 1, "os.chown": 1, "os.link": 2, "os.mkdir": 1, "os.remove": 1, "os.rename": 2, "os.rmdir": 1,
    "os.symlink": 2, "os.truncate": 1, "os.utime": 1, "shutil.rmtree": 1, "sqlite3.connect": 1,
}  # fmt: skip
"""Audit events, and how many of their first arguments are paths."""
FORBIDDEN = {
    **dict.fromkeys(["socket.bind", "socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"],
                    "use the network"),
    **dict.fromkeys(["os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen"],
                    "start a process"),
    **dict.fromkeys(["os.kill", "os.killpg"], "signal a process"),
}  # fmt: skip


def confine(scratch: str, folder: str) -> None:
    """Confines this process for good. It works in `folder`, and may write only below `scratch`."""

    def require_scratch(path: Any) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            real = os.path.realpath(os.fsdecode(path))
            if real != os.devnull and not real.startswith(scratch + os.sep):
                raise PermissionError(f"verified code may not write to {real}")

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & WRITING:
                require_scratch(arguments[0])
        elif event in CHANGES_FILES:
            for path in arguments[: CHANGES_FILES[event]]:
                require_scratch(path)
        elif event in FORBIDDEN:
            raise PermissionError(f"verified code may not {FORBIDDEN[event]}")

    def guarded_writer(target: Any, *args: Any) -> Any:
        require_scratch(target)
        return native_writer(target, *args)

    os.chdir(folder)
    sys.argv[:] = ["script.py"]
    sys.addaudithook(audit)
    native_writer = torch._C.PyTorchFileWriter  # `torch.save` opens its file without telling Python
    vars(torch._C)["PyTorchFileWriter"] = guarded_writer
    vars(time)["sleep"] = lambda seconds: None
    warnings.simplefilter("ignore")
    logging.disable()
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, _watchdog.tick)
    signal.setitimer(signal.ITIMER_REAL, TICK_S, TICK_S)
    _cap(resource.RLIMIT_CORE, 0)
    _cap(resource.RLIMIT_FSIZE, FILE_BYTES)
    if not torch.cuda.is_available():  # the driver reserves far more than it uses
        _cap(resource.RLIMIT_DATA, MEMORY_BYTES)


def _cap(kind: int, limit: int) -> None:
    with contextlib.suppress(ValueError, OSError):  # it is lower already, or the system has no such limit
        resource.setrlimit(kind, (limit, limit))


@contextlib.contextmanager
def memory_limit(more: int) -> Iterator[None]:
    """Lets the process grow by so many bytes, where the system can say how large it is."""
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft != resource.RLIM_INFINITY and sys.platform == "linux":
        with open("/proc/self/statm", "rb") as sizes:
            used = int(sizes.read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (min(used + more, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def is_out_of_memory(error: BaseException | None) -> bool:
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and "can't allocate" in str(error))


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
