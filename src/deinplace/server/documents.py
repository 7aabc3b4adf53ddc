"""Judges the files that an editor has open, and keeps what it has worked out from one keystroke to the next."""

from __future__ import annotations

import gc
from dataclasses import dataclass
from pathlib import Path

from deinplace.pipeline import Request
from deinplace.pipeline.decision import Policy, decide
from deinplace.pipeline.history import History
from deinplace.pipeline.processor import Processor, Round
from deinplace.pipeline.targets import find_targets
from deinplace.project.snapshot import stamp
from deinplace.project.walking import walk
from deinplace.records.places import Location
from deinplace.records.results import FileResult, Finding
from deinplace.report.statuses import needs_nothing

_OVERRIDES = {"unsafe_fixes": False, "legacy": False, "force_exclude": True}


@dataclass(frozen=True)
class Remark:
    finding: Finding
    saves: list[Location]
    """Where autograd keeps what the write overwrites."""


class Documents:
    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}
        """What the editor holds, by real path."""
        self.failures: list[FileResult] = []
        """The configuration files and baselines that cannot be used."""
        self._processors: dict[Path, Processor] = {}
        self._indexed: dict[Path, bytes] = {}
        self._is_exact = False
        """Nothing that is known was read from another text than the indexed one."""
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self._with_edits: dict[Path, list[Remark]] = {}

    def remarks(self, path: Path) -> list[Remark]:
        """Returns a file's findings quickly: what is known of the project may predate that file's latest changes."""
        data = self.contents[path]
        if path not in self._indexed or {**self._indexed, path: data} != self.contents:
            self._index()
        if processor := self._processors.get(path):
            processor.project.overlay[path] = data
            self._is_exact &= data == self._indexed[path]
        return self._judged(path, with_edits=False)

    def remarks_with_edits(self, path: Path) -> list[Remark]:
        """Returns a file's findings with their edits, each safe alone. These rest on the project exactly as it is."""
        self.refresh()
        if path not in self._with_edits:
            self._with_edits[path] = self._judged(path, with_edits=True)
        return self._with_edits[path]

    def fixed(self) -> list[FileResult]:
        """Returns what `fix --no-verify` makes of all the open files."""
        self.refresh()
        return [processor.process(path) for path, processor in self._processors.items()]

    def refresh(self) -> None:
        """Forgets what is known, if any file has changed in the editor or on disk."""
        if self.failures or not (self._is_exact and self._indexed == self.contents and self._stamps == self._on_disk()):
            self._index()

    def _index(self) -> None:
        self._processors, self._with_edits = {}, {}
        gc.collect()
        request = Request(list(self.contents), "diff", _OVERRIDES, unsaved=dict(self.contents))
        targets, self.failures = find_targets(request)
        for target in targets:
            processor = Processor(target.project, target.snapshot, target.settings, request, target.past)
            self._processors |= dict.fromkeys(target.files, processor)
        self._indexed, self._stamps, self._is_exact = dict(self.contents), self._on_disk(), True

    def _on_disk(self) -> dict[Path, tuple[int, ...]]:
        roots = {each.project.root for each in self._processors.values()}
        baselines = filter(None, (each.settings.baseline_path for each in self._processors.values()))
        files = (file for root in roots for file in (root / "pyproject.toml", *walk(root)))
        return {file: stamp(file) for file in (*files, *baselines)}

    def _judged(self, path: Path, *, with_edits: bool) -> list[Remark]:
        """Takes only the first round: the edits of a later one rest on those before."""
        processor = self._processors.get(path)
        first = processor and processor.analyse(path)
        if not (processor and isinstance(first, Round)):  # It is excluded, or half typed.
            return []
        draft, minimal = first.draft, processor.settings.minimal
        history = History(draft.source, draft.code, fixing=False, spelt=with_edits)
        decisions = decide(draft.proposals, Policy(minimal=minimal), None)
        history.note(draft.code, decisions)
        remarks = (
            Remark(finding, sorted({save for error in decision.proposal.expected for save in error.saves}))
            for finding, decision in zip(history.findings(), decisions, strict=True)
        )
        return [remark for remark in remarks if not needs_nothing(remark.finding)]
