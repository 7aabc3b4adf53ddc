"""The cell magic `%%deinplace`."""

from __future__ import annotations

import sys
from collections.abc import Sequence, Set
from typing import Any

from deinplace.diagnose.protocol import Experiment
from deinplace.diagnose.runner import Invocation, run_traced
from deinplace.diagnose.stopping import Stopped, StoppingTracer
from deinplace.interactive.cells import body
from deinplace.interactive.history import note_failure
from deinplace.interactive.offering import offer
from deinplace.interactive.proving import proven
from deinplace.interactive.session import Session
from deinplace.pipeline.repair.search import find_repairs
from deinplace.pipeline.repair.trials import Trials
from deinplace.project.notebook import Notebook
from deinplace.records.causes import UNSEEN_WRITE
from deinplace.records.faults import Diagnosis
from deinplace.records.results import FileResult
from deinplace.report import repairs
from deinplace.report.cells import SKIPPED, by_cell
from deinplace.report.diff import coloured, readable
from deinplace.report.faults import FaultsReport
from deinplace.report.formats import render
from deinplace.report.wording import count, listed, shown
from deinplace.syntax.names import WORD

_REPLAY = "`%%deinplace --replay`"
_PROVEN = (
    "By analysis of the cells that have run so far, these edits keep the results. The edited code has not been run:\n"
    f"{_REPLAY} runs those cells again in another process, and compares the two versions."
)
_EARLIER_GRAPH = "If backward reaches tensors that another cell or an earlier try computed, the trace cannot see those."
_UNPROVEN = f"{_REPLAY} runs your cells again in another process, and tries more kinds of cure there."


def trace_in_kernel(shell: Any, cell: str) -> None:
    """Runs a cell once, as far as PyTorch would let it, and shows the cures that need no second run."""
    source = shell.transform_cell(body(cell))
    code = shell.compile(source, shell.compile.cache(source, len(shell.history_manager.input_hist_raw) - 1), "exec")
    tracer = StoppingTracer()
    try:
        with tracer.running():
            exec(code, shell.user_global_ns, shell.user_ns)
    except Stopped:
        pass
    except Exception as error:
        if not tracer.explain(error):
            if "through the graph a second time" in str(error):  # The try that failed has used it up.
                print(f"{_EARLIER_GRAPH}\n{_UNPROVEN}")
            raise
    session = Session(shell, cell)
    found = session.located(tracer.diagnosis)
    _show_faults(session, [found])
    if any(fault.level == "error" for fault in found.faults):
        note_failure(shell)
        print("The cell stopped there, as it does without the magic.")
    files, left = proven(session.files(), found.faults)
    if files:
        _show_diff(files)
        print(_PROVEN)
    if any(fault.cause == UNSEEN_WRITE for fault in left):
        print(f"\n{_EARLIER_GRAPH}")
    if left:
        print(f"\nFor {count(len(left), 'fault')}, no edit can be proven without a run.\n{_UNPROVEN}")
    _offer(shell, session, files)


def replay(shell: Any, cell: str, *, may_choose: bool) -> None:
    """Repairs the session as `diagnose --diff` repairs a notebook. The cell does not run in the kernel."""
    session = Session(shell, cell)
    note_failure(shell)
    script, files = Invocation([str(session.path)], sys.executable, notebook=session.notebook), session.files()
    print("Running your cells again in another process. What they write to files is discarded.\n", flush=True)
    run = run_traced(script, Experiment(), quiet=True)
    if run.interrupted:
        raise KeyboardInterrupt
    if run.diagnoses or not run.failed:
        _show_faults(session, run.diagnoses)
    if run.failed:
        print(f"{run.output}That run failed, and not from an in-place write.\n{SKIPPED}", file=sys.stderr)
    if not run.studies:
        return
    print("\nTrying cures. Each runs the cells again, for a few steps...", flush=True)
    trials = Trials(script, files, run)
    made, offered = find_repairs(trials, may_choose=may_choose)
    if made:
        _show_diff(made.files)
        print(*repairs.outcome(made.remedies, made.evidence, made.run.backward_passes, len(made.run.studies)), sep="\n")
        if made.run.failed:
            print(f"{made.run.output}That run then failed, and not from an in-place write.", file=sys.stderr)
    if offered:
        print("\nNo exact cure was found. This one is offered only with `%%deinplace --replay --unsafe-fixes`:")
        _show_diff(offered.files)
        print(*repairs.choice_lines(offered.remedies), sep="\n")
    elif not made:
        print(f"No cure was confirmed in {count(trials.count, 'run')}.")
    # In the kernel, carried state still holds the graph of the try that failed.
    carried = (link.text for study in run.studies if study.outlives_its_step for link in study.links)
    _offer(shell, session, made.files if made else [], {name for text in carried for name in WORD.findall(text)[:1]})


def _show_faults(session: Session, diagnoses: Sequence[Diagnosis]) -> None:
    print(render(FaultsReport(by_cell(diagnoses, session.path, session.notebook)), "text"), end="", flush=True)


def _show_diff(files: Sequence[FileResult]) -> None:
    print(f"\n{coloured(readable(files))}")


def _offer(shell: Any, session: Session, files: Sequence[FileResult], spoilt: Set[str] = frozenset()) -> None:
    """Says how to take the edits, and has the front end add the cured cell, which it does not run."""
    if others := [shown(file.path) for file in files if file.path != session.path]:
        print(f"\nNo file was changed. Edit {listed(others)} as shown, and restart the kernel.")
    for change in (file.change for file in files if file.change and file.path == session.path):
        text, cured, repeated = offer(session.cells, Notebook(change.new).cells, spoilt)
        shell.set_next_input(text)
        print(f"\nThe new cell below has {_named(cured)}, cured. It has not been run.")
        if cured != [session.last] or repeated:
            again = listed([*(f"In[{number}]" for number in repeated), "this cell"])
            print(f"It also repeats {again}. A model that it builds starts anew.")


def _named(numbers: Sequence[int]) -> str:
    return listed([f"In[{number}]" for number in numbers])
