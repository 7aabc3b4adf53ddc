"""What a command costs, with all of the processes that it starts. Linux only."""

import ctypes
import os
import resource
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

_PR_SET_CHILD_SUBREAPER = 36


class Failure(Exception):
    """The work was not done, so its cost would mean nothing."""


@dataclass(frozen=True)
class Run:
    cpu: float
    wall: float
    megabytes: float
    """The peak resident size of the largest process."""
    stdout: bytes
    stderr: bytes

    @property
    def cost(self):
        return median_cost([self])


def median_cost(runs):
    return {name: statistics.median(getattr(run, name) for run in runs) for name in ("cpu", "wall", "megabytes")}


def measure(command, folder=None, *, environment=None, statuses=(0,), cpu_limit=3600):
    # Orphans become our children, so that a worker that outlives the command is paid for too.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | (environment or {})
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=stdout, stderr=stderr)
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (cpu_limit, cpu_limit))
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        usages = [usage]
        with suppress(ChildProcessError):
            while True:
                usages.append(os.wait4(-1, 0)[2])
        stdout.seek(0)
        stderr.seek(0)
        cpu = sum(each.ru_utime + each.ru_stime for each in usages)
        run = Run(cpu, wall, max(each.ru_maxrss for each in usages) * 1024 / 1e6, stdout.read(), stderr.read())
    if process.returncode == -signal.SIGKILL:
        raise Failure(f"stopped unfinished at {run.cpu:.0f} CPU s and {run.megabytes:,.0f} MB")
    if process.returncode not in statuses:
        raise Failure(f"exit status {process.returncode}\n{run.stderr.decode(errors='replace')[-2000:]}")
    return run
