"""The server process that runs under the user's interpreter, and the workers that it starts."""

from __future__ import annotations

import contextlib
import itertools
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from deinplace.project.environment import ADVICE, old_python, old_torch, start_method
from deinplace.verify.settings import VerifyError
from deinplace.verify.worker.messages import Activity, Greeting, Kill, Loss, Refusal, Start, decode, encode
from deinplace.verify.worker.process.channels import Channel, hand_over
from deinplace.version import is_too_old

LAUNCHER = Path(__file__).with_name("worker") / "launch.py"
OLDEST_PYTHON = (3, 9)
SILENCE_LIMIT_S = 180
"""A worker stops slow Python code itself. This is for native code that never returns."""

_FOR_CUDA = {
    # TF32 has errors near 1e-3. This overrides the user's code, which may turn it on.
    "NVIDIA_TF32_OVERRIDE": "0",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # for results that repeat
    "CUDA_LAUNCH_BLOCKING": "1",  # so that an error is raised in the run that caused it
    "TORCH_DISABLE_NATIVE_JIT": "1",  # torch's Triton kernels would start a compiler, which the guards refuse
}


class WorkerLost(Exception):
    """A worker ended or hung during an activity."""

    def __init__(self, activity: str, reason: str) -> None:
        super().__init__(f"{activity} {reason}" if activity else reason)
        self.activity = activity


class Worker:
    """The connection to one worker."""

    def __init__(self, connection: Channel, server: subprocess.Popen[bytes], kill: Callable[[], None]) -> None:
        self._connection, self._kill = connection, kill
        self.server = server

    def greeting(self) -> Greeting | None:
        """Waits until the worker has imported torch. Returns None if it, or its server, ended instead."""
        with contextlib.suppress(EOFError, OSError):
            while self.server.poll() is None:
                if self._connection.poll(1):
                    answer = decode(self._connection.recv_bytes())
                    return answer if isinstance(answer, Greeting) else None
        return None

    def ask(self, request: object) -> Any:
        """Sends a request and returns its answer, or raises `WorkerLost`."""
        activity = ""
        try:
            self._connection.send_bytes(encode(request))
            while self._connection.poll(SILENCE_LIMIT_S):
                match decode(self._connection.recv_bytes()):
                    case Activity(name):
                        activity = name
                    case Refusal(reason):
                        raise VerifyError(reason)
                    case Loss(reason):
                        raise WorkerLost(activity, reason)
                    case str(failure):
                        raise WorkerLost("", failure)
                    case answer:
                        return answer
        except (EOFError, OSError):
            raise WorkerLost(activity, "crashed its process") from None
        self._kill()
        raise WorkerLost(activity, f"gave no answer in {SILENCE_LIMIT_S} s")

    def close(self) -> None:
        self._connection.close()


class Server:
    """Starts the server for one device, and has it start workers.

    The fork server of `multiprocessing` would not do: it cannot preload what earlier jobs turned out to import.
    """

    def __init__(self, python: Path, device: str) -> None:
        self._python, self._device, self._method = python, device, start_method()
        self._lock = threading.RLock()
        self._running: tuple[subprocess.Popen[bytes], Channel] | None = None
        self._closed = False
        self._libraries: dict[str, None] = {}
        self._scratch: str | None = None
        self._numbers = itertools.count()
        self._spare: Worker | None = None
        """A worker that imports torch before it is needed."""
        self.greeting: Greeting | None = None
        """That of the latest worker."""

    @property
    def scratch(self) -> str:
        with self._lock:
            self._scratch = self._scratch or os.path.realpath(tempfile.mkdtemp(prefix="deinplace-"))
            return self._scratch

    def start(self) -> None:
        with self._lock:
            if self._closed:
                raise VerifyError("verification was stopped")
            if self._running is None:
                self._running = self._launch()
                self._spare = self._order(*self._running)

    def worker(self) -> Worker:
        """Returns a worker that is ready for a job. Raises `VerifyError` if the interpreter will not do."""
        with self._lock:
            self.start()
            if (running := self._running) is None:
                raise VerifyError("verification was stopped")
            worker = self._spare or self._order(*running)
            self._spare = self._order(*running) if self._method == "spawn" and self.greeting else None
        complaint = "" if self.greeting else old_python(self._python, OLDEST_PYTHON)
        greeting = None if complaint else worker.greeting()
        if greeting and not (complaint := self._complaint(greeting)):
            self.greeting = greeting
            return worker
        worker.close()
        with self._lock:
            if self._running is running and (self.greeting is None or worker.server.poll() is not None):
                self._stop()
        if self.greeting:
            raise WorkerLost("", "a worker did not start")
        raise VerifyError(complaint or f"{self._python} cannot import torch (it crashed, or is no Python); {ADVICE}")

    def preload(self, libraries: tuple[str, ...]) -> None:
        with self._lock:
            self._libraries |= dict.fromkeys(libraries)

    def close(self) -> None:
        # Without the lock: a thread that writes to a busy server may hold it, and is woken by the kill.
        self._closed = True
        self._stop()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _complaint(self, greeting: Greeting) -> str:
        if greeting.torch and is_too_old(greeting.torch):
            return old_torch(self._python, greeting.torch)
        cause = " ".join(greeting.failure.split())
        return cause and f"{self._python} cannot import torch ({cause}); {ADVICE}"

    def _order(self, process: subprocess.Popen[bytes], control: Channel) -> Worker:
        """Asks for a worker, without waiting for it. If the server has gone, the worker's greeting shows that."""
        number, (ours, theirs) = next(self._numbers), multiprocessing.Pipe()
        libraries, self._libraries = self._libraries, {}
        with theirs, contextlib.suppress(OSError):
            control.send_bytes(encode(Start(number, tuple(libraries))))
            hand_over(control, theirs)

        def kill() -> None:
            with self._lock, contextlib.suppress(OSError):
                control.send_bytes(encode(Kill(number)))

        return Worker(ours, process, kill)

    def _launch(self) -> tuple[subprocess.Popen[bytes], Channel]:
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            try:
                process = subprocess.Popen(
                    [self._python, "-B", LAUNCHER, str(theirs.fileno()), self.scratch, self._method, self._device],
                    cwd=self.scratch,
                    env=self._environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=None if os.environ.get("DEINPLACE_DEBUG") else subprocess.DEVNULL,
                    **_in_own_group(inheriting=theirs.fileno()),
                )
            except OSError as error:
                ours.close()
                raise VerifyError(f"cannot run {self._python}: {error.strerror}; {ADVICE}") from None
        return process, ours

    def _environment(self) -> dict[str, str]:
        inherited = [os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
        return os.environ | {
            "PYTHONPATH": os.pathsep.join(inherited),
            "PYTHONHASHSEED": "0",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "MPLBACKEND": "agg",
            "TMPDIR": self.scratch,
            **(_FOR_CUDA if self._device == "cuda" else {}),
        }

    def _stop(self) -> None:
        running, self._running = self._running, None
        spare, self._spare = self._spare, None
        if running:
            process, control = running
            if hasattr(os, "killpg"):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            else:
                process.kill()  # its workers watch it
            process.wait()
            control.close()
        if spare:
            spare.close()


def _in_own_group(inheriting: int) -> dict[str, Any]:
    """Returns the options of `Popen` for a process that inherits one handle, and that Ctrl-C does not reach."""
    if sys.platform == "win32":
        os.set_handle_inheritable(inheriting, True)
        handles = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [inheriting]})
        return {"startupinfo": handles, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"pass_fds": [inheriting], "start_new_session": True}
