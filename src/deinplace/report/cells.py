"""Names the places of a notebook by cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deinplace.project.notebook import Notebook
from deinplace.records.faults import Diagnosis, SourceLine
from deinplace.records.places import KERNEL
from deinplace.report.wording import shown

SKIPPED = "The cells ran in order, without shell commands and most magics. What those fetch must already be there."


def cell_name(path: Path, cell: int) -> str:
    return f"Cell In[{cell}]" if path.name == KERNEL else f"{shown(path)}:cell {cell}"


def by_cell(diagnoses: Sequence[Diagnosis], path: Path, notebook: bytes | None) -> list[Diagnosis]:
    """Returns what a run found, with the lines of the notebook at `path`, if it is one, counted by cell."""
    if notebook is None:
        return list(diagnoses)
    source = Notebook(notebook)

    def move(place: SourceLine) -> SourceLine:
        if Path(place.path) != path:
            return place
        at = source.place(place.line)
        return replace(place, line=at.line, cell=at.cell)

    return [replace(each, faults=[fault.relocated(move) for fault in each.faults]) for each in diagnoses]
