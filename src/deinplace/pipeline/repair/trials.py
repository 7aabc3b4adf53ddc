"""Runs the script with edits, and judges what each run shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from deinplace.diagnose.protocol import FIRST_PASSES_MEASURED, PATIENCE, Experiment
from deinplace.diagnose.runner import Invocation, TracedRun, run_traced
from deinplace.pipeline.repair import promises
from deinplace.pipeline.repair.files import Files, Sources
from deinplace.records.cures import Evidence, Findings, Promise, Study
from deinplace.records.faults import Fault, SourceLine

MOST_RUNS = 60


class OutOfRunsError(Exception):
    """The script has run `MOST_RUNS` times."""


@dataclass(frozen=True)
class Version:
    """The project with some edits, and the run that it gave."""

    sources: Sources
    run: TracedRun

    def findings(self, study: Study) -> Findings:
        """Returns those of the process that met a fault."""
        return next(each.findings for each in self.run.processes if study in each.findings.studies)


class Trials:
    def __init__(self, script: Invocation, files: Files, first: TracedRun, sources: Sources | None = None) -> None:
        """`sources` are the unsaved files that the first run had."""
        self.script, self.files = script, files
        self._runs: dict[frozenset[tuple[Path, bytes]], TracedRun] = {}
        self._repeatable: bool | None = None
        self.count = 0
        first_fault = min(study.backward_passes for study in first.studies)
        self._unmeasured = range(FIRST_PASSES_MEASURED, first_fault + 1)
        self._experiment = Experiment(diverts_writes=script.diverts_writes, measured_from=first_fault)
        self._passes = 0
        self.original = self.completed(Version(sources or {}, first))

    def completed(self, version: Version) -> Version:
        """Returns a version with a run that goes on past refused writes, and has later runs go as far."""
        last_fault = max((study.backward_passes for study in version.run.studies), default=0)
        self._passes = max(self._passes, last_fault + PATIENCE + promises.REORDERING)
        if any(fault.ended_run for fault in version.run.faults) and not self._experiment.lenient:
            self._experiment = replace(self._experiment, lenient=True)
            self._runs.clear()
            return Version(version.sources, self.run(version.sources))
        return version

    def run(self, sources: Sources, **options: Any) -> TracedRun:
        """Runs the script anew. The options are fields of `Experiment`."""
        if self.count == MOST_RUNS:
            raise OutOfRunsError
        self.count += 1
        texts = {str(path): data for path, data in sources.items()}
        experiment = replace(self._experiment, sources=texts, passes=self._passes, **options)
        run = run_traced(self.script, experiment, quiet=True)
        if run.interrupted:
            raise KeyboardInterrupt
        return run

    def version(self, sources: Sources) -> Version:
        key = frozenset(sources.items())
        if key not in self._runs:
            self._runs[key] = self.run(sources)
        return Version(sources, self._runs[key])

    def cured(self, old: Version, new: Version) -> list[Study]:
        """Returns the faults that are gone, or none if the new version has gone wrong in a way that the old did not."""
        if new.run.failed and not (old.run.failed and new.run.backward_passes >= old.run.backward_passes):
            return []
        known = [(study, self._moved(old, new, study.fault)) for study in old.run.studies]
        left = {_identity(study.fault): study for study in new.run.studies}
        is_partial = old.run.failed or _was_cut(old.run) or any(fault.ended_run for fault in old.run.faults)
        for identity in left.keys() - {identity for _, identity in known}:
            if not is_partial or left[identity].backward_passes < old.run.backward_passes:  # it was not hidden
                return []
        return [study for study, identity in known if identity not in left]

    def agreement(self, old: Version, new: Version, promise: Promise) -> Evidence | None:
        """Returns what two runs have in common, or None if they break a promise."""
        return promises.evidence(old.run, new.run, promise, self._unmeasured)

    def is_repeatable(self, version: Version) -> bool:
        """Whether the script computes the same twice on one seed."""
        if self._repeatable is None:
            again = Version(version.sources, self.run(version.sources))
            self._repeatable = bool(self.agreement(version, again, Promise.SAME_RESULTS))
        return self._repeatable

    def _moved(self, old: Version, new: Version, fault: Fault) -> tuple[object, ...]:
        def moved(place: SourceLine | None) -> SourceLine | None:
            line = place and self.files.moved(old.sources, new.sources, Path(place.path).resolve(), place.line)
            return place and replace(place, line=line or 0)

        return _identity(replace(fault, write=moved(fault.write) or fault.write, layer=moved(fault.layer)))


def _identity(fault: Fault) -> tuple[object, ...]:
    places = (place and (Path(place.path).resolve(), place.line) for place in (fault.write, fault.layer))
    return *places, fault.ended_run


def _was_cut(run: TracedRun) -> bool:
    return any(process.findings.cut_short for process in run.processes)


def same_fault(study: Study, others: Sequence[Study]) -> Study | None:
    """Returns a fault's study in another run of the same sources."""
    return next((other for other in others if _identity(other.fault) == _identity(study.fault)), None)
