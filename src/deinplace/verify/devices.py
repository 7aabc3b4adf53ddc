"""Gives each job a worker for each device, and joins their answers.

Inputs are always found on the CPU, by a worker that sees no GPU. So its memory can be limited, `.cuda()` means one
thing in each process, and a guessed index that is out of range spoils no CUDA context.
"""

from __future__ import annotations

import shutil
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from deinplace.project.environment import default_interpreter
from deinplace.project.errors import InputError
from deinplace.verify.processes import Server, Worker, WorkerLost
from deinplace.verify.settings import VerifyError, VerifySettings
from deinplace.verify.worker.messages import (
    Evidence,
    Footing,
    Found,
    GpuRequest,
    Job,
    Pass,
    PassRequest,
    RewriteOutcome,
    RewriteRequest,
)

MOST_ON_THE_GPU = 2
"""Each worker has a CUDA context of its own, and they share one device."""


class Servers:
    """The server for the CPU and, where a GPU is wanted and present, one for CUDA."""

    def __init__(self, settings: VerifySettings) -> None:
        named = settings.python
        self._python = Path(shutil.which(named) or named).absolute() if named else default_interpreter()
        self.device = settings.device
        self.cpu, self.cuda = Server(self._python, "cpu"), Server(self._python, "cuda")
        self.seats_on_the_gpu = threading.Semaphore(MOST_ON_THE_GPU)
        self._lock = threading.Lock()
        self._uses_gpu: bool | None = None
        self._first: list[Worker] = []
        self._warned = False

    @property
    def python(self) -> Path:
        """The interpreter, once it is known to have torch."""
        self._survey()
        return self._python

    @property
    def scratch(self) -> str:
        return self.cpu.scratch

    def start(self) -> None:
        self.cpu.start()

    def team(self) -> Team:
        """Returns the workers for one job."""
        uses_gpu = self._survey()
        with self._lock:
            first = self._first.pop() if self._first else None
        return Team(self, first or self.cpu.worker(), uses_gpu=uses_gpu)

    def preload(self, libraries: tuple[str, ...]) -> None:
        """Has later CPU workers start with some libraries. Not those for CUDA: an import may start the driver."""
        self.cpu.preload(libraries)

    def warn(self, failure: str) -> None:
        """Says, once, that a GPU which was not asked for by name is not used."""
        if not self._warned:
            self._warned = True
            print(f"warning: comparing on the CPU only, as {failure}", file=sys.stderr)

    def close(self) -> None:
        self._warned = True  # what fails from now on was stopped
        self.cpu.close()
        self.cuda.close()
        for worker in self._first:
            worker.close()

    def _survey(self) -> bool:
        """Returns whether to use a GPU. The first worker looks for one, before any library is preloaded."""
        with self._lock:
            if self._uses_gpu is None:
                self._uses_gpu = self._finds_gpu()
                if self._uses_gpu:
                    self.cuda.start()
        if self.device == "cuda" and not self._uses_gpu and self.cpu.greeting:
            torch = f"torch {self.cpu.greeting.torch} in {self._python}"
            raise VerifyError(f"--device cuda needs a GPU, and {torch} finds none")
        return self._uses_gpu

    def _finds_gpu(self) -> bool:
        worker = self.cpu.worker()
        if self.device == "cpu" or not (self.cpu.greeting and self.cpu.greeting.has_cuda):
            self._first.append(worker)
            return False
        try:
            return bool(worker.ask(GpuRequest()))
        except WorkerLost:
            return True  # the worker for CUDA will fail in its turn, and that is reported
        finally:
            worker.close()


class Team:
    """The workers of one job. It is asked as one worker is."""

    def __init__(self, servers: Servers, first: Worker, *, uses_gpu: bool) -> None:
        self._servers = servers
        self._workers = {"cpu": first}
        self._devices = ["cpu"] * (servers.device != "cuda") + ["cuda"] * uses_gpu
        self._seat = ExitStack()
        self._is_seated = False
        self._refusal = ""
        """Why CUDA cannot be used for this job."""

    def ask(self, request: Job | RewriteRequest | PassRequest) -> Any:
        """Returns the answer to a request, or raises `WorkerLost`. The job comes first."""
        match request:
            case Job():
                found: Found = self._workers["cpu"].ask(replace(request, device="cpu"))
                self._job = replace(request, known=found.known)
                return found
            case RewriteRequest():
                return self._compare(request)
        return self._passes(request)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()
        self._seat.close()

    def _compare(self, rewrite: RewriteRequest) -> RewriteOutcome:
        if self._devices == ["cuda"]:
            outcome = self._outcome("cuda", rewrite)
            if outcome.device_failure:
                raise InputError(f"--device cuda: {outcome.device_failure}")
            return outcome
        on_cpu = self._outcome("cpu", rewrite)
        if "cuda" not in self._devices or (on_cpu.counterexample and rewrite.stop_early):
            return on_cpu
        return _joined(on_cpu, self._outcome_if_cuda_works(rewrite))

    def _outcome_if_cuda_works(self, rewrite: RewriteRequest) -> RewriteOutcome:
        if not self._refusal:
            try:
                return self._outcome("cuda", rewrite)
            except VerifyError as error:
                self._refusal = str(error)
                self._servers.warn(self._refusal)
        evidence = dict.fromkeys(rewrite.spans, Evidence(unmet=self._refusal))
        return RewriteOutcome(evidence, footing=Footing(transient=True))

    def _outcome(self, device: str, rewrite: RewriteRequest) -> RewriteOutcome:
        try:
            outcome: RewriteOutcome = self._worker(device).ask(rewrite)
        except WorkerLost as loss:
            if device == "cpu" or loss.activity:  # a new team leaves that activity out
                raise
            raise VerifyError(f"the worker for CUDA failed: {loss}") from None
        if outcome.spoilt:
            self._workers.pop(device).close()
        return outcome

    def _passes(self, request: PassRequest) -> dict[int, Pass]:
        passes: dict[int, Pass] = {}
        for device in self._devices[:1] if self._refusal else self._devices:
            own: dict[int, Pass] = self._worker(device).ask(request)
            passes |= {run if device == self._devices[0] else ~run: each for run, each in own.items()}
        return passes

    def _worker(self, device: str) -> Worker:
        """Returns a device's worker, or a new one that has been given the job and its inputs."""
        if device in self._workers:
            return self._workers[device]
        if device == "cuda" and not self._is_seated:
            self._is_seated = self._seat.enter_context(self._servers.seats_on_the_gpu)
        worker = self._workers[device] = (self._servers.cuda if device == "cuda" else self._servers.cpu).worker()
        worker.ask(replace(self._job, device=device))
        return worker


def _joined(cpu: RewriteOutcome, cuda: RewriteOutcome) -> RewriteOutcome:
    """Returns the outcome of both devices. The runs on CUDA get negative numbers."""
    return RewriteOutcome(
        {number: _joined_evidence(each, cuda.evidence[number]) for number, each in cpu.evidence.items()},
        cpu.counterexample or cuda.counterexample,
        cpu.raising | {~run for run in cuda.raising},
        tuple(sorted({*cpu.missing_imports, *cuda.missing_imports})),
        cpu.footing | cuda.footing,
    )


def _joined_evidence(cpu: Evidence, cuda: Evidence) -> Evidence:
    if cpu.counterexample or (cpu.unmet and not cuda.counterexample):
        return cpu
    if cuda.counterexample or (cuda.unmet and cuda.suspect):
        return cuda
    if cuda.unmet:
        return replace(cpu, summary=f"{cpu.summary}; not run on cuda: {cuda.unmet}")
    return replace(
        cpu,
        summary=f"{cpu.summary}; {cuda.summary}",
        repaired=cpu.repaired or cuda.repaired,
        watched=cpu.watched and cuda.watched,
        forms_compared=cpu.forms_compared and cuda.forms_compared,
    )
