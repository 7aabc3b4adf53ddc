"""Saves the edits of a run, except those that rest on a file that has changed since."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from deinplace.pipeline.failures import guarded
from deinplace.project import interruptions
from deinplace.project.snapshot import Snapshot
from deinplace.project.writing import replace_file
from deinplace.records.results import FileResult, Outcome


@dataclass(frozen=True)
class PendingOutcome(Outcome):
    """An outcome with the snapshots that tell whether its edits are still fit to save."""

    snapshots: tuple[Snapshot, ...] = ()
    """The projects as the run found them."""


def write(outcome: PendingOutcome, on_saved: Callable[[Path], None]) -> PendingOutcome:
    """Saves the changed files, all of them even if a signal comes. One that cannot be saved becomes a failure."""
    outcome = without_stale_edits(outcome)
    with interruptions.postponed():
        return replace(outcome, files=tuple(_saved(result, on_saved) for result in outcome.files))


def without_stale_edits(outcome: PendingOutcome) -> PendingOutcome:
    """Turns a file's edits into a failure if it, or code that they were judged against, has changed since."""
    edited = [result for result in outcome.files if result.change]
    misread = {path for result in edited for path in result.basis.misread}
    stale = {}
    for snapshot in outcome.snapshots if edited else ():
        causes = snapshot.affected([path for path in misread if path in snapshot])
        for result in edited:
            if cause := causes.get(result.path):
                name = (
                    "the file" if cause == result.path else Path(os.path.relpath(cause, result.path.parent)).as_posix()
                )
                error = f"not written: {name} changed on disk during the run; run again"
                stale[result.path] = FileResult(result.path, error=error)
    return replace(outcome, files=tuple(stale.get(result.path, result) for result in outcome.files))


def _saved(result: FileResult, on_saved: Callable[[Path], None]) -> FileResult:
    if result.change is None:
        return result
    if failure := guarded(result.path, partial(replace_file, result.path, result.change.old, result.change.new)):
        return failure
    on_saved(result.path)
    return result
