"""Starts the traced process, and collects what it found."""

from __future__ import annotations

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from deinplace.diagnose import protocol
from deinplace.diagnose.confinement import confined_to
from deinplace.diagnose.notebooks.preparing import prepare
from deinplace.diagnose.protocol import Experiment, RunPlan
from deinplace.project.environment import ADVICE, default_interpreter, old_python, old_torch
from deinplace.project.errors import InputError
from deinplace.project.supervisor import supervised
from deinplace.records.cures import Findings, Measurement, Study
from deinplace.records.faults import Diagnosis, Fault

OLDEST_PYTHON = (3, 10)
SECONDS_TO_STOP = 5
_LINES_KEPT = 20
_CALLS = "calls"


@dataclass(frozen=True)
class Invocation:
    """How to run the user's script."""

    command: Sequence[str]
    """What would follow `python`, or `torchrun` and its arguments."""
    python: str | None = None
    steps: int = 0
    diverts_writes: bool = True
    """In the runs of a repair."""
    notebook: bytes | None = None
    """What the first word holds, if that is a notebook. It need not be on disk."""


@dataclass(frozen=True)
class TracedProcess:
    diagnosis: Diagnosis
    findings: Findings
    measurements: list[Measurement]

    @property
    def is_active(self) -> bool:
        has_values = any(measurement.digests for measurement in self.measurements)
        return bool(self.diagnosis.faults or self.diagnosis.backward_passes or has_values)


@dataclass(frozen=True)
class TracedRun:
    """What one run of the script found, and how it ended."""

    processes: list[TracedProcess]
    """Those that ran a backward pass, had a fault or were measured."""
    status: int
    interrupted: bool
    output: str = ""
    """The end of what it printed, if that was not shown."""

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return [each.diagnosis for each in self.processes if each.diagnosis.faults or each.diagnosis.backward_passes]

    @property
    def studies(self) -> list[Study]:
        """Those of all processes, once for each write."""
        studies = (study for process in reversed(self.processes) for study in process.findings.studies)
        return list({(study.fault.write, study.fault.layer): study for study in studies}.values())

    @property
    def backward_passes(self) -> int:
        return max((diagnosis.backward_passes for diagnosis in self.diagnoses), default=0)

    @property
    def faults(self) -> list[Fault]:
        return [fault for diagnosis in self.diagnoses for fault in diagnosis.faults]

    @property
    def failed(self) -> bool:
        """Whether the script ended in an error that is no in-place fault."""
        return self.status != 0 and not self.interrupted and not any(fault.ended_run for fault in self.faults)

    @property
    def exit_status(self) -> int:
        return 2 if self.failed else 1 if self.faults else protocol.INTERRUPTED if self.interrupted else 0


def run_traced(script: Invocation, experiment: Experiment | None = None, *, quiet: bool = False) -> TracedRun:
    """Runs the script. Its output goes to stderr, unless it is to be `quiet`."""
    python = script.python or default_interpreter()
    with tempfile.TemporaryDirectory(prefix="deinplace-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        recorded_in = experiment and experiment.recorded_in
        if experiment and recorded_in:  # The script may write only to this run's folder.
            (folder / _CALLS).mkdir()
            experiment = replace(experiment, recorded_in=(recorded_in[0], str(folder / _CALLS)))
        if script.notebook is not None:
            experiment = prepare(script.command[0], script.notebook, experiment, folder)
        (folder / protocol.PLAN).write_bytes(pickle.dumps(RunPlan(script.steps, experiment)))
        with (folder / "output").open("w+", errors="replace") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} if quiet else {"stdout": sys.stderr}
            command = [str(python), str(protocol.LAUNCHER), *script.command]
            status, interrupted = _execute(command, folder, experiment, streams)
            log.seek(0)
            output = "".join(deque(log, _LINES_KEPT))
        if (folder / protocol.OLD_TORCH).exists():
            raise InputError(old_torch(Path(python), (folder / protocol.OLD_TORCH).read_text()))
        found = [_read(path) for path in sorted(folder.glob(f"*{protocol.SUFFIX}"), key=lambda path: int(path.stem))]
        if recorded_in:
            shutil.copytree(folder / _CALLS, recorded_in[1], dirs_exist_ok=True)
    if status == protocol.NO_TORCH and not found:
        raise InputError(f"{python} cannot import torch; {ADVICE}")
    active = [each for each in found if each.is_active]
    return TracedRun(sorted(active, key=lambda each: each.diagnosis.rank or 0), status, interrupted, output)


def _read(path: Path) -> TracedProcess:
    diagnosis, findings = pickle.loads(path.read_bytes())
    measurements = []
    cut_off = suppress(FileNotFoundError, EOFError, pickle.UnpicklingError)  # it may have been killed in mid-write
    with cut_off, path.with_suffix(protocol.MEASUREMENTS).open("rb") as file:
        while True:
            measurements.append(pickle.load(file))
    return TracedProcess(diagnosis, findings or Findings(), measurements)


def _execute(
    command: list[str], folder: Path, experiment: Experiment | None, options: dict[str, Any]
) -> tuple[int, bool]:
    environment = os.environ | {protocol.FOLDER: str(folder)}
    if experiment:
        environment.setdefault("PYTHONHASHSEED", "0")
    if experiment and experiment.diverts_writes:
        variables, confining = confined_to(folder)
        environment, options = environment | variables, options | confining
    try:
        if complaint := old_python(Path(command[0]), OLDEST_PYTHON):
            raise InputError(complaint)
        with supervised(command, environment, **options) as process:
            interrupted = _await_end(process)
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from error
    return process.returncode, interrupted


def _await_end(process: subprocess.Popen[bytes]) -> bool:
    """Waits for the script to end. Returns whether it was interrupted."""
    # A job scheduler's SIGTERM gets the report too.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return process.wait() == protocol.INTERRUPTED
    except KeyboardInterrupt:
        # Ctrl-C at a terminal has reached the script too. A signal sent to us alone has not.
        with suppress(KeyboardInterrupt, subprocess.TimeoutExpired):
            try:
                process.wait(1)
            except subprocess.TimeoutExpired:
                process.terminate()
                process.wait(SECONDS_TO_STOP)
        return True
    finally:
        signal.signal(signal.SIGTERM, previous)
