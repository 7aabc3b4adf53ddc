"""Analyses the files of one project, and asks the rules for their proposals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from deinplace.pipeline.failures import cpu_limit
from deinplace.project import Project
from deinplace.records.faults import KnownFault
from deinplace.records.results import Basis
from deinplace.syntax.code import Code
from deinplace.transforms.editing.edits import Proposal

if TYPE_CHECKING:
    from deinplace.analysis.analyser import Analyser

ANALYSIS_SECONDS = 120


@dataclass
class Planner:
    project: Project
    known_faults: Sequence[KnownFault] = ()

    def propose(self, code: Code, note: Callable[[Basis], None] = lambda basis: None) -> list[Proposal]:
        """Returns a file's proposals, and tells `note` what they rest on. Not thread-safe."""
        analyser = self._analyser
        try:
            with cpu_limit(ANALYSIS_SECONDS), analyser.recording() as sources:
                facts, proposals = analyser.facts(code, self.known_faults), []
                if facts.has_findings:
                    from deinplace.transforms.planner import propose  # a run without findings starts sooner

                    proposals = propose(facts)
        except Exception:
            del self._analyser  # what it had half worked out must not reach the next file
            raise
        note(Basis.of(sources))
        return proposals

    @cached_property
    def _analyser(self) -> Analyser:
        from deinplace.analysis.analyser import Analyser

        return Analyser(self.project)
