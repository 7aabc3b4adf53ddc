"""Tells whether the changes to a project since an earlier run can matter to one of that run's results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.project import Project
from deinplace.project.snapshot import Snapshot
from deinplace.records.lookups import Lookup
from deinplace.records.results import Basis

if TYPE_CHECKING:
    from deinplace.symbols.index import Index


@dataclass(frozen=True, eq=False)
class ProjectState:
    checksums: dict[Path, bytes]
    importers: dict[Path, set[Path]]
    """Which packages and scripts import which. That decides whose code counts for any file."""


class Drift:
    def __init__(self, project: Project, snapshot: Snapshot) -> None:
        self._project, self._snapshot = project, snapshot
        self._changed_since = cache(self._changed)

    @cached_property
    def state(self) -> ProjectState:
        return ProjectState(self._snapshot.checksums, dict(self._index.graph.importers))

    def affects(self, earlier: ProjectState, path: Path, basis: Basis) -> bool:
        """Whether a file's result may differ from the one that it had in an earlier state with the same files."""
        changed = self._changed_since(earlier)
        if changed is None or path in changed or not basis.sources.isdisjoint(changed):
            return True
        return any(any(map(differs, basis.lookups)) for differs in changed.values())

    def _changed(self, earlier: ProjectState) -> dict[Path, Callable[[Lookup], bool]] | None:
        """Returns the changed files, each with a test of the lookups that it upsets. None stands for all."""
        if earlier.importers != self.state.importers:
            return None
        changed = (path for path, checksum in self.state.checksums.items() if earlier.checksums[path] != checksum)
        return {path: self._index.concordance.answers_otherwise(path) for path in changed}

    @cached_property
    def _index(self) -> Index:
        from deinplace.symbols.index import Index  # a run on an unchanged project starts sooner

        return Index(self._project)
