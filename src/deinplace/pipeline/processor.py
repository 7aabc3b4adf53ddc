"""Takes the files of one project from source to result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.pipeline.decision import Policy, decide
from deinplace.pipeline.draft import Draft
from deinplace.pipeline.failures import cpu_limit, guarded
from deinplace.pipeline.migration import Migration
from deinplace.pipeline.request import Request
from deinplace.project import Project
from deinplace.project.config import Settings
from deinplace.records import Edit, Proposal, Verdict
from deinplace.results import Change, FileResult
from deinplace.sourcecode import Code

if TYPE_CHECKING:
    from deinplace.transforms.planner import Planner
    from deinplace.verify import Verifier

ANALYSIS_SECONDS = 120


@dataclass
class Processor:
    project: Project
    settings: Settings
    request: Request
    migrations: Mapping[Path, Migration | FileResult] = field(default_factory=dict)

    def process(self, path: Path) -> FileResult:
        """Both steps, without running anything."""
        draft = self.analyse(path)
        return draft if isinstance(draft, FileResult) else guarded(path, partial(self.conclude, draft, None))

    def analyse(self, path: Path) -> Draft | FileResult:
        """Not thread-safe."""
        if isinstance(failure := self.migrations.get(path), FileResult):
            return failure
        draft = guarded(path, partial(Draft, self.project, path, self.settings, self._propose))
        if isinstance(draft, FileResult) and not self.settings.legacy:
            return replace(draft, looks_legacy=self._has_legacy_syntax(path))
        return draft

    def conclude(self, draft: Draft, verifier: Verifier | None) -> FileResult:
        """Decides and renders. Thread-safe."""
        from deinplace.transforms.legacy import looks_legacy

        path, fixing = draft.code.path, self.request.mode != "check"
        failing_lines = {fault.write.line for fault in self.request.known_faults if fault.write.path == path}
        policy = Policy(self.settings.unsafe_fixes, self.settings.minimal, failing_lines)
        decisions = decide(draft.proposals, policy, partial(self._check, verifier, draft) if verifier else None)
        edits = [decision.edit for decision in decisions if decision.edit and fixing]
        old, new = draft.source.data, draft.rewritten(draft.code.splices_for(edits)).data
        findings = tuple(
            draft.finding(decision, fixed=fixing, with_replacements=self.request.with_replacements)
            for decision in decisions
            if decision.edit or decision.likely_error or not (self.settings.minimal or decision.proposal.deliberate)
        )
        result = FileResult(path, findings, Change(old, new) if new != old else None)
        if isinstance(migration := self.migrations.get(path), Migration):
            runs = self._runs(verifier, draft, migration) if verifier else None
            result = migration.merged(result, runs, fixed=fixing)
        else:
            result = replace(result, looks_legacy=looks_legacy(draft.code))
        ordered = sorted(result.findings, key=lambda each: (each.cell or 0, each.line, each.column, each.rule))
        return replace(result, findings=tuple(ordered))

    def _propose(self, code: Code) -> list[Proposal]:
        planner = self._planner
        try:
            with cpu_limit(ANALYSIS_SECONDS):
                return planner.propose(code, known_faults=self.request.known_faults)
        except Exception:
            del self._planner  # what it had half worked out must not reach the next file
            raise

    @cached_property
    def _planner(self) -> Planner:
        from deinplace.transforms.planner import Planner

        return Planner(self.project)

    @cached_property
    def _unsaved_texts(self) -> dict[Path, str]:
        return {path: text for path in self.project.overlay if (text := self.project.text(path)) is not None}

    def _check(self, verifier: Verifier, draft: Draft, edits: Sequence[Edit], find_cures: bool) -> list[Verdict]:
        return verifier.check_edits(
            self.project.root, draft.code, edits, find_cures=find_cures, overlay=self._unsaved_texts
        )

    def _runs(self, verifier: Verifier, draft: Draft, migration: Migration) -> dict[int, str | None]:
        lines = sorted({line for finding, lines in migration.findings if finding.fixable for line in lines})
        return verifier.check_runs(self.project.root, draft.code, lines, overlay=self._unsaved_texts)

    def _has_legacy_syntax(self, path: Path) -> bool:
        from deinplace.transforms.legacy import cure_syntax

        text = self.project.text(path)
        return text is not None and cure_syntax(text) != text
