"""The cells that IPython has run, as a notebook that the pipeline can read."""

from __future__ import annotations

import ast
import linecache
import sys
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from deinplace.diagnose.stack import owner
from deinplace.interactive.cells import as_notebook, body
from deinplace.interactive.history import cells_so_far
from deinplace.pipeline.repair.files import Files
from deinplace.project.notebook import Notebook
from deinplace.project.roots import find_root
from deinplace.project.source import parsing, split_lines
from deinplace.records.faults import Diagnosis, SourceLine
from deinplace.records.places import KERNEL


class Session:
    def __init__(self, shell: Any, running: str | None = None) -> None:
        """`running` is the text that a cell magic was given."""
        self._shell = shell
        self.path = Path(shell.starting_dir, KERNEL).resolve()
        self.cells = cells_so_far(shell, running)
        self.last = max(self.cells, default=0)
        self.notebook = as_notebook([self.cells.get(number, "") for number in range(1, self.last + 1)])

    def files(self) -> Files:
        # The working folder may be a home folder or a mounted drive, so it is searched only if the cells use it.
        roots = find_root(self.path), find_root(Path.cwd().resolve())
        loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        own = (Path(file).resolve() for file in loaded if isinstance(file, str) and owner(file) == "user")
        alone = not any(path.is_relative_to(root) for path in own for root in roots)
        return Files(self.path, time.time_ns(), {self.path: self.notebook}, alone=alone)

    def located(self, found: Diagnosis) -> Diagnosis:
        """Returns what was traced in this process, with the lines of cells as lines of the notebook's text."""
        return replace(found, faults=[fault.relocated(self._in_notebook) for fault in found.faults])

    def _in_notebook(self, place: SourceLine) -> SourceLine:
        for number, cell in reversed(self.cells.items()):
            compiled = self._compiled[number]
            if not _ran(cell, compiled, place):
                continue
            # IPython drops blank lines at the top, and joins those of a magic.
            text = compiled[place.line - 1]
            written, ran = (_alike(lines, text) for lines in (split_lines(cell), compiled))
            if len(written) == len(ran):
                line = self._first_lines[number] + written[ran.index(place.line - 1)]
                return _at(place, str(self.path), line, text)
        return place

    @cached_property
    def _compiled(self) -> dict[int, list[str]]:
        """The lines that IPython compiled for each cell."""
        transform = self._shell.input_transformer_manager.transform_cell
        return {number: _lines(transform(body(cell))) for number, cell in self.cells.items()}

    @cached_property
    def _first_lines(self) -> dict[int | None, int]:
        notebook = Notebook(self.notebook)
        return {notebook.place(line).cell: line for line in range(len(split_lines(notebook.text)), 0, -1)}


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in split_lines(text.rstrip())]


def _alike(lines: list[str], text: str) -> list[int]:
    return [index for index, line in enumerate(lines) if line.strip() == text.strip()]


def _ran(cell: str, compiled: list[str], place: SourceLine) -> bool:
    """Whether a line that ran is one of a cell's."""
    if not place.path.startswith("<timed "):
        return place.line <= len(compiled) and _lines("".join(linecache.getlines(place.path))) == compiled
    # All `%%time` cells are compiled under one name, and their text is not kept.
    if "%%time" not in cell.removesuffix(body(cell)):
        return False
    with parsing(text := "\n".join(compiled)):
        nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.expr | ast.stmt)]
    if place.position is None:
        return any(node.lineno == place.line for node in nodes)
    return any((node.end_lineno, node.end_col_offset) == place.position[2:] for node in nodes)


def _at(place: SourceLine, path: str, line: int, text: str) -> SourceLine:
    shift, position = line - place.line, place.position
    moved = position and position._replace(line=position.line + shift, end_line=position.end_line + shift)
    return SourceLine(path, line, text, place.columns, moved)
