"""Runs a script under the tracer as Python would, and leaves what it finds in a folder for the command."""

from __future__ import annotations

import builtins
import multiprocessing.spawn
import os
import pickle
import runpy
import sys
import traceback
from contextlib import ExitStack
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from deinplace.diagnose.notebooks import running
from deinplace.diagnose.protocol import FOLDER, INTERRUPTED, LAUNCHER, MEASUREMENTS, PATIENCE, PLAN, SUFFIX, RunPlan
from deinplace.diagnose.stack import owner
from deinplace.diagnose.tracer import Tracer
from deinplace.records.cures import Measurement

TORCHRUN = (["torchrun"], ["-m", "torch.distributed.run"])
_until_exit = ExitStack()


class _Attach:
    """An object that starts the tracer when it is unpickled, which a spawned process does before it loads user code."""

    def __reduce__(self) -> tuple[Any, ...]:
        return runpy.run_path, (str(LAUNCHER), None, "attach")


def attach() -> Tracer:
    """Traces this process, and those that `multiprocessing` starts from it."""
    folder = Path(os.environ[FOLDER])
    plan: RunPlan = pickle.loads((folder / PLAN).read_bytes())
    experiment = plan.experiment
    # The pass to stop after, by the number of faults that were known when it was set.
    last_passes = {0: experiment.passes if experiment else 0}

    def publish() -> None:
        # At once and whole, since the process may be killed at any moment.
        diagnosis, rank = tracer.diagnosis, os.environ.get("RANK", "")
        diagnosis.rank = int(rank) if rank.isdecimal() else _group_rank()
        last_passes.setdefault(len(diagnosis.faults), diagnosis.backward_passes + PATIENCE)
        draft = folder / str(os.getpid())
        draft.write_bytes(pickle.dumps((diagnosis, getattr(tracer, "findings", None)), protocol=4))
        draft.replace(draft.with_suffix(SUFFIX))

    def append(measurement: Measurement) -> None:
        with (folder / f"{os.getpid()}{MEASUREMENTS}").open("ab") as file:
            pickle.dump(measurement, file, protocol=4)

    def is_over() -> bool:
        return 0 < (plan.steps or max(last_passes.values())) <= tracer.diagnosis.backward_passes

    def after_pass() -> None:
        publish()
        if is_over():
            raise SystemExit(0)

    prepare = multiprocessing.spawn.get_preparation_data
    multiprocessing.spawn.get_preparation_data = lambda name: {**prepare(name), "deinplace": _Attach()}
    tracer: Tracer
    if experiment:
        from deinplace.diagnose.study.setting import set_up
        from deinplace.diagnose.study.tracer import StudyTracer

        tracer = studying = StudyTracer(experiment, publish, append, is_over)
        set_up(experiment, folder, studying.probes)
        _until_exit.callback(publish)
        _until_exit.push(studying.finish)
    else:
        tracer = Tracer(publish, after_pass)
    publish()
    _until_exit.enter_context(tracer.running())
    return tracer


def main(command: list[str]) -> None:
    for prefix in TORCHRUN:
        if command[: len(prefix)] == prefix and not os.path.isfile(command[0]):
            return _launch_ranks(command[len(prefix) :])
    tracer = attach()
    try:
        with _until_exit:
            _run(command)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if not tracer.explain(error):
            _print_traceback(error)
            sys.exit(1)
    return None


def _run(command: list[str]) -> None:
    if command[0] == "-m":
        sys.argv = command[1:]
        sys.path.insert(0, os.getcwd())
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
        return
    if running.cells():
        running.run(command)
        return
    # Not `runpy.run_path`, which cannot keep both `sys.argv[0]` as typed and `__file__` absolute.
    sys.argv = command
    path = os.path.abspath(command[0])
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=path, __builtins__=builtins)
    loader = SourceFileLoader("__main__", path)
    exec(loader.source_to_code(Path(path).read_bytes(), path), vars(module))


def _launch_ranks(arguments: list[str]) -> None:
    """Has torchrun start each rank through the launcher."""
    from torch.distributed import run

    options = run.parse_args(arguments)  # type: ignore[no-untyped-call]
    options.training_script_args[:0] = ["-m", options.training_script] if options.module else [options.training_script]
    options.training_script, options.module = str(LAUNCHER), False
    run.run(options)  # type: ignore[no-untyped-call]


def _group_rank() -> int | None:
    from torch import distributed

    return distributed.get_rank() if distributed.is_available() and distributed.is_initialized() else None


def _print_traceback(error: Exception) -> None:
    """Prints what Python would have, without the tracer's own frames."""
    summary = traceback.TracebackException.from_exception(error)
    ours = os.path.dirname(__file__)
    frames = [frame for frame in summary.stack if not frame.filename.startswith(ours)]
    while frames and owner(frames[0].filename) == "tracer":
        del frames[0]
    summary.stack[:] = map(running.by_cell, frames)
    sys.stderr.writelines(summary.format())
