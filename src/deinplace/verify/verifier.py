"""Turns edits, or two versions of a project, into jobs for workers, and their answers into verdicts."""

from __future__ import annotations

import ast
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial, reduce
from operator import or_
from pathlib import Path
from typing import TypeVar

from deinplace.project import Project
from deinplace.records.claims import Claim, Render
from deinplace.records.expectations import Pass
from deinplace.records.lookups import Sources
from deinplace.records.places import Location
from deinplace.records.verdicts import Comparison, DoubtKind, Run, Verdict
from deinplace.symbols.index import Index
from deinplace.syntax.code import Code, apply
from deinplace.verify import changes, pasted, subsets
from deinplace.verify.context import ProjectContext
from deinplace.verify.devices import Servers, Team
from deinplace.verify.processes import WorkerLost
from deinplace.verify.recording import record
from deinplace.verify.settings import VerifySettings
from deinplace.verify.uses import UseIndex
from deinplace.verify.versions import Pair, changed_files
from deinplace.verify.worker.messages import (
    DIFFERENCES,
    ERRORS,
    SMALL_FILE,
    ChangedSpans,
    Evidence,
    Footing,
    Found,
    Job,
    Line,
    PassRequest,
    RewriteOutcome,
    RewriteRequest,
    StandIns,
)

Result = TypeVar("Result")
MOST_CRASHES = 4
_ONLY_REAL = ("select_scatter", "slice_scatter")


class Verifier:
    """Owns the worker processes. Its methods may be called from several threads."""

    def __init__(self, settings: VerifySettings) -> None:
        self._settings = settings
        self._server = Servers(settings)
        self._lock = threading.Lock()
        self._index = cache(lambda root: Index(Project(root)))
        self._context = cache(lambda root: ProjectContext(self._index(root)))
        self._uses = cache(lambda root: UseIndex(self._index(root)))
        self._known: dict[tuple[str, str, bool, bool], bytes] = {}
        self._captured: dict[Path, str] = {}
        self._consulted: dict[Path, Sources] = {}

    def __enter__(self) -> Verifier:
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.close()

    def start(self) -> None:
        """Begins to import torch in the background."""
        self._server.start()

    def check_edits(
        self,
        root: Path,
        code: Code,
        edits: Sequence[Claim],
        render: Render,
        *,
        find_cures: bool = False,
        overlay: Mapping[Path, str] = {},
    ) -> list[Verdict]:
        """Judges the edits of one file as a set. Those that are not `different` were compared together.

        What cannot run for want of a name is tried again with stand-ins.
        """
        check = partial(self._check_edits, root, code, edits, render, find_cures, overlay)
        return pasted.completed(code, check(StandIns()), check)

    def _check_edits(
        self,
        root: Path,
        code: Code,
        edits: Sequence[Claim],
        render: Render,
        find_cures: bool,
        overlay: Mapping[Path, str],
        stand_ins: StandIns,
    ) -> list[Verdict]:
        numbers = range(len(edits))
        footings: list[Footing] = []

        def judge(worker: Team) -> list[Verdict]:
            def ask(glance: str, subset: frozenset[int]) -> RewriteOutcome:
                chosen = sorted(subset)
                splices = render(chosen)
                changed = changes.rewritten_side(code, [edits[number] for number in chosen], splices)
                spans = dict(zip(chosen, changed, strict=True))
                texts: dict[str, str | None] = {str(code.path): apply(code.text, splices)}
                outcome: RewriteOutcome = worker.ask(RewriteRequest(texts, spans, glance=glance))
                footings.append(outcome.footing)
                return outcome

            compare = cache(partial(ask, ""))
            kept, guilty = subsets.separate(numbers, compare, partial(ask, DIFFERENCES))
            verdicts = {number: Verdict("different", reason) for number, reason in guilty.items()}
            if kept:
                outcome = compare(kept)
                doubted = {number for number in numbers if edits[number].at_likely_error}
                asked = {number for number in doubted if find_cures or edits[number].only_to_cure}
                cures = _cures(edits, kept, outcome, cache(partial(ask, ERRORS)))
                passes = _passes(worker, outcome) if asked - cures else ()
                for number, evidence in outcome.evidence.items():
                    run, detail = _conclusion(evidence)
                    run = "equal" if run == "repaired" and cures and number not in cures else run
                    missing, tested = _missing(run, outcome), _tested(evidence)
                    verdicts[number] = Verdict(run, detail, number in cures, missing, tested, passes=passes)
            return [verdicts[number] for number in numbers]

        if not edits:
            return []
        alone = [render([number]) for number in numbers]
        wanted = [changes.original_side(code, edit, splices) for edit, splices in zip(edits, alone, strict=True)]
        tries_complex = any(name in each.replacement for splices in alone for each in splices for name in _ONLY_REAL)
        job = replace(self._job(root, code, overlay, wanted), stand_ins=stand_ins, tries_complex=tries_complex)
        patient = len(code.text) < SMALL_FILE or find_cures or any(edit.only_to_cure for edit in edits)
        try:
            verdicts = self._work(replace(job, own_edits=True, patient=patient), judge, footings.append)
        except WorkerLost as loss:
            verdicts = [Verdict("not-run", str(loss)) for _ in edits]
            footings.append(Footing(transient=True))
        footing = reduce(or_, footings)
        sources = tuple(map(Path, sorted(footing.sources)))
        return [replace(verdict, transient=footing.transient, sources=sources) for verdict in verdicts]

    def consulted(self, path: Path) -> Sources:
        """Returns what was read of the project to choose a file's runs."""
        return self._consulted.get(path, Sources())

    def check_runs(
        self, root: Path, code: Code, lines: Sequence[int], *, overlay: Mapping[Path, str] = {}
    ) -> dict[int, str | None]:
        """Runs code that has no earlier version. Returns why each line did not run, or None if it did."""
        if not lines:
            return {}
        wanted = [ChangedSpans(lines=((str(code.path), line),)) for line in lines]
        job = self._job(root, code, overlay, wanted)
        try:
            outcome = self._outcome(job, RewriteRequest({}, dict.fromkeys(range(len(lines)), ()), stop_early=False))
        except WorkerLost as loss:
            return dict.fromkeys(lines, str(loss))
        return {line: outcome.evidence[number].unmet or None for number, line in enumerate(lines)}

    def compare(self, old: Path, new: Path) -> list[Comparison]:
        """Judges each hunk in which two files, or the Python files of two folders, differ."""
        self.start()
        root, pairs = changed_files(old, new)
        pool = ThreadPoolExecutor(self._settings.jobs)
        try:
            return [each for found in pool.map(lambda pair: self._compare(root, pair, pairs), pairs) for each in found]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _compare(self, root: Path, pair: Pair, pairs: list[Pair]) -> list[Comparison]:
        if ast.dump(pair.old.tree) == ast.dump(pair.new.tree):
            return []
        hunks = changes.hunks(pair.old.text, pair.new.text)
        if not hunks:
            return [Comparison(pair.new.path, 1, "not-run", "only the blank space inside a string differs")]
        lines = [pair.new.line_at(hunk.new[0][0]) for hunk in hunks]
        job = self._job(root, pair.old, {}, hunks)
        with self._lock:
            job = replace(job, uses=self._uses(root).uses_of(pair.old), new_text=pair.new.text)
        # No analysis has tracked these changes' dtypes, so a narrower and a wider one are tried in any project.
        job = replace(job, precisions=tuple(dict.fromkeys((*job.precisions, "bfloat16", "float64"))))
        texts = {str(other.old.path): None if other.deleted else other.new.text for other in pairs}
        rewrite = RewriteRequest(texts, {number: hunk.new for number, hunk in enumerate(hunks)}, stop_early=False)
        try:
            outcome = self._outcome(replace(job, patient=True), rewrite)
        except WorkerLost as loss:
            return [Comparison(pair.new.path, line, "not-run", str(loss)) for line in lines]
        conclusions = (_conclusion(outcome.evidence[number]) for number in range(len(hunks)))
        return [
            Comparison(pair.new.path, line, run, detail, _missing(run, outcome))
            for line, (run, detail) in zip(lines, conclusions, strict=True)
        ]

    def _job(self, root: Path, code: Code, overlay: Mapping[Path, str], wanted: Sequence[ChangedSpans]) -> Job:
        self.start()
        path, texts = code.path, {**overlay, code.path: code.text}
        with self._lock:
            context = self._context(root)
            with self._index(root).concordance.recording() as self._consulted[path]:
                neighbours = context.nearest_importers(code, overlay)
                precisions, uses_autocast = context.precisions(code), context.uses_autocast(code)
            if self._settings.recorded_calls:
                self._captured[root] = str(self._settings.recorded_calls)
            elif self._settings.run and root not in self._captured:
                folder = tempfile.mkdtemp(dir=self._server.scratch)
                record(self._settings.run, self._server.python, root, folder)
                self._captured[root] = folder
        return Job(
            root=str(root),
            path=str(path),
            texts={str(other): text for other, text in texts.items()},
            neighbours=tuple(map(str, neighbours)),
            changes=tuple(wanted),
            seed=self._settings.seed,
            device=self._settings.device,
            precisions=precisions,
            uses_autocast=uses_autocast,
            captured=self._captured.get(root, ""),
        )

    def _outcome(self, job: Job, rewrite: RewriteRequest) -> RewriteOutcome:
        outcome: RewriteOutcome = self._work(job, lambda worker: worker.ask(rewrite))
        return outcome

    def _work(
        self, job: Job, task: Callable[[Team], Result], note: Callable[[Footing], None] = lambda footing: None
    ) -> Result:
        """Runs a task in a worker that has found inputs. After a crash it starts again without the cause."""
        file = job.path, job.texts[job.path], job.stand_ins != StandIns(), job.tries_complex
        while True:
            worker = self._server.team()
            try:
                found: Found = worker.ask(replace(job, known=self._known.get(file, b"")))
                note(found.footing | Footing(transient=bool(job.fatal)))
                self._known[file] = found.known
                self._server.preload(found.imported)
                return task(worker)
            except WorkerLost as loss:
                if not loss.activity or loss.activity in job.fatal or len(job.fatal) == MOST_CRASHES:
                    raise
                job = replace(job, fatal=job.fatal | {loss.activity: str(loss)})
            finally:
                worker.close()


def _cures(
    edits: Sequence[Claim], kept: frozenset[int], outcome: RewriteOutcome, glance: subsets.Compare
) -> frozenset[int]:
    """Returns a smallest set of the kept edits that ends the errors which all of them end.

    Where either of two would do, a likely error's own edit is credited.
    """
    if not any(evidence.repaired for evidence in outcome.evidence.values()):
        return frozenset()
    numbers = sorted(kept)
    last_resorts = [number for number in numbers if edits[number].only_to_cure]
    bystanders = [number for number in numbers if not edits[number].at_likely_error]
    return subsets.needed(kept, [last_resorts, bystanders, numbers], glance) if len(kept) > 1 else kept


def _conclusion(evidence: Evidence) -> tuple[Run, str]:
    if evidence.counterexample:
        return "different", evidence.counterexample
    if evidence.unmet:
        return "not-run", evidence.unmet
    return "repaired" if evidence.repaired else "equal", evidence.summary


def _passes(worker: Team, outcome: RewriteOutcome) -> tuple[Pass, ...]:
    def located(line: Line) -> Location:
        return Location(Path(line[0]), line[1])

    return tuple(
        Pass(
            {located(line): time for line, time in seen.writes.items()},
            frozenset(map(located, seen.recorded)),
            {located(line): time for line, time in seen.saves.items()},
            seen.ran,
            position in outcome.raising,
        )
        for position, seen in worker.ask(PassRequest()).items()
    )


def _tested(evidence: Evidence) -> frozenset[DoubtKind]:
    kinds = {DoubtKind.HOLDER: evidence.watched, DoubtKind.FORM: evidence.forms_compared}
    return frozenset(kind for kind, was_tested in kinds.items() if was_tested)


def _missing(run: Run, outcome: RewriteOutcome) -> tuple[str, ...]:
    return outcome.missing_imports if run == "not-run" else ()
