"""The command `diagnose`."""

import os
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deinplace.cli import options, terminal
from deinplace.pipeline.rules import RULES
from deinplace.project import Project
from deinplace.project.config import project_settings
from deinplace.project.errors import InputError
from deinplace.project.notebook import is_notebook
from deinplace.project.source import parse
from deinplace.records.faults import Diagnosis
from deinplace.report.cells import SKIPPED, by_cell
from deinplace.report.diff import coloured, patch, readable
from deinplace.report.formats import render
from deinplace.report.wording import count, shown

if TYPE_CHECKING:
    from deinplace.diagnose.runner import Invocation, TracedRun
    from deinplace.pipeline.repair.search import Repair
    from deinplace.pipeline.repair.trials import Trials

# Everything after the script's name is the script's.
CONTEXT_SETTINGS = {"allow_interspersed_args": False}


def diagnose(
    command: Annotated[
        list[str],
        typer.Argument(metavar="SCRIPT [ARG...]", help="A script, a notebook or `torchrun`, and its arguments."),
    ],
    module: Annotated[bool, typer.Option("-m", help="SCRIPT is a module, as in `python -m`.")] = False,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after N backward passes.")] = None,
    diff: Annotated[bool, typer.Option("--diff", help="Print a patch that cures the faults.")] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Make those edits.")] = False,
    unsafe_fixes: Annotated[
        bool, typer.Option("--unsafe-fixes", help="Where no cure is exact, take one that changes the training.")
    ] = False,
    write_through: Annotated[
        bool, typer.Option("--write-through", help="Let the runs of a repair write to the real files.")
    ] = False,
    python: options.Python = None,
    *,
    destination: options.Destination,
) -> None:
    """Run a script, and name each write that broke backward. Options go before SCRIPT.

    Exits 1 if a fault is left, 2 if the script fails for another reason.

    \b
    Examples:
      deinplace diagnose --fix train.py --lr 0.1
      deinplace diagnose --diff train.ipynb
      deinplace diagnose --steps 3 --diff -m project.train
      deinplace diagnose torchrun --nproc-per-node 2 train.py
    """
    from deinplace.diagnose.protocol import Experiment
    from deinplace.diagnose.runner import Invocation, run_traced
    from deinplace.report.faults import FaultsReport

    form, output = destination.form, destination.output
    if not module:
        _require_script(command[0])
    if (unsafe_fixes or write_through) and not (fix or diff):
        raise InputError("--unsafe-fixes and --write-through are options of a repair; add --fix or --diff")
    if "TORCHELASTIC_RUN_ID" in os.environ:  # Each rank has a command of its own.
        if fix or diff:
            raise InputError("every rank would repair the same files; run `deinplace diagnose --fix torchrun ...`")
        output = output and output.with_stem(f"{output.stem}.rank{os.environ['RANK']}")
    if output:
        terminal.require_report_path(output)

    started, path = time.time_ns(), Path(command[0]).resolve()
    python = python or project_settings(path, RULES).python
    notebook = None if module else _read_notebook(Path(command[0]), whole=fix or diff)
    script = Invocation(["-m", *command] if module else command, python, steps or 0, not write_through, notebook)
    if (fix or diff) and not write_through:
        terminal.tell(["Running the script. What it writes to files is discarded."])
    run = run_traced(script, Experiment(diverts_writes=script.diverts_writes) if fix or diff else None)
    found = by_cell(run.diagnoses, path, notebook)
    stream = sys.stderr if diff else sys.stdout
    at_once = form == "text" and not output
    if at_once and (run.diagnoses or not run.failed):
        terminal.show(render(FaultsReport(found), form), stream)
    _tell_ending(run, script, is_repairing=fix or diff)
    made = None
    try:
        if (fix or diff) and run.studies and not run.interrupted:
            from deinplace.pipeline.repair.files import Files
            from deinplace.pipeline.repair.trials import Trials

            terminal.tell(["", "Trying cures. Each runs the script again, for a few steps and in silence..."])
            home = Path(command[0]) if os.path.isfile(command[0]) and not module else Path.cwd()
            made = _repair(Trials(script, Files(home, started), run), write=not diff, may_choose=unsafe_fixes)
    finally:
        report = render(FaultsReport(found, _remaining(made, script) if made else None), form)
        if output:
            terminal.save(report, output)
        elif not at_once:
            terminal.show(report, stream)
    raise typer.Exit(max(int(diff), made.run.exit_status) if made else run.exit_status)


def _require_script(name: str) -> None:
    if os.path.isdir(name):
        raise InputError(f"{name}: is a folder; name the script to run, or a module with -m")
    if name != "torchrun" and not os.path.exists(name):
        hint = "; leave out `python`" if name.startswith("python") else ""
        raise InputError(f"{name}: no such file{hint}")


def _read_notebook(path: Path, *, whole: bool) -> bytes | None:
    """Returns a notebook's bytes, or None for a script. With `whole`, even the cells that never run must parse."""
    if not is_notebook(path):
        return None
    try:
        source = Project(path.parent).source(path)
        if not source.text:
            raise InputError("has no Python cells")
        if whole:
            parse(path, source)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return source.data


def _remaining(repair: "Repair", script: "Invocation") -> list[Diagnosis]:
    """Returns what the confirming run found, at the lines of the edited code."""
    path = Path(script.command[0]).resolve()
    change = repair.changes.get(path) if script.notebook else None
    return by_cell(repair.run.diagnoses, path, change.new if change else script.notebook)


def _tell_ending(run: "TracedRun", script: "Invocation", *, is_repairing: bool) -> None:
    if run.interrupted:
        terminal.tell(["Interrupted."])
    elif run.failed and run.status < 0:
        terminal.complain(f"the script was killed: {signal.strsignal(-run.status)}")
    elif run.failed:
        terminal.complain(f"the script failed with status {run.status}, and not from an in-place write")
        terminal.tell([SKIPPED] if script.notebook else [])
        if script.diverts_writes and is_repairing:
            terminal.tell(["If it was refused a write to a file, pass --write-through."])


def _repair(trials: "Trials", *, write: bool, may_choose: bool) -> "Repair | None":
    """Makes or prints the repair, says what is left, and returns the repair."""
    from deinplace.pipeline.repair.files import save
    from deinplace.pipeline.repair.search import find_repairs
    from deinplace.report import repairs
    from deinplace.report.faults import FaultsReport

    made, offered = find_repairs(trials, may_choose=may_choose)
    if made:
        if made.run.faults:
            remaining = FaultsReport(_remaining(made, trials.script))
            terminal.show("\nAfter the edits:\n" + render(remaining, "text"), sys.stderr)
        if made.run.failed:
            terminal.show(made.run.output, sys.stderr)
            _tell_ending(made.run, trials.script, is_repairing=True)
        if write:
            save(made.changes)
            terminal.tell(["", f"Edited {count(len(made.changes), 'file')}: {', '.join(map(shown, made.changes))}."])
            terminal.show(coloured(readable(made.files)), sys.stderr)
        else:
            terminal.show_patch(patch(made.files), made.files, sys.stdout)
        terminal.tell(repairs.outcome(made.remedies, made.evidence, made.run.backward_passes, len(made.run.studies)))
    if offered:
        terminal.tell(["", "No exact cure was found. This one is made only with --unsafe-fixes:"])
        terminal.show(coloured(readable(offered.files)), sys.stderr)
        terminal.tell(repairs.choice_lines(offered.remedies))
    elif not made:
        terminal.tell([f"No cure was confirmed in {count(trials.count, 'run')}, so nothing was changed."])
    return made
