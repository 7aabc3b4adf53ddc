"""Turns a notebook into the cells that the traced process runs."""

from __future__ import annotations

import json
import os
import pickle
import re
from dataclasses import replace
from pathlib import Path

from deinplace.diagnose.protocol import CELLS, Cell, Cells, Experiment
from deinplace.project.notebook import Notebook
from deinplace.project.source import split_lines

# Later cells rely on what these do to the process. Any other magic is skipped: a repair would repeat it in every run.
_KEPT_MAGIC = re.compile(r"%?(cd|env|set_env|run)[ \t]+(.+)")


def prepare(name: str, saved: bytes, experiment: Experiment | None, folder: Path) -> Experiment | None:
    """Leaves a notebook's cells in a run's folder, with the experiment's edits. Returns the rest of the experiment."""
    sources = dict(experiment.sources if experiment else {})
    notebook = Notebook(sources.pop(os.path.realpath(name), saved))
    described = json.loads(saved)["cells"]
    lines, to_run, start = split_lines(notebook.text), [], 0
    for number, source in notebook.cells.items():
        own = split_lines(source)
        for index, line in enumerate(own, start):
            if lines[index].strip() == "pass" and (magic := _KEPT_MAGIC.fullmatch(line.strip())):
                lines[index] = lines[index].replace("pass", f"__magic__{magic.groups()}")
        tags = (described[number - 1].get("metadata") or {}).get("tags") or ()
        if "skip-execution" not in tags:
            to_run.append(Cell(number, range(start, start + len(own)), "raises-exception" in tags))
        start += len(own)
    cells = Cells(lines, to_run, names_its_file=bool(experiment and experiment.recorded_in))
    (folder / CELLS).write_bytes(pickle.dumps(cells, protocol=4))
    return experiment and replace(experiment, sources=sources)
