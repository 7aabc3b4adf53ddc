"""Takes the files of one project from source to result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.pipeline.decision import Decision, Policy, decide
from deinplace.pipeline.draft import Draft, splices_for, wrapped
from deinplace.pipeline.failures import guarded
from deinplace.pipeline.history import History
from deinplace.pipeline.migration import Migration
from deinplace.pipeline.past import Past
from deinplace.pipeline.planning import Planner
from deinplace.pipeline.request import Request
from deinplace.project import Project
from deinplace.project.config import Settings
from deinplace.project.snapshot import Snapshot
from deinplace.project.source import parse
from deinplace.records.claims import Claim
from deinplace.records.results import Basis, FileChange, FileResult
from deinplace.records.verdicts import Verdict
from deinplace.syntax.code import Code
from deinplace.transforms.editing.edits import Edit, Proposal

if TYPE_CHECKING:
    from deinplace.verify import Verifier

MOST_ROUNDS = 8


@dataclass(frozen=True)
class Round:
    """A file's latest text, with proposals that wait for a decision."""

    history: History
    draft: Draft


@dataclass
class Processor:
    project: Project
    snapshot: Snapshot
    settings: Settings
    request: Request
    past: Past
    migrations: Mapping[Path, Migration | FileResult] = field(default_factory=dict)

    def process(self, path: Path) -> FileResult:
        """Runs all of a file's rounds without the verifier."""
        step = self.analyse(path)
        while isinstance(step, Round):
            decided = guarded(path, partial(self.decide, step, None))
            step = self.analyse_again(decided) if isinstance(decided, History) else decided
        return step

    def analyse(self, path: Path) -> Round | FileResult:
        """Returns a file's first round, or its failure. Not thread-safe."""
        if isinstance(failure := self.migrations.get(path), FileResult):
            return failure
        first = guarded(path, partial(self._first_round, path))
        if isinstance(first, FileResult) and not self.settings.legacy:
            return replace(first, looks_legacy=self._has_legacy_syntax(path))
        return first

    def analyse_again(self, history: History) -> Round | FileResult:
        """Plans on the edited text, since an edit can make another possible. Not thread-safe."""
        return guarded(history.code.path, partial(self._later_round, history))

    def decide(self, current: Round, verifier: Verifier | None) -> FileResult | History:
        """Returns the file's result, or its history if that is to be analysed again. Thread-safe."""
        history, draft = current.history, current.draft
        faults = self.request.known_faults
        failing_lines = {proposal.line for proposal in draft.proposals} if faults else ()  # it has no others
        policy = Policy(self.settings.unsafe_fixes, self.settings.minimal, failing_lines)
        decisions = decide(draft.proposals, policy, partial(self._check, verifier, current) if verifier else None)
        history.note_clean_runs(draft.code, decisions)
        history.note(draft.code, list(filter(self._is_reported, decisions)))
        edits = [decision.edit for decision in decisions if decision.edit]
        writes_remain = len(edits) < len(decisions) or any(edit.only_to_cure for edit in edits)
        writes_remain |= bool(history.older) or any(proposal.beside_unlisted_writes for proposal in draft.proposals)
        # A real run's faults name the lines of the text that ran.
        again = bool(edits) and writes_remain and not faults and history.rounds + 1 < MOST_ROUNDS
        if again or self.request.mode != "check":
            flat = splices_for(draft.code, edits)
            history.advance(flat, draft.rewritten(flat))
        return history if again else self._result(history, verifier)

    def _first_round(self, path: Path) -> Round:
        source = self.project.source(path)
        code = self.project.parsed(path, source)
        history = History(source, code, fixing=self.request.mode != "check", spelt=self.request.with_replacements)

        def new(code: Code, proposals: list[Proposal]) -> list[Proposal]:
            return history.begin(proposals, self.past.old(code, proposals))

        return Round(history, Draft(source, code, self.settings, self._proposer(history), new))

    def _later_round(self, history: History) -> Round:
        code = parse(history.code.path, history.edited)
        new = partial(history.without_older, minimal=self.settings.minimal)
        return Round(history, Draft(history.edited, code, self.settings, self._proposer(history), new))

    def _proposer(self, history: History) -> Callable[[Code], list[Proposal]]:
        return partial(self._planner.propose, note=history.rests_on)

    def _is_reported(self, decision: Decision) -> bool:
        quiet = self.settings.minimal or decision.proposal.deliberate
        return bool(decision.edit) or decision.likely_error or not quiet

    def _result(self, history: History, verifier: Verifier | None) -> FileResult:
        from deinplace.legacy import looks_legacy

        code, fixing = history.code, self.request.mode != "check"
        old, new = history.source.data, history.edited.data
        if fixing and new != old and self.settings.line_length:
            new = wrapped(code.path, history.source, history.edited, self.settings.line_length).data
        result = FileResult(code.path, history.findings(), FileChange(old, new) if fixing and new != old else None)
        if isinstance(migration := self.migrations.get(code.path), Migration):
            runs = self._runs(verifier, code, migration) if verifier else None
            # Such runs do not tell what they loaded, or whether a worker was lost.
            history.basis |= Basis(transient=bool(runs))
            result = migration.merged(result, runs, fixed=fixing)
        else:
            result = replace(result, looks_legacy=looks_legacy(code))
        ordered = sorted(result.findings, key=lambda each: (each.cell or 0, each.line, each.column, each.rule))
        return replace(
            result,
            findings=tuple(ordered),
            basis=history.basis | Basis(misread=self.snapshot.misread),
            given_up=tuple(history.given_up.values()),
            older=tuple(history.older),
        )

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self.project, self.request.known_faults)

    @cached_property
    def _unsaved_texts(self) -> dict[Path, str]:
        return {path: text for path in self.project.overlay if (text := self.project.text(path)) is not None}

    def _check(self, verifier: Verifier, current: Round, edits: Sequence[Edit], find_cures: bool) -> list[Verdict]:
        """Runs some edits. Every verdict counts towards the basis: a superseded one has still steered the decision."""
        from deinplace.transforms.editing.rendering import reach

        code = current.draft.code
        expected = {id(edit) for each in current.draft.proposals if each.expected for edit in each.candidates}
        claims = [
            Claim(reach(code, e), e.must_run, e.layer_flag, e.only_to_cure, id(e) in expected, e.static == "safe")
            for e in edits
        ]
        verdicts = verifier.check_edits(
            self.project.root,
            code,
            claims,
            lambda chosen: splices_for(code, [edits[number] for number in chosen]),
            find_cures=find_cures,
            overlay=self._unsaved_texts,
        )
        touched = self.snapshot.touched()  # workers read the disk
        current.history.basis |= Basis(
            transient=bool(touched) or any(verdict.transient or verdict.missing_imports for verdict in verdicts),
            sources=frozenset(source for verdict in verdicts for source in verdict.sources),
            misread=frozenset(self.snapshot.altered(touched)),
        )
        current.history.rests_on(Basis.of(verifier.consulted(code.path)))
        return verdicts

    def _runs(self, verifier: Verifier, code: Code, migration: Migration) -> dict[int, str | None]:
        lines = sorted({line for finding, lines in migration.findings if finding.fixable for line in lines})
        return verifier.check_runs(self.project.root, code, lines, overlay=self._unsaved_texts)

    def _has_legacy_syntax(self, path: Path) -> bool:
        from deinplace.legacy import cure_syntax

        text = self.project.text(path)
        return text is not None and cure_syntax(text) != text
