"""Cures a script's faults one round after another, until it runs or nothing more helps."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from deinplace.diagnose.runner import TracedRun
from deinplace.pipeline.repair.files import Sources, as_results
from deinplace.pipeline.repair.rewrites import Rewritten, rewritten
from deinplace.pipeline.repair.trials import OutOfRunsError, Trials, Version, same_fault
from deinplace.records import causes
from deinplace.records.cures import Evidence, Findings, Promise, Remedy, Study
from deinplace.records.faults import Fault
from deinplace.records.results import FileChange, FileResult
from deinplace.transforms import curing
from deinplace.transforms.editing.scene import Cure, Scene
from deinplace.transforms.patterns.refusals import is_on_weights

_REWRITE = Cure("rewrites the in-place code", (), needs_no_evidence=True)
_UNPROVEN_REWRITE = Cure(
    _REWRITE.summary, (), Promise.NEW_TRAINING, "Other code that holds the tensor may no longer see the write."
)


@dataclass(frozen=True)
class Repair:
    """Edits that runs have confirmed. None of them is saved yet."""

    changes: dict[Path, FileChange]
    remedies: Sequence[Remedy]
    run: TracedRun
    """The script with the edits."""
    evidence: Evidence

    @property
    def files(self) -> list[FileResult]:
        return as_results(self.changes)


@dataclass
class _Progress:
    version: Version
    remedies: list[Remedy] = field(default_factory=list)
    promise: Promise = Promise.SAME_RESULTS


def is_curable(fault: Fault) -> bool:
    """A write that autograd cannot see raises nothing, and may be meant."""
    return fault.level == "error" or fault.cause == causes.CHECKPOINT_WRITE


def find_repairs(trials: Trials, *, may_choose: bool) -> tuple[Repair | None, Repair | None]:
    """Returns the repair to make and, unless `may_choose`, a further one that would change the training."""
    progress = _Progress(trials.original)
    _advance(trials, progress, may_choose=may_choose)
    made, count, sources = _repair(trials, progress, {}), len(progress.remedies), progress.version.sources
    if not may_choose:
        _advance(trials, progress, may_choose=True)
    del progress.remedies[:count]
    return made, _repair(trials, progress, sources)


def _advance(trials: Trials, progress: _Progress, *, may_choose: bool) -> None:
    with suppress(OutOfRunsError):
        while any(is_curable(study.fault) for study in progress.version.run.studies):
            search = _Round(trials, progress.version)
            if not (found := search.exact_cure() or (may_choose and search.choice())):
                return
            progress.remedies += found.remedies
            progress.promise = max(progress.promise, found.promise)
            progress.version = found.version  # it stands even if no run is left
            progress.version = trials.completed(found.version)


def _repair(trials: Trials, progress: _Progress, base: Sources) -> Repair | None:
    if not progress.remedies:
        return None
    evidence = trials.agreement(trials.original, progress.version, progress.promise) or Evidence(progress.promise, {})
    changes = trials.files.changes(base, progress.version.sources)
    return Repair(changes, list(progress.remedies), progress.version.run, evidence)


class _Round:
    """The search for the next cure of one version."""

    def __init__(self, trials: Trials, version: Version) -> None:
        self._trials, self._version = trials, version
        self._studies = [study for study in version.run.studies if is_curable(study.fault)]
        self._writes = [study for study in self._studies if not study.fault.cause.training_logic]
        code_of = partial(trials.files.code, version.sources)
        self._scene = Scene(code_of, version.findings(self._studies[0]), self._probed)
        self._groups = curing.groups(self._studies, self._scene)

    def exact_cure(self) -> _Progress | None:
        return next(filter(None, self._exact_attempts()), None)

    def choice(self) -> _Progress | None:
        return next(filter(None, self._choices()), None)

    def _exact_attempts(self) -> Iterator[_Progress | None]:
        yield from self._rewrites()
        offers = [(group, self._exact_cures(group)) for group in self._groups if len(self._groups) > 1]
        firsts = [(group, cure) for group, cures in offers if (cure := next(cures, None))]
        if len(firsts) > 1:  # One run for them all, if they get along.
            yield self._attempt(firsts, self._edited(*(cure for _, cure in firsts)))
        for group in curing.with_parts(self._groups):
            yield from (self._attempt([(group, cure)], self._edited(cure)) for cure in self._exact_cures(group))

    def _choices(self) -> Iterator[_Progress | None]:
        for group in curing.with_parts(self._groups):
            for cure in curing.cures(group, self._scene):
                if cure.choice:
                    yield self._attempt([(group, cure)], self._edited(cure), choosing=True)
        for study in self._writes:
            sources = self._rewritten([study], unsafe=True).sources
            yield self._attempt([([study], _UNPROVEN_REWRITE)], sources, choosing=True)

    def _exact_cures(self, group: Sequence[Study]) -> Iterator[Cure]:
        may_redirect = all(study.shows_every_gradient for study in group)
        exact = (cure for cure in curing.cures(group, self._scene) if cure.promise < Promise.NEW_TRAINING)
        return (cure for cure in exact if may_redirect or not cure.redirects_gradients)

    def _rewrites(self) -> Iterator[_Progress | None]:
        if not self._writes:
            return
        rewrite = self._rewritten
        proven = rewrite(self._writes)
        yield from self._narrowing(proven.sources, rewrite)
        for study in self._writes if proven.sources != self._version.sources else ():
            yield self._attempt([([study], _REWRITE)], rewrite([study]).sources)
            if study.fault.later_writes:
                yield self._attempt([([study], _REWRITE)], rewrite([study], with_later_writes=True).sources)
        if proven.has_doubts and not all(study.refusal and is_on_weights(study.refusal) for study in self._writes):
            with tempfile.TemporaryDirectory(prefix="deinplace-") as folder:
                self._trials.run(self._version.sources, recorded_in=(str(self._trials.files.root), folder))
                verified = partial(rewrite, recorded_calls=Path(folder))
                yield from self._narrowing(verified(self._writes).sources, verified)

    def _narrowing(self, sources: Sources, rewrite: Callable[..., Rewritten]) -> Iterator[_Progress | None]:
        """Tries the rewrites of all writes, less those that turn out to cure nothing."""
        if sources != self._version.sources:
            gone = self._trials.cured(self._version, self._trials.version(sources))
            if gone := [study for study in self._writes if study in gone]:
                yield self._attempt([(gone, _REWRITE)], sources if gone == self._writes else rewrite(gone).sources)

    def _rewritten(self, studies: Sequence[Study], **options: Any) -> Rewritten:
        faults, trials = [study.fault for study in studies], self._trials
        return rewritten(trials.files, self._version.sources, faults, python=trials.script.python, **options)

    def _edited(self, *cures: Cure) -> Sources | None:
        return self._trials.files.cured(self._version.sources, cures)

    def _attempt(
        self, cures: Sequence[tuple[Sequence[Study], Cure]], sources: Sources | None, *, choosing: bool = False
    ) -> _Progress | None:
        if sources is None or sources == self._version.sources:
            return None
        new = self._trials.version(sources)
        gone = self._trials.cured(self._version, new)
        if not all(study in gone for group, _ in cures for study in group):
            return None
        promise = Promise.NEW_TRAINING if choosing else max(cure.promise for _, cure in cures)
        evidence = self._trials.agreement(self._version, new, promise)
        if not (evidence and evidence.agreed):
            stands_alone = choosing or all(cure.needs_no_evidence for _, cure in cures)
            if not stands_alone or (evidence is None and self._trials.is_repeatable(self._version)):
                return None
        remedies = [Remedy(cure.summary, len(group), cure.choice if choosing else "") for group, cure in cures]
        return _Progress(new, remedies, promise)

    def _probed(self, study: Study) -> tuple[Study, Findings]:
        probed = self._probed_version
        found = same_fault(study, probed.run.studies)
        return (found, probed.findings(found)) if found else (study, Findings())

    @cached_property
    def _probed_version(self) -> Version:
        lines = curing.lines_to_probe(self._studies, self._scene)
        return Version(self._version.sources, self._trials.run(self._version.sources, probed=lines))
