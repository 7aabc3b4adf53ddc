"""Starts a worker for each connection that the command hands over.

Where workers are forked, it imports torch once for all of them. It asks CUDA nothing: that starts the driver, which
then refuses to work in any forked child.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import multiprocessing
import os
import shutil
import signal
import sys
import traceback
from dataclasses import replace
from multiprocessing.connection import wait
from typing import Any

from .messages import (
    Activity,
    Footing,
    Found,
    GpuRequest,
    Greeting,
    Job,
    Kill,
    Loss,
    PassRequest,
    Refusal,
    RewriteOutcome,
    decode,
    encode,
)
from .process import landlock
from .process.channels import Channel, take_over

VISIBLE = "CUDA_VISIBLE_DEVICES"
NO_GPU = "-1" if sys.platform == "win32" else ""  # there an empty variable counts as unset


def serve(handle: int, scratch: str, method: str, device: str) -> None:
    """Starts and kills workers, until the command closes its connection."""
    server = _Server(Channel(handle), scratch, method)
    try:
        if method == "fork":
            gc.disable()
            _preload(f"{__package__}.session")
        if device == "cpu":  # or an optimizer's step, or a library's import, would start CUDA
            os.environ[VISIBLE] = NO_GPU
        server.run()
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        # The command has gone, perhaps killed, and nothing may outlive it.
        for worker in multiprocessing.active_children():
            worker.kill()
            worker.join()
        os.chdir(os.path.dirname(scratch))
        shutil.rmtree(scratch, ignore_errors=True)
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


class _Server:
    def __init__(self, control: Channel, scratch: str, method: str) -> None:
        self._control, self._scratch, self._forks = control, scratch, method == "fork"
        self._context: Any = multiprocessing.get_context(method)
        self._visible = os.environ.get(VISIBLE)
        self._workers: dict[int, Any] = {}
        self._confined = False

    def run(self) -> None:
        while True:
            ready = wait([self._control, *(worker.sentinel for worker in self._workers.values())])
            for number in [number for number, worker in self._workers.items() if worker.sentinel in ready]:
                self._end(number)
            if self._control in ready:
                request = decode(self._control.recv_bytes())
                if isinstance(request, Kill):
                    self._end(request.number)
                else:
                    self._start(request.number, request.libraries)

    def _start(self, number: int, libraries: tuple[str, ...]) -> None:
        if self._forks and libraries:
            # Not sooner: the first worker looks for a GPU, and the driver may have to make its device files.
            if not self._confined:
                writable = [self._scratch, landlock.SHARED_MEMORY]
                landlock.restrict(writable, removable=os.path.dirname(self._scratch), may_signal=True)
            self._confined = True
            _preload(*libraries)
        gc.freeze()
        with take_over(self._control) as connection:
            arguments = connection, self._scratch, self._visible, self._control if self._forks else None
            worker = self._context.Process(target=_work, args=arguments)
            worker.start()
        self._workers[number] = worker

    def _end(self, number: int) -> None:
        if worker := self._workers.pop(number, None):
            worker.kill()
            worker.join()
            worker.close()


def _preload(*modules: str) -> None:
    for module in modules:
        with contextlib.suppress(Exception):  # a worker that needs it fails in the same way, and says so
            importlib.import_module(module)


def _work(connection: Channel, scratch: str, visible: str | None, inherited: Channel | None) -> None:
    """Greets the command, answers its one job or question, and ends the process."""
    try:
        if inherited:
            inherited.close()
        multiprocessing.set_start_method(None, force=True)  # the user's code may want to choose one
        gc.disable()
        connection.send_bytes(encode(_greeting()))
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
        request = decode(connection.recv_bytes())
        if isinstance(request, GpuRequest):
            connection.send_bytes(encode(_has_gpu(visible)))
        else:
            _do(request, connection, scratch)
    except EOFError:
        pass
    except BaseException as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        failure = f"the verifier failed at {os.path.basename(place.filename)}:{place.lineno} with {error!r}"
        connection.send_bytes(encode(failure))
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(0)


def _greeting() -> Greeting:
    version = ""
    try:
        import torch

        version = str(torch.__version__)
        importlib.import_module(".session", __package__)
    except Exception as error:
        return Greeting(version, failure=f"{type(error).__name__}: {error}")
    return Greeting(version, has_cuda=hasattr(torch._C, "_cuda_getDeviceCount"))


def _has_gpu(visible: str | None) -> bool:
    import torch

    del os.environ[VISIBLE]
    os.environ.update({} if visible is None else {VISIBLE: visible})
    return torch.cuda.is_available()


def _do(job: Job, connection: Channel, scratch: str) -> None:
    """Answers a job and its rewrites."""
    from .execution.modules import describe
    from .process import cuda, guards, opened_files
    from .session import Session

    def send(message: object) -> None:
        connection.send_bytes(encode(message))

    def answer(message: Found | RewriteOutcome) -> None:
        send(replace(message, footing=message.footing | Footing(sources=frozenset(opened))))

    guards.confine(scratch, job.root)
    try:
        guards.use_device(job.device)
    except Exception as error:
        return send(Refusal(f"CUDA does not start: {describe(error)}"))
    opened = opened_files.watch(scratch)
    session = Session(job, os.path.join(scratch, "bytecode"), lambda name: send(Activity(name)))
    try:
        answer(session.search())
        while True:
            request = decode(connection.recv_bytes())
            if isinstance(request, PassRequest):
                send(session.passes())
            else:
                answer(session.compare(request))
    except cuda.Spoilt as error:
        send(Loss(f"raises {error}"))
